//! One search, from its first trial to its result.

use plimsoll_model::result::CapacityResult;

use super::result;
use super::search::Search;
use super::settings::Settings;
use crate::trial::spec::{StopReason, Trial};

/// If the trials are stopped, the result has what was known by then.
pub fn search(trial: &mut dyn Trial, settings: &Settings) -> (CapacityResult, Option<StopReason>) {
    let mut search = Search::new(trial, settings);
    let ending = search.run();
    tracing::debug!(ending = ?ending.as_ref().ok(), trials = search.attempts.len(), "the capacity search ended");
    (result::of(search, &ending), ending.err())
}
