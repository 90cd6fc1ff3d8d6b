//! Sends a plan's load and measures it.
//!
//! Each thread runs an [`event_loop`] over four parts, each with its own state:
//!
//! - the [`executor`] decides when virtual users start iterations;
//! - the [`pool`] holds their connections, each with a protocol session;
//! - the [`driver`] has the sockets and the clock;
//! - the [`recorder`] counts, and sends a [`report`] each second to the [`collector`].
//!
//! What a user does in an iteration is up to a [`Workload`], and the engine names none. [`run`] starts the threads, for
//! a whole run or for one [`Shard`] of it.

mod clock;
mod collector;
mod config;
mod driver;
mod event_loop;
mod executor;
mod factory;
mod host;
mod observer;
mod pool;
mod recorder;
mod report;
mod run;
mod shard;
#[cfg(feature = "simulation")]
pub mod simulation;
mod thread;
mod timers;
mod workload;

pub use clock::{Clock, monotonic_time};
pub use collector::ReportMerger;
pub use config::{Config, Io, Options, ScenarioLoad, resolve};
pub use factory::WorkloadFactory;
pub use host::cores;
pub use observer::{LoginProgress, Observer, Tee};
pub use report::{FinalReport, Interval, LoggedIn, Report};
pub use run::{Command, Coordinator, LocalRun, LocalThreads, Machine, RunInfo, ThreadGroup};
pub use shard::Shard;
pub use thread::{LoadThread, LoginThread};
pub use workload::{
    DoneHook, Iteration, Next, Outcome, Profile, SendRequest, Start, Stop, UserNumber, Workload,
};
