//! The variables that a script has set so far, and the environment's.

use std::collections::HashMap;

use plimsoll_model::Invalid;

use crate::word;

/// A word may be this long once its variables are filled in.
const MAX_WORD_LENGTH: usize = 10_000_000;

pub(super) struct Variables<'a> {
    own: HashMap<String, String>,
    environment: &'a dyn Fn(&str) -> Option<String>,
}

impl<'a> Variables<'a> {
    pub fn new(environment: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { own: HashMap::new(), environment }
    }

    pub fn has(&self, name: &str) -> bool {
        self.own
            .get(name)
            .cloned()
            .or_else(|| (self.environment)(name))
            .is_some_and(|value| !value.is_empty())
    }

    pub fn append(&self, name: &str, word: &mut String) -> Result<(), Invalid> {
        word.push_str(self.own.get(name).unwrap_or(&word::environment_variable(name)));
        if word.len() > MAX_WORD_LENGTH {
            return Err(Invalid::new("a word is too long once it is filled in", "the limit is 10 MB"));
        }
        Ok(())
    }

    /// Returns whether the command does nothing but set variables.
    pub fn set(&mut self, words: &[String]) -> bool {
        let words = match words {
            [first, rest @ ..] if ["export", "readonly", "set"].contains(&&first.to_lowercase()[..]) => rest,
            all => all,
        };
        let pairs: Option<Vec<_>> = words.iter().map(|word| assignment(word)).collect();
        pairs
            .map(|pairs| self.own.extend(pairs.into_iter().map(|(name, value)| (name.into(), value.into()))))
            .is_some()
    }
}

pub(super) fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn assignment(word: &str) -> Option<(&str, &str)> {
    word.split_once('=').filter(|(name, _)| !name.is_empty() && name.chars().all(is_name_char))
}
