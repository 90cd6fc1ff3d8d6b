//! Finds known values in text, without garbling the numbers and words that happen to equal one.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::appearance::{SHORTEST_DISTINCT, has_random_part, is_address, is_ordinary, is_quantity, pattern};
use crate::encodings::{Unescaped, in_base64, plus_as_space};

/// Patterns are looked up by this many of their first bytes, and none is shorter.
const PREFIX: usize = 3;
/// A shorter value is searched for only together with the text beside it.
pub const MIN_LENGTH: usize = 4;

/// Who wrote a text: plimsoll, or a client or server.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Author {
    Plimsoll,
    Other,
}

/// Where an occurrence counts, from the most places to the fewest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Scope {
    Anywhere,
    /// Anywhere, and the Base64 around it goes with it.
    Base64,
    /// Unless a letter or a digit follows.
    WordEnd,
    /// As a whole word.
    Word,
    /// As a whole word; in plimsoll's own text, only in the position of a value, as after `=` or `/`.
    Value,
    /// As a whole word in a request or a response.
    Traffic,
}

struct Pattern {
    bytes: Vec<u8>,
    scope: Scope,
    /// `None` leaves the text as it is.
    shown: Option<String>,
}

#[derive(Default)]
pub(crate) struct Secrets {
    /// The longest first.
    patterns: HashMap<[u8; PREFIX], Vec<Pattern>>,
    /// Secrets that are not found inside a word, and what is shown for each.
    ordinary: HashMap<String, String>,
    /// A study registers the same values before each trial.
    possible: HashSet<String>,
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    pub fn register(&mut self, value: &str, shown: &str) {
        let value = value.trim();
        if is_ordinary(value) {
            self.ordinary.entry(value.to_owned()).or_insert_with(|| shown.to_owned());
        }
        let scope = match value {
            _ if value.len() < MIN_LENGTH || is_quantity(value) => return,
            _ if is_ordinary(value) => Scope::Value,
            // 10.0.0.1 is not in 10.0.0.12, nor port 80 in 8080.
            _ if !value.contains(char::is_alphabetic) => Scope::Word,
            _ if is_address(value) && value.ends_with(|c: char| c.is_ascii_digit()) => Scope::WordEnd,
            _ => Scope::Anywhere,
        };
        self.add_encodings(value, scope, shown);
        // A host name is written in lower case, and a template can change the case.
        if scope == Scope::Anywhere && !is_ordinary(&value.to_lowercase()) {
            self.add(&value.to_lowercase(), scope, Some(shown));
            self.add(&value.to_uppercase(), scope, Some(shown));
        }
    }

    pub fn register_possible(&mut self, value: &str, shown: &str) {
        let value = value.trim();
        let is_literal = ["true", "false", "null", "none", "deleted"].contains(&value);
        if value.len() < MIN_LENGTH
            || is_literal
            || is_address(value)
            || !self.possible.insert(value.to_owned())
        {
            return;
        }
        if has_random_part(value) && !is_quantity(value) {
            self.register(value, shown);
        } else {
            self.add_encodings(value, Scope::Traffic, shown);
        }
    }

    pub fn register_between(&mut self, before: &str, value: &str, after: &str) {
        static LAST_WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"\W?\w{1,24}\W{0,4}$"));
        let Some(shown) = self.ordinary.get(value).filter(|_| !value.is_empty()) else { return };
        let Some(before) = LAST_WORD.find(before).map(|word| word.as_str()) else { return };
        let after = &after[..after.find(|c: char| !is_in_word(c)).unwrap_or(after.len())];
        let shown = format!("{}{shown}{after}", self.mask(before, Author::Other));
        self.add(&format!("{before}{value}{after}"), Scope::WordEnd, Some(&shown));
    }

    pub fn allow(&mut self, name: &str) {
        self.add(name, Scope::Word, None);
    }

    fn add_encodings(&mut self, value: &str, scope: Scope, shown: &str) {
        self.add(value, scope, Some(shown));
        if value.len() >= SHORTEST_DISTINCT {
            in_base64(value).for_each(|encoded| self.add(&encoded, Scope::Base64, Some(shown)));
        }
        // Text may be masked twice, and a value may be part of its own template.
        if shown.to_uppercase().contains(&value.to_uppercase()) {
            self.add(shown, Scope::Anywhere, None);
        }
    }

    /// Of two patterns that are equal, the earlier one says what is shown.
    fn add(&mut self, text: &str, scope: Scope, shown: Option<&str>) {
        // A value that holds what looks like an escape is found as it is when it was escaped, and otherwise unescaped.
        for bytes in [plus_as_space(text), Unescaped::of(text).bytes] {
            let Some(key) = bytes.first_chunk() else { continue };
            let candidates = self.patterns.entry(*key).or_default();
            if !candidates.iter().any(|known| known.bytes == bytes && known.scope <= scope) {
                let place = candidates.partition_point(|known| known.bytes.len() >= bytes.len());
                candidates.insert(place, Pattern { bytes, scope, shown: shown.map(str::to_owned) });
            }
        }
    }

    pub fn mask<'a>(&self, text: &'a str, author: Author) -> Cow<'a, str> {
        if self.is_empty() {
            return text.into();
        }
        let Unescaped { bytes, offsets } = Unescaped::of(text);
        let (mut masked, mut copied, mut at) = (String::new(), 0, 0);
        while let Some(key) = bytes[at..].first_chunk() {
            let mut candidates = self.patterns.get(key).into_iter().flatten();
            let Some((found, pattern)) =
                candidates.find_map(|each| Some((each.find(&bytes, at, author)?, each)))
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
    fn find(&self, text: &[u8], at: usize, author: Author) -> Option<Range<usize>> {
        let (before, after) = (&text[..at], text[at..].strip_prefix(&self.bytes[..])?);
        let end = at + self.bytes.len();
        let ends_word = !continues(self.bytes[self.bytes.len() - 1], after.iter());
        let is_word = ends_word && !continues(self.bytes[0], before.iter().rev());
        let counts = match self.scope {
            Scope::Anywhere => true,
            Scope::Base64 => {
                let earlier = before.iter().rev().take_while(|byte| byte.is_ascii_alphanumeric()).count();
                let later =
                    after.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'=').count();
                return Some(at - earlier..end + later);
            }
            Scope::WordEnd => ends_word,
            Scope::Value if author == Author::Plimsoll => {
                is_word && before.last().is_some_and(|before| b"/=:@\"'".contains(before))
            }
            Scope::Word | Scope::Value => is_word,
            Scope::Traffic => is_word && author == Author::Other,
        };
        counts.then_some(at..end)
    }
}

