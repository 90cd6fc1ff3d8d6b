//! Records that one program is a client of another.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::graph::{MAX_PROGRAMS, Topology};
use super::program::Endpoint;

/// Records a connection from the program `client` to a listener, and watches that listener's program.
pub fn add(topology: &mut Topology, client: usize, listener: &Endpoint) -> io::Result<()> {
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

/// The same for an address in another container, or on another machine.
pub fn add_remote(topology: &mut Topology, client: usize, address: SocketAddr) -> io::Result<()> {
    if let Some(namespace) = topology.namespaces.with_address(address.ip(), &topology.processes)? {
        topology.namespaces[namespace].refresh_listening()?;
        if let Some(address) = topology.namespaces[namespace].listener_for(address) {
            add(topology, client, &Endpoint { namespace, address })?;
        }
    }
    let addresses = &mut topology.programs[client].talks_to_remote;
    if addresses.len() < MAX_PROGRAMS {
        addresses.insert(address);
    }
    Ok(())
}
