//! Records that one program is a client of another.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::graph::{MAX_PROGRAMS, Topology};
use super::program::{Endpoint, Program};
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

/// The program of this machine that a connection reaches.
pub fn callee(topology: &Topology, destination: &Destination) -> Option<usize> {
    match destination {
        Destination::Local(listener) => topology.program_at(listener),
        Destination::Remote(address) => {
            let namespace = topology.namespaces.iter().position(|namespace| namespace.has(address.ip()))?;
            let address = topology.namespaces[namespace].listener_for(*address)?;
            topology.program_at(&Endpoint { namespace, address })
        }
    }
}

fn add_local(topology: &mut Topology, client: usize, listener: &Endpoint) -> io::Result<()> {
    let server = topology.watch_listener(listener, FoundBy::Connection)?;
    topology.programs[client].talks_to.insert(listener.clone());
    if let Some(server) = server.filter(|server| *server != client) {
        let server = &mut topology.programs[server];
        if server.role == Role::Other {
            server.role = Role::BackEnd;
        }
        if server.role == Role::BackEnd && server.found_by == FoundBy::Inference {
            server.found_by = FoundBy::Connection;
        }
    }
    Ok(())
}

/// For an address in another container, or on another machine.
pub fn add_remote(topology: &mut Topology, client: usize, address: SocketAddr) -> io::Result<()> {
    if let Some(namespace) = topology.namespaces.with_address(address.ip(), &topology.processes)? {
        topology.namespaces[namespace].refresh_listening()?;
        if let Some(address) = topology.namespaces[namespace].listener_for(address) {
            add_local(topology, client, &Endpoint { namespace, address })?;
        }
    }
    let addresses = &mut topology.programs[client].talks_to_remote;
    if addresses.len() < MAX_PROGRAMS {
        addresses.insert(address);
    }
    Ok(())
}
