//! Guesses from its appearance whether a value is a secret, an address or an ordinary word.

use std::sync::LazyLock;

use regex::Regex;

/// A shorter value may occur by chance inside a word.
pub(crate) const SHORTEST_DISTINCT: usize = 6;

/// Whether a value looks made by a machine, or made to be hard to guess: `hunter2` does, `widget-12` does not.
pub fn looks_random(value: &str) -> bool {
    let is_long_word = value.len() >= 16 && value.is_ascii() && !value.contains(char::is_whitespace);
    (is_long_word && !is_address(value)) || has_random_part(value)
}

/// Whether some run of letters and digits is neither short, nor a number, nor words as in `LoginPage`.
pub(crate) fn has_random_part(value: &str) -> bool {
    static ORDINARY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:.{0,5}|\p{Lu}?\p{Ll}{2,13}(?:\p{Lu}\p{Ll}{2,13})*|\p{Lu}{1,9}|\d{1,7}|\p{Lo}+)$")
    });
    value.split(|c: char| !c.is_alphanumeric()).any(|part| !ORDINARY.is_match(part))
}

/// Whether a value is a URL, a path, a host or a media type, which reports must still show.
pub fn is_address(value: &str) -> bool {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"^\.{0,2}/|://|^(?:application|text|image|multipart)/|^(?:(?:[a-z\d-]+\.)+(?:[a-z]{2,8}|\d{1,3})|localhost|\[?[\da-f]*:[\da-f]*:[\da-f:]*\]?)(?::\d+)?$",
        )
    });
    ADDRESS.is_match(value)
}

/// A number with a fraction or a unit, which is a setting and may equal a metric that a report must show.
pub(crate) fn is_quantity(value: &str) -> bool {
    static QUANTITY: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"^(?:\d{1,7}\.\d{1,3}|\d{1,7}(?:\.\d{1,3})? ?(?:[mu]?s|m|h|%|[kM]|[kM]?/[smh]))$")
    });
    QUANTITY.is_match(value)
}

/// Whether a value could be part of a sentence or a number.
pub(crate) fn is_ordinary(value: &str) -> bool {
    static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:[A-Za-z][a-z]{1,10}|\d{1,7})$"));
    value.len() < SHORTEST_DISTINCT || WORD.is_match(value) || is_quantity(value)
}

/// For a pattern that is written in the source.
pub(crate) fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}
