//! The measurements of one variant, before any statistics.

use std::collections::BTreeMap;

use plimsoll_model::result::{Failure, Judgement, Measured, RunResult, VariantRun, Verdict};

/// One side of a comparison.
#[derive(Debug, Clone)]
pub struct Side {
    pub name: String,
    pub parameters: BTreeMap<String, String>,
    pub measured: Measured,
    pub samples: Vec<Sample>,
    pub failure: Option<Failure>,
}

/// One variant, measured once.
#[derive(Debug, Clone)]
pub struct Sample {
    pub run: VariantRun,
    pub verdict: Verdict,
    /// The run that its metrics come from.
    pub result: Option<Box<RunResult>>,
    /// A sweep's own requirements, which it judged at every step.
    pub at_every_step: Vec<Judgement>,
}
