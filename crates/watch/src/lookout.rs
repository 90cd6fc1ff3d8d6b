//! All that is watched beside one run: the stack and its logs.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use plimsoll_formats::access_log::Format;
use plimsoll_model::Invalid;
use plimsoll_model::result::{Logs, Measurement, Rest, Stack, WatchedRun};

use crate::logs::{Expected, LogWatch, count_from_logs};
use crate::machine::SshAddress;
use crate::watcher::{Watcher, Watching, divide_among};
use crate::{Generator, Machine, WatchTarget};

/// What the user asked to have watched. With nothing named, a local target is still found.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub wanted: Vec<WatchTarget>,
    pub access_logs: Vec<String>,
    pub log_format: Option<Format>,
    pub error_logs: Vec<String>,
    pub logins: Logins,
}

/// SSH links, kept from one run to the next so that a study logs in once. Clones share them.
#[derive(Clone, Default)]
pub struct Logins(Arc<Mutex<Vec<Machine>>>);

impl std::fmt::Debug for Logins {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Logins")
    }
}

impl Logins {
    fn reach(&self, address: &SshAddress) -> Result<Machine, Invalid> {
        let mut machines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let name = address.to_string();
        machines.retain(|machine| machine.name() != name || machine.output("true").is_ok());
        if let Some(machine) = machines.iter().find(|machine| machine.name() == name) {
            return Ok(machine.clone());
        }
        let machine = Machine::over_ssh(address)?;
        machines.push(machine.clone());
        Ok(machine)
    }
}

impl Options {
    /// This machine, then each that is named. None when watching is turned off.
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
                machines.push(self.logins.reach(address)?);
            }
        }
        Ok(machines)
    }
}

/// Has found all that was asked for, and waits for the load.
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
    /// Finds what listens at `targets` and all that is named, or says what is missing. It sends the target nothing.
    pub fn new(options: &Options, targets: &[SocketAddr], generator: Generator) -> Result<Self, Invalid> {
        let machines = options.machines().map_err(|invalid| invalid.at("--watch"))?;
        let logs = LogWatch::open(&machines, &options.access_logs, &options.error_logs)?
            .with_format(options.log_format.clone());
        let watcher =
            (!machines.is_empty()).then(|| Watcher::new(machines, targets, &options.wanted, generator));
        Ok(Self { watcher: watcher.transpose().map_err(|invalid| invalid.at("--watch"))?, logs })
    }

    /// Looks at each machine for a while, with no load: 0.2 s is the least that gives figures for the CPU.
    /// With watching turned off it returns nothing, at once.
    pub fn rest(&mut self, length: Duration) -> Vec<Rest> {
        self.watcher.as_mut().map_or_else(Vec::new, |watcher| watcher.rest(length))
    }

    /// Takes the first readings. Start the load at once.
    pub fn begin(&mut self) -> MonitoringPeriod<'_> {
        for log in self.watcher.iter().flat_map(Watcher::found_logs) {
            self.logs.add_found(&log);
        }
        self.logs.mark();
        MonitoringPeriod { watching: self.watcher.as_mut().map(Watcher::begin), logs: &mut self.logs }
    }
}

impl MonitoringPeriod<'_> {
    /// Forgets the stack's figures so far, because the warm-up is over. It does not wait.
    pub fn restart(&self) {
        self.watching.iter().for_each(Watching::restart);
    }

    /// The stack up to a moment in the last second or so, without the costs of a request, other processes and
    /// what is unseen. It does not wait. Null when watching is off.
    pub fn so_far(&self) -> Option<Stack> {
        self.watching.as_ref().map(Watching::so_far)
    }

    /// Has the last readings taken. It does not wait.
    pub fn end(&self) {
        self.watching.iter().for_each(Watching::end);
    }

    /// Adds what was seen to the measurement of our own load.
    pub fn complete(self, run: &mut Measurement) {
        (run.stack, run.logs) = self.finish(Some(run.connections.opened), &Expected::from(&*run));
        if let Some(stack) = &mut run.stack {
            divide_among(stack, run.requests.ok + run.requests.failed, run.seconds);
        }
    }

    /// The same for another tool's load, of which only the time is known: the access logs give the counts.
    pub fn complete_from_logs(self, run: &mut WatchedRun) {
        (run.stack, run.logs) = self.finish(None, &Expected::default());
        count_from_logs(run);
        if let Some(stack) = &mut run.stack {
            divide_among(stack, run.requests.finished().unwrap_or(0), run.seconds);
        }
    }

    /// `opened` is the count of connections that the generator made, if it keeps one.
    fn finish(self, opened: Option<u64>, expected: &Expected) -> (Option<Stack>, Logs) {
        let stack = self.watching.map(|watching| {
            let watcher = watching.watcher;
            let stack = watching.finish(opened);
            // A back end is as a rule found only once load flows, and its logs with it.
            watcher.found_logs().iter().for_each(|log| self.logs.add_found(log));
            stack
        });
        (stack, self.logs.finish(expected))
    }
}
