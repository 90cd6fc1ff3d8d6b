//! The nodes of the topology.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::processes::Identity;
use crate::net::Address;

/// A listening address within a network namespace.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Endpoint {
    pub namespace: usize,
    pub address: Address,
}

/// A tree of processes that is watched as one tier.
#[derive(Default)]
pub struct Program {
    pub name: String,
    /// The known server that it runs, such as `uvicorn`.
    pub server: Option<&'static str>,
    /// Equal for programs whose command lines differ only in numbers.
    pub fingerprint: Option<u64>,
    pub role: Role,
    pub found_by: FoundBy,
    /// Never empty. A root that has died stays until another replaces it.
    pub roots: Vec<Identity>,
    /// The tops of its container's other processes, such as an init. They may end without that being an event.
    pub companions: Vec<Identity>,
    pub container: Option<String>,
    /// Whether the user named it, however it was found first.
    pub(super) was_named: bool,
    /// It has a way into another network namespace, but no server was found there.
    pub may_forward: bool,
    /// It was taken for a tier, but has no part in the stack. It has no processes, and is not saved.
    pub is_retired: bool,
    /// The roots whose death has been reported.
    pub(super) reported_dead: HashSet<Identity>,
    /// The name of the server's top process, as the kernel has it.
    pub(super) process_name: String,
    pub namespace: usize,
    /// Where it listens.
    pub addresses: BTreeSet<Address>,
    pub talks_to: BTreeSet<Endpoint>,
    pub talks_to_remote: BTreeSet<SocketAddr>,
    /// Each with its size when it was found.
    pub log_files: BTreeMap<String, u64>,
    /// Whether we lack the permission to read its descriptors.
    pub hidden: bool,
    /// What could not be read of its cgroups, as the end of a sentence about it.
    pub hidden_limits: Option<&'static str>,
}
