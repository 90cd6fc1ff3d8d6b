//! Requirements, capacity searches, sweeps and comparisons. No socket, file or clock is used: load is sent through the
//! [`Trial`] trait.

pub mod capacity;
pub mod compare;
pub mod cooldown;
mod plateau;
mod requirements;
#[cfg(test)]
mod simulation;
mod statistics;
pub mod sweep;
pub mod traffic;
mod trial;
pub mod users;

pub use requirements::judge::{judge, judge_watched};
pub use requirements::monitor::RequirementMonitor;
pub use trial::spec::{StopReason, Trial, TrialSpec, Turn, drain_seconds};
