//! Text as editors save it and as people mistype it.

use std::borrow::Cow;
use std::str::FromStr;

use chardetng::EncodingDetector;
use encoding_rs::UTF_8;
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
    /// The encoding, if it had to be guessed. The user must be told: see [`Self::note`].
    pub guessed: Option<Encoding>,
}

impl<'a> Decoded<'a> {
    /// A byte-order mark decides the encoding, or else `given` does. With neither, what is not UTF-8 is guessed.
    pub fn new(name: &str, bytes: &'a [u8], given: Option<Encoding>) -> Result<Self, Invalid> {
        let guessed = (given.is_none()
            && encoding_rs::Encoding::for_bom(bytes).is_none()
            && str::from_utf8(bytes).is_err())
        .then(|| {
            let mut detector = EncodingDetector::new();
            detector.feed(bytes, true);
            Encoding(detector.guess(None, false))
        });
        let (text, encoding, damaged) = given.or(guessed).map_or(UTF_8, |chosen| chosen.0).decode(bytes);
        let text = if text.contains(['\r', '\u{feff}']) { with_line_feeds(&text).into() } else { text };
        let refuse = |line: usize, cause: String| {
            Err(Invalid::new(cause, "save the whole file as UTF-8").at(format_args!("{name}:{}", line + 1)))
        };
        if let Some(line) = text.lines().position(|line| line.contains('\0')) {
            return refuse(line, "this is not text, or is UTF-16 without a byte-order mark".to_owned());
        }
        if damaged {
            let line = text.lines().position(|line| line.contains('\u{fffd}')).unwrap_or(0);
            return refuse(line, format!("this is not {} text", encoding.name()));
        }
        // No one encoding is right for a file that two editors have written to.
        let lines = || bytes.split(|byte| *byte == b'\n');
        if guessed.is_some()
            && let Some(good) = lines().position(|line| !line.is_ascii() && str::from_utf8(line).is_ok())
            && let Some(bad) = lines().position(|line| str::from_utf8(line).is_err())
        {
            return refuse(bad, format!("this line is not UTF-8 text, and line {} is", good + 1));
        }
        Ok(Self { text, guessed })
    }

    /// What to tell the user if the encoding was guessed.
    pub fn note(&self) -> Option<String> {
        let encoding = self.guessed?.name();
        Some(format!("the file is not UTF-8, and is read as {encoding}; if that is wrong, save it as UTF-8"))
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

/// What to write instead of an unknown word: the known one that it resembles, or else all of them.
pub fn nearest(word: &str, known: &[&str]) -> String {
    let likeness = |known: &str| strsim::jaro(&word.to_lowercase(), known);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) > 0.8 => format!("did you mean {best}?"),
        _ => format!("use one of {}", known.join(", ")),
    }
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
    fn text_that_would_be_garbled_is_refused_with_its_line() {
        let cause =
            |bytes: &[u8], given: &str| Decoded::new("f", bytes, given.parse().ok()).unwrap_err().cause;
        assert_eq!(cause(b"a\nn\xc3\xa9\nb\nn\xe9\n", ""), "f:4: this line is not UTF-8 text, and line 2 is");
        assert_eq!(cause(b"a\nn\xe9\n", "utf-8"), "f:2: this is not UTF-8 text");
        assert_eq!(cause(b"\xef\xbb\xbfa\nn\xe9\n", ""), "f:2: this is not UTF-8 text");
        assert!(cause(b"a\0b\0", "").contains("UTF-16"));
    }
}
