//! Distributed load generation.
//!
//! The [`Controller`] launches a [`worker`] process on each [`WorkerHost`], and the two exchange [`wire`] messages over
//! that process's standard input and output. Nothing listens on a port, and no worker is restarted.

mod controller;
mod host;
mod launch;
pub mod wire;
pub mod worker;

pub use controller::{Controller, DistributedRun};
pub use host::{MAX_WORKERS, WorkerHost};
pub use launch::LaunchOptions;
