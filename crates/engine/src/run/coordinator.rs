//! A run whose threads are all in other processes.

use std::sync::atomic::Ordering;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Fleet, Generator, Measurement, Setup, Worker};

use super::group::{Command, ThreadGroup};
use super::info::RunInfo;
use super::supervisor::supervise;
use crate::clock::Clock;
use crate::collector::Collector;
use crate::config::{Config, Options};
use crate::factory::WorkloadFactory;
use crate::observer::Observer;
use crate::report::Report;
use crate::shard::Shard;

/// What one worker has to run on.
#[derive(Debug, Clone, Copy)]
pub struct Machine {
    pub cores: u32,
    /// It is this one.
    pub is_local: bool,
}

pub struct Coordinator {
    config: Config,
    /// It runs no thread here. It completes the result, and has the `done` hook.
    workload: Box<dyn WorkloadFactory>,
    /// One for each worker.
    shards: Vec<Shard>,
    setup: Setup,
    options: Options,
}

impl Coordinator {
    /// Refuses what is wrong with the plan wherever it runs.
    pub fn new(plan: &Plan, workload: Box<dyn WorkloadFactory>, options: &Options) -> Result<Self, Invalid> {
        let mut anywhere = plan.clone();
        // They are the workers' addresses, and the workers check them.
        anywhere.transport.sources.clear();
        let config = Config::new(&anywhere, workload.profile(), options)?;
        Ok(Self { config, workload, shards: Vec::new(), setup: Setup::from(plan), options: options.clone() })
    }

    /// Gives each worker its threads. A load of few users leaves the last workers none.
    pub fn divide(&mut self, machines: &[Machine]) -> Result<(), Invalid> {
        let (config, workers) = (&self.config, machines.len() as u32);
        let target_is_here = config.is_local();
        let wanted = |machine: &Machine| {
            let usual = || config.default_threads(machine.cores, machine.is_local && target_is_here, workers);
            self.options.threads.unwrap_or_else(usual).max(1)
        };
        self.shards = Shard::divide(&Vec::from_iter(machines.iter().map(wanted)), config.max_threads());
        tracing::debug!(shards = ?self.shards, "divided the load");
        self.workload.prepare(config, &Shard::empty(self.shards.first().map_or(0, Shard::threads)))
    }

    pub fn is_interrupted(&self) -> bool {
        self.options.interrupt.load(Ordering::Relaxed)
    }

    pub fn shards(&self) -> &[Shard] {
        &self.shards
    }

    pub fn info(&self) -> RunInfo<'_> {
        RunInfo { config: &self.config, workload: &*self.workload }
    }

    /// Collects the run of `workers` that start at the `clock`'s origin. `fleet` has an entry for each shard.
    pub fn run(
        &self,
        workers: &mut dyn ThreadGroup,
        clock: Clock,
        (generator, fleet): (Generator, Fleet),
        observer: &mut dyn Observer,
    ) -> Measurement {
        let threads_left = self.config.loads.iter().map(|load| load.threads(generator.threads)).collect();
        let blank = Measurement { setup: self.setup.clone(), generator, fleet, ..Measurement::default() };
        let threads = self.shards.iter().map(|shard| shard.own().to_vec()).collect();
        let collector = Collector::new(blank, self.config.warmup_ends(), threads);
        clock.wait_for_origin();
        let group = &mut Broadcast { workers, threads_left, is_stopping: false };
        supervise(group, &*self.workload, clock, collector, &self.options.interrupt, observer)
    }

    /// Lets the `done` hook see what a worker's threads ended with.
    pub fn import_state(&self, state: &[u8]) {
        self.workload.import_state(state);
    }
}

/// Passes on between processes what the threads of one process share directly.
struct Broadcast<'a> {
    workers: &'a mut dyn ThreadGroup,
    /// For each load, how many threads have yet to end their part of it.
    threads_left: Vec<u32>,
    is_stopping: bool,
}

impl ThreadGroup for Broadcast<'_> {
    fn next(&mut self, within: Duration) -> Option<Report> {
        let report = self.workers.next(within)?;
        match report {
            Report::Stopped if !std::mem::replace(&mut self.is_stopping, true) => {
                self.send(Command::StopGracefully)
            }
            Report::LoadEnded(load) if let Some(left @ 1..) = self.threads_left.get_mut(load) => {
                *left -= 1;
                if *left == 0 {
                    self.send(Command::LoadEnded(load));
                }
            }
            _ => {}
        }
        Some(report)
    }

    fn send(&mut self, command: Command) {
        self.workers.send(command);
    }

    fn has_lost_any(&self) -> bool {
        self.workers.has_lost_any()
    }

    fn has_ended(&self) -> bool {
        self.workers.has_ended()
    }

    fn describe(&self, workers: &mut [Worker]) {
        self.workers.describe(workers);
    }
}
