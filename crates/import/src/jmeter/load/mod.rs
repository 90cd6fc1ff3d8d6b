//! Thread groups and throughput timers, as the loads of scenarios.

mod group;
mod profile;
mod schedule;
mod schedule_syntax;
mod taurus;
mod thread_groups;
mod throughput;

pub(crate) use group::{ENDLESS, GroupLoad, Iteration};
pub(crate) use schedule::schedule;
