//! Turns measurements into answers. Nothing here touches a socket, a file or a clock.

pub mod capacity;
pub mod compare;
pub mod cooldown;
mod requirements;
#[cfg(test)]
mod simulation;
mod statistics;
pub mod sweep;
pub mod traffic;
mod trial;
pub mod users;

pub use requirements::{RequirementMonitor, judge, judge_watched};
pub use trial::{Halt, Order, Trial, drain_seconds};
