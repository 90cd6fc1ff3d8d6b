//! Watches the stack and its logs, for one run after another.

use std::collections::HashSet;
use std::net::SocketAddr;
use std::ptr;
use std::sync::mpsc::channel;
use std::time::Duration;

use plimsoll_model::Invalid;
use plimsoll_model::result::{BlindSpot, Host, IdleSample, Logs, Measurement, Stack, WatchedRun};

use crate::discovery::{Watched, discover};
use crate::logs::{Expected, LogWatch, count_from_logs};
use crate::options::Options;
use crate::overview::Overview;
use crate::probe::Generator;
use crate::sampler::Command;
use crate::sites::Sites;
use crate::stack::{self, View, add_per_request_costs};
use crate::watcher::Ending;

/// Keeps what is known of the stack between runs.
pub struct Monitor {
    /// This machine first. Empty if watching is off.
    machines: Vec<Watched>,
    /// What no run can see.
    unseen: Vec<BlindSpot>,
    target: Option<SocketAddr>,
    generator: Generator,
    logs: LogWatch,
    has_lost_a_machine: bool,
}

/// A [`Monitor`] while the load runs.
pub struct MonitoringPeriod<'a> {
    monitor: &'a mut Monitor,
}

impl Monitor {
    /// Finds what listens at `addresses` and everything that is named, or says what is missing. It sends the target nothing.
    pub fn new(options: &Options, addresses: &[SocketAddr], generator: Generator) -> Result<Self, Invalid> {
        let Sites { reached, unseen } = options.sites().map_err(|invalid| invalid.at("--watch"))?;
        let files: Vec<_> = reached.iter().filter_map(|site| site.access.files()).collect();
        let logs = LogWatch::open(&files, &options.access_logs, &options.error_logs)?
            .with_format(options.log_format.clone());
        let machines =
            discover(reached, addresses, &options.targets).map_err(|invalid| invalid.at("--watch"))?;
        Ok(Self {
            machines,
            unseen,
            target: addresses.first().copied(),
            generator,
            logs,
            has_lost_a_machine: false,
        })
    }

    /// Whether a connection was lost in the last run. Only a new monitor connects again.
    pub fn has_lost_a_machine(&self) -> bool {
        self.has_lost_a_machine
    }

    /// Samples each machine for a while without load. CPU metrics need at least 0.2 s.
    /// If watching is off, it returns nothing immediately.
    pub fn sample_idle(&mut self, length: Duration) -> Vec<IdleSample> {
        let mut period = self.start_sampling();
        if !period.monitor.machines.is_empty() {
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
        self.machines.iter_mut().for_each(|machine| machine.watcher.begin(self.generator, ready.clone()));
        drop(ready);
        let _all_dropped = all_ready.recv();
        MonitoringPeriod { monitor: self }
    }

    fn follow_found_logs(&mut self) {
        for Watched { site, watcher } in &self.machines {
            let Some(files) = site.access.files() else { continue };
            for (path, size) in &watcher.overview().logs {
                self.logs.add_found(&files, path, *size);
            }
        }
    }

    /// What each machine must be told to sum up a run.
    fn endings(&self, generator_connections: Option<u64>) -> Vec<Ending> {
        let overviews = || self.machines.iter().map(|machine| machine.watcher.overview());
        let fronts: HashSet<_> =
            overviews().filter(|overview| overview.front.is_some()).map(|overview| &overview.name).collect();
        // Replicas share the generator's connections, in unknown parts.
        let generator_connections = generator_connections.filter(|_| fronts.len() <= 1);
        let ending = |own: &Overview| {
            let neighbours =
                overviews().filter(|other| !ptr::eq(*other, own) && other.shares_network_with(own));
            let held_elsewhere = neighbours.flat_map(|other| other.listeners.iter().cloned()).collect();
            Ending { generator_connections, held_elsewhere }
        };
        overviews().map(ending).collect()
    }
}

impl MonitoringPeriod<'_> {
    /// Discards the stack's metrics so far, because the warm-up is over. It does not wait.
    pub fn restart(&self) {
        self.send(Command::Restart);
    }

    /// The stack as of about a second ago, without per-request costs, other processes and blind spots.
    /// It does not wait. `None` if watching is off.
    pub fn so_far(&self) -> Option<Stack> {
        let machines = &self.monitor.machines;
        let views = machines
            .iter()
            .filter_map(|machine| Some(View::new(&machine.site.place, machine.watcher.latest()?)));
        (!machines.is_empty())
            .then(|| Stack { hosts: stack::combine(views.collect()).hosts, ..Stack::default() })
    }

    /// Starts the last readings. It does not wait.
    pub fn end(&self) {
        self.send(Command::End);
    }

    fn send(&self, command: Command) {
        self.monitor.machines.iter().for_each(|machine| machine.watcher.send(command));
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
        let endings = self.monitor.endings(generator_connections);
        let Monitor { machines, unseen, target, .. } = &mut *self.monitor;
        let reports = machines.iter_mut().zip(endings);
        let reports: Vec<_> = reports
            .map(|(Watched { site, watcher }, ending)| (&site.place, watcher.finish(ending)))
            .collect();
        let stack = (!reports.is_empty()).then(|| stack::assemble(reports, *target, unseen))?;
        self.monitor.has_lost_a_machine = stack.hosts.iter().any(|host| host.lost.is_some());
        Some(stack)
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
