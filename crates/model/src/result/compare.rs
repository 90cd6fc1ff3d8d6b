//! The result of a comparison.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::capacity::Capacity;
use super::fleet::Fleet;
use super::kind::Kind;
use super::run::RunResult;
use super::sweep::Sweep;
use super::trial::{Level, TrialMetrics, TrialRecord};
use super::verdict::{Judgement, Verdict};

/// The result of `plimsoll compare`. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CompareResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that made the comparison.
    pub version: String,
    /// Whether a signal ended the experiment.
    pub interrupted: bool,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// The experiment's name or question.
    pub title: Option<String>,
    /// Each variant against its baseline.
    pub comparisons: Vec<Comparison>,
    /// Each requirement, judged for each variant that it applies to.
    pub requirements: Vec<VariantJudgement>,
    /// Reasons why the comparison may be unfair.
    pub warnings: Vec<String>,
    /// The trust is the worst of any variant's; the bottleneck is the one that all share, if they do.
    pub verdict: Verdict,
    /// The first is the baseline.
    pub variants: Vec<Variant>,
}

impl CompareResult {
    /// Whether no worker was lost, every variant has a valid result, and every requirement was met.
    pub fn passed(&self) -> bool {
        !self.fleet.incomplete
            && self.verdict.is_valid()
            && self.variants.iter().all(|variant| variant.failure.is_none() && !variant.runs.is_empty())
            && self.requirements.iter().all(|required| required.judgement.passed)
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Variant {
    pub name: String,
    /// Its values in the experiment, with secret-looking ones masked.
    pub parameters: BTreeMap<String, String>,
    pub measured: Measured,
    /// The geometric mean of its runs' throughput.
    pub per_second: Option<f64>,
    /// The 95% confidence interval of `per_second`; null with fewer than two runs.
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// The median of its runs.
    pub figures: TrialMetrics,
    pub verdict: Verdict,
    /// Why it was not measured to the end.
    pub failure: Option<Failure>,
    pub runs: Vec<VariantRun>,
    /// The whole result of the run with the median throughput.
    pub typical: Option<Box<RunResult>>,
}

impl Variant {
    /// Whether some search ended before the server's limit.
    pub fn is_lower_bound(&self) -> bool {
        self.runs.iter().any(|run| run.capacity.as_ref().is_some_and(|found| found.at_least))
    }
}

/// How a variant's throughput was measured.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Measured {
    /// Its capacity.
    Capacity,
    /// The peak of a sweep.
    Sweep,
    /// Its successes per second under this load.
    Load(Level),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Failure {
    pub cause: String,
    /// Names the private file that has its commands' output. Empty when they printed nothing.
    pub output: String,
}

/// One variant, measured once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VariantRun {
    /// Counted from 1. Runs of the same round were taken one after another.
    pub round: u32,
    pub per_second: f64,
    pub figures: TrialMetrics,
    /// The search's answer, when the capacity was measured.
    pub capacity: Option<Capacity>,
    /// The curve, when a sweep was measured.
    pub sweep: Option<Sweep>,
    pub trials: Vec<TrialRecord>,
    /// The wait before it for the machines to be idle and cool. Null when there was none.
    #[serde(default)]
    pub cooldown: Option<Cooldown>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Cooldown {
    pub seconds: f64,
    /// Why a machine was still not idle or cool when the time ran out.
    pub unrest: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Comparison {
    pub variant: String,
    pub baseline: String,
    /// Of throughput.
    #[serde(flatten)]
    pub throughput: Ratio,
    /// By percentile: `p50`, `p90`, `p95` and `p99`. Here a ratio below 1 is `faster`.
    pub latency: BTreeMap<String, Ratio>,
    /// The step of both sweeps that `latency` and the values in `differences` are from. Null unless both variants
    /// were swept, with a step in common.
    #[serde(default)]
    pub common_step: Option<Level>,
    pub basis: Basis,
    /// What else differs between the two: causes first, then what they cost.
    pub differences: Vec<Difference>,
}

/// A variant's value divided by the baseline's.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Ratio {
    pub ratio: Option<f64>,
    /// The 95% confidence interval.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub outcome: Outcome,
    /// When the outcome is unclear, about how many repeats in total would decide it.
    pub repeats_needed: Option<u32>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Outcome {
    Faster,
    Slower,
    /// The interval lies within ±3%.
    Same,
    /// The interval includes both no difference and one of more than 3%.
    #[default]
    Unclear,
}

/// Where an interval comes from.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Basis {
    /// The spread of the ratio over this many interleaved rounds.
    Rounds(u32),
    /// The spread of each side's runs, which were not interleaved.
    SeparateRuns,
    /// With one run per side, this relative standard deviation between runs was assumed.
    AssumedNoise(f64),
}

/// One way in which a variant differs from its baseline.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Difference {
    pub id: DifferenceId,
    /// The tier that it is about.
    pub subject: Option<String>,
    pub baseline: Option<f64>,
    pub variant: Option<f64>,
    /// The difference as text.
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DifferenceId {
    /// A tier's CPU time per request, in µs.
    Cpu,
    /// A tier's memory, in bytes.
    Memory,
    /// New connections per request: plimsoll's, or those that a tier accepted.
    Connections,
    /// Full TLS handshakes per request.
    Handshakes,
    /// The mean size of a body, in bytes.
    #[serde(rename = "reply-size")]
    ResponseSize,
    /// The share of responses that were compressed.
    Encoding,
    CacheHits,
    Failures,
    /// The version of HTTP or TLS, the cipher or the key group.
    Protocol,
    Bottleneck,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VariantJudgement {
    pub variant: String,
    #[serde(flatten)]
    pub judgement: Judgement,
}
