//! What a workload is given besides its plan.

use std::sync::Arc;

use plimsoll_scenario::{Counters, Sessions, StepObserver};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Runs that share these do not repeat each other's unique rows and sequence numbers.
    pub counters: Counters,
    /// Runs of one plan that share these keep their users logged in. Every user that their load allows logs in first.
    pub sessions: Option<Sessions>,
    /// Is given a line for everything that a plan's users do. They then skip their think time.
    pub trace: Option<fn(&str)>,
    /// Is told how each of a plan's steps ends.
    pub step_observer: Option<Arc<dyn StepObserver>>,
    /// The names of the steps, groups and scenarios whose totals are reported each second.
    pub monitored_parts: Vec<String>,
    /// What a Lua script prints goes to standard error.
    pub spare_stdout: bool,
}
