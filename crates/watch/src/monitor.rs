//! Everything that is watched during a run: the stack and its logs.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use plimsoll_formats::access_log::Format;
use plimsoll_model::Invalid;
use plimsoll_model::result::{Logs, Measurement, Rest, Stack, WatchedRun};
use plimsoll_remote::SshAddress;

use crate::discovery::discover;
use crate::logs::{Expected, LogWatch, count_from_logs};
use crate::machine::Machine;
use crate::probe::Generator;
use crate::sampler::{Command, lock};
use crate::stack::add_per_request_costs;
use crate::target::WatchTarget;
use crate::watcher::{Watcher, Watching};

/// What the user asked to watch. A local target is found even if nothing is named.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub wanted: Vec<WatchTarget>,
    pub access_logs: Vec<String>,
    pub log_format: Option<Format>,
    pub error_logs: Vec<String>,
    pub ssh_connections: SshConnections,
}

/// Kept between runs, so that a study logs in once. Clones share them.
#[derive(Clone, Default)]
pub struct SshConnections(Arc<Mutex<Vec<Machine>>>);

impl std::fmt::Debug for SshConnections {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("SshConnections")
    }
}

impl SshConnections {
    fn get_or_connect(&self, address: &SshAddress) -> Result<Machine, Invalid> {
        let mut machines = lock(&self.0);
        let name = address.to_string();
        let is_connected =
            |machine: &Machine| machine.shell().is_some_and(|shell| shell.output("true").is_ok());
        machines.retain(|machine| machine.name() != name || is_connected(machine));
        if let Some(machine) = machines.iter().find(|machine| machine.name() == name) {
            return Ok(machine.clone());
        }
        let machine = Machine::connect(address)?;
        machines.push(machine.clone());
        Ok(machine)
    }
}

impl Options {
    /// This machine, then each that is named. Empty if watching is off.
    fn machines(&self) -> Result<Vec<Machine>, Invalid> {
        if self.wanted.contains(&WatchTarget::Nothing) {
            let cause = "`none` turns watching off, but something to watch is named too";
            return match self.wanted.iter().all(|each| *each == WatchTarget::Nothing) {
                true => Ok(Vec::new()),
                false => Err(Invalid::new(cause, "give one or the other")),
            };
        }
        let mut machines = vec![Machine::local()];
        for each in &self.wanted {
            if let WatchTarget::Ssh(address) = each
                && machines.iter().all(|machine| machine.name() != address.to_string())
            {
                machines.push(self.ssh_connections.get_or_connect(address)?);
            }
        }
        Ok(machines)
    }
}

/// Has found everything that was asked for, and is ready for a run.
pub struct Monitor {
    watcher: Option<Watcher>,
    logs: LogWatch,
}

/// A [`Monitor`] while the load runs.
pub struct MonitoringPeriod<'a> {
    watching: Option<Watching<'a>>,
    logs: &'a mut LogWatch,
}

impl Monitor {
    /// Finds what listens at `targets` and everything that is named, or says what is missing. It sends the target nothing.
    pub fn new(options: &Options, targets: &[SocketAddr], generator: Generator) -> Result<Self, Invalid> {
        let machines = options.machines().map_err(|invalid| invalid.at("--watch"))?;
        let logs = LogWatch::open(&machines, &options.access_logs, &options.error_logs)?
            .with_format(options.log_format.clone());
        if machines.is_empty() {
            return Ok(Self { watcher: None, logs });
        }
        let topologies =
            discover(machines, targets, &options.wanted).map_err(|invalid| invalid.at("--watch"))?;
        Ok(Self { watcher: Some(Watcher::new(topologies, generator)), logs })
    }

    /// Samples each machine for a while without load. CPU metrics need at least 0.2 s.
    /// If watching is off, it returns nothing immediately.
    pub fn rest(&mut self, length: Duration) -> Vec<Rest> {
        self.watcher.as_mut().map_or_else(Vec::new, |watcher| watcher.rest(length))
    }

    /// Takes the first readings. Start the load immediately.
    pub fn begin(&mut self) -> MonitoringPeriod<'_> {
        for log in self.watcher.iter().flat_map(Watcher::found_logs) {
            self.logs.add_found(&log);
        }
        self.logs.mark();
        MonitoringPeriod { watching: self.watcher.as_mut().map(Watcher::begin), logs: &mut self.logs }
    }
}

impl MonitoringPeriod<'_> {
    /// Discards the stack's metrics so far, because the warm-up is over. It does not wait.
    pub fn restart(&self) {
        self.watching.iter().for_each(|watching| watching.send(Command::Restart));
    }

    /// The stack as of about a second ago, without per-request costs, other processes and blind spots.
    /// It does not wait. `None` if watching is off.
    pub fn so_far(&self) -> Option<Stack> {
        self.watching.as_ref().map(Watching::so_far)
    }

    /// Starts the last readings. It does not wait.
    pub fn end(&self) {
        self.watching.iter().for_each(|watching| watching.send(Command::End));
    }

    /// Adds what was seen to the measurement of our own load.
    pub fn complete(self, run: &mut Measurement) {
        (run.stack, run.logs) = self.finish(Some(run.connections.opened), &Expected::from(&*run));
        if let Some(stack) = &mut run.stack {
            add_per_request_costs(stack, run.requests.ok + run.requests.failed, run.seconds);
        }
    }

    /// The same for another tool's load, of which only the time is known: the access logs give the counts.
    pub fn complete_from_logs(self, run: &mut WatchedRun) {
        (run.stack, run.logs) = self.finish(None, &Expected::default());
        count_from_logs(run);
        if let Some(stack) = &mut run.stack {
            add_per_request_costs(stack, run.requests.finished().unwrap_or(0), run.seconds);
        }
    }

    /// `opened` is how many connections the load generator opened, if it counts them.
    fn finish(self, opened: Option<u64>, expected: &Expected) -> (Option<Stack>, Logs) {
        let stack = self.watching.map(|watching| {
            let watcher = watching.watcher;
            let stack = watching.finish(opened);
            // A backend is usually found only under load, and its logs with it.
            watcher.found_logs().iter().for_each(|log| self.logs.add_found(log));
            stack
        });
        (stack, self.logs.finish(expected))
    }
}
