//! A saved result of whichever kind.

use schemars::JsonSchema;
use serde::Serialize;

use super::{CapacityResult, CompareResult, Fleet, RunResult, SweepResult, TrafficResult, WatchResult};

#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema, derive_more::From)]
#[serde(untagged)]
pub enum AnyResult {
    Run(Box<RunResult>),
    Capacity(Box<CapacityResult>),
    Sweep(Box<SweepResult>),
    Compare(Box<CompareResult>),
    Watch(Box<WatchResult>),
    Traffic(Box<TrafficResult>),
}

impl AnyResult {
    /// `None` for the kinds that send no load.
    pub fn fleet(&self) -> Option<&Fleet> {
        match self {
            Self::Run(result) => Some(&result.measurement.fleet),
            Self::Capacity(result) => Some(&result.fleet),
            Self::Sweep(result) => Some(&result.fleet),
            Self::Compare(result) => Some(&result.fleet),
            Self::Watch(_) | Self::Traffic(_) => None,
        }
    }
}
