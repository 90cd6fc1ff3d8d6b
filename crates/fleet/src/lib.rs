//! One test, sent from many machines.
//!
//! The [`controller`] has [`launch`] start a [`worker`] at each [`WorkerHost`], and the two speak over the [`wire`] of that
//! process's standard input and output. Nothing listens on a port, and nothing is started a second time.

mod controller;
mod launch;
mod place;
pub mod wire;
pub mod worker;

pub use controller::{Controller, DistributedRun, Surroundings};
pub use place::{MOST_WORKERS, WorkerHost};
