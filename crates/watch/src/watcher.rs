//! Watches all machines of a test, for one run after another.

use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plimsoll_model::result::{FoundBy, Host, Rest, Stack};

use crate::logs::FoundLog;
use crate::probe::Generator;
use crate::sampler::{Command, Sampler, lock};
use crate::stack;
use crate::topology::{Program, Topology};

/// Keeps what is known of the stack between runs.
pub struct Watcher {
    /// This machine first.
    topologies: Vec<Arc<Mutex<Topology>>>,
    generator: Generator,
}

/// One run that is being watched.
pub struct Watching<'a> {
    pub watcher: &'a Watcher,
    samplers: Vec<Sampler>,
}

impl Watcher {
    pub fn new(topologies: Vec<Topology>, generator: Generator) -> Self {
        Self {
            topologies: topologies.into_iter().map(|each| Arc::new(Mutex::new(each))).collect(),
            generator,
        }
    }

    /// The logs that the tiers have been seen to hold open.
    pub fn found_logs(&self) -> Vec<FoundLog> {
        let mut logs = Vec::new();
        for topology in &self.topologies {
            let Topology { machine, programs, .. } = &*lock(topology);
            let is_certain =
                |program: &&Program| !machine.is_local() || program.found_by != FoundBy::Inference;
            let files = programs.iter().filter(is_certain).flat_map(|program| &program.log_files);
            logs.extend(files.map(|(path, size)| FoundLog {
                machine: machine.clone(),
                path: path.clone(),
                size: *size,
            }));
        }
        logs
    }

    /// Takes the first readings and returns. Start the load immediately.
    pub fn begin(&mut self) -> Watching<'_> {
        let (ready, all_ready) = channel();
        let start = |topology| Sampler::start(Arc::clone(topology), self.generator, ready.clone());
        let samplers = self.topologies.iter().map(start).collect();
        drop(ready);
        let _all_dropped = all_ready.recv();
        Watching { watcher: self, samplers }
    }

    /// Samples each machine for a while without load.
    pub fn rest(&mut self, length: Duration) -> Vec<Rest> {
        let watching = self.begin();
        std::thread::sleep(length);
        let rest = |host: Host| Rest {
            seconds: host.seconds,
            cores: host.cpu.cores.len() as u32,
            tiers_cores: host.cpu.tiers_cores,
            other_cores: host.cpu.other_cores,
            steal_cores: host.cpu.steal_cores,
            queued: host
                .tiers
                .iter()
                .flat_map(|tier| &tier.listeners)
                .map(|l| l.queue.last as u64)
                .reduce(u64::saturating_add),
            temperature_celsius: host.cpu.temperature_celsius.map(|gauge| gauge.last),
            frequency_mhz: host.cpu.frequency_mhz.map(|gauge| gauge.last),
            host: host.name,
        };
        watching.finish(None).hosts.into_iter().map(rest).collect()
    }
}

impl Watching<'_> {
    /// Does not wait for the samplers.
    pub fn send(&self, command: Command) {
        self.samplers.iter().for_each(|sampler| sampler.send(command));
    }

    /// Each machine as of its last interval.
    pub fn so_far(&self) -> Stack {
        Stack { hosts: self.samplers.iter().filter_map(Sampler::latest).collect(), ..Stack::default() }
    }

    /// `generator_connections` is how many connections the load generator opened, if it counts them.
    pub fn finish(self, generator_connections: Option<u64>) -> Stack {
        self.send(Command::End);
        let outcomes = self.samplers.into_iter().map(Sampler::join).collect();
        let locked: Vec<_> = self.watcher.topologies.iter().map(|topology| lock(topology)).collect();
        let topologies: Vec<&Topology> = locked.iter().map(|topology| &**topology).collect();
        stack::assemble(&topologies, outcomes, generator_connections)
    }
}
