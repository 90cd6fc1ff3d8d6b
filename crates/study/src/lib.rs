//! Turns measurements into answers. Nothing here touches a socket, a file or a clock.

pub mod capacity;
pub mod compare;
pub mod cooldown;
mod diagnosis;
mod requirements;
#[cfg(test)]
mod simulation;
mod statistics;
pub mod sweep;
pub mod traffic;
mod trial;
pub mod users;

pub use diagnosis::{diagnose, diagnose_for, diagnose_tool, heed_fleet};
pub use requirements::{RequirementMonitor, judge};
pub use trial::{Halt, Order, Trial, drain_seconds};
