//! The result of a capacity search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fleet::Fleet;
use super::kind::Kind;
use super::run::RunResult;
use super::setup::Setup;
use super::traffic::Headroom;
use super::trial::{TrialRecord, Violation};
use super::verdict::{Judgement, Verdict};

/// The result of `plimsoll capacity`. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CapacityResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that ran the search.
    pub version: String,
    /// Whether a signal ended the search.
    pub interrupted: bool,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// The time under load, in all trials together.
    pub seconds: f64,
    /// The settings of the first trial. The others differ only in their load.
    pub setup: Option<Setup>,
    pub capacity: Capacity,
    /// The capacity compared with the real peak, if `--traffic` named a log.
    #[serde(default)]
    pub headroom: Option<Headroom>,
    /// Each requirement, defaults included, judged at the capacity, or at the lowest rate tried if there is none.
    pub requirements: Vec<Judgement>,
    /// The bottleneck is from a run above the capacity, and the trust from the run at the capacity.
    pub verdict: Verdict,
    /// Every trial, in order.
    pub trials: Vec<TrialRecord>,
    /// The run that confirmed the capacity.
    pub at_capacity: Option<Box<RunResult>>,
    /// The run that shows the bottleneck.
    pub beyond: Option<Box<RunResult>>,
}

impl CapacityResult {
    /// The record of the run that confirmed the capacity.
    pub fn confirming(&self) -> Option<&TrialRecord> {
        let began = self.at_capacity.as_ref()?.measurement.started_at;
        self.trials.iter().rfind(|trial| trial.started_at == began)
    }

    /// Whether a signal or `--max-time` ended the search.
    pub fn was_stopped(&self) -> bool {
        self.interrupted || self.capacity.limit == Limit::MaxTime
    }

    /// Whether a capacity was found, or a rate had passed when the time was up.
    pub fn has_answer(&self) -> bool {
        let Capacity { per_second, low, limit, .. } = self.capacity;
        per_second.or(low.filter(|_| limit == Limit::MaxTime)).is_some()
    }

    /// Whether it has a valid answer, and every requirement was met.
    pub fn passed(&self) -> bool {
        self.has_answer()
            && self.verdict.is_valid()
            && self.requirements.iter().all(|judgement| judgement.passed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capacity {
    /// The highest rate that was served within the requirements for the whole of the confirming run.
    pub per_second: Option<f64>,
    /// 2% below the answer, which is how far searches of a steady server differ. With no answer, the highest rate
    /// that passed a short trial.
    pub low: Option<f64>,
    /// The lowest rate above it that failed twice; or, if an overloaded trial served more than that,
    /// 2% above what it served. Null when the server's limit was not reached.
    pub high: Option<f64>,
    /// Whether the search ended before the server's limit, so that the capacity may be higher.
    pub at_least: bool,
    /// Why some trials disagree with `low` and `high`. Null when none does.
    #[serde(default)]
    pub disagreement: Option<String>,
    pub limit: Limit,
    /// What went wrong at the lowest rate above `low` that failed.
    pub breaches: Vec<Violation>,
    pub audience: Option<Audience>,
}

/// What ended a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// The server completes no more, and a queue grows.
    Throughput,
    /// A requirement on errors.
    Errors,
    /// A requirement on latency.
    Latency,
    /// The load generator could send no more.
    Generator,
    /// `--max-rate` was reached.
    Ceiling,
    /// The server did not respond, or stopped responding.
    NoAnswer,
    /// The search was interrupted, or the trials never agreed.
    Unsettled,
    /// `--max-time` was reached.
    MaxTime,
}

/// The capacity in pages and visits. If no step fetches a page, each step counts as one page.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audience {
    /// Assumed: the ratio of a day's peak rate to its mean.
    pub peak_to_mean: f64,
    /// Assumed.
    pub pages_per_visit: f64,
    pub pages_per_day: f64,
    /// In a month of 30 days.
    pub visits_per_month: f64,
}
