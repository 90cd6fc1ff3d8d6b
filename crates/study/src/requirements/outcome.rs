//! Whether one requirement was met, and by what value.

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Judgement;

/// A metric's value, and the same as text with any remarks.
pub type Observed = (f64, String);

pub struct Outcome {
    /// `None` if the run was too short to judge it.
    pub met: Option<bool>,
    pub value: Option<f64>,
    pub observed: String,
}

impl Outcome {
    pub fn new(met: bool, value: f64, observed: String) -> Self {
        Self { met: Some(met), value: Some(value), observed }
    }

    pub fn not_measured() -> Self {
        Self { met: Some(false), value: None, observed: "not measured".to_owned() }
    }

    pub fn into_judgement(self, requirement: &Requirement) -> Judgement {
        let Self { met, value, observed } = self;
        let passed = met != Some(false) || requirement.timing.only_warns;
        let warning = passed && met != Some(true);
        Judgement { requirement: requirement.to_string(), passed, warning, value, observed }
    }
}
