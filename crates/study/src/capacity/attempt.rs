//! One trial of a search, and what it shows about the server.

use plimsoll_model::result::{Purpose, RunResult, Violation, ViolationKind};

use crate::trial::rejection::Rejection;

#[derive(Clone)]
pub struct Attempt {
    pub rate: f64,
    pub purpose: Purpose,
    /// The throughput, in iterations per second.
    pub served: f64,
    pub result: RunResult,
    pub violations: Vec<Violation>,
}

/// A rate that the search has decided is too high.
pub struct FailedRate {
    /// The deciding trial.
    pub attempt: Attempt,
    pub failed_twice: bool,
    /// The search came back to this rate later, and it failed again.
    pub rechecked: bool,
}

impl Attempt {
    pub fn passed(&self) -> bool {
        self.violations.is_empty()
    }

    /// Why it failed.
    pub fn cause(&self) -> Option<ViolationKind> {
        self.violations.first().map(|violation| violation.kind)
    }

    /// Whether the load exceeded the throughput, which is then an estimate of the capacity.
    pub fn saturated(&self) -> bool {
        self.violations
            .iter()
            .any(|violation| matches!(violation.kind, ViolationKind::QueueGrowing | ViolationKind::Errors))
    }

    /// Set if it failed because of errors, and most of them were rejections.
    pub fn rejection(&self) -> Option<Rejection> {
        self.cause().filter(|cause| matches!(cause, ViolationKind::NoSuccess | ViolationKind::Errors))?;
        Rejection::of(&self.result.measurement)
    }

    /// Whether its error rate is about that of a trial at `ratio` times the rate or more. If so, load is not the cause.
    pub fn fails_like(&self, higher: &Self, ratio: f64) -> bool {
        let error_rate = |attempt: &Self| attempt.result.measurement.worst_outcomes().failed_share();
        higher.rate >= ratio * self.rate && error_rate(self) >= error_rate(higher).map(|share| 0.8 * share)
    }

    /// Whether it failed in a way that may continue at any rate: the server has died, or a credential has expired.
    pub fn may_be_permanent(&self) -> bool {
        self.cause() == Some(ViolationKind::NoSuccess)
            || self.rejection().is_some_and(Rejection::is_about_credentials)
    }
}
