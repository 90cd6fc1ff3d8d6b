//! The warnings and errors of a translation. Nothing is left out silently.

use std::borrow::Cow;

use indexmap::IndexSet;
use plimsoll_formats::Decoded;
use plimsoll_model::Invalid;

use crate::sources::Sources;

/// Begins the comment that marks an unsupported part in the plan.
const LEFT_OUT: &str = "LEFT OUT, ";

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Severity {
    /// The plan runs, but differs from the original.
    Warning,
    /// A file that the plan names is not there. A run finds that out for itself.
    MissingFile,
    /// Something was left out. A run stops, unless the user has chosen to skip it.
    Unsupported,
    /// The plan cannot run as it is.
    Fatal,
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub struct Remark {
    pub severity: Severity,
    pub place: String,
    pub cause: String,
    /// Empty where there is nothing to be done.
    pub remedy: String,
}

impl Remark {
    pub fn invalid(&self) -> Invalid {
        Invalid::new(&self.cause, &self.remedy).at(&self.place)
    }
}

impl std::fmt::Display for Remark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { place, cause, remedy, severity } = self;
        match severity {
            Severity::Unsupported => write!(f, "{place}: {cause}, so it is left out"),
            _ => write!(f, "{place}: {cause}{}{remedy}", if remedy.is_empty() { "" } else { "; " }),
        }
    }
}

/// The place that a comment from [`Remarks::unsupported`] names.
pub(crate) fn place_left_out(comment: &str) -> Option<&str> {
    Some(comment.split_once(LEFT_OUT)?.1.split_once(": ")?.0)
}

/// Each once, in the order of the file.
#[derive(Default, Clone)]
pub(crate) struct Remarks(pub IndexSet<Remark>);

impl Remarks {
    fn add(&mut self, severity: Severity, place: &str, cause: impl Into<String>, remedy: impl Into<String>) {
        self.0.insert(Remark {
            severity,
            place: place.to_owned(),
            cause: cause.into(),
            remedy: remedy.into(),
        });
    }

    pub fn has_said(&self, cause: &str) -> bool {
        self.0.iter().any(|remark| remark.cause == cause)
    }

    pub fn warn(&mut self, place: &str, cause: impl Into<String>) {
        self.add(Severity::Warning, place, cause, "");
    }

    /// Returns the comment that marks the gap in the plan.
    pub fn unsupported(&mut self, place: &str, cause: impl Into<String>) -> String {
        let cause = cause.into();
        self.add(
            Severity::Unsupported,
            place,
            &cause,
            "take it out, or run without it by --skip-unsupported",
        );
        format!("{LEFT_OUT}{place}: {cause}")
    }

    pub fn fatal(&mut self, place: &str, cause: impl Into<String>, remedy: impl Into<String>) {
        self.add(Severity::Fatal, place, cause, remedy);
    }

    /// The text of a file, with a warning if its encoding is a guess.
    pub fn decode<'a>(&mut self, name: &str, bytes: &'a [u8]) -> Result<Cow<'a, str>, Invalid> {
        let decoded = Decoded::new(name, bytes, None)?;
        decoded.note.into_iter().for_each(|note| self.warn(name, note));
        Ok(decoded.text)
    }

    /// The contents of a file that the plan names, if it can be read.
    pub fn file(&mut self, place: &str, path: &str, sources: Sources) -> Option<Vec<u8>> {
        let missing = |invalid: Invalid| {
            self.add(Severity::MissingFile, place, invalid.cause, "the plan needs it to run")
        };
        (sources.files)(path, plimsoll_formats::plan::MAX_BODY_BYTES).map_err(missing).ok()
    }
}
