//! Finds the highest arrival rate that meets the requirements.

mod attempt;
mod bracket;
mod result;
mod search;
mod settings;
#[cfg(test)]
mod tests;
mod timing;

use plimsoll_model::result::CapacityResult;

pub(crate) use self::settings::RESOLUTION;
pub use self::settings::Settings;
use crate::trial::spec::{StopReason, Trial};

/// If the trials are stopped, the result has what was known by then.
pub fn search(trial: &mut dyn Trial, settings: &Settings) -> (CapacityResult, Option<StopReason>) {
    let mut search = search::Search::new(trial, settings);
    let ending = search.run();
    tracing::debug!(ending = ?ending.as_ref().ok(), trials = search.attempts.len(), "the capacity search ended");
    (result::of(search, &ending), ending.err())
}
