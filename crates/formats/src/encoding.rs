//! The names of character encodings.

use std::str::FromStr;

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
pub struct Encoding(pub(crate) &'static encoding_rs::Encoding);

impl Encoding {
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// For text that is to be sent: its line ends and any byte-order mark are kept.
    pub fn decode_exactly(self, bytes: &[u8]) -> String {
        self.0.decode_without_bom_handling(bytes).0.into_owned()
    }

    /// Its name, if text can be sent in it.
    pub fn name_for_writing(self) -> Result<&'static str, Invalid> {
        let unsupported =
            || Invalid::new(format!("text cannot be sent in {}", self.name()), "send it from a `file`");
        Some(self.name()).filter(|_| self.0.output_encoding() == self.0).ok_or_else(unsupported)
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

#[cfg(test)]
mod tests {
    use super::*;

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
}
