use serde::{Deserialize, Serialize};

/// Input that cannot be used: what is wrong with it, and what to do instead.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{cause}; {remedy}")]
pub struct Invalid {
    pub cause: String,
    pub remedy: String,
}

impl Invalid {
    pub fn new(cause: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { cause: cause.into(), remedy: remedy.into() }
    }

    /// Names the place, such as an option or a file, where the input was found.
    #[must_use]
    pub fn at(self, place: impl std::fmt::Display) -> Self {
        Self { cause: format!("{place}: {}", self.cause), ..self }
    }
}
