//! Regular expressions that are written in this crate's source.

pub(crate) fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is fixed")
}
