//! The curl command that is being read, and the files that it can name.

use plimsoll_formats::plan::MAX_BODY_BYTES;
use plimsoll_model::Invalid;

use crate::remarks::Remarks;
use crate::shell::{Command, Input};
use crate::sources::Sources;
use crate::word;

pub(super) struct Context<'a> {
    pub place: &'a str,
    pub command: &'a Command,
    pub sources: Sources<'a>,
    pub remarks: &'a mut Remarks,
}

impl Context<'_> {
    pub fn warn(&mut self, cause: impl Into<String>) {
        self.remarks.warn(self.place, cause);
    }

    /// The file that a name stands for. `-` is standard input, which has none if it is a here-document.
    pub fn path(&self, name: &str) -> Result<Option<String>, Invalid> {
        match (name, &self.command.input) {
            ("-" | "/dev/stdin", Some(Input::File(path))) => Ok(Some(path.clone())),
            ("-" | "/dev/stdin", Some(Input::Text(_))) => Ok(None),
            ("-" | "/dev/stdin", None) => {
                Err(Invalid::new("the body would be read from a pipe", "put it in a file, and name that"))
            }
            _ => Ok(Some(name.to_owned())),
        }
    }

    /// A file that the plan will name. It need not be there until the plan runs.
    pub fn file(&mut self, path: &str) -> Option<Vec<u8>> {
        self.remarks.file(self.place, &word::resolved(path, self.sources), self.sources)
    }

    /// A file whose contents go into the plan, as a word.
    pub fn contents(&self, name: &str) -> Result<String, Invalid> {
        match (self.path(name)?, &self.command.input) {
            (None, Some(Input::Text(text))) => Ok(text.clone()),
            (path, _) => {
                let path = word::resolved(&path.unwrap_or_default(), self.sources);
                Ok(word::of_bytes(&(self.sources.files)(&path, MAX_BODY_BYTES)?))
            }
        }
    }
}
