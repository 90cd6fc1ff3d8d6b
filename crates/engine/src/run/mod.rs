//! From a plan to a measurement.
//!
//! A [`Prepared`] run starts its [`threads`], and the [`supervisor`] collects what they report. A [`Divided`] run has
//! the same supervisor over threads that are in other processes, each of which has prepared its portion.

mod divided;
mod outline;
mod supervisor;
mod threads;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub use divided::{Divided, Machine};
pub use outline::Outline;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Generator, Measurement, Setup};
pub use supervisor::{Crew, Cue};
pub use threads::Threads;

use crate::backend::{Backend, Backends};
use crate::lua::{self, Globals};
use crate::program::Program;
use crate::record::Collector;
use crate::{Clock, Observer, Options, Shard, host};

/// A plan that is ready to run. All that can be refused has been, and nothing has been sent.
pub struct Prepared {
    program: Program,
    portion: Shard,
    backends: Vec<Backend>,
    scripts: Option<lua::Scripts>,
    /// The measurement, with the set-up filled in.
    blank: Measurement,
    interrupt: Arc<AtomicBool>,
}

impl Prepared {
    pub fn new(plan: &Plan, options: &Options) -> Result<Self, Invalid> {
        let program = Program::compile(plan, options)?;
        let threads =
            options.threads.unwrap_or_else(|| program.default_threads(host::cores(), program.is_local(), 1));
        let portion = Shard::whole(threads.clamp(1, program.most_lanes()));
        Self::of(program, plan, options, portion)
    }

    /// One worker's part of a [`Divided`] run.
    pub fn of_portion(plan: &Plan, options: &Options, portion: Shard) -> Result<Self, Invalid> {
        Self::of(Program::compile(plan, options)?, plan, options, portion)
    }

    fn of(mut program: Program, plan: &Plan, options: &Options, portion: Shard) -> Result<Self, Invalid> {
        program.keep_to(&portion);
        let threads = portion.own.len() as u32;
        // Twice over, for sockets that wait for the server's close.
        let sockets = 2 * program.most_connections();
        let descriptor_limit = host::raise_descriptor_limit(sockets + 3 * u64::from(threads) + 1_024);
        program.spare_ports(descriptor_limit);
        let scripts = lua::Scripts::start(&program, &portion, options.spare_stdout)?;
        let Backends { each_thread, name, fallback } = Backends::open(options.io, threads)?;
        let generator = Generator {
            io: name.to_owned(),
            io_fallback: fallback,
            threads,
            cores: host::cores(),
            descriptor_limit,
            ..Generator::default()
        };
        let blank = Measurement { setup: Setup::from(plan), generator, ..Measurement::default() };
        let interrupt = options.interrupt.clone();
        Ok(Self { program, portion, backends: each_thread, scripts, blank, interrupt })
    }

    pub fn outline(&self) -> Outline<'_> {
        Outline { program: &self.program, scripts: self.scripts.as_ref() }
    }

    /// What is known of it before the run.
    pub fn generator(&self) -> &Generator {
        &self.blank.generator
    }

    pub fn run(mut self, observer: &mut dyn Observer) -> Measurement {
        let collector = Collector::new(self.blank.clone(), self.program.warmup_ends(), Vec::new());
        let interrupt = self.interrupt.clone();
        self.lead(|threads| {
            let program = threads.program;
            threads.log_in(&mut |progress| {
                observer.logging_in(progress);
                !interrupt.load(Ordering::Relaxed) && !observer.has_had_enough()
            });
            let clock = Clock::start();
            threads.start(clock);
            supervisor::supervise(threads, clock, collector, program, &interrupt, observer)
        })
    }

    /// Gives `lead` the threads, ready to start, and ends them when it returns. It can be done once.
    pub fn lead<R>(&mut self, lead: impl FnOnce(&mut Threads) -> R) -> R {
        let backends = std::mem::take(&mut self.backends);
        let outcome = threads::with_threads(self, backends, lead);
        self.scripts.iter().for_each(lua::Scripts::flush);
        outcome
    }

    /// What a Lua script's `done` may ask of the threads, for the process that calls it.
    pub fn globals(&self) -> Vec<Globals> {
        self.scripts.iter().flat_map(lua::Scripts::globals).collect()
    }
}
