//! What the trials have shown of the server's speed, and how long a trial must therefore be.

use plimsoll_model::result::{Measurement, Purpose};

use super::settings::{RESOLUTION, Settings};
use crate::trial::iterations::{self, Iterations};

pub struct Timing<'a> {
    settings: &'a Settings,
    /// The lowest mean latency of a request in any trial.
    pub unloaded_ms: Option<f64>,
    /// The same for a whole iteration.
    iteration_ms: Option<f64>,
    /// As in the last trial that passed.
    requests_per_iteration: Option<f64>,
    /// The longest wait in a trial in which no request succeeded.
    unanswered_ms: f64,
}

impl<'a> Timing<'a> {
    pub fn new(settings: &'a Settings) -> Self {
        Self {
            settings,
            unloaded_ms: None,
            iteration_ms: None,
            requests_per_iteration: None,
            unanswered_ms: 0.0,
        }
    }

    /// Learns from a trial, and returns its throughput in iterations per second.
    pub fn update(&mut self, run: &Measurement, passed: bool) -> f64 {
        let lower = |lowest: Option<f64>, ms: f64| Some(lowest.map_or(ms, |lowest| lowest.min(ms)));
        match run.service_ms.mean.filter(|_| run.requests.ok > 0) {
            Some(ms) => {
                let whole = run.iterations.as_ref().and_then(|_| Iterations::of(run).mean_wait_ms());
                self.unloaded_ms = lower(self.unloaded_ms, ms);
                self.iteration_ms = lower(self.iteration_ms, whole.unwrap_or(ms));
            }
            None => self.unanswered_ms = self.unanswered_ms.max(run.waiting.oldest_ms.unwrap_or(0.0)),
        }
        let served = iterations::served_per_second(run, self.iteration_ms);
        if passed {
            self.requests_per_iteration = iterations::requests_per_iteration(run);
            return served;
        }
        // Under overload many iterations are half done, so their requests measure the work better.
        let requests = self.requests_per_iteration.or(iterations::requests_per_iteration(run));
        run.requests.ok_per_second.zip(requests).map_or(served, |(ok, requests)| ok / requests)
    }

    /// A trial is extended if its usual duration has too few requests, or too few round trips, to judge.
    pub fn trial_seconds(&self, rate: f64, purpose: Purpose) -> f64 {
        let Settings { trial_seconds, confirm_seconds, .. } = *self.settings;
        let (usual, requests, longest, round_trips) = match purpose {
            Purpose::Climb => (trial_seconds.min(1.0), 10.0, 10.0, 8.0),
            Purpose::Confirm => (confirm_seconds, 200.0, 15.0, 16.0),
            Purpose::Beyond => (trial_seconds.min(5.0), 40.0, 10.0, 8.0),
            // Twice the requests detect half the excess load, which is worth a few seconds.
            _ => (trial_seconds, (3.0 * rate).clamp(80.0, 160.0), 10.0, 8.0),
        };
        let round_trips = round_trips * self.iteration_ms.unwrap_or(self.unanswered_ms) / 1e3;
        let extended = ((requests / rate).min(longest).max(round_trips.min(3.0 * longest)) * 10.0).round();
        usual.max(extended / 10.0)
    }

    /// The smallest ratio to `rate` that a trial can distinguish: the excess must add up to several requests.
    pub fn resolution(&self, rate: f64) -> f64 {
        RESOLUTION.max(1.012 + 6.0 / (rate * self.trial_seconds(rate, Purpose::Narrow))).min(1.25)
    }
}
