//! Watches the machines and processes behind a target while load runs, without sending it anything.
//!
//! A [`Monitor`] marks the [`logs`] and finds a `topology` for each [`Machine`]: which processes make up the stack. A
//! `sampler` thread fills a `recording`, at the pace that the `schedule` can afford. All reading goes through
//! [`machine`] and `net`, and all parsing through `procfs`, so a machine reached over SSH gives the same figures.

pub mod logs;
mod lookout;
pub mod machine;
mod net;
mod procfs;
mod recording;
mod sampler;
mod schedule;
mod topology;
mod unseen;
mod wanted;
mod watcher;

pub use lookout::{Logins, Monitor, MonitoringPeriod, Options};
pub use machine::Machine;
pub use topology::census::KEEPER;
pub use wanted::WatchTarget;
pub use watcher::Generator;
