//! The record of a requirement that is judged every second.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A requirement with a window, or one that may stop the run. Values have the same unit as in its judgement.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Monitored {
    /// As it was written.
    pub requirement: String,
    /// The worst value up to its failure, or the end. Null when there was never one to judge.
    pub worst: Option<f64>,
    /// Null when it did not fail during the run.
    pub failure: Option<RequirementFailure>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequirementFailure {
    /// In seconds from the start of the measured time.
    pub at: f64,
    pub value: f64,
    pub stopped_the_run: bool,
}
