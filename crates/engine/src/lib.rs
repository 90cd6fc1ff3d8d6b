//! Sends a plan's load and measures it.
//!
//! A plan is compiled to a [`program`]. Each thread runs an [`event_loop`] over a [`driver`], takes its timing from
//! [`pace`], and hands its figures to [`record`]'s collector on the calling thread. [`lua`] runs wrk's scripts.
//! [`run`] ties these together, for a whole run or for one [`portion`] of it.

mod backend;
mod clock;
mod driver;
mod event_loop;
mod host;
mod lua;
mod observer;
mod pace;
mod portion;
mod program;
mod record;
mod run;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use clock::{Clock, monotonic_time};
pub use event_loop::LoginProgress;
pub use host::cores;
pub use lua::{DoneHook, Globals};
pub use observer::{Both, Observer};
pub use plimsoll_client::Problem;
use plimsoll_model::sample::Sampling;
pub use plimsoll_scenario::{Counters, Marks, Sessions, StepObserver};
pub use portion::Shard;
pub use record::{Ending, Interval, Relay, Report};
pub use run::{Crew, Cue, Divided, Machine, Outline, Prepared, Threads};
use serde::{Deserialize, Serialize};

/// How to run a plan, as opposed to what it asks for.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// In each process. Chosen from the cores, the target and the load when not given. Never more than there are
    /// connections.
    pub threads: Option<u32>,
    pub io: Io,
    /// Setting it ends the run within a few hundredths of a second, with the result so far.
    pub interrupt: Arc<AtomicBool>,
    /// Runs that share these do not repeat each other's unique rows and sequence numbers.
    pub counters: Counters,
    /// Runs of one plan that share these keep their users logged in. Every user that their load allows logs in first.
    pub sessions: Option<Sessions>,
    /// Is told, line by line, all that a script's users do. They then skip their think time.
    pub trace: Option<fn(&str)>,
    /// Is told how each of a script's steps ends.
    pub witness: Option<Arc<dyn StepObserver>>,
    /// The names of the steps, groups and scenarios that [`Observer::totals`] is told of.
    pub monitored_parts: Vec<String>,
    /// What [`Observer::samples`] is told.
    pub sampling: Sampling,
    /// What a Lua script prints goes to standard error.
    pub spare_stdout: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Io {
    /// io_uring where it works, else polling.
    #[default]
    Auto,
    Uring,
    Poll,
}
