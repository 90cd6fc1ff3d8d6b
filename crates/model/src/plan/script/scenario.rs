//! What one kind of virtual user does.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::step::{Step, fetches_in, longest_think, may_stop};
use super::user_options::UserOptions;
use crate::plan::load::Load;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Scenario {
    pub name: String,
    /// Its share of the plan's load, if it has none of its own.
    pub weight: f64,
    pub load: Option<Load>,
    /// The scenarios that must have ended before its own load begins.
    pub after: Vec<usize>,
    pub user_options: UserOptions,
    /// Run by each user before its first iteration, and counted separately.
    pub once: Vec<Step>,
    pub steps: Vec<Step>,
}

impl Scenario {
    /// Steps that share the plan's whole load.
    pub fn alone(name: &str, steps: Vec<Step>) -> Self {
        let (load, after, user_options, once) = Default::default();
        Self { name: name.to_owned(), weight: 1.0, load, after, user_options, once, steps }
    }

    /// The longest think time of an iteration, with each loop of unknown length taken once.
    pub fn think_time(&self) -> Duration {
        longest_think(&self.steps)
    }

    /// Whether its `once` steps run before the load. Those that send nothing cost nothing, and those that may
    /// `stop` are part of an iteration.
    pub fn logs_in_first(&self) -> bool {
        !fetches_in(&self.once).is_empty() && !may_stop(&self.once)
    }

    /// The longest think time from the start of an iteration to its last request.
    pub fn think_before_last_request(&self) -> Duration {
        let once = if self.logs_in_first() { Duration::ZERO } else { longest_think(&self.once) };
        let last = self.steps.iter().rposition(|step| !matches!(step, Step::Think(_))).unwrap_or(0);
        once + longest_think(self.steps.get(..=last).unwrap_or_default())
    }
}
