//! One trial of a search, and what it says of the server.

use plimsoll_model::result::{Breach, BreachKind, ErrorKind, Purpose, RunResult};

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

/// Failures that are the server's considered answer, and no sign that it is down.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Rejection {
    /// A status from 400 to 499.
    Status(u16),
    /// Responses came, and failed a check or led nowhere.
    Content,
}

impl Rejection {
    pub fn is_about_credentials(self) -> bool {
        matches!(self, Self::Status(status) if crate::users::LOGGED_OUT.contains(&status))
    }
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
        let run = &self.result.measurement;
        let once = run.once.as_ref();
        let is_most =
            |count: u64| 2 * count > run.requests.failed + once.map_or(0, |once| once.requests.failed);
        let statuses = run.whole().statuses.into_iter().filter(|(status, _)| (400..500).contains(&status.0));
        match statuses.max_by_key(|(_, count)| *count) {
            Some((status, count)) if is_most(count) => Some(Rejection::Status(status.0)),
            _ => is_most(run.errors_of(ErrorKind::Check) + run.errors_of(ErrorKind::Redirect))
                .then_some(Rejection::Content),
        }
    }

    /// Whether it failed in a way that may go on at any rate: the server has died, or a credential has expired.
    pub fn may_last(&self) -> bool {
        self.cause() == Some(BreachKind::NoSuccess)
            || self.rejection().is_some_and(Rejection::is_about_credentials)
    }
}
