//! Programs that accept connections in one namespace and pass them on in another, as those of rootless containers do.
//!
//! A proxy whose own connections start in its own namespace needs none of this: they are traced like any tier's.

use std::collections::{BTreeMap, HashSet};
use std::io;
use std::net::SocketAddr;

use super::survey::{Survey, recent_ends};
use super::tracked::{self, Relevance};
use crate::machine::Machine;
use crate::net::Namespace;
use crate::topology::descriptors::{self, Descriptor};
use crate::topology::graph::Topology;
use crate::topology::program::Endpoint;
use crate::topology::route::{Arrival, Route};

/// How much of a program is read.
const MAX_PROCESSES: usize = 32;
const MAX_DESCRIPTORS: usize = 512;
const LOWEST_DESCRIPTORS: usize = 32;

/// Whether the program at a listener has a way into another namespace: a process in it, or a tap device.
pub fn is_possible(topology: &Topology, program: usize, listener: &Endpoint) -> io::Result<bool> {
    // A server that was given its listener by the init system is in another namespace altogether.
    if topology.programs[program].namespace != listener.namespace {
        return Ok(false);
    }
    let pids: Vec<Option<u32>> = members(topology, program).into_iter().map(Some).collect();
    let own = topology.namespaces[listener.namespace].id;
    let is_inside = Namespace::ids(&topology.machine, &pids)?.into_iter().flatten().any(|id| id != own);
    let open = descriptors::lowest(&topology.machine, &roots(topology, program), LOWEST_DESCRIPTORS)?;
    Ok(is_inside || open.iter().any(|open| open.target == "/dev/net/tun"))
}

/// The route of the connections that a program has accepted at a listener.
pub fn route(topology: &mut Topology, program: usize, listener: &Endpoint) -> io::Result<Route> {
    let namespace = &mut topology.namespaces[listener.namespace];
    let mut accepted = recent_ends(namespace)?;
    accepted.retain(|end| namespace.listener_for(end.local).as_ref() == Some(&listener.address));
    let open = accepted.iter().filter(|end| end.inode != 0).count();
    let mut survey = Survey::take(topology, listener.namespace)?;

    // A whole container engine may run below the top processes. So the others count only if they have a socket for a
    // good part of the connections, as when a process is started for each.
    let for_each_connection = open.min(MAX_PROCESSES / 2).div_ceil(2);
    for (pids, needed) in [(roots(topology, program), 1), (members(topology, program), for_each_connection)] {
        if let Some((pid, address)) = destination(&topology.machine, &mut survey, &pids, needed)? {
            let namespace = topology.namespaces.of_process(pid)?;
            if namespace != listener.namespace {
                return inside(topology, namespace, address);
            }
        }
    }
    // A forwarder with a tap device writes packets itself, and has no sockets inside.
    let mut arrivals = survey.by_ports(topology, &accepted.iter().map(|end| end.peer).collect())?;
    arrivals.retain(|arrival| arrival.listener.namespace != listener.namespace);
    Ok(if arrivals.is_empty() { Route::Unknown } else { Route::Translated(arrivals) })
}

/// The address to which these processes hold most sockets in another namespace, if they hold as many as `needed`. It
/// comes with a process of that namespace.
fn destination(
    machine: &Machine,
    survey: &mut Survey,
    pids: &[u32],
    needed: usize,
) -> io::Result<Option<(u32, SocketAddr)>> {
    // A short connection may close between the two readings, so the sockets are listed on both sides of the descriptors.
    let mut clients = survey.open_clients()?;
    let open = descriptors::sample(machine, pids, MAX_DESCRIPTORS, 0)?.open;
    clients.extend(survey.open_clients()?);
    let mut held: HashSet<u64> = open.iter().filter_map(Descriptor::socket).collect();
    let mut counts = BTreeMap::<(u32, SocketAddr), usize>::new();
    for (pid, end) in clients.into_iter().filter(|(_, end)| held.remove(&end.inode)) {
        *counts.entry((pid, end.peer)).or_default() += 1;
    }
    let most = counts.into_iter().max_by_key(|(_, count)| *count);
    Ok(most.filter(|(_, count)| *count >= needed).map(|(destination, _)| destination))
}

/// Inside, the address may be a published port again.
fn inside(topology: &mut Topology, namespace: usize, address: SocketAddr) -> io::Result<Route> {
    let tracked = tracked::route(topology, &[namespace], |entry| {
        (entry.destination == address).then_some(Relevance::Current)
    })?;
    let home = match topology.namespaces[namespace].has(address.ip()) {
        true => Some(namespace),
        false => topology.namespaces.with_address(address.ip(), &topology.processes)?,
    };
    Ok(match home.and_then(|home| Arrival::at(&topology.namespaces, home, address)) {
        Some(arrival) if tracked == Route::Unknown => Route::Translated(vec![arrival]),
        _ => tracked,
    })
}

fn roots(topology: &Topology, program: usize) -> Vec<u32> {
    topology.programs[program].roots.iter().map(|root| root.pid).collect()
}

/// The newest, since a forwarder may start a process for each connection.
fn members(topology: &Topology, program: usize) -> Vec<u32> {
    let mut members = topology.processes_of(program);
    members.sort_by_key(|stat| (stat.started, stat.pid));
    members.iter().rev().take(MAX_PROCESSES).map(|stat| stat.pid).collect()
}
