//! Exit statuses.

use plimsoll_model::result::{EndedBy, RunResult};
use plimsoll_study::StopReason;

/// How a command ended. The values are its exit status.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Passed = 0,
    /// A requirement failed, the result is invalid, or it could not be saved where it was asked for.
    Failed = 1,
    /// Nothing was sent.
    BadInput = 2,
    /// The result so far has been written.
    Interrupted = 130,
}

impl Outcome {
    pub fn of(passed: bool, interrupted: bool) -> Self {
        match passed {
            _ if interrupted => Self::Interrupted,
            true => Self::Passed,
            false => Self::Failed,
        }
    }

    /// `saved` says that every output was written.
    pub fn of_run(result: &RunResult, saved: bool) -> Self {
        Self::of_tool(result, saved && result.is_valid())
    }

    /// Scripts written for ab, wrk and siege expect 0 however many requests fail.
    pub fn of_tool(result: &RunResult, saved: bool) -> Self {
        let run = &result.measurement;
        Self::of(result.passed() && saved && run.ended_by != EndedBy::Fault, run.interrupted)
    }

    pub fn of_study(stop: Option<StopReason>, passed: bool) -> Self {
        match stop {
            None | Some(StopReason::OutOfTime) => Self::of(passed, false),
            Some(StopReason::Interrupted) => Self::Interrupted,
            Some(StopReason::Failed(_)) => Self::Failed,
        }
    }
}
