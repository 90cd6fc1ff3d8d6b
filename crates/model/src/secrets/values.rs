//! Finds known values in text, without garbling the numbers and words that happen to equal one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::encodings::{Unescaped, in_base64, plus_as_space};
use super::pattern;

/// Patterns are looked up by this many of their first bytes, and none is shorter.
const KEY: usize = 3;
/// A shorter value is searched for only together with the text beside it.
pub const SHORTEST: usize = 4;
/// A shorter value may turn up by chance inside a word.
const SHORTEST_DISTINCT: usize = 6;

/// Who chose the words of a text.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Writer {
    Plimsoll,
    Other,
}

/// Where an occurrence counts, from the most places to the fewest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reach {
    Anywhere,
    /// Anywhere, and the Base64 around it goes with it.
    Base64,
    /// Unless a letter or a digit follows.
    WordEnd,
    /// As a whole word.
    Word,
    /// As a whole word; in plimsoll's own text, only where a value stands, as after `=` or `/`.
    Value,
    /// As a whole word in a request or a response.
    Traffic,
}

struct Pattern {
    bytes: Vec<u8>,
    reach: Reach,
    /// `None` leaves the text as it is.
    shown: Option<String>,
}

#[derive(Default)]
pub(super) struct Secrets {
    /// The longest first.
    patterns: HashMap<[u8; KEY], Vec<Pattern>>,
    /// Secrets that are not found inside a word, and what is shown for each.
    ordinary: HashMap<String, String>,
    /// A study hands over the same values before each trial.
    possible: HashSet<String>,
}

/// Whether a value looks made by a machine, or made to be hard to guess: `hunter2` does, `widget-12` does not.
pub fn looks_random(value: &str) -> bool {
    let is_long_word = value.len() >= 16 && value.is_ascii() && !value.contains(char::is_whitespace);
    (is_long_word && !is_address(value)) || has_random_part(value)
}

/// Whether some run of letters and digits is neither short, nor a number, nor words as in `LoginPage`.
pub(super) fn has_random_part(value: &str) -> bool {
    static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:.{0,5}|\p{Lu}?\p{Ll}{2,13}(?:\p{Lu}\p{Ll}{2,13})*|\p{Lu}{1,9}|\d{1,7}|\p{Lo}+)$")
    });
    value.split(|c: char| !c.is_alphanumeric()).any(|part| !ORDINARY.is_match(part))
}

/// Whether a value is a URL, a path, a host or a media type, which reports must go on showing.
pub fn is_address(value: &str) -> bool {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^\.{0,2}/|://|^(?:application|text|image|multipart)/|^(?:(?:[a-z\d-]+\.)+(?:[a-z]{2,8}|\d{1,3})|localhost|\[?[\da-f]*:[\da-f]*:[\da-f:]*\]?)(?::\d+)?$",
        )
    });
    ADDRESS.is_match(value)
}

/// A number with a fraction or a unit, which is a setting and equals figures that a report must show.
fn is_quantity(value: &str) -> bool {
    static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\d{1,7}\.\d{1,3}|\d{1,7}(?:\.\d{1,3})? ?(?:[mu]?s|m|h|%|[kM]|[kM]?/[smh]))$")
    });
    QUANTITY.is_match(value)
}

