//! Finds the front: the program that listens on the target's port.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::command::CommandLine;
use super::edges;
use super::graph::Topology;
use super::program::Endpoint;
use crate::net::Address;

/// Records, and returns, whether this machine has one of the target's addresses. A remote machine's loopback does not
/// count.
pub fn locate_by_address(topology: &mut Topology) -> io::Result<bool> {
    let Topology { machine, target, namespaces, processes, .. } = topology;
    for address in &target.addresses {
        if target.namespace.is_none() && (!machine.is_named() || !address.ip().is_loopback()) {
            target.namespace = namespaces.with_address(address.ip(), processes)?;
        }
    }
    Ok(target.namespace.is_some())
}

/// Assumes that the target is here if anything listens on its port, as behind a tunnel or NAT.
pub fn locate_by_port(topology: &mut Topology) -> io::Result<bool> {
    topology.namespaces[0].refresh_listening()?;
    topology.target.namespace = listener_on_target_port(topology, 0).map(|_| 0);
    Ok(topology.target.namespace.is_some())
}

/// Starts to watch the front, unless it is already known or the target is not on this machine.
pub fn find(topology: &mut Topology) -> io::Result<()> {
    let Some(namespace) = topology.target.namespace.filter(|_| !topology.has_front()) else { return Ok(()) };
    topology.namespaces[namespace].refresh_listening()?;
    let exact =
        topology.target.addresses.iter().find_map(|to| topology.namespaces[namespace].listener_for(*to));
    let by_port = || listener_on_target_port(topology, namespace).filter(|_| topology.machine.is_named());
    topology.target.listener = exact.or_else(by_port).map(|address| Endpoint { namespace, address });
    let Some(listener) = topology.target.listener.clone() else { return Ok(()) };
    if let Some(index) = topology.watch_listener(&listener, FoundBy::Port)? {
        topology.programs[index].role = Role::Front;
        return follow_docker_proxy(topology, index);
    }
    // Without permission to see who holds the socket, the first program that the user named is the best guess.
    let mut programs = topology.programs.iter_mut();
    if let Some(program) = programs.find(|program| program.hidden && program.namespace == namespace) {
        (program.role, program.found_by) = (Role::Front, FoundBy::Inference);
        program.addresses.insert(listener.address.clone());
        topology.ownerless.remove(&listener);
    }
    Ok(())
}

fn listener_on_target_port(topology: &Topology, namespace: usize) -> Option<Address> {
    let is_target_port = |port| topology.target.addresses.iter().any(|target| target.port() == port);
    let mut addresses = topology.namespaces[namespace].listening.iter().map(|socket| &socket.address);
    addresses.find(|address| matches!(address, Address::Tcp(bound) if is_target_port(bound.port()))).cloned()
}

/// Docker holds a published port with a proxy, but the kernel may forward the packets past it. So the container is
/// found from the proxy's arguments, and not from its connections.
fn follow_docker_proxy(topology: &mut Topology, front: usize) -> io::Result<()> {
    let proxy = &topology.programs[front];
    if proxy.process_name != "docker-proxy" {
        return Ok(());
    }
    let Some(top) = topology.processes.find(proxy.roots[0]) else { return Ok(()) };
    let container = CommandLine::read(&topology.machine, &[top])?.first().and_then(mapped_to);
    container.map_or(Ok(()), |address| edges::add_remote(topology, front, address))
}

fn mapped_to(command: &CommandLine) -> Option<SocketAddr> {
    let (ip, port) = (command.value_of("-container-ip")?, command.value_of("-container-port")?);
    Some(SocketAddr::new(ip.parse().ok()?, port.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_mapping_names_its_container() {
        let words = "docker-proxy -proto tcp -host-ip 0.0.0.0 -host-port 8080 -container-ip 172.17.0.2 -container-port 80 ";
        assert_eq!(mapped_to(&CommandLine::parse(words)), "172.17.0.2:80".parse().ok());
        assert_eq!(mapped_to(&CommandLine::parse("docker-proxy")), None);
    }
}
