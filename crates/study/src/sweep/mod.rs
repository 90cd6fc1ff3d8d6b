//! Measures throughput, latency and errors at a series of loads.

mod curve;
mod overload;
mod result;
mod runs;
mod settings;
mod stepper;
#[cfg(test)]
mod tests;

use plimsoll_model::result::SweepResult;

pub use self::settings::{OverloadSettings, Settings, Steps};
use crate::trial::spec::{StopReason, Trial};

/// If the trials are stopped, the result has the steps that were measured by then.
pub fn sweep(trial: &mut dyn Trial, settings: &Settings) -> (SweepResult, Option<StopReason>) {
    let mut stepper = stepper::Stepper::new(trial, settings);
    let stop = stepper.run().err();
    (result::of(stepper, stop.as_ref()), stop)
}
