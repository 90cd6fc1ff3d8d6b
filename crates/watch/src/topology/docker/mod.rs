//! Watches all processes of a container that the user named.

mod engine;

use std::collections::{BTreeSet, HashSet};
use std::io;

use engine::Container;
use plimsoll_model::Invalid;
use plimsoll_model::result::FoundBy;

use super::descriptors::{self, Descriptor};
use super::graph::Topology;
use super::naming;
use super::processes::{Identity, Owner};
use super::program::Endpoint;
use crate::procfs::process::{Stat, paths};

/// Listeners are opened at start-up, so they are among the lowest descriptors of the oldest processes.
const MAX_PROCESSES: usize = 64;
const MAX_DESCRIPTORS: usize = 128;

/// Each program of the container that listens becomes a tier, and its other processes count with the first of them.
///
/// The inner error says why the container cannot be watched from this machine.
pub fn watch(topology: &mut Topology, name: &str) -> io::Result<Result<(), Invalid>> {
    let container = match engine::inspect(&topology.machine, name) {
        Ok(container) => container,
        Err(invalid) => return Ok(Err(invalid)),
    };
    let members = members(topology, &container)?;
    let Some(first) = members.first() else {
        return Ok(Err(Invalid::new(
            "its processes cannot be seen: the engine runs in a virtual machine, on another machine, or outside \
             the container that plimsoll is in",
            "add --watch ssh://HOST for the engine's machine, or run plimsoll there",
        )));
    };
    let listeners = listeners(topology, &members)?;
    topology.watch_named_listeners(listeners)?;
    if tiers(topology, &members).is_empty() {
        let server = naming::describe(&topology.machine, &topology.processes, first)?.top;
        topology.add_program(vec![server], FoundBy::Request)?;
    }
    let tiers = tiers(topology, &members);
    let is_top = |stat: &&Stat| members.iter().all(|other| other.pid != stat.parent);
    let is_root = |top: &Identity| topology.programs.iter().any(|program| program.roots.contains(top));
    let mut others: Vec<Identity> =
        members.iter().filter(is_top).map(Identity::from).filter(|top| !is_root(top)).collect();
    for index in tiers {
        let program = &mut topology.programs[index];
        (program.container, program.was_named) = (Some(container.name.clone()), true);
        program.companions.append(&mut others);
    }
    topology.assign_owners();
    topology.attribute_hidden_listeners().map(Ok)
}

/// Its processes, the first one first. Empty if the engine's pids are not those of this machine.
fn members(topology: &Topology, container: &Container) -> io::Result<Vec<Stat>> {
    let Topology { machine, processes, .. } = topology;
    let Some(first) = processes.get(container.pid) else { return Ok(Vec::new()) };
    let [groups, mounts] =
        machine.fs().read_each(["cgroup", "mountinfo"].map(|file| format!("/proc/{}/{file}", first.pid)))?;
    // Without a cgroup of its own, as under a rootless engine on v1, only the paths of its mounts have its id.
    let group = groups.lines().find(|line| line.contains(&container.id));
    if group.is_none() && !mounts.contains(&container.id) {
        return Ok(Vec::new());
    }
    let mut members = processes.descendants(first);
    if let Some(group) = group {
        // What `docker exec` starts is in the cgroup, but not below the first process.
        let others: Vec<&Stat> =
            processes.all().filter(|stat| stat.started >= first.started && !members.contains(stat)).collect();
        let texts = machine.fs().read_all(&paths(&others, "cgroup"))?;
        let inside = others
            .into_iter()
            .zip(texts)
            .filter(|(_, text)| text.as_ref().is_some_and(|text| text.contains(group)));
        members.extend(inside.map(|(stat, _)| stat));
    }
    members.retain(|stat| stat.is_alive() && stat.pid != first.pid && !processes.is_generator(stat));
    members.sort_by_key(|stat| (stat.started, stat.pid));
    Ok(std::iter::once(first).chain(members).cloned().collect())
}

/// Those that its processes hold, since it may share its namespace. If we may not see that, all those of a namespace
/// other than the machine's.
fn listeners(topology: &mut Topology, members: &[Stat]) -> io::Result<BTreeSet<Endpoint>> {
    let namespace = topology.namespaces.of_process(members[0].pid)?;
    topology.namespaces[namespace].refresh_listening()?;
    let pids: Vec<u32> = members.iter().take(MAX_PROCESSES).map(|stat| stat.pid).collect();
    let open = descriptors::lowest(&topology.machine, &pids, MAX_DESCRIPTORS)?;
    let held: HashSet<u64> = open.iter().filter_map(Descriptor::socket).collect();
    let is_own = |inode| if open.is_empty() { namespace > 0 } else { held.contains(inode) };
    let own = topology.namespaces[namespace].listening.iter().filter(|socket| is_own(&socket.inode));
    Ok(own.map(|socket| Endpoint { namespace, address: socket.address.clone() }).collect())
}

/// The programs whose top process is in the container. A holder of its port, such as conmon, may be above it.
fn tiers(topology: &Topology, members: &[Stat]) -> BTreeSet<usize> {
    let tier = |stat: &Stat| match topology.processes.owner(stat)? {
        Owner::Program(index) => topology.programs[index].roots.contains(&stat.into()).then_some(index),
        Owner::Generator => None,
    };
    members.iter().filter_map(tier).collect()
}
