//! The trials that count towards a sweep's curve.

use plimsoll_model::result::{Level, RunResult, Step, TrialMetrics};

use crate::statistics::middle;
use crate::trial::metrics;
use crate::trial::rejection::Rejection;

pub struct Run {
    pub load: Level,
    pub result: RunResult,
    pub metrics: TrialMetrics,
    /// The duration that was requested.
    pub seconds: f64,
}

impl Run {
    pub fn throughput(&self) -> f64 {
        self.metrics.ok_per_second.unwrap_or(0.0)
    }

    /// The status of most of its failures, if that says that a credential is not accepted.
    pub fn unauthorized(&self) -> Option<u16> {
        match Rejection::of(&self.result.measurement)? {
            rejection @ Rejection::Status(status) if rejection.is_about_credentials() => Some(status),
            _ => None,
        }
    }
}

/// In the order in which they ran.
#[derive(Default)]
pub struct Runs(pub Vec<Run>);

impl Runs {
    /// The loads measured so far, in ascending order.
    pub fn levels(&self) -> Vec<Level> {
        let mut levels: Vec<Level> = self.0.iter().map(|run| run.load).collect();
        levels.sort_by(|a, b| a.amount().total_cmp(&b.amount()));
        levels.dedup();
        levels
    }

    pub fn at(&self, load: Level) -> impl Iterator<Item = &Run> {
        self.0.iter().filter(move |run| run.load == load)
    }

    /// The run with the median throughput.
    pub fn typical(&self, load: Level) -> Option<&RunResult> {
        middle(self.at(load), |run| run.throughput()).map(|run| &run.result)
    }

    pub fn steps(&self) -> Vec<Step> {
        let step = |load| {
            let all: Vec<&TrialMetrics> = self.at(load).map(|run| &run.metrics).collect();
            let rates = || all.iter().filter_map(|metrics| metrics.ok_per_second);
            Step {
                load,
                repeats: all.len() as u32,
                figures: metrics::median(&all),
                least_per_second: rates().reduce(f64::min),
                most_per_second: rates().reduce(f64::max),
            }
        };
        self.levels().into_iter().map(step).collect()
    }

    /// Whether a new run came after a higher load, and did far worse than earlier runs at its load or just below.
    pub fn may_be_affected_by_overload(&self, run: &Run) -> bool {
        let levels = self.levels();
        let nearest = levels.iter().rfind(|level| level.amount() <= run.load.amount());
        let expected = nearest.and_then(|level| self.at(*level).next()).map_or(0.0, Run::throughput);
        levels.last().is_some_and(|highest| highest.amount() > run.load.amount())
            && run.throughput() < 0.2 * expected
    }

    /// Whether a new run's credential was rejected, and the first run's was not. Load may not be the cause of that.
    pub fn may_have_expired(&self, run: &Run) -> bool {
        let was_served = |first: &Run| first.throughput() > 0.0 && first.unauthorized().is_none();
        run.unauthorized().is_some() && self.0.first().is_some_and(was_served)
    }
}
