//! The `Watcher` trait, and what its methods exchange.

use std::collections::BTreeSet;
use std::sync::mpsc::Sender;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::result::BlindSpot;
use serde::{Deserialize, Serialize};

use super::search::Search;
use crate::overview::{Overview, Snapshot};
use crate::probe::Generator;
use crate::sampler::Command;

/// Finds the stack's programs on one machine, and samples them for one run after another.
pub trait Watcher: Send + Sync {
    /// As of the last search or run.
    fn overview(&self) -> &Overview;

    /// Returns whether it found anything. Call it only between runs.
    fn search(&mut self, search: Search) -> Result<bool, Invalid>;

    /// Starts a run without waiting. `ready` is dropped when the first readings are taken.
    fn begin(&mut self, generator: Generator, ready: Sender<()>);

    /// Does not wait.
    fn send(&self, command: Command);

    /// The machine as of the last interval. It does not wait.
    fn latest(&self) -> Option<Snapshot>;

    /// Waits for the last readings, after [`Command::End`]. If the connection was lost, the report says so, and has what
    /// was sampled until then.
    fn finish(&mut self, ending: Ending) -> Report;
}

/// What one machine cannot know of a run by itself.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Ending {
    /// How many connections the load generator opened to the front, if that is known.
    pub generator_connections: Option<u64>,
    /// The listeners in its network namespace whose processes are watched from another container.
    pub held_elsewhere: BTreeSet<String>,
}

/// One machine over a whole run.
#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub snapshot: Snapshot,
    pub unseen: Vec<BlindSpot>,
    /// What sampling cost this process.
    pub cpu_time: Duration,
}
