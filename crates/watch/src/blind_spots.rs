//! Lists what could not be seen, so that missing data is not mistaken for health.

use std::io;
use std::net::SocketAddr;

use plimsoll_model::result::{BlindSpot, BlindSpotKind, Host, Role};
use plimsoll_model::show::printable;

use crate::topology::{MAX_PROGRAMS, Topology};

const AS_ROOT: &str = "run as root or as the server's user";

/// What is hidden on one machine. `error` is why its sampler failed, if it did.
pub fn on_machine(topology: &Topology, host: &Host, error: Option<io::Error>) -> Vec<BlindSpot> {
    let as_root =
        if topology.machine.is_local() { AS_ROOT } else { "log in as root or as the server's user" };
    let mut all = Vec::new();
    let mut add = |kind, reason: String, remedy: String| {
        all.push(BlindSpot { kind, host: Some(host.name.clone()), reason: printable(&reason), remedy });
    };
    let no_proc = (!topology.has_processes()).then(|| "it has no /proc".to_owned());
    if let Some(cause) = no_proc.or(error.map(|error| error.to_string())) {
        let remedy = "check that the machine runs Linux, and has a few spare file descriptors".to_owned();
        add(BlindSpotKind::Host, format!("the machine could not be read: {cause}"), remedy);
    }
    let name_it = format!("{as_root}, or name it with --watch NAME");
    for listener in &topology.ownerless {
        let (kind, what) = match Some(listener) == topology.target.listener.as_ref() {
            true => (BlindSpotKind::Server, "the server"),
            false => (BlindSpotKind::BackEnd, "the backend"),
        };
        let (why, remedy) = match topology.machine.is_local() && rustix::process::geteuid().is_root() {
            true => ("has ended, or is outside this container", "name it with --watch NAME".to_owned()),
            false => ("this user cannot inspect", name_it.clone()),
        };
        add(kind, format!("{what} on {} belongs to a process that {why}", listener.address), remedy);
    }
    if let (Some(_), None, Some(target)) =
        (topology.target.namespace, &topology.target.listener, topology.target.addresses.first())
    {
        let reason = format!("no process was seen to listen on port {}", target.port());
        add(
            BlindSpotKind::Server,
            reason,
            "name the server with --watch NAME, if the port is forwarded".to_owned(),
        );
    }
    for program in topology.programs.iter().filter(|program| program.hidden) {
        let reason = format!(
            "the open files of {} cannot be read by this user, which hides its backends, logs and memory",
            program.name
        );
        add(BlindSpotKind::Descriptors, reason, as_root.to_owned());
    }
    for program in &topology.programs {
        if let Some(what) = program.hidden_limits {
            let remedy = "watch from outside any container, or mount the host's /sys/fs/cgroup in this one";
            add(BlindSpotKind::Cgroup, format!("{} {what}", program.name), remedy.to_owned());
        }
    }
    if topology.programs.len() >= MAX_PROGRAMS {
        let reason =
            format!("{MAX_PROGRAMS} programs are watched here, which is the limit, so others may be missing");
        add(BlindSpotKind::BackEnd, reason, "name fewer with --watch".to_owned());
    }
    if host.tiers.iter().flat_map(|tier| &tier.listeners).any(|listener| listener.limit.is_none()) {
        let remedy = if topology.machine.is_local() {
            "run as root"
        } else {
            "install iproute2 there; for a container, log in as root"
        };
        add(
            BlindSpotKind::Queues,
            "the limits of listen queues, and connections over Unix sockets, cannot be read".to_owned(),
            remedy.to_owned(),
        );
    }
    all
}

/// Whether some of the stack's work on this machine cannot be distinguished from that of other processes.
pub fn hides_work(topology: &Topology) -> bool {
    let server_hidden = topology.target.namespace.is_some() && !topology.has_front();
    let nothing_found = !topology.machine.is_local() && topology.programs.is_empty();
    server_hidden
        || nothing_found
        || !topology.ownerless.is_empty()
        || topology.programs.iter().any(|program| program.hidden)
}

/// The target, if no watched machine has it.
pub fn unwatched_target(topologies: &[&Topology]) -> Option<BlindSpot> {
    if topologies.iter().any(|topology| topology.target.namespace.is_some()) {
        return None;
    }
    let (reason, remedy) = match topologies.first()?.target.addresses.first() {
        Some(target) => (
            format!("the server at {target} was not found on a watched machine"),
            "add --watch ssh://HOST for another machine, or --watch pid:N for a container",
        ),
        None => ("the target's address is not known".to_owned(), "name the server with --watch"),
    };
    Some(BlindSpot { kind: BlindSpotKind::Server, host: None, reason, remedy: remedy.to_owned() })
}

/// Matches the addresses that tiers talk to with the tiers of other machines, and reports those left over.
pub fn match_remote_backends(hosts: &mut [Host], topologies: &[&Topology]) -> Vec<BlindSpot> {
    let calls = hosts.iter().flat_map(|host| host.tiers.iter().map(move |tier| (host, tier)));
    let calls: Vec<(String, String, SocketAddr)> = calls
        .flat_map(|(host, tier)| {
            tier.talks_to_remote
                .iter()
                .filter_map(|to| Some((host.name.clone(), tier.name.clone(), to.parse().ok()?)))
        })
        .collect();
    let mut all = Vec::new();
    for (host_name, client, address) in calls {
        let port = format!(":{}", address.port());
        let there = hosts
            .iter_mut()
            .zip(topologies)
            .filter(|(_, topology)| topology.namespaces[0].addresses.contains(&address.ip()));
        let mut tiers = there.flat_map(|(host, _)| &mut host.tiers);
        match tiers.find(|tier| tier.listeners.iter().any(|listener| listener.address.ends_with(&port))) {
            Some(tier) if tier.role == Role::Other => tier.role = Role::BackEnd,
            Some(_) => {}
            None => all.push(BlindSpot {
                kind: BlindSpotKind::BackEnd,
                host: Some(host_name),
                reason: printable(&format!("{client} talks to {address}, which is not watched")),
                remedy: "add --watch ssh://HOST for that machine".to_owned(),
            }),
        }
    }
    all
}
