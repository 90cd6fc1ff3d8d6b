//! The highest rate that meets the requirements.

mod answer;
mod attempt;
mod bracket;
mod search;
#[cfg(test)]
mod tests;

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{BreachKind, CapacityResult};

use crate::trial::conditions::limits;
use crate::trial::{Halt, Trial};

/// The search stops when the rates that held and failed are within this ratio.
pub(crate) const RESOLUTION: f64 = 1.032;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub requirements: Vec<Requirement>,
    /// The first rate tried.
    pub from: f64,
    /// No trial goes above this rate.
    pub ceiling: f64,
    /// The length of a trial near the edge.
    pub trial_seconds: f64,
    /// The length of the run that confirms the answer.
    pub confirm_seconds: f64,
    pub peak_to_mean: f64,
    pub pages_per_visit: f64,
}

impl Settings {
    pub const DEFAULT_FROM: f64 = 10.0;
    pub const DEFAULT_PEAK_TO_MEAN: f64 = 4.0;
    pub const DEFAULT_PAGES_PER_VISIT: f64 = 3.0;

    /// Adds `p99<1s` unless a requirement is about latency, and `errors<1%` unless one is about errors. Without
    /// both, a server that refuses or delays any load would have no limit.
    pub fn new(requirements: &[Requirement], trial_seconds: f64) -> Self {
        let mut requirements = requirements.to_vec();
        for (kind, default) in [(BreachKind::Latency, "p99<1s"), (BreachKind::Errors, "errors<1%")] {
            if !requirements.iter().any(|requirement| limits(requirement, kind)) {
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

    /// About how many seconds of load a search takes once it is near the edge.
    pub(crate) fn usual_seconds(&self) -> f64 {
        2.0 + 4.0 * self.trial_seconds + self.confirm_seconds
    }
}

/// Searches for the capacity. If the trials are halted, the result holds what was known by then.
pub fn search(trial: &mut dyn Trial, settings: &Settings) -> (CapacityResult, Option<Halt>) {
    let mut search = search::Search::new(trial, settings);
    let ending = search.run();
    (answer::result(search, &ending), ending.err())
}
