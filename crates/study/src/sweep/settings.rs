//! The settings of a sweep.

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Level;

/// About how many steps a sweep chooses by itself, for estimates of time.
const USUAL_STEPS: usize = 9;
/// The duration of each trial after an overload.
pub const RECOVERY_TRIAL_SECONDS: f64 = 4.0;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub requirements: Vec<Requirement>,
    pub steps: Steps,
    pub repeats: u32,
    pub trial_seconds: f64,
    /// Whether a trial is extended if the responses are too slow for its duration.
    pub extend_trials: bool,
    pub overload: Option<OverloadSettings>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Steps {
    /// All users or all rates, in ascending order.
    Given(Vec<Level>),
    /// Double from here until well past the knee, then add steps around it.
    From(Level),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OverloadSettings {
    pub seconds: f64,
    /// How long to wait for the server to recover.
    pub recovery_timeout_seconds: f64,
}

impl Settings {
    /// Whether it uses loads that the user did not give.
    pub fn is_unbounded(&self) -> bool {
        matches!(self.steps, Steps::From(_)) || self.overload.is_some()
    }

    pub fn first_step(&self) -> Option<Level> {
        match &self.steps {
            Steps::Given(levels) => levels.first().copied(),
            Steps::From(level) => Some(*level),
        }
    }

    /// An estimate of the sweep's seconds of load, if it has at least this many steps.
    pub(crate) fn estimated_seconds(&self, steps: usize) -> f64 {
        let steps = match &self.steps {
            Steps::Given(levels) => levels.len(),
            Steps::From(_) => steps.max(USUAL_STEPS),
        };
        steps as f64 * f64::from(self.repeats) * self.trial_seconds + self.overload_seconds()
    }

    /// The overload and one trial after it.
    pub(super) fn overload_seconds(&self) -> f64 {
        self.overload.map_or(0.0, |overload| overload.seconds + RECOVERY_TRIAL_SECONDS)
    }
}
