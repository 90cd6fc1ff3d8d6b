//! Estimates how long a study will still take.

use std::time::{Duration, Instant};

pub(super) struct Eta {
    started: Instant,
    /// The seconds of load that were still expected at the end of the last trial.
    load_left: f64,
    /// The seconds of load sent since `started`.
    load_sent: f64,
    deadline: Option<Instant>,
}

impl Eta {
    pub fn new() -> Self {
        Self { started: Instant::now(), load_left: 0.0, load_sent: 0.0, deadline: None }
    }

    /// See [`Live::estimate`](super::Live::estimate).
    pub fn update(&mut self, sent: f64, left: f64, limit: Duration) {
        (self.load_sent, self.load_left) = (self.load_sent + sent, left);
        self.deadline = Instant::now().checked_add(limit);
    }

    /// The share of the load that has been sent, this many seconds into the current trial.
    pub fn done(&self, into_trial: f64) -> f64 {
        (self.load_sent + into_trial) / (self.load_sent + self.load_left).max(1.0)
    }

    /// Assumes that waits, restarts and warm-ups keep the share of the time that they have taken so far.
    pub fn time_left(&self, into_trial: f64) -> String {
        let overhead = (self.started.elapsed().as_secs_f64() + 2.0) / (self.load_sent + into_trial + 2.0);
        let limit =
            self.deadline.map_or(f64::MAX, |at| at.saturating_duration_since(Instant::now()).as_secs_f64());
        match limit.min((self.load_left - into_trial) * overhead) {
            ..1.0 => String::new(),
            seconds @ ..90.0 => format!("~{} s left", (seconds / 5.0).ceil() * 5.0),
            seconds => format!("~{} min left", (seconds / 60.0).round()),
        }
    }
}
