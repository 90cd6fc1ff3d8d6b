//! `plimsoll wrk`, `plimsoll ab` and `plimsoll siege`. Each prints its tool's report where that tool does, and then
//! our verdict on standard error.

mod ab;
mod siege;
mod wrk;

pub use ab::ab;
use plimsoll_engine::Observer;
use plimsoll_model::result::{ErrorKind, RunResult};
use plimsoll_model::sample::Sample;
pub use siege::siege;
pub use wrk::wrk;

use super::Outcome;
use crate::console::Console;
use crate::output::Outputs;

/// Hands each request to a function, which says whether the run has gone on long enough.
struct Listener<F> {
    hear: F,
    enough: bool,
}

impl<F: FnMut(&[Sample]) -> bool> Listener<F> {
    fn new(hear: F) -> Self {
        Self { hear, enough: false }
    }
}

impl<F: FnMut(&[Sample]) -> bool> Observer for Listener<F> {
    fn samples(&mut self, samples: &[Sample]) {
        self.enough |= (self.hear)(samples);
    }

    fn has_had_enough(&self) -> bool {
        self.enough
    }

    fn first_error(&mut self, kind: ErrorKind, words: &str) {
        // The tool's own report counts statuses.
        if kind != ErrorKind::Status {
            crate::console::note(&format!("first {kind} error: {words}"));
        }
    }
}

/// `is_whole` says that all else that was to be written has been.
fn conclude(result: &RunResult, outputs: &Outputs, is_whole: bool) -> Outcome {
    if outputs.console != Console::Quiet {
        Console::Stderr.print(&plimsoll_report::text::aside(result));
    }
    Outcome::of_tool(result, is_whole)
}
