//! A regular expression that threads use without contention.

use std::sync::OnceLock;

use fancy_regex::{Regex, RegexBuilder};
use plimsoll_client::MAX_BODY_BYTES;
use plimsoll_model::Invalid;
use thread_local::ThreadLocal;

/// Lookaround costs a backtracking step or two for each byte that is passed, and the usual limit is a million steps.
const LONG_TEXT: usize = 250_000;
const STEPS_IN_LONG_TEXT: usize = 2 * MAX_BODY_BYTES;

/// Every search writes to a compiled expression's reference counts and caches, so each thread compiles its own.
pub(crate) struct Pattern {
    text: String,
    compiled: Box<ThreadLocal<Regex>>,
    for_long_text: OnceLock<Box<ThreadLocal<Regex>>>,
}

impl Pattern {
    pub fn regex(&self) -> &Regex {
        self.compiled.get_or(|| Regex::new(&self.text).expect("it has compiled before"))
    }

    /// The expression with a limit on backtracking that lets it reach the end of a text of this length.
    pub fn regex_for(&self, length: usize) -> &Regex {
        if length < LONG_TEXT {
            return self.regex();
        }
        let compile = || RegexBuilder::new(&self.text).backtrack_limit(STEPS_IN_LONG_TEXT).build();
        self.for_long_text.get_or_init(Box::default).get_or(|| compile().expect("it has compiled before"))
    }
}

pub(crate) fn regex(pattern: &str) -> Result<Pattern, Invalid> {
    let compiled = Box::new(ThreadLocal::new());
    compiled.get_or_try(|| Regex::new(pattern)).map_err(|error| {
        let error = error.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Invalid::new(
            format!("{pattern:?} is not a regular expression ({cause})"),
            "correct it; to take part of a match, put that part in parentheses",
        )
    })?;
    Ok(Pattern { text: pattern.to_owned(), compiled, for_long_text: OnceLock::new() })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_thread_gets_another_copy_that_finds_the_same() {
        let pattern = regex(r"(?<==)\d+").unwrap();
        let theirs = std::thread::scope(|scope| scope.spawn(|| pattern.regex()).join().unwrap());
        assert!(std::ptr::eq(pattern.regex(), pattern.regex()) && !std::ptr::eq(pattern.regex(), theirs));
        assert_eq!(theirs.find("id=17").unwrap().unwrap().as_str(), "17");
    }
}
