//! Finds the front: the program that listens on the target's port.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{FoundBy, Role};

use super::command::CommandLine;
use super::edges;
use super::graph::Topology;
use super::program::Endpoint;
use super::published::{self, Holder};
use super::route::Arrival;
use crate::net::Address;
use crate::procfs::process::Stat;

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
    let is_wanted = !topology.has_front() && !topology.target.is_out_of_sight;
    let Some(namespace) = topology.target.namespace.filter(|_| is_wanted) else { return Ok(()) };
    topology.namespaces[namespace].refresh_listening()?;
    if topology.target.arrivals.is_empty() {
        let exact =
            topology.target.addresses.iter().find_map(|to| topology.namespaces[namespace].listener_for(*to));
        let by_port = || listener_on_target_port(topology, namespace).filter(|_| topology.machine.is_named());
        topology.target.listener = exact.or_else(by_port).map(|address| Endpoint { namespace, address });
    }
    let Some(listener) = topology.target.listener.clone() else { return Ok(()) };
    let is_new = !topology.ownerless.contains(&listener);
    let front = topology.watch_listener(&listener, FoundBy::Port)?;
    if let Some(program) = front.map(|index| &mut topology.programs[index]) {
        program.role = Role::Front;
        if program.hidden {
            program.found_by = FoundBy::Inference;
        }
    }
    if is_new { follow_docker_proxy(topology, &listener, front) } else { Ok(()) }
}

fn listener_on_target_port(topology: &Topology, namespace: usize) -> Option<Address> {
    let is_target_port = |port| topology.target.addresses.iter().any(|target| target.port() == port);
    let mut addresses = topology.namespaces[namespace].listening.iter().map(|socket| &socket.address);
    addresses.find(|address| matches!(address, Address::Tcp(bound) if is_target_port(bound.port()))).cloned()
}

/// The arguments of docker-proxy give its container before any load, and to any user.
fn follow_docker_proxy(topology: &mut Topology, listener: &Endpoint, proxy: Option<usize>) -> io::Result<()> {
    let proxies: Vec<&Stat> = topology.processes.all().filter(|stat| stat.name == "docker-proxy").collect();
    let commands = CommandLine::read(&topology.machine, &proxies)?;
    let is_holder =
        |stat: &Stat| proxy.is_none_or(|proxy| topology.programs[proxy].roots.contains(&stat.into()));
    let mut mappings = proxies.into_iter().zip(&commands).filter(|(stat, _)| is_holder(stat));
    let Some(address) = mappings.find_map(|(_, command)| container_behind(&listener.address, command)) else {
        return Ok(());
    };
    if let Some(proxy) = proxy.filter(|proxy| !topology.programs[*proxy].hidden) {
        return edges::add_remote(topology, proxy, address);
    }
    // The proxy's connections cannot be traced, so the container stands for both.
    let Some(namespace) = topology.namespaces.with_address(address.ip(), &topology.processes)? else {
        return Ok(());
    };
    let arrival = Arrival::at(&topology.namespaces, namespace, address);
    arrival.map_or(Ok(()), |arrival| published::move_front(topology, vec![arrival], Holder::Forwards))
}

fn container_behind(published: &Address, command: &CommandLine) -> Option<SocketAddr> {
    let address = |ip, port| {
        Some(SocketAddr::new(command.value_of(ip)?.parse().ok()?, command.value_of(port)?.parse().ok()?))
    };
    address("-container-ip", "-container-port")
        .filter(|_| address("-host-ip", "-host-port").map(Address::Tcp).as_ref() == Some(published))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_mapping_names_its_container() {
        let words = "docker-proxy -proto tcp -host-ip 0.0.0.0 -host-port 8080 -container-ip 172.17.0.2 -container-port 80 ";
        let behind = |published: &str| {
            container_behind(&Address::Tcp(published.parse().unwrap()), &CommandLine::parse(words))
        };
        assert_eq!(behind("0.0.0.0:8080"), "172.17.0.2:80".parse().ok());
        assert_eq!(behind("0.0.0.0:8081"), None);
    }
}
