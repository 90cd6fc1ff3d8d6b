//! How evenly the responses are spaced.
//!
//! Requests that are served side by side end in bunches or at random. If hardly any response follows another closely,
//! they have taken turns at something. Unlike a comparison with the fastest response, this works from a cold start.

use plimsoll_model::result::Measurement;

use super::numbers::share;
use super::{load, steps};
use crate::thresholds::{FULL_WITH_HANDOVER, MOST, SIGNIFICANT};

const MIN_RESPONSES: u64 = 30;
/// Spacing that would arise by chance more often than this shows nothing.
const MAX_CHANCE: f64 = 0.05;

#[derive(Debug, Clone, Copy)]
pub struct Spacing {
    pub mean_gap_ms: f64,
    /// Hardly any gap is shorter than this share of the mean. What they take turns at is in use for at least as long.
    pub closest: f64,
}

impl Spacing {
    /// A schedule, a ramp or think time spaces the requests evenly too, unless the server `is_behind` the schedule.
    pub fn of(run: &Measurement, is_behind: bool) -> Option<Self> {
        let is_unpaced = match load::is_open(run) {
            true => is_behind,
            false => !load::is_staged(run) && run.setup.think_seconds() == 0.0 && !steps::have_a_rate(run),
        };
        let responses: u64 = run.statuses.values().sum();
        let mean_gap_ms = run.seconds * 1e3 / responses as f64;
        let is_rare = |closest: &f64| {
            let closer =
                responses.saturating_sub(run.histograms.response_gap.count_above(closest * mean_gap_ms));
            // Each thread of the load generator sees only its own part of the responses.
            let at_random = 1.0 - (-closest / f64::from(run.generator.threads.max(1))).exp();
            share(closer, responses) <= SIGNIFICANT * at_random
        };
        let closest = [FULL_WITH_HANDOVER, MOST, FULL_WITH_HANDOVER / 2.0].into_iter().find(is_rare)?;
        (is_unpaced && responses >= MIN_RESPONSES).then_some(Self { mean_gap_ms, closest })
    }

    /// A few requests that take equally long keep whatever spacing they began with. Whether this many are too many for that.
    pub fn is_no_chance_among(self, requests: f64) -> bool {
        (1.0 - self.closest).powf(requests - 1.0) <= MAX_CHANCE
    }
}
