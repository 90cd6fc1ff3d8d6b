//! What a run's metrics mean.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::accounting::Accounting;
use super::finding::{Finding, FindingId};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub trust: Trust,
    /// The finding that limits the rate; null when that is not known.
    pub bottleneck: Option<FindingId>,
    /// The most important first.
    pub findings: Vec<Finding>,
    /// Where the requests were, in the run that showed the bottleneck. Null if the server was not watched.
    #[serde(default)]
    pub accounting: Option<Accounting>,
}

impl Verdict {
    pub fn is_valid(&self) -> bool {
        self.trust != Trust::Invalid
    }
}

/// How far the results describe the server.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Trust {
    #[default]
    Good,
    /// The results may mislead: something other than the server affected them, or there are too few samples.
    Doubtful,
    /// The results say nothing about the server.
    Invalid,
}

/// One requirement, judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// As it was written.
    pub requirement: String,
    pub passed: bool,
    /// It passed without being met: it only warns, or the run was too short for its window.
    #[serde(default)]
    pub warning: bool,
    /// The value that was judged: milliseconds, a fraction from 0 to 1, a count, or a rate per second.
    pub value: Option<f64>,
    /// The value as text, with any remarks.
    pub observed: String,
}
