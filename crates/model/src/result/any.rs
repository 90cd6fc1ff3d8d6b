//! A saved result of any kind.

use schemars::JsonSchema;
use serde::Serialize;

use super::capacity::CapacityResult;
use super::capacity_each::CapacityEachResult;
use super::compare::CompareResult;
use super::fleet::Fleet;
use super::run::RunResult;
use super::sweep::SweepResult;
use super::traffic::TrafficResult;
use super::verdict::Verdict;
use super::watch::WatchResult;

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema, derive_more::From)]
#[serde(untagged)]
pub enum AnyResult {
    Run(Box<RunResult>),
    Capacity(Box<CapacityResult>),
    CapacityEach(Box<CapacityEachResult>),
    Sweep(Box<SweepResult>),
    Compare(Box<CompareResult>),
    Watch(Box<WatchResult>),
    Traffic(Box<TrafficResult>),
}

impl AnyResult {
    pub fn verdict(&self) -> &Verdict {
        match self {
            Self::Run(result) => &result.verdict,
            Self::Capacity(result) => &result.verdict,
            Self::CapacityEach(result) => &result.verdict,
            Self::Sweep(result) => &result.verdict,
            Self::Compare(result) => &result.verdict,
            Self::Watch(result) => &result.verdict,
            Self::Traffic(result) => &result.verdict,
        }
    }

    /// `None` for the kinds that send no load.
    pub fn fleet(&self) -> Option<&Fleet> {
        match self {
            Self::Run(result) => Some(&result.measurement.fleet),
            Self::Capacity(result) => Some(&result.fleet),
            Self::CapacityEach(result) => Some(&result.fleet),
            Self::Sweep(result) => Some(&result.fleet),
            Self::Compare(result) => Some(&result.fleet),
            Self::Watch(_) | Self::Traffic(_) => None,
        }
    }
}
