//! A run whose threads are all in other processes.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Fleet, Generator, Measurement, Setup};

use super::{Crew, Outline, supervisor};
use crate::lua::{Globals, Scripts};
use crate::program::Program;
use crate::record::Collector;
use crate::{Clock, Observer, Options, Shard};

/// What one worker has to run on.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub cores: u32,
    /// It is this one.
    pub is_local: bool,
}

pub struct Divided {
    program: Program,
    /// It has no thread of its own, and is there to call `done`.
    scripts: Option<Scripts>,
    /// One for each worker.
    portions: Vec<Shard>,
    setup: Setup,
    threads: Option<u32>,
    spare_stdout: bool,
    interrupt: Arc<AtomicBool>,
}

impl Divided {
    /// Refuses what is wrong with the plan wherever it runs.
    pub fn new(plan: &Plan, options: &Options) -> Result<Self, Invalid> {
        let mut anywhere = plan.clone();
        // They are the workers' addresses, and the workers check them.
        anywhere.transport.sources.clear();
        Ok(Self {
            program: Program::compile(&anywhere, options)?,
            scripts: None,
            portions: Vec::new(),
            setup: Setup::from(plan),
            threads: options.threads,
            spare_stdout: options.spare_stdout,
            interrupt: options.interrupt.clone(),
        })
    }

    /// Gives each worker its threads. A load of few users leaves the last workers none.
    pub fn divide(&mut self, machines: &[Machine]) -> Result<(), Invalid> {
        let (program, workers) = (&self.program, machines.len() as u32);
        let target_is_here = program.is_local();
        let wanted = |machine: &Machine| {
            let usual =
                || program.default_threads(machine.cores, machine.is_local && target_is_here, workers);
            self.threads.unwrap_or_else(usual).max(1)
        };
        self.portions = Shard::dealt(&Vec::from_iter(machines.iter().map(wanted)), program.most_lanes());
        let nothing =
            Shard { threads: self.portions.first().map_or(0, |first| first.threads), own: Vec::new() };
        self.scripts = Scripts::start(program, &nothing, self.spare_stdout)?;
        Ok(())
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    pub fn portions(&self) -> &[Shard] {
        &self.portions
    }

    pub fn outline(&self) -> Outline<'_> {
        Outline { program: &self.program, scripts: self.scripts.as_ref() }
    }

    /// Collects the run of a crew that starts at the `clock`'s origin. `fleet` has an entry for each portion.
    pub fn run(
        &self,
        crew: &mut dyn Crew,
        clock: Clock,
        (generator, fleet): (Generator, Fleet),
        observer: &mut dyn Observer,
    ) -> Measurement {
        let blank = Measurement { setup: self.setup.clone(), generator, fleet, ..Measurement::default() };
        let threads = self.portions.iter().map(|portion| portion.own.clone()).collect();
        let collector = Collector::new(blank, self.program.warmup_ends(), threads);
        clock.wait_for_origin();
        let mut crew = supervisor::Linked::new(crew, &self.program, collector.threads());
        supervisor::supervise(&mut crew, clock, collector, &self.program, &self.interrupt, observer)
    }

    /// Lets a Lua script's `done` read what a worker's thread ended with.
    pub fn restore(&self, globals: Globals) {
        self.scripts.iter().for_each(|scripts| scripts.restore(globals.clone()));
    }
}