/// Whether the word or the number whose outermost byte is `edge` continues in the bytes `beside` it.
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
    use plimsoll_model::plan::template::Escape;

    fn with(value: &str) -> Secrets {
        let mut secrets = Secrets::default();
        secrets.register(value, "${env.A}");
        secrets
    }

    #[test]
    fn a_value_is_found_however_it_is_escaped() {
        let secrets = with("p@ss wörd/\"<1>");
        for escaped in [
            "p@ss wörd/\"<1>",
            "p%40ss+w%c3%b6rd%2F%22%3C1%3E",
            "p%2540ss%2520w%25C3%25B6rd%252F%2522%253C1%253E",
            r#"p@ss w\u00f6rd\/\"\u003c1>"#,
            "p&#64;ss w&ouml;rd&#x2F;&quot;&lt;1&gt;",
        ] {
            assert_eq!(secrets.mask(&format!("é/bot{escaped}x"), Author::Plimsoll), "é/bot${env.A}x");
        }
        for user in ["", "a:", "an:", "ann:"] {
            let header = format!("Basic {}\n", BASE64_STANDARD.encode(format!("{user}hunter2")));
            assert_eq!(with("hunter2").mask(&header, Author::Plimsoll), "Basic ${env.A}\n");
        }
    }

    #[test]
    fn a_short_or_ordinary_value_garbles_nothing() {
        let text = "1 of 18080 requests to 10.0.0.12 took 200ms, at=0.8080; secret_key_base is a secret";
        for value in ["1", "8080", "requests", "secret", "10.0.0.1", "200ms", ""] {
            assert_eq!(with(value).mask(text, Author::Plimsoll), text, "{value}");
        }
        assert_eq!(with("8080").mask("http://a.test:8080/", Author::Plimsoll), "http://a.test:${env.A}/");
        assert_eq!(with("secret").mask("Bearer secret", Author::Other), "Bearer ${env.A}");
    }

    #[test]
    fn a_short_value_is_found_by_the_text_beside_it() {
        let mut secrets = with("1");
        secrets.register_between("http://a.test/bot", "1", "/send");
        secrets.register_between("/?n=1&v=", "1", "");
        assert_eq!(
            secrets.mask("/bot1/?n=1&v=1 /bot12", Author::Plimsoll),
            "/bot${env.A}/?n=1&v=${env.A} /bot12"
        );
    }

    #[test]
    fn a_possible_secret_is_masked_in_reports_only_if_it_looks_like_one() {
        let mut secrets = Secrets::default();
        for value in
            ["admin", "127.0.0.1", "http://shop01.test/", "k9Zq81xP", "blue2green", "01_LoginPage_submit"]
        {
            secrets.register_possible(value, "***");
        }
        secrets.allow("mode=blue2green");
        let text = "http://shop01.test/admin?k9Zq81xP 127.0.0.1 mode=blue2green 01_LoginPage_submit";
        assert_eq!(
            secrets.mask(text, Author::Plimsoll),
            "http://shop01.test/admin?*** 127.0.0.1 mode=blue2green 01_LoginPage_submit"
        );
        assert_eq!(secrets.mask("as admin", Author::Other), "as ***");
    }

    proptest! {
        #[test]
        fn any_secret_is_masked_once_in_each_escape(rest in "[ -~é😀]{0,12}", around in "[%&;\\\\é ]{0,4}") {
            let value = format!("Zq9{rest}7xK");
            let secrets = with(&value);
            for escape in [Escape::None, Escape::Percent, Escape::Json, Escape::Xml] {
                let mut text = format!("{around} ").into_bytes();
                escape.write(&value, &mut text);
                let masked = secrets.mask(str::from_utf8(&text).unwrap(), Author::Plimsoll).into_owned();
                prop_assert_eq!(&masked, &format!("{around} ${{env.A}}"));
                prop_assert_eq!(&secrets.mask(&masked, Author::Plimsoll), &masked);
            }
        }
    }
}
