//! The steps of discovery, each on one machine.

use std::io;

use plimsoll_model::Invalid;
use serde::{Deserialize, Serialize};

use crate::procfs::process::{Stat, program_name};
use crate::topology::{Topology, docker, front, main_processes};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Search {
    /// Whether the machine has one of the target's addresses.
    TargetByAddress,
    /// Whether something on it listens on the target's port.
    TargetByPort,
    /// Takes back either of those, because the target was found on another machine or in another container.
    TargetIsElsewhere,
    /// None of the load passes through the machine, so a connection to the same port there is not the load's.
    LoadIsElsewhere,
    /// The program that listens at the target, if that is on this machine.
    Front,
    Pid(u32),
    Name(String),
    /// A Docker container. If it cannot be watched from this machine, the error says why.
    Container(String),
    /// What a container runs, seen from inside it.
    MainProcesses,
}

impl Search {
    /// Watches what it finds, and returns whether there was anything.
    pub(super) fn run(&self, topology: &mut Topology) -> Result<bool, Invalid> {
        let found = match self {
            Self::TargetByAddress => front::locate_by_address(topology),
            Self::TargetByPort => front::locate_by_port(topology),
            Self::TargetIsElsewhere => {
                (topology.target.namespace, topology.target.is_elsewhere) = (None, true);
                if let Some(listener) = topology.target.listener.take() {
                    topology.ownerless.remove(&listener);
                }
                Ok(false)
            }
            Self::LoadIsElsewhere => {
                topology.target.addresses.clear();
                Ok(false)
            }
            Self::Front => front::find(topology).map(|()| topology.has_front()),
            Self::Pid(pid) => topology.watch_matching(|stat| stat.pid == *pid),
            Self::Name(name) => topology.watch_matching(|stat| is_named(stat, name)),
            Self::Container(name) => match docker::watch(topology, name) {
                Ok(outcome) => return outcome.map(|()| true),
                Err(error) => Err(error),
            },
            Self::MainProcesses => main_processes::watch(topology),
        };
        found.map_err(|error| cannot_watch(topology.machine.name(), &error))
    }
}

/// The error for a machine that could not be read before the load.
pub fn cannot_watch(machine: &str, error: &io::Error) -> Invalid {
    Invalid::new(
        format!("cannot watch {machine}: {error}"),
        "try again, or turn watching off with --watch none",
    )
}

fn is_named(stat: &Stat, name: &str) -> bool {
    // The kernel keeps 15 bytes of a name.
    let truncated = stat.name.len() == 15 && name.starts_with(&stat.name);
    let unnumbered = stat.name.trim_end_matches(|c: char| c.is_ascii_digit());
    truncated || [&*stat.name, program_name(&stat.name), unnumbered].contains(&name)
}
