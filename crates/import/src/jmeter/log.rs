//! Warnings and errors, each with the place of the element that is being translated.

use super::tree::Element;
use crate::builder::Step;
use crate::remarks::Remarks;

/// Why an element cannot be translated.
pub(crate) type Reason = String;

#[derive(Default, Clone)]
pub(crate) struct Log {
    pub remarks: Remarks,
    place: String,
}

impl Log {
    pub fn place(&self) -> &str {
        &self.place
    }

    pub fn move_to(&mut self, place: &str) {
        place.clone_into(&mut self.place);
    }

    pub fn warn(&mut self, cause: impl Into<String>) {
        self.remarks.warn(&self.place, cause);
    }

    /// Warns unless the same warning was given for another element.
    pub fn warn_once(&mut self, cause: &str) {
        if !self.remarks.has_said(cause) {
            self.warn(cause);
        }
    }

    pub fn fatal(&mut self, cause: impl Into<String>, remedy: impl Into<String>) {
        self.remarks.fatal(&self.place, cause, remedy);
    }

    pub fn unsupported(&mut self, reason: Reason) {
        self.remarks.unsupported(&self.place, reason);
    }

    /// Reports an element as unsupported. Returns the comment that marks its place in the plan.
    pub fn skip(&mut self, element: &Element, reason: &str) -> Step {
        let name = format!("{:?}", element.name);
        let is_named = element.name.is_empty() || reason.contains(&name);
        let cause = if is_named { reason.to_owned() } else { format!("in {name}, {reason}") };
        Step::Comment(self.remarks.unsupported(&element.place, cause))
    }
}
