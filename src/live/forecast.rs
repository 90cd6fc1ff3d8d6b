//! How long a study has still to go.

use std::time::{Duration, Instant};

pub(super) struct Forecast {
    began: Instant,
    /// The seconds of load that were expected, when the study began or at its last trial, to come.
    load_left: f64,
    /// The seconds of load sent since `began`.
    load_sent: f64,
    ends_by: Option<Instant>,
}

impl Forecast {
    pub fn new() -> Self {
        Self { began: Instant::now(), load_left: 0.0, load_sent: 0.0, ends_by: None }
    }

    pub fn advance(&mut self, sent: f64, left: f64) {
        (self.load_sent, self.load_left) = (self.load_sent + sent, left);
    }

    pub fn end_within(&mut self, time: Duration) {
        self.ends_by = Instant::now().checked_add(time);
    }

    /// The share of the load that has been sent.
    pub fn done(&self, into_trial: f64) -> f64 {
        (self.load_sent + into_trial) / (self.load_sent + self.load_left).max(1.0)
    }

    /// Waits, restarts and warm-ups are taken to go on in the proportion that they have so far.
    pub fn in_words(&self, into_trial: f64) -> String {
        let slowness = (self.began.elapsed().as_secs_f64() + 2.0) / (self.load_sent + into_trial + 2.0);
        let most =
            self.ends_by.map_or(f64::MAX, |at| at.saturating_duration_since(Instant::now()).as_secs_f64());
        match most.min((self.load_left - into_trial) * slowness) {
            ..1.0 => String::new(),
            seconds @ ..90.0 => format!("~{} s left", (seconds / 5.0).ceil() * 5.0),
            seconds => format!("~{} min left", (seconds / 60.0).round()),
        }
    }
}
