//! Text as editors save it and as people mistype it.

use std::borrow::Cow;
use std::str::FromStr;

use chardetng::EncodingDetector;
use encoding_rs::{UTF_8, WINDOWS_1252};
use plimsoll_model::Invalid;

/// Names that Java and Python have for an encoding, and the web does not.
const ALIASES: [(&str, &str); 16] = [
    ("utf-8-sig", "utf-8"),
    ("latin-1", "latin1"),
    ("8859-1", "latin1"),
    ("unicodebig", "utf-16be"),
    ("unicodebigunmarked", "utf-16be"),
    ("unicodelittle", "utf-16le"),
    ("unicodelittleunmarked", "utf-16le"),
    ("cp874", "windows-874"),
    ("tis620", "windows-874"),
    ("cp932", "shift_jis"),
    ("cp936", "gbk"),
    ("euc-cn", "gbk"),
    ("cp949", "euc-kr"),
    ("cp950", "big5"),
    ("macroman", "macintosh"),
    ("maccyrillic", "x-mac-cyrillic"),
];

/// A character encoding, read from a WHATWG label or from one of Java's usual names.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Encoding(&'static encoding_rs::Encoding);

impl Encoding {
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Its name, if text can be sent in it.
    pub fn name_for_writing(self) -> Result<&'static str, Invalid> {
        let unfit =
            || Invalid::new(format!("text cannot be sent in {}", self.name()), "send it from a `file`");
        Some(self.name()).filter(|_| self.0.output_encoding() == self.0).ok_or_else(unfit)
    }
}

impl FromStr for Encoding {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let plain = name.trim().to_ascii_lowercase().replace('_', "-");
        let plain = plain.trim_start_matches("x-").replace("windows-", "cp").replace("ms", "cp");
        let alias = ALIASES.iter().find(|(alias, _)| *alias == plain).map_or(&plain[..], |(_, label)| label);
        let find = |label: &str| encoding_rs::Encoding::for_label_no_replacement(label.as_bytes());
        find(name).or_else(|| find(alias)).map(Self).ok_or_else(|| {
            let remedy = "use a name such as utf-8, windows-1252, windows-1251, shift_jis, gbk or utf-16le, \
                          or save the file as UTF-8";
            Invalid::new(format!("{name:?} is not an encoding that can be read"), remedy)
        })
    }
}

/// The text of a file, in which every line ends in a line feed.
#[derive(Debug)]
pub struct Decoded<'a> {
    pub text: Cow<'a, str>,
    guess: Option<Guess>,
}

impl<'a> Decoded<'a> {
    /// A byte-order mark decides the encoding, or else `given` does. With neither, what is not UTF-8 is guessed.
    pub fn new(name: &str, bytes: &'a [u8], given: Option<Encoding>) -> Result<Self, Invalid> {
        let is_known = given.is_some() || encoding_rs::Encoding::for_bom(bytes).is_some();
        let guess = if is_known { None } else { Guess::of(bytes) };
        let chosen = guess.map(|guess| guess.encoding).or(given.map(|given| given.0)).unwrap_or(UTF_8);
        let (text, encoding, damaged) = chosen.decode(bytes);
        let text = if text.contains(['\r', '\u{feff}']) { with_line_feeds(&text).into() } else { text };
        let refuse = |line: usize, cause: String| {
            Err(Invalid::new(cause, "save the whole file as UTF-8").at(format_args!("{name}:{}", line + 1)))
        };
        if let Some(line) = text.lines().position(|line| line.contains('\0')) {
            return refuse(line, "this is not text, or is UTF-16 without a byte-order mark".to_owned());
        }
        if let Some(Guess { line, utf8_line: Some(good), .. }) = guess {
            return refuse(line, format!("this line is not UTF-8 text, and line {} is", good + 1));
        }
        if damaged {
            let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0);
            return refuse(line, format!("this is not {} text", encoding.name()));
        }
        Ok(Self { text, guess })
    }

    /// What the user must be told if the encoding was guessed.
    pub fn note(&self) -> Option<String> {
        let Guess { encoding, other, line, .. } = self.guess?;
        let doubt = if other == encoding { String::new() } else { format!(", but may be {}", other.name()) };
        Some(format!(
            "line {} is not UTF-8, so the file is read as {}{doubt}; if that is wrong, save it as UTF-8",
            line + 1,
            encoding.name()
        ))
    }
}