/// Whether a value could be part of a sentence or a figure.
fn is_ordinary(value: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[A-Za-z][a-z]{1,10}|\d{1,7})$"));
    value.len() < SHORTEST_DISTINCT || WORD.is_match(value) || is_quantity(value)
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn keep(&mut self, value: &str, shown: &str) {
        let value = value.trim();
        if is_ordinary(value) {
            self.ordinary.entry(value.to_owned()).or_insert_with(|| shown.to_owned());
        }
        let reach = match value {
            _ if value.len() < SHORTEST || is_quantity(value) => return,
            _ if is_ordinary(value) => Reach::Value,
            // 10.0.0.1 is not in 10.0.0.12, nor port 80 in 8080.
            _ if !value.contains(char::is_alphabetic) => Reach::Word,
            _ if is_address(value) && value.ends_with(|c: char| c.is_ascii_digit()) => Reach::WordEnd,
            _ => Reach::Anywhere,
        };
        self.add_spellings(value, reach, shown);
        // A host's name is written in small letters, and a template can change the case.
        if reach == Reach::Anywhere && !is_ordinary(&value.to_lowercase()) {
            self.add(&value.to_lowercase(), reach, Some(shown));
            self.add(&value.to_uppercase(), reach, Some(shown));
        }
    }

    pub fn keep_possible(&mut self, value: &str, shown: &str) {
        let value = value.trim();
        let is_literal = ["true", "false", "null", "none", "deleted"].contains(&value);
        if value.len() < SHORTEST
            || is_literal
            || is_address(value)
            || !self.possible.insert(value.to_owned())
        {
            return;
        }
        if has_random_part(value) && !is_quantity(value) {
            self.keep(value, shown);
        } else {
            self.add_spellings(value, Reach::Traffic, shown);
        }
    }

    pub fn keep_between(&mut self, before: &str, value: &str, after: &str) {
        static LAST_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\W?\w{1,24}\W{0,4}$"));
        let Some(shown) = self.ordinary.get(value).filter(|_| !value.is_empty()) else { return };
        let Some(before) = LAST_WORD.find(before).map(|word| word.as_str()) else { return };
        let after = &after[..after.find(|c: char| !is_in_word(c)).unwrap_or(after.len())];
        let shown = format!("{}{shown}{after}", self.mask(before, Writer::Other));
        self.add(&format!("{before}{value}{after}"), Reach::WordEnd, Some(&shown));
    }

    pub fn allow(&mut self, name: &str) {
        self.add(name, Reach::Word, None);
    }

    fn add_spellings(&mut self, value: &str, reach: Reach, shown: &str) {
        self.add(value, reach, Some(shown));
        if value.len() >= SHORTEST_DISTINCT {
            in_base64(value).for_each(|encoded| self.add(&encoded, Reach::Base64, Some(shown)));
        }
        // Text may be masked twice, and a value may be part of its own template.
        if shown.to_uppercase().contains(&value.to_uppercase()) {
            self.add(shown, Reach::Anywhere, None);
        }
    }

    /// Of two patterns that are alike, the earlier one says what is shown.
    fn add(&mut self, text: &str, reach: Reach, shown: Option<&str>) {
        // A value that holds what looks like an escape is found as it is when it was escaped, and else unescaped.
        for bytes in [plus_as_space(text), Unescaped::of(text).bytes] {
            let Some(key) = bytes.first_chunk() else { continue };
            let alike = self.patterns.entry(*key).or_default();
            if !alike.iter().any(|known| known.bytes == bytes && known.reach <= reach) {
                let place = alike.partition_point(|known| known.bytes.len() >= bytes.len());
                alike.insert(place, Pattern { bytes, reach, shown: shown.map(str::to_owned) });
            }
        }
    }

    pub fn mask<'a>(&self, text: &'a str, writer: Writer) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let Unescaped { bytes, offsets } = Unescaped::of(text);
        let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(key) = bytes[at..].first_chunk() {
            let mut alike = self.patterns.get(key).into_iter().flatten();
            let Some((found, pattern)) = alike.find_map(|each| Some((each.find(&bytes, at, writer)?, each)))
            else {
                at += 1;
                continue;
            };
            if let Some(shown) = &pattern.shown {
                masked += &text[copied..text.floor_char_boundary(offsets[found.start]).max(copied)];
                masked += shown;
                copied = text.ceil_char_boundary(offsets[found.end]);
            }
            at = found.end;
        }
        if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
    }
}

fn is_in_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl Pattern {
    /// What it covers, if it occurs at this place of the text.
    fn find(&self, text: &[u8], at: usize, writer: Writer) -> Option<Range<usize>> {
        let (before, after) = (&text[..at], text[at..].strip_prefix(&self.bytes[..])?);
        let end = at + self.bytes.len();
        let ends_word = !continues(self.bytes[self.bytes.len() - 1], after.iter());
        let is_word = ends_word && !continues(self.bytes[0], before.iter().rev());
        let counts = match self.reach {
            Reach::Anywhere => true,
            Reach::Base64 => {
                let earlier = before.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                let later =
                    after.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'=').count();
                return Some(at - earlier..end + later);
            }
            Reach::WordEnd => ends_word,
            Reach::Value if writer == Writer::Plimsoll => {
                is_word && before.last().is_some_and(|sign| b"/=:@\"'".contains(sign))
            }
            Reach::Word | Reach::Value => is_word,
            Reach::Traffic => is_word && writer == Writer::Other,
        };
        counts.then_some(at..end)
    }
}

