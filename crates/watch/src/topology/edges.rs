//! Records that one program is a client of another.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::graph::{MAX_PROGRAMS, Topology};
use super::program::{Endpoint, Program};
use super::route_search;
use super::sockets::Destination;

/// Records that the program `client` holds a connection, and watches what it leads to.
pub fn add(topology: &mut Topology, client: usize, destination: &Destination) -> io::Result<()> {
    match destination {
        Destination::Local(listener) => add_local(topology, client, listener),
        Destination::Remote(address) => add_remote(topology, client, *address),
    }
}

/// The programs that were seen to hold a connection to it.
pub fn callers(topology: &Topology, destination: &Destination) -> impl Iterator<Item = usize> {
    let calls = move |program: &Program| match destination {
        Destination::Local(listener) => program.talks_to.contains(listener),
        Destination::Remote(address) => program.talks_to_remote.contains(address),
    };
    topology.programs.iter().enumerate().filter(move |(_, program)| calls(program)).map(|(index, _)| index)
}

/// The program of this machine that a connection from a namespace reaches. Of several replicas, the first.
pub fn callee(topology: &Topology, from: usize, destination: &Destination) -> Option<usize> {
    match destination {
        Destination::Local(listener) => topology.program_at(listener),
        Destination::Remote(address) => topology
            .routes
            .arrivals(from, *address)
            .iter()
            .find_map(|arrival| topology.program_at(&arrival.listener)),
    }
}

fn add_local(topology: &mut Topology, client: usize, listener: &Endpoint) -> io::Result<()> {
    // What a program calls belongs to the stack no more surely than that program does.
    let caller = &topology.programs[client];
    let is_sure = caller.role == Role::Front || caller.found_by != FoundBy::Inference;
    let found_by = if is_sure { FoundBy::Connection } else { FoundBy::Inference };
    let server = topology.watch_listener(listener, found_by)?;
    topology.programs[client].talks_to.insert(listener.clone());
    if let Some(server) = server.filter(|server| *server != client) {
        let server = &mut topology.programs[server];
        if server.role == Role::Other {
            server.role = Role::BackEnd;
        }
        if server.role == Role::BackEnd && server.found_by == FoundBy::Inference {
            server.found_by = found_by;
        }
    }
    Ok(())
}

/// For an address that is in another container or on another machine, or that leads there.
pub fn add_remote(topology: &mut Topology, client: usize, address: SocketAddr) -> io::Result<()> {
    let from = topology.programs[client].namespace;
    route_search::learn(topology, from, address)?;
    for arrival in topology.routes.arrivals(from, address).to_vec() {
        add_local(topology, client, &arrival.listener)?;
    }
    let addresses = &mut topology.programs[client].talks_to_remote;
    if addresses.len() < MAX_PROGRAMS {
        addresses.insert(address);
    }
    Ok(())
}
