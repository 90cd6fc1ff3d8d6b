//! The result of a sweep.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::fleet::Fleet;
use super::kind::Kind;
use super::run::RunResult;
use super::setup::Setup;
use super::trial::{Level, TrialMetrics, TrialRecord};
use super::verdict::{Judgement, Verdict};

/// The result of `plimsoll sweep`. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SweepResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that ran the sweep.
    pub version: String,
    /// Whether a signal ended the sweep.
    pub interrupted: bool,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// The time under load, in all trials together.
    pub seconds: f64,
    /// The settings of the first trial. The others differ only in their load.
    pub setup: Option<Setup>,
    pub sweep: Sweep,
    /// Each requirement: `rate` at the peak, `trusted` on the verdict, and the others in every trial.
    pub requirements: Vec<Judgement>,
    /// The bottleneck is what flattens the curve; the trust is that of the knee, or of the peak if there is none.
    pub verdict: Verdict,
    /// Every trial, in order.
    pub trials: Vec<TrialRecord>,
    /// The run with the median throughput at the peak step.
    pub at_peak: Option<Box<RunResult>>,
}

impl SweepResult {
    /// Whether some request succeeded, the result is valid, and every requirement was met.
    pub fn passed(&self) -> bool {
        self.sweep.peak.is_some()
            && self.verdict.is_valid()
            && self.requirements.iter().all(|judgement| judgement.passed)
    }
}

/// The curve and its key points. A point that the steps did not reach is null.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Sweep {
    /// `knee`, in a sweep over users.
    pub knee_connections: Option<u32>,
    /// `failures.begin`, in a sweep over users.
    pub failures_begin_connections: Option<u32>,
    /// The first step with 90% of the plateau's throughput.
    pub knee: Option<Level>,
    /// The step with the highest throughput.
    pub peak: Option<Level>,
    pub peak_per_second: Option<f64>,
    /// The step from which the median latency stays at 1.45 times its best or more.
    pub latency_degrades: Option<Level>,
    pub failures: Option<Failures>,
    /// The last step up to which every requirement was met. Also null when there are none.
    pub requirements_hold_to: Option<Level>,
    /// Null unless an overload was asked for and run.
    pub overload: Option<Overload>,
    /// Null unless a step brought the server down permanently, which ends the sweep.
    #[serde(default)]
    pub collapse: Option<Collapse>,
    /// Null unless a trial could not be finished, as when the server died: then the load of that trial.
    #[serde(default)]
    pub broken_off_at: Option<Level>,
    /// In ascending order of load.
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    pub load: Level,
    pub repeats: u32,
    /// The median of the repeats.
    pub figures: TrialMetrics,
    pub least_per_second: Option<f64>,
    pub most_per_second: Option<f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failures {
    /// The step from which at least 0.1% of the requests fail at every step.
    pub begin: Level,
    /// Null when there is one failing step and that is not enough to judge.
    pub growth: Option<Growth>,
    /// The highest error rate at any step.
    pub worst_share: f64,
    pub worst_at: Level,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Growth {
    /// No faster than the load: about what rejecting the excess load would give.
    Gentle,
    /// Faster than the load: requests fail that the server could serve before.
    Steep,
}

/// A server that, after a high load, no longer reached half of the first step's throughput.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Collapse {
    /// The last step measured.
    pub after: Level,
    /// The load under which it was given time to recover.
    pub back_to: Level,
    pub watched_seconds: f64,
}

/// A period of overload, then a return to a load that the server had handled well.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Overload {
    pub load: Level,
    pub seconds: f64,
    /// The metrics under the overload.
    pub figures: TrialMetrics,
    /// The load after the overload.
    pub back_to: Level,
    /// Null when the sweep was interrupted before that was known.
    pub recovered: Option<bool>,
    /// From the end of the overload to the first of three healthy seconds in a row; 0 when it recovered at once.
    pub recovery_seconds: Option<f64>,
    /// How long it was watched after the overload.
    pub watched_seconds: f64,
    /// The overload and what followed, second by second.
    pub series: Vec<OverloadSecond>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OverloadSecond {
    /// Its start, in seconds from the end of the overload: negative during it.
    pub at: f64,
    pub ok_per_second: f64,
    pub failed_per_second: f64,
    pub p50_ms: Option<f64>,
    /// Whether throughput, failures and latency were as before the overload; null during it.
    pub healthy: Option<bool>,
}
