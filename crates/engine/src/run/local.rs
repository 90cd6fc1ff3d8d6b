//! A run, or a worker's shard of one, whose threads are in this process.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Generator, Measurement, Setup};

use super::info::RunInfo;
use super::supervisor::supervise;
use super::threads::{LocalThreads, with_threads};
use crate::clock::Clock;
use crate::collector::Collector;
use crate::config::{Config, Options};
use crate::driver::{Drivers, Unstarted};
use crate::factory::WorkloadFactory;
use crate::host;
use crate::observer::Observer;
use crate::shard::Shard;

/// Descriptors for all but the sockets: so many for each thread, and so many for the rest of the program.
const DESCRIPTORS_PER_THREAD: u64 = 3;
const OTHER_DESCRIPTORS: u64 = 1_024;

/// All that can be refused has been, and nothing has been sent.
pub struct LocalRun {
    config: Config,
    workload: Box<dyn WorkloadFactory>,
    shard: Shard,
    drivers: Vec<Unstarted>,
    /// The measurement, with the setup filled in.
    blank: Measurement,
    interrupt: Arc<AtomicBool>,
}

impl LocalRun {
    /// Without a `shard` it is the whole run.
    pub fn new(
        plan: &Plan,
        mut workload: Box<dyn WorkloadFactory>,
        options: &Options,
        shard: Option<Shard>,
    ) -> Result<Self, Invalid> {
        let mut config = Config::new(plan, workload.profile(), options)?;
        let shard = shard.unwrap_or_else(|| {
            let usual = || config.default_threads(host::cores(), config.is_local(), 1);
            Shard::whole(options.threads.unwrap_or_else(usual).clamp(1, config.max_threads()))
        });
        let (threads, connections) =
            (shard.own().len() as u32, config.slots_in(&shard) * config.connections_per_slot);
        // Twice over, for sockets that wait for the server's close.
        let descriptors = 2 * connections + DESCRIPTORS_PER_THREAD * u64::from(threads) + OTHER_DESCRIPTORS;
        let descriptor_limit = host::raise_descriptor_limit(descriptors);
        config.save_ports(connections, !plan.think_time().is_zero(), descriptor_limit);
        workload.prepare(&config, &shard)?;
        let Drivers { each_thread: drivers, name, fallback } = Drivers::open(options.io, threads)?;
        tracing::debug!(threads, connections, io = name, ?descriptor_limit, "prepared the load");
        let generator = Generator {
            io: name.to_owned(),
            io_fallback: fallback,
            threads,
            cores: host::cores(),
            descriptor_limit,
            ..Generator::default()
        };
        let blank = Measurement { setup: Setup::from(plan), generator, ..Measurement::default() };
        Ok(Self { config, workload, shard, drivers, blank, interrupt: options.interrupt.clone() })
    }

    pub fn info(&self) -> RunInfo<'_> {
        RunInfo { config: &self.config, workload: &*self.workload }
    }

    /// What is known of it before the run.
    pub fn generator(&self) -> &Generator {
        &self.blank.generator
    }

    pub fn run(mut self, observer: &mut dyn Observer) -> Measurement {
        let collector = Collector::new(self.blank.clone(), self.config.warmup_ends(), Vec::new());
        let interrupt = self.interrupt.clone();
        self.with_threads(|threads| {
            threads.log_in(&mut |progress| {
                observer.logging_in(progress);
                !interrupt.load(Ordering::Relaxed) && !observer.should_stop()
            });
            let (clock, workload) = (Clock::start(), threads.workload());
            threads.start(clock);
            supervise(threads, workload, clock, collector, &interrupt, observer)
        })
    }

    /// Gives `control` the threads, ready to start, and ends them when it returns. It can be done once.
    pub fn with_threads<R>(&mut self, control: impl FnOnce(&mut LocalThreads) -> R) -> R {
        let drivers = std::mem::take(&mut self.drivers);
        with_threads(self.info(), &self.shard, drivers, self.generator().descriptor_limit, control)
    }

    /// After a worker's run, for [`Coordinator::import_state`](crate::Coordinator::import_state).
    pub fn export_state(&self) -> Vec<u8> {
        self.workload.export_state()
    }
}
