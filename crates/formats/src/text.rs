//! Turns the bytes of a file into text, for every reader. encoding_rs decodes, and chardetng guesses.

use std::borrow::Cow;

use chardetng::EncodingDetector;
use encoding_rs::{UTF_8, WINDOWS_1252};
use plimsoll_model::Invalid;

use crate::encoding::Encoding;

/// The detector is slow, and learns nothing from more.
const MAX_SAMPLE_LINES: usize = 10_000;

/// The text of a file, in which every line ends in a line feed.
#[derive(Debug)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    /// A warning for the user, if the encoding was guessed.
    pub note: Option<String>,
}

impl<'a> Decoded<'a> {
    /// A byte-order mark decides the encoding, or else `given` does. With neither, what is not UTF-8 is guessed.
    pub fn new(name: &str, bytes: &'a [u8], given: Option<Encoding>) -> Result<Self, Invalid> {
        let (encoding, note) = match given {
            Some(given) => (given.0, None),
            None if encoding_rs::Encoding::for_bom(bytes).is_some() || str::from_utf8(bytes).is_ok() => {
                (UTF_8, None)
            }
            None => guess(name, bytes).map(|(encoding, note)| (encoding, Some(note)))?,
        };
        let (text, encoding, is_malformed) = encoding.decode(bytes);
        let text = with_line_feeds(text);
        let line_of = |c: char| text.find(c).map(|at| text[..at].matches('\n').count() + 1);
        match line_of('\0') {
            Some(line) => {
                Err(refusal(name, line, "this is not text, or is UTF-16 without a byte-order mark"))
            }
            None if is_malformed => Err(refusal(
                name,
                line_of('\u{fffd}').unwrap_or(1),
                &format!("this is not {} text", encoding.name()),
            )),
            None => Ok(Self { text, note }),
        }
    }
}

/// [`Decoded::new`] for a format that allows only Unicode, as JSON does.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Invalid> {
    Ok(Decoded::new(name, bytes, Some(Encoding(UTF_8)))?.text)
}

/// Decodes without refusing anything, to recognise what kind of file it is.
pub fn decode_lossy(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace('\r', "\n")
}

/// The encoding of a file that is not UTF-8, and a note that names it.
fn guess(name: &str, bytes: &[u8]) -> Result<(&'static encoding_rs::Encoding, String), Invalid> {
    let end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
    let lines = (1..).zip(bytes.split_inclusive(|byte| *byte == end)).filter(|(_, line)| !line.is_ascii());
    let (utf8, other): (Vec<_>, Vec<_>) = lines.partition(|(_, line)| str::from_utf8(line).is_ok());
    let first = other.first().map_or(1, |(number, _)| *number);

    let mut detector = EncodingDetector::new();
    other.iter().take(MAX_SAMPLE_LINES).for_each(|(_, line)| _ = detector.feed(line, false));
    detector.feed(&[], true);
    // A Western top-level domain favours Windows-1252. Without one, a short file with Hélène is read as Windows-1250.
    let (encoding, unbiased) = (detector.guess(Some(b"fr"), false), detector.guess(None, false));

    // A detector picks one encoding for the file, which would garble half of one that two editors have written to.
    // In scripts other than Latin, a few short lines are valid UTF-8 by chance.
    if let Some((number, _)) = utf8.first().filter(|_| encoding == WINDOWS_1252 || utf8.len() >= other.len())
    {
        return Err(refusal(name, first, &format!("this line is not UTF-8 text, and line {number} is")));
    }
    let doubt =
        if unbiased == encoding { String::new() } else { format!(", but may be {}", unbiased.name()) };
    let name = encoding.name();
    Ok((
        encoding,
        format!(
            "line {first} is not UTF-8, so the file is read as {name}{doubt}; if that is wrong, save it as UTF-8"
        ),
    ))
}

fn refusal(name: &str, line: usize, cause: &str) -> Invalid {
    Invalid::new(cause, "save the whole file as UTF-8").at(format_args!("{name}:{line}"))
}

