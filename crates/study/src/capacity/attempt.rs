//! One trial of a search, and what it says of the server.

use plimsoll_model::result::{Breach, BreachKind, Purpose, RunResult};

use crate::trial::rejection::Rejection;

/// One trial, judged.
#[derive(Clone)]
pub(super) struct Attempt {
    pub rate: f64,
    pub purpose: Purpose,
    /// Iterations served a second.
    pub served: f64,
    pub result: RunResult,
    pub breaches: Vec<Breach>,
}

impl Attempt {
    pub fn cause(&self) -> Option<BreachKind> {
        self.breaches.first().map(|breach| breach.kind)
    }

    /// Whether it was offered more than it served, so that its throughput is a guess at the capacity.
    pub fn saturated(&self) -> bool {
        self.breaches
            .iter()
            .any(|breach| matches!(breach.kind, BreachKind::QueueGrowing | BreachKind::Errors))
    }

    /// What most of its failures were, if they failed it and were rejections.
    pub fn rejection(&self) -> Option<Rejection> {
        self.cause().filter(|cause| matches!(cause, BreachKind::NoSuccess | BreachKind::Errors))?;
        Rejection::of(&self.result.measurement)
    }

    /// Whether about as many of its steps failed as at a rate `times` as high or more. Then load is not the cause.
    pub fn fails_like(&self, higher: &Self, times: f64) -> bool {
        let share = |attempt: &Self| attempt.result.measurement.worst_outcomes().failed_share();
        higher.rate >= times * self.rate && share(self) >= share(higher).map(|share| 0.8 * share)
    }

    /// Whether it failed in a way that may go on at any rate: the server has died, or a credential has expired.
    pub fn may_last(&self) -> bool {
        self.cause() == Some(BreachKind::NoSuccess)
            || self.rejection().is_some_and(Rejection::is_about_credentials)
    }
}
