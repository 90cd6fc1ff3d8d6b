//! The settings of a capacity search.

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::ViolationKind;

use crate::trial::violations::covers;

/// The search stops when a rate that passed and one that failed are within this ratio.
pub const RESOLUTION: f64 = 1.032;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub requirements: Vec<Requirement>,
    /// The first rate to try.
    pub from: f64,
    /// No trial goes above this rate.
    pub ceiling: f64,
    /// The duration of a trial near the capacity.
    pub trial_seconds: f64,
    /// The duration of the trial that confirms the answer.
    pub confirm_seconds: f64,
    pub peak_to_mean: f64,
    pub pages_per_visit: f64,
}

impl Settings {
    pub const DEFAULT_FROM: f64 = 10.0;
    pub const DEFAULT_PEAK_TO_MEAN: f64 = 4.0;
    pub const DEFAULT_PAGES_PER_VISIT: f64 = 3.0;

    /// Adds `p99<1s` unless a requirement is about latency, and `errors<1%` unless one is about errors. Without both, a
    /// server that rejects or delays any excess load would have no limit.
    pub fn new(requirements: &[Requirement], trial_seconds: f64) -> Self {
        let mut requirements = requirements.to_vec();
        for (kind, default) in [(ViolationKind::Latency, "p99<1s"), (ViolationKind::Errors, "errors<1%")] {
            if !requirements.iter().any(|requirement| covers(requirement, kind)) {
                requirements.push(default.parse().expect("the defaults are well formed"));
            }
        }
        Self {
            requirements,
            from: Self::DEFAULT_FROM,
            ceiling: plimsoll_model::units::HIGHEST_RATE,
            trial_seconds,
            confirm_seconds: 3.0 * trial_seconds,
            peak_to_mean: Self::DEFAULT_PEAK_TO_MEAN,
            pages_per_visit: Self::DEFAULT_PAGES_PER_VISIT,
        }
    }

    /// An estimate of the seconds of load in a search. About half goes into the climb, and into repeating each rate that
    /// fails.
    pub(crate) fn estimated_seconds(&self) -> f64 {
        2.0 * (2.0 + 4.0 * self.trial_seconds + self.confirm_seconds)
    }
}
