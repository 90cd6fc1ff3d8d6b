//! What commands print. It may hold any secret in any form, so it goes to a file that only its owner can read, and
//! messages and results only name that. Unlike a pipe, a file still accepts a server's writes after plimsoll has exited.

use std::cell::RefCell;
use std::io;
use std::process::Stdio;

use tempfile::NamedTempFile;

/// The file is removed when this is dropped, unless it has been [kept](Self::keep).
pub(crate) struct OutputLog(RefCell<NamedTempFile>);

impl OutputLog {
    pub fn new() -> io::Result<Self> {
        let file =
            tempfile::Builder::new().prefix("plimsoll-output-").suffix(".log").append(true).tempfile()?;
        Ok(Self(file.into()))
    }

    /// For a command to write to.
    pub fn stream(&self) -> io::Result<Stdio> {
        self.0.borrow().as_file().try_clone().map(Stdio::from)
    }

    /// Keeps the file and says where it is, unless nothing was printed.
    pub fn keep(&self) -> Option<String> {
        let mut file = self.0.borrow_mut();
        file.as_file().metadata().ok().filter(|file| file.len() > 0)?;
        file.disable_cleanup(true);
        Some(format!("the output is in {}", file.path().display()))
    }
}
