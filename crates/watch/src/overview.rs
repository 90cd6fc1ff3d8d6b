//! The part of one machine's topology that matters to the other machines. It can be sent, which a topology cannot.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use plimsoll_model::result::{FoundBy, Host, Role};
use serde::{Deserialize, Serialize};

use crate::topology::{Program, Topology};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Overview {
    /// The name of the saved host.
    pub name: String,
    pub boot_id: String,
    /// Whether it has a readable /proc.
    pub has_processes: bool,
    /// The id of the network namespace that it is watched from.
    pub network: u64,
    /// The addresses of that namespace.
    pub addresses: BTreeSet<IpAddr>,
    /// Where its programs listen in that namespace.
    pub listeners: BTreeSet<String>,
    /// Whether the load arrives on it.
    pub has_target: bool,
    /// Whether anything listens there, even if its process is not visible.
    pub target_listens: bool,
    /// The pid of the front.
    pub front: Option<u32>,
    /// By the name of the tier.
    pub origins: BTreeMap<String, Origin>,
    /// The logs that its tiers hold open, each with its size when it was found.
    pub logs: Vec<(String, u64)>,
}

/// Where and when a program started. Unlike its pid, this is the same inside and outside a container.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub network: u64,
    pub started: u64,
}

/// One machine at one moment of a run.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub host: Host,
    pub overview: Overview,
}

impl Overview {
    pub fn of(topology: &Topology) -> Self {
        let Topology { machine, namespaces, programs, target, .. } = topology;
        let origin = |program: &Program| Origin {
            network: namespaces[program.namespace].id,
            started: program.roots[0].started,
        };
        let listeners =
            programs.iter().filter(|program| program.namespace == 0).flat_map(|own| &own.addresses);
        // A guess on the load generator's machine may be unrelated to the stack, and so may its logs.
        let certain =
            programs.iter().filter(|program| machine.is_named() || program.found_by != FoundBy::Inference);
        Self {
            name: machine.name().to_owned(),
            boot_id: topology.system.boot_id.clone(),
            has_processes: topology.has_processes(),
            network: namespaces[0].id,
            addresses: namespaces[0].addresses.clone(),
            listeners: listeners.map(ToString::to_string).collect(),
            has_target: target.namespace.is_some(),
            target_listens: target.listener.is_some(),
            front: programs
                .iter()
                .find(|program| program.role == Role::Front)
                .map(|front| front.roots[0].pid),
            origins: programs.iter().map(|program| (program.name.clone(), origin(program))).collect(),
            logs: certain.flat_map(|program| program.log_files.clone()).collect(),
        }
    }

    /// Whether the two are really one machine, or containers on one.
    pub fn shares_kernel_with(&self, other: &Self) -> bool {
        !self.boot_id.is_empty() && self.boot_id == other.boot_id
    }

    /// Whether the two see the same sockets, as the containers of a pod do.
    pub fn shares_network_with(&self, other: &Self) -> bool {
        self.shares_kernel_with(other) && self.network == other.network
    }
}
