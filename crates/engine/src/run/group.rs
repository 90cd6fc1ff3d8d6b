//! The threads of a run as one, wherever they are.

use std::time::Duration;

use plimsoll_model::result::Worker;
use serde::{Deserialize, Serialize};

use crate::report::Report;

pub trait ThreadGroup {
    /// The next report, if one comes in this time.
    fn next(&mut self, within: Duration) -> Option<Report>;

    fn send(&mut self, command: Command);

    /// Whether a thread or a worker has been lost. The load is then not the one that was asked for.
    fn has_lost_any(&self) -> bool;

    /// Whether each thread has made its last report, or never will.
    fn has_ended(&self) -> bool;

    /// Fills in what only the links to the workers show.
    fn describe(&self, _workers: &mut [Worker]) {}
}

/// What is sent to all threads together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Command {
    /// At once, leaving the requests in flight unfinished.
    Stop,
    /// A virtual user has stopped the test. The requests in flight may end.
    StopGracefully,
    /// Every thread has ended its part of the load of this index.
    LoadEnded(usize),
}
