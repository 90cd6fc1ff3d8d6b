//! The result of a capacity search for each scenario of a plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::capacity::CapacityResult;
use super::compare::{Cooldown, Failure};
use super::fleet::Fleet;
use super::kind::Kind;
use super::verdict::Verdict;

/// The result of `plimsoll capacity --each`. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CapacityEachResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that ran the searches.
    pub version: String,
    /// Whether a signal ended them.
    pub interrupted: bool,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// The time under load, in all searches together.
    pub seconds: f64,
    /// The plan's title or file.
    pub title: String,
    /// The findings are those of the lowest capacity, and then the doubts about the others. The trust is the lowest of
    /// any valid search that found a capacity.
    pub verdict: Verdict,
    /// Those with no capacity, then the others from the lowest capacity up, then those that time or a signal cut short.
    pub scenarios: Vec<ScenarioCapacity>,
}

impl CapacityEachResult {
    /// Whether every scenario was searched and passed, and no worker was lost.
    pub fn passed(&self) -> bool {
        !self.fleet.incomplete && self.scenarios.iter().all(ScenarioCapacity::passed)
    }
}

/// One scenario, searched alone.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ScenarioCapacity {
    pub name: String,
    /// Its capacity, in iterations per second.
    pub per_second: Option<f64>,
    /// The requests that those iterations send, with redirects and assets.
    pub requests_per_second: Option<f64>,
    /// Why its search could not continue.
    pub failure: Option<Failure>,
    /// The wait before its search for the machines to be idle.
    pub cooldown: Option<Cooldown>,
    /// As `plimsoll capacity` gives it. Null if none of its trials was finished.
    pub search: Option<CapacityResult>,
}

impl ScenarioCapacity {
    pub fn passed(&self) -> bool {
        self.failure.is_none() && self.search.as_ref().is_some_and(CapacityResult::passed)
    }

    /// Whether `--max-time` or a signal came before it had an answer.
    pub fn is_unfinished(&self) -> bool {
        self.per_second.is_none()
            && self.failure.is_none()
            && self.search.as_ref().is_none_or(CapacityResult::was_stopped)
    }
}
