//! Watches the stack and its logs, for one run after another.

use std::net::SocketAddr;
use std::sync::mpsc::channel;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::result::{FoundBy, Host, IdleSample, Logs, Measurement, Stack, WatchedRun};

use crate::discovery::discover;
use crate::logs::{Expected, LogWatch, count_from_logs};
use crate::options::Options;
use crate::probe::Generator;
use crate::sampler::{Command, Sampler, lock};
use crate::stack::{self, add_per_request_costs};
use crate::topology::Topology;

/// Keeps what is known of the stack between runs.
pub struct Monitor {
    /// This machine first. Empty if watching is off.
    topologies: Vec<Arc<Mutex<Topology>>>,
    generator: Generator,
    logs: LogWatch,
}

/// A [`Monitor`] while the load runs.
pub struct MonitoringPeriod<'a> {
    monitor: &'a mut Monitor,
    /// One for each topology.
    samplers: Vec<Sampler>,
}

impl Monitor {
    /// Finds what listens at `addresses` and everything that is named, or says what is missing. It sends the target nothing.
    pub fn new(options: &Options, addresses: &[SocketAddr], generator: Generator) -> Result<Self, Invalid> {
        let machines = options.machines().map_err(|invalid| invalid.at("--watch"))?;
        let logs = LogWatch::open(&machines, &options.access_logs, &options.error_logs)?
            .with_format(options.log_format.clone());
        let topologies =
            discover(machines, addresses, &options.targets).map_err(|invalid| invalid.at("--watch"))?;
        let topologies = topologies.into_iter().map(|topology| Arc::new(Mutex::new(topology))).collect();
        Ok(Self { topologies, generator, logs })
    }

    /// Samples each machine for a while without load. CPU metrics need at least 0.2 s.
    /// If watching is off, it returns nothing immediately.
    pub fn sample_idle(&mut self, length: Duration) -> Vec<IdleSample> {
        let mut period = self.start_sampling();
        if !period.samplers.is_empty() {
            std::thread::sleep(length);
        }
        period.finish_sampling(None).into_iter().flat_map(|stack| stack.hosts).map(idle_sample).collect()
    }

    /// Takes the first readings. Start the load immediately.
    pub fn begin(&mut self) -> MonitoringPeriod<'_> {
        self.follow_found_logs();
        self.logs.mark();
        self.start_sampling()
    }

    fn start_sampling(&mut self) -> MonitoringPeriod<'_> {
        let (ready, all_ready) = channel();
        let start = |topology| Sampler::start(Arc::clone(topology), self.generator, ready.clone());
        let samplers = self.topologies.iter().map(start).collect();
        drop(ready);
        let _all_dropped = all_ready.recv();
        MonitoringPeriod { monitor: self, samplers }
    }

    /// Follows the logs that the tiers hold open, unless a tier may be unrelated to the stack.
    fn follow_found_logs(&mut self) {
        for topology in &self.topologies {
            let Topology { machine, programs, .. } = &*lock(topology);
            let certain = programs
                .iter()
                .filter(|program| !machine.is_local() || program.found_by != FoundBy::Inference);
            for (path, size) in certain.flat_map(|program| &program.log_files) {
                self.logs.add_found(machine, path, *size);
            }
        }
    }
}

impl MonitoringPeriod<'_> {
    /// Discards the stack's metrics so far, because the warm-up is over. It does not wait.
    pub fn restart(&self) {
        self.samplers.iter().for_each(|sampler| sampler.send(Command::Restart));
    }

    /// The stack as of about a second ago, without per-request costs, other processes and blind spots.
    /// It does not wait. `None` if watching is off.
    pub fn so_far(&self) -> Option<Stack> {
        let hosts = self.samplers.iter().filter_map(Sampler::latest).collect();
        (!self.samplers.is_empty()).then(|| Stack { hosts, ..Stack::default() })
    }

    /// Starts the last readings. It does not wait.
    pub fn end(&self) {
        self.samplers.iter().for_each(|sampler| sampler.send(Command::End));
    }

    /// Adds the stack and the logs to the measurement of our own load.
    pub fn complete(mut self, run: &mut Measurement) {
        run.stack = self.finish_sampling(Some(run.connections.opened));
        run.logs = self.finish_logs(&Expected::from(&*run));
        if let Some(stack) = &mut run.stack {
            add_per_request_costs(stack, run.requests.ok + run.requests.failed, run.seconds);
        }
    }

    /// The same for an external load generator. Only its duration is known, so the access logs give the counts.
    pub fn complete_from_logs(mut self, run: &mut WatchedRun) {
        run.stack = self.finish_sampling(None);
        run.logs = self.finish_logs(&Expected::default());
        count_from_logs(run);
        if let Some(stack) = &mut run.stack {
            add_per_request_costs(stack, run.requests.finished().unwrap_or(0), run.seconds);
        }
    }

    /// `generator_connections` is how many connections the load generator opened, if it counts them.
    fn finish_sampling(&mut self, generator_connections: Option<u64>) -> Option<Stack> {
        self.end();
        let outcomes = self.samplers.drain(..).map(Sampler::join).collect();
        let locked: Vec<_> = self.monitor.topologies.iter().map(|topology| lock(topology)).collect();
        let topologies: Vec<&Topology> = locked.iter().map(|topology| &**topology).collect();
        (!topologies.is_empty()).then(|| stack::assemble(&topologies, outcomes, generator_connections))
    }

    fn finish_logs(self, expected: &Expected) -> Logs {
        // A backend is usually found only under load, and its logs with it.
        self.monitor.follow_found_logs();
        self.monitor.logs.finish(expected)
    }
}

fn idle_sample(host: Host) -> IdleSample {
    let listeners = host.tiers.iter().flat_map(|tier| &tier.listeners);
    IdleSample {
        cores: host.cpu.cores.len() as u32,
        tiers_cores: host.cpu.tiers_cores,
        other_cores: host.cpu.other_cores,
        queued: listeners.map(|listener| listener.queue.last as u64).reduce(u64::saturating_add),
        temperature_celsius: host.cpu.temperature_celsius.map(|gauge| gauge.last),
        host: host.name,
    }
}
