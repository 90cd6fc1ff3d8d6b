//! A login is one user's `once` steps. It runs before the load, or before the first iteration of a user who joins later.

use plimsoll_client::{Nanos, Problem};
use plimsoll_model::result::ErrorKind;

use crate::metrics::Spans;

/// Statuses by which a server or its proxy says that it is overloaded.
const BUSY: [u16; 4] = [429, 502, 503, 504];

/// One user's `once` steps of one scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Login {
    /// The user's number among all users.
    pub user: u64,
    /// Its number among the users of its load.
    pub member: u64,
    pub scenario: usize,
}

/// How a login before the load ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoginEnd {
    /// After this long, not counting think time.
    Succeeded { waited: Nanos },
    /// The user's first iteration fails because of it.
    Failed,
    /// It may be retried.
    ServerBusy,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    BeforeLoad,
    Warmup,
    Measured,
}

/// A login in progress.
pub(super) struct ActiveLogin {
    pub phase: Phase,
    /// Its requests that failed because the server was busy.
    pub busy_failures: u64,
    began: Nanos,
    /// The user's total think time when it began.
    earlier_think: Nanos,
}

impl ActiveLogin {
    pub fn new(phase: Phase, spans: &Spans, now: Nanos) -> Self {
        Self { phase, busy_failures: 0, began: now, earlier_think: spans.total_think() }
    }

    /// How long it has waited for the server.
    pub fn waited(&self, spans: &Spans, now: Nanos) -> Nanos {
        (now - self.began).saturating_sub(spans.total_think() - self.earlier_think)
    }

    /// A request has failed, with this `status` if there was a response.
    pub fn on_failure(&mut self, problem: &Problem, status: Option<u16>) {
        let is_busy = status.map_or(problem.kind != ErrorKind::Check, |status| BUSY.contains(&status));
        self.busy_failures += u64::from(is_busy);
    }
}
