//! Finds the listeners that really get the connections to an address.
//!
//! A published port or a service address is translated by the kernel, or forwarded by a program, into another network
//! namespace. Whatever holds that port may be idle. So the route is taken from the connections themselves, and no
//! program's name matters:
//!
//! | Evidence | Module | It needs |
//! |---|---|---|
//! | The listener at the address has the other ends | this one | Nothing |
//! | The kernel's table of translations | [`tracked`] | Root |
//! | A listener elsewhere has connections from the clients' ports | [`survey`] | The ports to be kept |
//! | The port's holder has client sockets in another namespace | [`forwarder`] | Root, or the holder's user |

pub mod forwarder;
mod survey;
mod tracked;

use std::collections::HashSet;
use std::io;
use std::net::SocketAddr;

use survey::{Survey, recent_ends};
use tracked::Relevance;

use super::graph::Topology;
use super::route::{Arrival, Route};
use crate::net::conntrack::Tracked;
use crate::net::{MAX_CONNECTIONS, TcpEnd};

/// Finds the route from a tier's namespace to a backend's address, and records it in the topology.
pub fn learn(topology: &mut Topology, from: usize, address: SocketAddr) -> io::Result<()> {
    if !topology.routes.is_worth_searching(from, address) {
        return Ok(());
    }
    let home = topology.namespaces.with_address(address.ip(), &topology.processes)?;
    let home = home.filter(|_| !topology.namespaces[from].has(address.ip()));
    home.map_or(Ok(()), |home| topology.namespaces[home].refresh_listening())?;
    let listener = home.and_then(|home| Arrival::at(&topology.namespaces, home, address));
    let route = match listener {
        // A container's own address is not translated, but one of the machine may be.
        Some(arrival) if arrival.listener.namespace > 0 => Route::Translated(vec![arrival]),
        _ => find(topology, from, &[address])?,
    };
    tracing::debug!(from, %address, ?route, "looked for the route to a backend");
    topology.routes.record(from, address, route);
    Ok(())
}

/// The route of the connections that the namespace `from` has to the `addresses` of one service.
pub fn find(topology: &mut Topology, from: usize, addresses: &[SocketAddr]) -> io::Result<Route> {
    // The load may reach a named machine through a load balancer, under another address.
    let is_any_address = from == 0 && topology.machine.is_named() && addresses == topology.target.addresses;
    let own = topology.namespaces[from].addresses.clone();
    let is_service = |address: SocketAddr| {
        let is_own = own.contains(&address.ip());
        let fits = |to: &SocketAddr| {
            to.ip() == address.ip() || is_own && (is_any_address || to.ip().is_unspecified())
        };
        addresses.iter().any(|to| to.port() == address.port() && fits(to))
    };
    // The address may be that of another namespace, which can publish ports too.
    let outside = addresses.first().map(SocketAddr::ip).filter(|ip| !topology.namespaces[from].has(*ip));
    let home =
        outside.map(|ip| topology.namespaces.with_address(ip, &topology.processes)).transpose()?.flatten();
    if let Some(home @ 1..) = home
        && recent_ends(&mut topology.namespaces[home])?.iter().any(|end| is_service(end.local))
    {
        return Ok(Route::Direct);
    }
    let ends = recent_ends(&mut topology.namespaces[from])?;
    let mut clients: HashSet<SocketAddr> =
        ends.iter().filter(|end| is_service(end.peer)).map(|end| end.local).collect();
    let accepted: Vec<&TcpEnd> = ends.iter().filter(|end| is_service(end.local)).collect();
    if accepted.iter().any(|end| clients.is_empty() || clients.contains(&end.peer)) {
        return Ok(Route::Direct);
    }
    let relevance = |entry: &Tracked| match is_service(entry.destination) {
        true if clients.contains(&entry.client) => Some(Relevance::Current),
        true if from > 0 && !own.contains(&entry.client.ip()) => None,
        true if clients.is_empty() => Some(Relevance::Current),
        true => Some(Relevance::Earlier),
        false => None,
    };
    // The first namespace routes for the containers.
    let mut routers = vec![from, 0, home.unwrap_or(0)];
    routers.dedup();
    let tracked = tracked::route(topology, &routers, relevance)?;
    if clients.is_empty() || matches!(tracked, Route::Translated(_)) {
        return Ok(tracked);
    }

    // A short connection is seen at one end while it is open, and at the other when it has closed.
    let survey = Survey::take(topology, from)?;
    let later = recent_ends(&mut topology.namespaces[from])?;
    let is_open_client = |end: &&TcpEnd| end.inode != 0 && is_service(end.peer);
    let stayed_open = later.iter().filter(is_open_client).any(|end| clients.contains(&end.local));
    clients.extend(later.iter().filter(|end| is_service(end.peer)).map(|end| end.local));
    let arrivals = survey.by_ports(topology, &clients)?;
    let has_no_other_end = later.len() < MAX_CONNECTIONS && !later.iter().any(|end| is_service(end.local));
    Ok(match arrivals.is_empty() {
        false => Route::Translated(arrivals),
        true if stayed_open && has_no_other_end => Route::OutOfSight,
        true => tracked,
    })
}
