//! What the user asked to watch.

use std::sync::{Arc, Mutex, PoisonError};

use plimsoll_formats::access_log::Format;
use plimsoll_model::Invalid;
use plimsoll_remote::SshAddress;

use crate::machine::Machine;
use crate::target::WatchTarget;

/// A local target is found even if nothing is named.
#[derive(Debug, Clone, Default)]
pub struct Options {
    pub targets: Vec<WatchTarget>,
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
        let mut machines = self.0.lock().unwrap_or_else(PoisonError::into_inner);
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
    pub(crate) fn machines(&self) -> Result<Vec<Machine>, Invalid> {
        if self.targets.contains(&WatchTarget::Nothing) {
            let cause = "`none` turns watching off, but something to watch is named too";
            return match self.targets.iter().all(|each| *each == WatchTarget::Nothing) {
                true => Ok(Vec::new()),
                false => Err(Invalid::new(cause, "give one or the other")),
            };
        }
        let mut machines = vec![Machine::local()];
        for each in &self.targets {
            if let WatchTarget::Ssh(address) = each
                && machines.iter().all(|machine| machine.name() != address.to_string())
            {
                machines.push(self.ssh_connections.get_or_connect(address)?);
            }
        }
        Ok(machines)
    }
}
