//! Parses YAML within limits, with errors that name their location.

use std::ops::Range;

use plimsoll_model::Invalid;
use serde::de::DeserializeOwned;
use serde_saphyr::{Error, MessageFormatter as _, Spanned, UserMessageFormatter};

use crate::suggest::nearest;

/// The bytes of the file that spell a value.
pub(super) fn bytes_of<T>(written: &Spanned<T>) -> Option<Range<usize>> {
    let span = written.defined.span();
    let (at, length) = span.byte_offset().zip(span.byte_len())?;
    Some(at as usize..(at + length) as usize)
}

/// A single value as it is spelled in the file: `007` and `1.10` must not become `7` and `1.1`.
pub fn spelling<T>(source: &str, written: &Spanned<T>) -> Option<String> {
    source.get(bytes_of(written)?).map(str::to_owned)
}

pub fn read<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Invalid> {
    serde_saphyr::from_str_with_options(text, options()).map_err(|error| explain(name, text, &error))
}

/// Each of the file's documents. As in Python, the last of two keys that are the same counts.
pub fn read_all<T: DeserializeOwned>(name: &str, text: &str) -> Result<Vec<T>, Invalid> {
    let mut options = options();
    options.duplicate_keys = serde_saphyr::DuplicateKeyPolicy::LastWins;
    serde_saphyr::from_multiple_with_options(text, options).map_err(|error| explain(name, text, &error))
}

fn options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        // `on` and `no` are more likely to be a parameter's values than booleans.
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: 64, max_nodes: 1_000_000, max_events: 2_000_000 },
        alias_limits: serde_saphyr::alias_limits! { max_total_replayed_events: 100_000 },
    }
}

pub(crate) fn unknown_key(key: &str, expected: &[&str]) -> Invalid {
    Invalid::new(format!("{key:?} is not a key that belongs here"), nearest(key, expected))
}

fn explain(name: &str, text: &str, error: &Error) -> Invalid {
    // It looks like a space, and text that is copied from a web page often has it.
    let has_no_break_space = |line: &str| {
        line.trim_start_matches(' ').starts_with('\u{a0}')
            || line.contains(":\u{a0}")
            || line.trim_start().starts_with("-\u{a0}")
    };
    if let Some(line) = text.lines().position(has_no_break_space) {
        let invalid = Invalid::new(
            "this line has a no-break space where YAML needs a plain one",
            "type the space again",
        );
        return invalid.at(format_args!("{name}:{}", line + 1));
    }
    let invalid = match error.original_error() {
        Error::SerdeUnknownField { field, expected, .. } => unknown_key(field, expected),
        other if UserMessageFormatter.format_message(other).contains("too large or too complex") => {
            Invalid::new(
                "the file is too large or too deeply nested, once its aliases are expanded",
                "the limits are a million values, 100,000 of them from aliases, and 64 levels",
            )
        }
        other => Invalid::new(
            UserMessageFormatter.format_message(other),
            "check the indentation, and put quotes around text that contains ': ', ' #' or braces",
        ),
    };
    invalid.at(error.location().map_or(name.to_owned(), |at| format!("{name}:{}:{}", at.line(), at.column())))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_no_break_space_is_named() {
        let error =
            super::read::<std::collections::BTreeMap<String, u8>>("f", "a: 1\nb:\u{a0}2\n").unwrap_err();
        assert!(error.cause.starts_with("f:2: this line has a no-break space"), "{error}");
    }
}
