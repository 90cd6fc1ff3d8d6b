//! The connections of every busy namespace at one moment, and which of them are the other ends of some clients'.

use std::collections::{BTreeMap, HashSet};
use std::f64::consts::E;
use std::io;
use std::net::SocketAddr;

use crate::net::{MAX_CONNECTIONS, Namespace, TcpEnd, TcpState};
use crate::procfs::network;
use crate::topology::graph::Topology;
use crate::topology::route::Arrival;

/// How many other namespaces are read, those with most connections first. Through a shell each takes many round trips.
const MAX_NAMESPACES: usize = 48;
const MAX_NAMESPACES_BY_SHELL: usize = 8;
/// A closed connection counts for this many seconds, which is longer than a survey takes.
const RECENT_SECONDS: f64 = 0.25;
/// Linux gives clients the even ports of a range of 28,232.
const CLIENT_PORTS: f64 = 14_116.0;
/// Shared ports are evidence only if chance would give as many less often than this.
const MAX_CHANCE: f64 = 0.01;

/// Each namespace, with the ends that its listeners have accepted.
pub struct Survey(Vec<(Namespace, Vec<TcpEnd>)>);

/// The ends of the connections that are open, or have just closed.
pub fn recent_ends(namespace: &mut Namespace) -> io::Result<Vec<TcpEnd>> {
    let mut ends = namespace.source.tcp(TcpState::Established, &[], MAX_CONNECTIONS)?;
    let closed = namespace.source.tcp(TcpState::TimeWait, &[], MAX_CONNECTIONS)?;
    ends.extend(closed.into_iter().filter(|end| end.closed_for < RECENT_SECONDS));
    Ok(ends)
}

impl Survey {
    /// `from` is the namespace of the clients. The others are not kept open, since most are of no interest.
    pub fn take(topology: &mut Topology, from: usize) -> io::Result<Self> {
        let mut all = Vec::new();
        for pid in std::iter::once(None).chain(busiest(topology)?.into_iter().map(Some)) {
            let mut namespace = Namespace::open(&topology.machine, pid)?;
            namespace.refresh_listening()?;
            let (mut accepted, clients): (Vec<_>, Vec<_>) = recent_ends(&mut namespace)?
                .into_iter()
                .partition(|end| namespace.listener_for(end.local).is_some());
            if namespace.id == topology.namespaces[from].id {
                // These draw on the same ports as the clients, so only one that has no client of its own is evidence.
                let pairs: HashSet<_> = clients.iter().map(|end| (end.local, end.peer)).collect();
                accepted.retain(|end| end.inode != 0 && !pairs.contains(&(end.peer, end.local)));
            }
            all.push((namespace, accepted));
        }
        Ok(Self(all))
    }

    /// The client ends that are open now, except in the first namespace. Each has a process of its namespace.
    pub fn open_clients(&mut self) -> io::Result<Vec<(u32, TcpEnd)>> {
        let mut all = Vec::new();
        for (namespace, _) in &mut self.0 {
            let Some(member) = namespace.member else { continue };
            let ends = namespace.source.tcp(TcpState::Established, &[], MAX_CONNECTIONS)?.into_iter();
            all.extend(
                ends.filter(|end| namespace.listener_for(end.local).is_none()).map(|end| (member, end)),
            );
        }
        Ok(all)
    }

    /// The listeners whose connections come from the ports of these `clients`. Address translation and most forwarders
    /// change a client's address, but keep its port.
    pub fn by_ports(
        &self,
        topology: &mut Topology,
        clients: &HashSet<SocketAddr>,
    ) -> io::Result<Vec<Arrival>> {
        let ports: HashSet<u16> = clients.iter().map(SocketAddr::port).collect();
        let mut arrivals = Vec::new();
        for (Namespace { member, .. }, accepted) in &self.0 {
            let mut peers = BTreeMap::<SocketAddr, HashSet<u16>>::new();
            for end in accepted {
                peers.entry(end.local).or_default().insert(end.peer.port());
            }
            for (address, _) in peers.into_iter().filter(|(_, peers)| are_the_same(peers, &ports)) {
                let namespace = member.map_or(Ok(0), |pid| topology.namespaces.of_process(pid))?;
                topology.namespaces[namespace].refresh_listening()?;
                arrivals.extend(Arrival::at(&topology.namespaces, namespace, address));
            }
        }
        Ok(arrivals)
    }
}

/// A process of each other namespace that has, or has just had, connections.
fn busiest(topology: &Topology) -> io::Result<Vec<u32>> {
    let pids = topology.namespaces.others(&topology.processes)?;
    let files =
        |pid: &u32| ["snmp", "sockstat"].map(|name| format!("{}/{name}", Namespace::folder_of(Some(*pid))));
    let texts = topology.machine.fs().read_all(&pids.iter().flat_map(files).collect::<Vec<_>>())?;
    let counts = |(pid, texts): (u32, &[Option<String>])| {
        let open = network::established(texts[0].as_deref()?)?;
        let closed = network::time_wait(texts[1].as_deref()?)?;
        (open + closed > 0).then_some((open, closed, pid))
    };
    let mut busy: Vec<_> = pids.into_iter().zip(texts.chunks(2)).filter_map(counts).collect();
    busy.sort_unstable();
    let limit = if topology.machine.is_local() { MAX_NAMESPACES } else { MAX_NAMESPACES_BY_SHELL };
    Ok(busy.into_iter().rev().take(limit).map(|(_, _, pid)| pid).collect())
}

/// Whether two sets of ports belong to the same connections. Either may have others too: a replica gets only some of the
/// clients, and a server may have other clients.
fn are_the_same(one: &HashSet<u16>, other: &HashSet<u16>) -> bool {
    let shared = one.intersection(other).count();
    let by_chance = one.len() as f64 * other.len() as f64 / CLIENT_PORTS;
    // Chernoff's bound on the probability that so many are shared by chance.
    let chance = (E * by_chance / shared as f64).powi(shared as i32);
    shared * 3 >= one.len().min(other.len()) && chance < MAX_CHANCE
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shared_ports_count_only_if_chance_does_not_explain_them() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut ports =
            |count| (0..count).map(|_| 32_768 + 2 * random.u16(..14_116)).collect::<HashSet<u16>>();
        let (one, few, many, unrelated) = (ports(1), ports(16), ports(2000), ports(2000));
        let some_of = |ports: &HashSet<u16>, count| ports.iter().copied().take(count).collect();
        assert!(are_the_same(&one, &one) && are_the_same(&many, &many));
        assert!(are_the_same(&some_of(&few, 4), &few), "one of four replicas");
        assert!(are_the_same(&few.union(&many).copied().collect(), &few), "a server with other clients");

        assert!(!are_the_same(&many, &unrelated) && !are_the_same(&one, &few));
        assert!(!are_the_same(&some_of(&many, 1), &many), "one idle connection elsewhere");
    }
}
