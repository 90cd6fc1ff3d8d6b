//! Which variant is faster, by how much, and whether that is noise.
//!
//! The sample is the run, not the request: requests of one run share its luck.

mod common_step;
mod differences;
mod gate;
mod outcome;
mod ratio;
mod rounds;
mod saved;
mod summary;
#[cfg(test)]
mod tests;
mod unlike;

use std::collections::BTreeMap;

use plimsoll_model::result::{Failure, Judgement, Measured, RunResult, TrialMetrics, VariantRun, Verdict};

pub use gate::Gate;
pub use rounds::{Bench, Contender, Method, Turn, interleave};
pub use saved::{DEFAULT_NOISE, Saved, SavedSide, of_saved};

/// One variant, measured once.
#[derive(Debug, Clone)]
struct Sample {
    run: VariantRun,
    verdict: Verdict,
    /// The run that its figures come from.
    result: Option<Box<RunResult>>,
    /// A sweep's own requirements, which it judged at every step.
    at_every_step: Vec<Judgement>,
}

/// All that is known of one variant.
#[derive(Debug, Clone)]
struct Side {
    name: String,
    parameters: BTreeMap<String, String>,
    measured: Measured,
    samples: Vec<Sample>,
    failure: Option<Failure>,
}

impl Side {
    fn figures(&self) -> TrialMetrics {
        let all: Vec<&TrialMetrics> = self.samples.iter().map(|sample| &sample.run.figures).collect();
        crate::trial::figures::median(&all)
    }
}
