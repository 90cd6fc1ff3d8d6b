//! Routes from the kernel's table of tracked connections.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;

use super::survey::recent_ends;
use crate::net::conntrack::{self, Tracked};
use crate::topology::graph::Topology;
use crate::topology::route::{Arrival, Route};

/// A node port of a cluster whose nodes are containers is translated twice.
const MAX_TRANSLATIONS: usize = 2;

/// What an entry of the table says about the connections in question.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Relevance {
    /// It is one of them.
    Current,
    /// It went to the same address, but may be minutes old. Its server counts only if that still gets connections.
    Earlier,
}

/// The route according to the first of the `routers` that translates. It is unknown if none does.
pub fn route(
    topology: &mut Topology,
    routers: &[usize],
    relevance: impl Fn(&Tracked) -> Option<Relevance>,
) -> io::Result<Route> {
    for &router in routers {
        let entries = translated(topology, router, |entry| relevance(entry).is_some())?;
        let servers = |wanted| -> BTreeSet<SocketAddr> {
            entries
                .iter()
                .filter(|entry| relevance(entry) == Some(wanted))
                .map(|entry| entry.server)
                .collect()
        };
        let (current, earlier) = (servers(Relevance::Current), servers(Relevance::Earlier));
        let mut found = arrivals(topology, router, &current, MAX_TRANSLATIONS)?;
        for arrival in arrivals(topology, router, &(&earlier - &current), MAX_TRANSLATIONS)? {
            let ends = recent_ends(&mut topology.namespaces[arrival.listener.namespace])?;
            found.extend(ends.iter().any(|end| end.local == arrival.address).then_some(arrival));
        }
        if !found.is_empty() {
            return Ok(Route::Translated(found));
        } else if !current.is_empty() {
            return Ok(Route::OutOfSight);
        }
    }
    Ok(Route::Unknown)
}

fn translated(
    topology: &Topology,
    router: usize,
    wanted: impl Fn(&Tracked) -> bool,
) -> io::Result<Vec<Tracked>> {
    let mut entries = conntrack::connections(&topology.machine, topology.namespaces[router].member, wanted)?;
    entries.retain(|entry| entry.server != entry.destination);
    Ok(entries)
}

/// An address that several namespaces have is left to other evidence.
fn arrivals(
    topology: &mut Topology,
    router: usize,
    servers: &BTreeSet<SocketAddr>,
    translations: usize,
) -> io::Result<Vec<Arrival>> {
    let mut all = Vec::new();
    for &server in servers {
        let namespace = match topology.namespaces[router].has(server.ip()) {
            true => Some(router),
            false => topology.namespaces.with_address(server.ip(), &topology.processes)?,
        };
        let Some(namespace) = namespace else { continue };
        let is_passed_on = namespace != router && translations > 1;
        let next = match is_passed_on {
            true => translated(topology, namespace, |entry| entry.destination == server)?
                .iter()
                .map(|entry| entry.server)
                .collect(),
            false => BTreeSet::new(),
        };
        if next.is_empty() {
            topology.namespaces[namespace].refresh_listening()?;
            all.extend(Arrival::at(&topology.namespaces, namespace, server));
        } else {
            all.extend(arrivals(topology, namespace, &next, translations - 1)?);
        }
    }
    Ok(all)
}
