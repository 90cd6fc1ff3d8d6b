//! The pause between trials, in which the server finishes the requests that the last trial left behind.

use std::time::{Duration, Instant};

use plimsoll_engine::Observer;
use plimsoll_model::result::Measurement;
use plimsoll_study::{StopReason, drain_seconds};

use crate::deadline::Deadline;

/// The shortest pause, for connections to close and logs to be written.
const MIN_PAUSE: Duration = Duration::from_millis(100);
const POLL: Duration = Duration::from_millis(20);

/// It observes each trial, to learn when the measurement starts.
pub(super) struct Drain {
    /// When the server is assumed to be idle.
    until: Instant,
    /// When the last trial's measurement started, after any logins, and how long it was meant to last.
    started: Instant,
    planned: Duration,
}

impl Drain {
    pub fn new() -> Self {
        Self { until: Instant::now(), started: Instant::now(), planned: Duration::ZERO }
    }

    pub fn trial_starts(&mut self, planned: Duration) {
        (self.started, self.planned) = (Instant::now(), planned);
    }

    pub fn trial_ended(&mut self, run: &Measurement) {
        self.until = Instant::now() + MIN_PAUSE.max(Duration::from_secs_f64(drain_seconds(run)));
    }

    /// Waits only for the last trial's planned end. A trial whose connections are all refused ends before that.
    pub fn shorten_to_planned_end(&mut self) {
        self.until = self.started + self.planned;
    }

    pub fn skip(&mut self) {
        self.until = Instant::now();
    }

    /// Whether the wait is long enough to be worth showing.
    pub fn is_long(&self) -> bool {
        self.until > Instant::now() + 2 * MIN_PAUSE
    }

    pub fn wait(&self, deadline: Deadline) -> Result<(), StopReason> {
        loop {
            deadline.check()?;
            match self.until.checked_duration_since(Instant::now()) {
                Some(left) => std::thread::sleep(left.min(POLL)),
                None => return Ok(()),
            }
        }
    }
}

impl Observer for Drain {
    fn measuring(&mut self) {
        self.started = Instant::now();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_time_that_logins_take_does_not_count_towards_a_trials_planned_end() {
        let (mut drain, planned) = (Drain::new(), Duration::from_secs(10));
        drain.trial_starts(planned);
        std::thread::sleep(Duration::from_millis(2));
        let logged_in = Instant::now();
        drain.measuring();
        drain.shorten_to_planned_end();
        assert!(drain.until >= logged_in + planned);
    }
}
