//! What the three modes share.

use plimsoll_engine::Observer;
use plimsoll_model::result::{ErrorKind, RunResult};
use plimsoll_model::sample::Sample;
use plimsoll_runner::Progress;

use crate::console::{self, Console};
use crate::outcome::Outcome;
use crate::output::Outputs;

/// Passes finished requests to a function, which returns true to stop the run.
pub(super) struct OnSamples<F> {
    callback: F,
    stop: bool,
}

impl<F: FnMut(&[Sample]) -> bool> Progress for OnSamples<F> {}

impl<F: FnMut(&[Sample]) -> bool> OnSamples<F> {
    pub fn new(callback: F) -> Self {
        Self { callback, stop: false }
    }
}

impl<F: FnMut(&[Sample]) -> bool> Observer for OnSamples<F> {
    fn samples(&mut self, samples: &[Sample]) {
        self.stop |= (self.callback)(samples);
    }

    fn should_stop(&self) -> bool {
        self.stop
    }

    fn first_error(&mut self, kind: ErrorKind, message: &str) {
        // The tool's own report counts statuses.
        if kind != ErrorKind::Status {
            console::note(&format!("first {kind} error: {message}"));
        }
    }
}

/// Prints our verdict. `saved` says that every output was written.
pub(super) fn conclude(result: &RunResult, outputs: &Outputs, saved: bool) -> Outcome {
    if !outputs.is_quiet() {
        Console::Stderr.print(&plimsoll_report::text::aside(result));
    }
    Outcome::of_tool(result, saved)
}
