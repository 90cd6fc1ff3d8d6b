//! Lists a namespace's TCP connections at a bounded cost, however many there are.
//!
//! Connections to an address that has very many are only sampled, and all the others are listed. The sample is the
//! start of the kernel's table. That is fair for the servers' ends, but since Linux 6.15 the clients' ends of one
//! address lie together in it.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;

use super::namespace::Namespace;
use super::socket::{TcpEnd, TcpState};
use crate::machine::Machine;
use crate::procfs::network;

const SAMPLE_SIZE: usize = 512;
const MAX_LISTED: usize = 1024;
/// An address that takes this much of a listing that was cut short is only sampled from then on.
const CROWDED: usize = MAX_LISTED / 8;

pub struct ListedEnd {
    pub end: TcpEnd,
    /// How many ends it stands for. It is 0 for a client's end that its server's end stands for.
    pub weight: f64,
    /// Whether it is a server's end that stands for its client's end too.
    pub stands_for_client: bool,
}

#[derive(Debug, Default)]
pub struct Listing {
    crowded: Vec<SocketAddr>,
}

impl Listing {
    /// The load goes to `targets`.
    pub fn read(
        &mut self,
        machine: &Machine,
        namespace: &mut Namespace,
        targets: &[SocketAddr],
    ) -> io::Result<Vec<ListedEnd>> {
        let exact = |end| ListedEnd { end, weight: 1.0, stands_for_client: false };
        let mut sample = namespace.source.tcp(TcpState::Established, &[], SAMPLE_SIZE)?;
        if sample.len() < SAMPLE_SIZE {
            return Ok(sample.into_iter().map(exact).collect());
        }
        let mut sampled = [targets, &self.crowded].concat();
        let mut listed = namespace.source.tcp(TcpState::Established, &sampled, MAX_LISTED)?;
        if listed.len() == MAX_LISTED {
            self.crowded.extend(crowded(namespace, &listed));
            sampled = [targets, &self.crowded].concat();
            listed.retain(|end| !end.leads_to(&sampled));
        }
        sample.retain(|end| end.leads_to(&sampled));
        let [snmp] = machine.fs().read_each([format!("{}/snmp", namespace.folder)])?;
        let total = (network::established(&snmp).unwrap_or(0) as usize).saturating_sub(listed.len());
        Ok(weighted(namespace, sample, total).chain(listed.into_iter().map(exact)).collect())
    }
}

fn crowded(namespace: &Namespace, ends: &[TcpEnd]) -> impl Iterator<Item = SocketAddr> + use<> {
    let mut counts = HashMap::<SocketAddr, usize>::new();
    for end in ends {
        *counts
            .entry(if namespace.listener_for(end.local).is_some() { end.local } else { end.peer })
            .or_default() += 1;
    }
    counts.into_iter().filter(|(_, count)| *count >= CROWDED).map(|(address, _)| address)
}

/// Scales a sample up to the `total` of ends that it was taken from.
fn weighted(namespace: &Namespace, sample: Vec<TcpEnd>, total: usize) -> impl Iterator<Item = ListedEnd> {
    let ends_meant =
        |end: &TcpEnd| match (namespace.listener_for(end.local).is_some(), namespace.has(end.peer.ip())) {
            (true, true) => 2_u32,
            (false, true) => 0,
            (_, false) => 1,
        };
    let weight = (total as f64 / f64::from(sample.iter().map(ends_meant).sum::<u32>().max(1))).max(1.0);
    sample.into_iter().map(move |end| {
        let ends = ends_meant(&end);
        ListedEnd { end, weight: if ends == 0 { 0.0 } else { weight }, stands_for_client: ends == 2 }
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::net::{Address, ListeningSocket};

    #[test]
    fn a_run_of_clients_ends_does_not_skew_the_count() {
        let mut namespace = Namespace::open(&Machine::local(), None).unwrap();
        let at = |port| SocketAddr::from(([127, 0, 0, 1], port));
        let listener = ListeningSocket {
            address: Address::Tcp(at(80)),
            inode: 1,
            uid: None,
            queue: 0,
            limit: None,
            drops: None,
        };
        namespace.listening = vec![listener];
        let end = |local, peer| TcpEnd {
            local: at(local),
            peer: at(peer),
            inode: 2,
            closed_for: 0.0,
            has_unread: false,
            traffic: None,
        };
        let sample =
            (0..500).map(|n| if n < 50 { end(80, 40_000 + n) } else { end(50_000 + n, 80) }).collect();
        let connections: f64 = weighted(&namespace, sample, 20_000).map(|listed| listed.weight).sum();
        assert_eq!(connections, 10_000.0);
    }
}