/// Also drops the byte-order marks of files that were joined. It makes at most one copy: a recording may be hundreds
/// of megabytes.
fn with_line_feeds(text: Cow<str>) -> Cow<str> {
    if !text.contains(['\r', '\u{feff}']) {
        return text;
    }
    let (mut rest, mut lines) = (&text[..], String::with_capacity(text.len()));
    while let Some(end) = rest.find(['\r', '\n']) {
        lines.extend([rest[..end].trim_start_matches('\u{feff}'), "\n"]);
        rest = &rest[end..];
        rest = rest.strip_prefix("\r\r\n").or_else(|| rest.strip_prefix("\r\n")).unwrap_or(&rest[1..]);
    }
    (lines + rest.trim_start_matches('\u{feff}')).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_copied_only_to_change_its_line_ends() {
        assert_eq!(decode("f", b"\ra\r\n\r\r\n\xef\xbb\xbfb\n\r").unwrap(), "\na\n\nb\n\n");
        assert!(matches!(decode("f", b"a\nb"), Ok(Cow::Borrowed("a\nb"))));
    }

    #[test]
    fn a_guessed_encoding_is_named() {
        for (text, encoding) in [
            ("город\nНовосибирск\nЕкатеринбург\n", encoding_rs::WINDOWS_1251),
            ("名前\nやまだ たろう\nすずき はなこ\n", encoding_rs::SHIFT_JIS),
            ("name\nRenée Müller\n", encoding_rs::WINDOWS_1252),
        ] {
            let bytes = encoding.encode(text).0;
            let decoded = Decoded::new("f", &bytes, None).unwrap();
            assert_eq!(decoded.text, text);
            assert!(decoded.note.unwrap().contains(encoding.name()));
            assert_eq!(Decoded::new("f", &bytes, Some(Encoding(encoding))).unwrap().note, None);
        }
    }

    #[test]
    fn a_few_western_letters_are_read_as_windows_1252() {
        for word in
            ["José", "Müller", "Hélène", "Loïc", "Anaïs", "Ñu", "£5", "pa§§", "m²", "O’Brien", "crème"]
        {
            let text = format!("user,password\n{word},a\n");
            assert_eq!(Decoded::new("f", &WINDOWS_1252.encode(&text).0, None).unwrap().text, text);
        }
    }

    #[test]
    fn the_note_names_the_line_and_another_likely_encoding() {
        let bytes = encoding_rs::WINDOWS_1250.encode("name\rann\rMałgorzata Wałęsa\rŁukasz Świątek\r").0;
        let note = Decoded::new("f", &bytes, None).unwrap().note.unwrap();
        assert!(note.starts_with("line 3 is not UTF-8") && note.contains("may be windows-1250"), "{note}");
    }

    #[test]
    fn a_line_that_is_utf8_by_chance_does_not_make_a_file_mixed() {
        for (text, by_chance, encoding) in [
            ("city\n北京市海淀区\n上海市浦东新区\n我们的中国\n", "山\n", encoding_rs::GBK),
            ("відповідь\nМожливо пізніше\nОбов'язково\n", "Ні\n", encoding_rs::WINDOWS_1251),
        ] {
            assert!(str::from_utf8(&encoding.encode(by_chance).0).is_ok());
            let text = [text, by_chance].concat();
            assert_eq!(Decoded::new("f", &encoding.encode(&text).0, None).unwrap().text, text);
        }
    }

    #[test]
    fn text_that_would_be_garbled_is_refused_with_its_line() {
        let cause =
            |bytes: &[u8], given: &str| Decoded::new("f", bytes, given.parse().ok()).unwrap_err().cause;
        assert_eq!(cause(b"a\nn\xc3\xa9\nb\nn\xe9\n", ""), "f:4: this line is not UTF-8 text, and line 2 is");
        assert_eq!(cause(b"n\xe9\rn\xe8\rn\xc3\xa9", ""), "f:1: this line is not UTF-8 text, and line 3 is");
        assert_eq!(cause(b"a\nn\xe9\n", "utf-8"), "f:2: this is not UTF-8 text");
        assert_eq!(cause(b"\xef\xbb\xbfa\nn\xe9\n", ""), "f:2: this is not UTF-8 text");
        assert!(cause(b"a\0b\0", "").contains("UTF-16"));
    }
}
