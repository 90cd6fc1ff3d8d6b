//! What came of a capacity search.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Breach, Headroom, Judgement, Kind, RunResult, Setup, TrialRecord, Verdict};

/// The result of `plimsoll capacity`. A figure that was not measured is null.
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
    pub fleet: super::Fleet,
    /// The time under load, in all trials together.
    pub seconds: f64,
    /// What the first trial was asked for; the others differ from it in their load.
    pub setup: Option<Setup>,
    pub capacity: Capacity,
    /// The capacity beside the real peak, if `--traffic` named a log.
    #[serde(default)]
    pub headroom: Option<Headroom>,
    /// Each requirement, defaults included, judged at the capacity, or at the lowest rate tried if there is none.
    pub requirements: Vec<Judgement>,
    /// The bottleneck is what gives way above the capacity; the trust is that of the capacity.
    pub verdict: Verdict,
    /// Every trial, in the order run.
    pub trials: Vec<TrialRecord>,
    /// The run that confirmed the capacity.
    pub at_capacity: Option<Box<RunResult>>,
    /// The run that shows what gives way.
    pub beyond: Option<Box<RunResult>>,
}

impl CapacityResult {
    /// The record of the run that confirmed the capacity.
    pub fn confirming(&self) -> Option<&TrialRecord> {
        let began = self.at_capacity.as_ref()?.measurement.started_at;
        self.trials.iter().rfind(|trial| trial.started_at == began)
    }

    /// Whether a capacity was found, or a rate had held when the time was up, and every requirement held.
    pub fn passed(&self) -> bool {
        let Capacity { per_second, low, limit, .. } = self.capacity;
        per_second.or(low.filter(|_| limit == Limit::MaxTime)).is_some()
            && self.verdict.is_valid()
            && self.requirements.iter().all(|judgement| judgement.passed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Capacity {
    /// The highest rate that was served within the requirements for the whole of the confirming run.
    pub per_second: Option<f64>,
    /// 2% below the answer, which is how far searches of a steady server differ. With no answer, the highest rate
    /// that held for a short trial.
    pub low: Option<f64>,
    /// The lowest rate above it that failed twice; or, if an overloaded trial served more than that,
    /// 2% above what it served. Null when the server's limit was not reached.
    pub high: Option<f64>,
    /// Whether the search ended for a reason that is not the server's, so that the server may take more.
    pub at_least: bool,
    /// Why some trials disagree with `low` and `high`, in words; null when none does.
    #[serde(default)]
    pub disagreement: Option<String>,
    pub limit: Limit,
    /// What went wrong at the lowest rate above `low` that failed.
    pub breaches: Vec<Breach>,
    pub audience: Option<Audience>,
}

/// What ended a search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Limit {
    /// The server completes no more, and a queue grows.
    Throughput,
    /// A requirement on failures.
    Errors,
    /// A requirement on latency.
    Latency,
    /// The generator could send no more.
    Generator,
    /// The highest rate that the search was allowed.
    Ceiling,
    /// The server did not answer, or stopped answering.
    NoAnswer,
    /// The search was cut short, or the trials never agreed.
    Unsettled,
    /// The time that the search was allowed.
    MaxTime,
}

/// The capacity in the terms of a site's owner. Where no step fetches a page, each step is taken for one.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Audience {
    /// Assumed: how many times the day's mean rate its busiest moment is.
    pub peak_to_mean: f64,
    /// Assumed.
    pub pages_per_visit: f64,
    pub pages_per_day: f64,
    /// In a month of 30 days.
    pub visits_per_month: f64,
}