/// What a file that is not UTF-8 seems to be.
#[derive(Debug, Clone, Copy)]
struct Guess {
    /// With a preference for Windows-1252. Without one, a short file with Hélène or £5 is taken for Windows-1250.
    encoding: &'static encoding_rs::Encoding,
    /// Without that preference.
    other: &'static encoding_rs::Encoding,
    /// The first line that is not UTF-8, from 0.
    line: usize,
    /// The first that is, if two editors have written to the file. Then no one encoding is right.
    utf8_line: Option<usize>,
}

impl Guess {
    /// The detector is slow, and learns nothing from more.
    const MOST_LINES: usize = 10_000;

    fn of(bytes: &[u8]) -> Option<Self> {
        str::from_utf8(bytes).err()?;
        let end = if bytes.contains(&b'\n') { b'\n' } else { b'\r' };
        let lines = |is_utf8: bool| {
            let all = bytes.split_inclusive(move |byte| *byte == end).enumerate();
            all.filter(move |(_, line)| !line.is_ascii() && str::from_utf8(line).is_ok() == is_utf8)
        };
        let mut detector = EncodingDetector::new();
        lines(false).take(Self::MOST_LINES).for_each(|(_, line)| _ = detector.feed(line, false));
        detector.feed(&[], true);
        // The detector takes its preference as a country's top-level domain.
        let encoding = detector.guess(Some(b"fr"), false);
        // In other scripts, a few short lines are valid UTF-8 by chance.
        let is_mixed = encoding == WINDOWS_1252 || lines(true).count() >= lines(false).count();
        Some(Self {
            encoding,
            other: detector.guess(None, false),
            line: lines(false).next()?.0,
            utf8_line: lines(true).next().filter(|_| is_mixed).map(|(number, _)| number),
        })
    }
}

/// The text of a file whose format allows only Unicode, as JSON does.
pub fn decode<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Invalid> {
    Ok(Decoded::new(name, bytes, Some(Encoding(UTF_8)))?.text)
}

/// Also drops the byte-order marks of files that were joined. Makes one copy and no more: a recording may be
/// hundreds of megabytes.
fn with_line_feeds(mut text: &str) -> String {
    let mut fed = String::with_capacity(text.len());
    while let Some(end) = text.find(['\r', '\n']) {
        fed.extend([text[..end].trim_start_matches('\u{feff}'), "\n"]);
        let rest = &text[end..];
        text = rest.strip_prefix("\r\r\n").or_else(|| rest.strip_prefix("\r\n")).unwrap_or(&rest[1..]);
    }
    fed + text.trim_start_matches('\u{feff}')
}

/// Decodes with nothing refused, for telling what a file is.
pub fn glimpse(bytes: &[u8]) -> String {
    UTF_8.decode(bytes).0.replace('\r', "\n")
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
    fn an_encoding_is_known_by_the_names_that_the_web_and_java_give_it() {
        for (names, encoding) in [
            ("UTF-8 UTF8 utf_8 utf-8-sig", "UTF-8"),
            ("Cp1252 ISO-8859-1 ISO8859_1 8859_1 latin-1 US-ASCII", "windows-1252"),
            ("windows-1251 Cp1251", "windows-1251"),
            ("ISO8859_15", "ISO-8859-15"),
            ("Shift_JIS SJIS MS932 cp932 Windows-31J", "Shift_JIS"),
            ("EUC_JP", "EUC-JP"),
            ("MS949 x-windows-949 EUC_KR", "EUC-KR"),
            ("GBK MS936 GB2312", "GBK"),
            ("MS950 Big5", "Big5"),
            ("UTF_16BE UnicodeBig", "UTF-16BE"),
        ] {
            for name in names.split(' ') {
                assert_eq!(name.parse().map(Encoding::name), Ok(encoding), "{name}");
            }
        }
        assert!(["ANSI", "Cp037", "iso-2022-kr", ""].iter().all(|name| name.parse::<Encoding>().is_err()));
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
            assert!(decoded.note().unwrap().contains(encoding.name()));
            assert_eq!(Decoded::new("f", &bytes, Some(Encoding(encoding))).unwrap().note(), None);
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
        let note = Decoded::new("f", &bytes, None).unwrap().note().unwrap();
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
