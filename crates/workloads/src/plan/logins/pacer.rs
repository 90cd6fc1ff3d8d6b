//! How many logins a server is given at once.

use std::collections::HashMap;

use plimsoll_proto::Nanos;

const MILLISECOND: Nanos = 1_000_000;
pub(super) const SECOND: Nanos = 1_000 * MILLISECOND;

/// Differences below this are noise, and no sign of a queue.
const SLACK: Nanos = 50 * MILLISECOND;
const FIRST_PAUSE: Nanos = 100 * MILLISECOND;
const LONGEST_PAUSE: Nanos = 2 * SECOND;
/// How long logins may go on failing: before any has succeeded, and afterwards.
const FIRST_GIVE_UP_AFTER: Nanos = SECOND / 2;
const GIVE_UP_AFTER: Nanos = 15 * SECOND;
/// So that one bad account does not end them.
const MIN_FAILURES: u32 = 3;
/// Unless that one kept them waiting this long.
const LONG_FAILURE: Nanos = 5 * SECOND;

/// Begins with one at a time, and adds one for each login that was not slower than the quickest. When logins slow down
/// they are queueing, and when the server refuses them they are too many.
pub(super) struct LoginPacer {
    window: usize,
    widest: usize,
    /// For each scenario.
    quickest: HashMap<usize, Nanos>,
    paused_until: Nanos,
    last_success: Option<Nanos>,
    /// Since then.
    failures: u32,
    has_given_up: bool,
}

impl LoginPacer {
    pub fn new(widest: usize) -> Self {
        let (quickest, paused_until, last_success, failures, has_given_up) = Default::default();
        Self { window: 1, widest, quickest, paused_until, last_success, failures, has_given_up }
    }

    pub fn has_room(&self, running: usize, now: Nanos) -> bool {
        running < self.window && now >= self.paused_until && !self.has_given_up
    }

    /// The users who are left log in during the run, whose result then shows what is wrong.
    pub fn has_given_up(&self) -> bool {
        self.has_given_up
    }

    /// How long the most expensive scenario's login takes on an idle server, as far as is known.
    pub fn login_time(&self) -> Nanos {
        self.quickest.values().copied().max().unwrap_or(0)
    }

    /// `waited` leaves think time out.
    pub fn succeeded(&mut self, scenario: usize, waited: Nanos, now: Nanos) {
        let quickest = self.quickest.entry(scenario).or_insert(waited);
        *quickest = waited.min(*quickest);
        if waited <= *quickest * 3 / 2 + SLACK {
            self.window = (self.window + 1).min(self.widest);
        } else if waited > 2 * (*quickest + SLACK) {
            self.window = (self.window - 1).max(1);
        }
        (self.last_success, self.failures) = (Some(now), 0);
    }

    pub fn failed(&mut self, server_is_busy: bool, now: Nanos) {
        if server_is_busy {
            self.window = self.window.div_ceil(2);
            self.paused_until = now + (FIRST_PAUSE << self.failures.min(8)).min(LONGEST_PAUSE);
        }
        self.failures += 1;
        let (since, limit) =
            self.last_success.map_or((now, FIRST_GIVE_UP_AFTER), |at| (now - at, GIVE_UP_AFTER));
        self.has_given_up |= since > limit && (self.failures >= MIN_FAILURES || since > LONG_FAILURE);
    }
}
