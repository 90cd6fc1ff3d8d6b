//! The longest gap between successes.

use std::time::{Duration, Instant};

/// A server that sends nothing for this long at the end of the load is taken to be down.
pub(super) const MIN_SILENCE: Duration = Duration::from_millis(250);

#[derive(Debug, Clone, Copy)]
pub(super) struct Outage {
    /// The last success, or else the crash.
    since: Instant,
    longest: Option<Duration>,
    /// A step has failed since then.
    failing: bool,
}

impl Outage {
    pub fn since(crash: Instant) -> Self {
        Self { since: crash, longest: None, failing: false }
    }

    pub fn record_success(&mut self, now: Instant) {
        *self = Self { since: now, longest: self.longest.max(Some(now - self.since)), failing: false };
    }

    pub fn record_failure(&mut self) {
        self.failing = true;
    }

    /// Its length, and whether it was still going on at the load's `end`. The time after the last success counts only
    /// if steps failed in it or the server was `silent`: otherwise the users were just thinking, or done.
    pub fn until(self, end: Instant, silent: bool) -> (Duration, bool) {
        let last = end.saturating_duration_since(self.since);
        match self.longest {
            Some(longest) if longest >= last || !(self.failing || silent) => (longest, false),
            _ => (last, true),
        }
    }
}
