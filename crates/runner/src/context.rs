//! What the runner needs from its caller.

use std::cell::RefCell;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plimsoll_files::Files;
use plimsoll_model::Invalid;

/// Shows messages to the user. It must mask the secrets in them.
pub trait Listener {
    /// Something that the user should know now, and that does not stop the run.
    fn note(&self, text: &str);

    /// The run differs from what was asked for.
    fn warning(&self, text: &str);

    /// Something failed, but there is still a result.
    fn error(&self, error: &Invalid);

    /// The user's answer, or `None` if there is nobody to ask.
    fn ask(&self, question: &str) -> Option<String>;
}

/// The state that all runs of one command share.
pub struct Context {
    pub files: Files,
    /// Set it to stop early, with the result so far.
    pub interrupt: Arc<AtomicBool>,
    pub(crate) listener: Box<dyn Listener>,
    noted: RefCell<HashSet<&'static str>>,
}

impl Context {
    pub fn new(listener: impl Listener + 'static) -> Self {
        let (files, interrupt, noted) = Default::default();
        Self { files, interrupt, listener: Box::new(listener), noted }
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    /// For a note that every trial of a study would repeat.
    pub(crate) fn note_once(&self, text: &'static str) {
        if self.noted.borrow_mut().insert(text) {
            self.listener.note(text);
        }
    }
}
