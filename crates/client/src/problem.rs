//! What can go wrong with a request or a response.

use plimsoll_model::result::ErrorKind;

/// Why a request failed. The message never holds a value that was filled into a template.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub kind: ErrorKind,
    pub message: String,
    /// The response was read, and is not what was expected. Other problems, such as a body that is too large to
    /// search, leave that unknown.
    pub is_mismatch: bool,
}

impl Problem {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), is_mismatch: false }
    }

    pub fn check(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Check, message)
    }

    pub fn mismatch(message: String) -> Self {
        Self { is_mismatch: true, ..Self::check(message) }
    }

    /// Fails for a status of 400 or more.
    pub fn check_status(status: u16) -> Result<(), Self> {
        match status {
            ..400 => Ok(()),
            _ => Err(Self {
                kind: ErrorKind::Status,
                ..Self::mismatch(format!("the server answered with status {status}"))
            }),
        }
    }

    /// Begins the message with where the problem arose.
    pub fn at(self, place: &str) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }
}

/// Something in a response that was dropped or guessed, without failing the request. It becomes a note in the result.
#[derive(Debug)]
pub struct Notice {
    pub text: &'static str,
    /// What it was about, such as a cookie's name. It is never a value, which could be a credential.
    pub example: String,
}

impl Notice {
    pub(crate) fn new(text: &'static str, example: &[u8]) -> Self {
        Self { text, example: example[..example.len().min(60)].escape_ascii().to_string() }
    }
}
