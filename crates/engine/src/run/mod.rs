//! From a plan to a measurement.
//!
//! A [`LocalRun`] starts its [`threads`], and the [`supervisor`] collects what they report. A [`Coordinator`] has the
//! same supervisor over threads that are in other processes, each of which has a `LocalRun` of its shard.

mod coordinator;
mod group;
mod info;
mod local;
mod supervisor;
mod threads;

pub use coordinator::{Coordinator, Machine};
pub use group::{Command, ThreadGroup};
pub use info::RunInfo;
pub use local::LocalRun;
pub use threads::LocalThreads;