/// Whether the word or the number whose outermost byte is `edge` goes on in the bytes `beside` it.
fn continues<'a>(edge: u8, mut beside: impl Iterator<Item = &'a u8>) -> bool {
    match beside.next() {
        Some(b'.') => edge.is_ascii_digit() && beside.next().is_some_and(u8::is_ascii_digit),
        Some(next) => is_in_word(edge.into()) && is_in_word((*next).into()),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    use proptest::prelude::*;

    use super::*;
    use crate::plan::template::Escape;

    fn with(value: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.keep(value, "${env.A}");
        secrets
    }

    #[test]
    fn a_value_is_found_however_it_is_escaped() {
        let secrets = with("p@ss wörd/\"<1>");
        for spelt in [
            "p@ss wörd/\"<1>",
            "p%40ss+w%c3%b6rd%2F%22%3C1%3E",
            "p%2540ss%2520w%25C3%25B6rd%252F%2522%253C1%253E",
            r#"p@ss w\u00f6rd\/\"\u003c1>"#,
            "p&#64;ss w&ouml;rd&#x2F;&quot;&lt;1&gt;",
        ] {
            assert_eq!(secrets.mask(&format!("é/bot{spelt}x"), Writer::Plimsoll), "é/bot${env.A}x");
        }
        for user in ["", "a:", "an:", "ann:"] {
            let header = format!("Basic {}\n", BASE64_STANDARD.encode(format!("{user}hunter2")));
            assert_eq!(with("hunter2").mask(&header, Writer::Plimsoll), "Basic ${env.A}\n");
        }
    }

    #[test]
    fn a_short_or_ordinary_value_garbles_nothing() {
        let text = "1 of 18080 requests to 10.0.0.12 took 200ms, at=0.8080; secret_key_base is a secret";
        for value in ["1", "8080", "requests", "secret", "10.0.0.1", "200ms", ""] {
            assert_eq!(with(value).mask(text, Writer::Plimsoll), text, "{value}");
        }
        assert_eq!(with("8080").mask("http://a.test:8080/", Writer::Plimsoll), "http://a.test:${env.A}/");
        assert_eq!(with("secret").mask("Bearer secret", Writer::Other), "Bearer ${env.A}");
    }

    #[test]
    fn a_short_value_is_found_by_the_text_beside_it() {
        let mut secrets = with("1");
        secrets.keep_between("http://a.test/bot", "1", "/send");
        secrets.keep_between("/?n=1&v=", "1", "");
        assert_eq!(
            secrets.mask("/bot1/?n=1&v=1 /bot12", Writer::Plimsoll),
            "/bot${env.A}/?n=1&v=${env.A} /bot12"
        );
    }

    #[test]
    fn a_possible_secret_is_masked_in_reports_only_if_it_looks_like_one() {
        let mut secrets = Secrets::default();
        for value in
            ["admin", "127.0.0.1", "http://shop01.test/", "k9Zq81xP", "blue2green", "01_LoginPage_submit"]
        {
            secrets.keep_possible(value, "***");
        }
        secrets.allow("mode=blue2green");
        let text = "http://shop01.test/admin?k9Zq81xP 127.0.0.1 mode=blue2green 01_LoginPage_submit";
        assert_eq!(
            secrets.mask(text, Writer::Plimsoll),
            "http://shop01.test/admin?*** 127.0.0.1 mode=blue2green 01_LoginPage_submit"
        );
        assert_eq!(secrets.mask("as admin", Writer::Other), "as ***");
    }

    proptest! {
        #[test]
        fn any_secret_is_masked_once_in_each_escape(rest in "[ -~é😀]{0,12}", around in "[%&;\\\\é ]{0,4}") {
            let value = format!("Zq9{rest}7xK");
            let secrets = with(&value);
            for escape in [Escape::None, Escape::Percent, Escape::Json, Escape::Xml] {
                let mut text = format!("{around} ").into_bytes();
                escape.write(&value, &mut text);
                let masked = secrets.mask(str::from_utf8(&text).unwrap(), Writer::Plimsoll).into_owned();
                prop_assert_eq!(&masked, &format!("{around} ${{env.A}}"));
                prop_assert_eq!(&secrets.mask(&masked, Writer::Plimsoll), &masked);
            }
        }
    }
}
