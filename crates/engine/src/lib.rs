//! Sends a plan's load and measures it.
//!
//! A plan is compiled to a [`program`]. Each thread runs a [`worker`] over a [`driver`], takes its timing from
//! [`pace`], and hands its figures to [`record`]'s collector on the calling thread. [`lua`] runs wrk's scripts.

mod backend;
mod clock;
mod driver;
mod host;
mod lua;
mod pace;
mod program;
mod record;
mod run;
mod worker;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use lua::Epilogue;
use plimsoll_model::result::{ErrorKind, Requests, Second};
use plimsoll_model::sample::{Sample, Sampling};
pub use plimsoll_visit::{Counters, Problem, Witness};
pub use run::Prepared;

/// How to run a plan, as opposed to what it asks for.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// Chosen from the cores, the target and the load when not given. Never more than there are connections.
    pub threads: Option<u32>,
    pub io: Io,
    /// Setting it ends the run within a few hundredths of a second, with the result so far.
    pub interrupt: Arc<AtomicBool>,
    /// Runs that share these do not repeat each other's unique rows and sequence numbers.
    pub counters: Counters,
    /// Is told, line by line, all that a script's users do. They then skip their think time.
    pub trace: Option<fn(&str)>,
    /// Is told how each of a script's steps ends.
    pub witness: Option<Arc<dyn Witness>>,
    /// What [`Observer::samples`] is told.
    pub sampling: Sampling,
    /// What a Lua script prints goes to standard error.
    pub spare_stdout: bool,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Io {
    /// io_uring where it works, else polling.
    #[default]
    Auto,
    Uring,
    Poll,
}

/// Hears how a run goes, on the thread that called [`Prepared::run`]. Time spent here does not hold up the load.
pub trait Observer {
    /// The warm-up, if any, is over.
    fn measuring(&mut self) {}

    /// A second of the measured time has ended; `so_far` includes it. The last comes after [`Observer::load_ended`].
    fn second(&mut self, _second: &Second, _so_far: &Requests) {}

    /// Whether [`Observer::so_far`] is worth its cost, of about a millisecond.
    fn wants_so_far(&self) -> bool {
        false
    }

    /// The run up to the end of the second just told.
    fn so_far(&mut self, _run: plimsoll_model::result::Measurement) {}

    fn first_error(&mut self, _kind: ErrorKind, _words: &str) {}

    /// The requests that one thread has seen end since it last told of them.
    fn samples(&mut self, _samples: Vec<Sample>) {}

    /// Whether a rule of the observer's own ends the run here.
    fn has_had_enough(&self) -> bool {
        false
    }

    /// No more requests are sent. The connections stay open until this returns.
    fn load_ended(&mut self) {}
}

impl Observer for () {}
