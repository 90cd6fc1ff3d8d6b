//! How many connections each tier accepted.
//!
//! The kernel counts them only for a whole namespace. What is left after the generator's own is divided among
//! the listeners by how many short connections each was seen to have.

use std::collections::{HashMap, HashSet};

use plimsoll_model::result::{Accepted, AcceptedBasis};

use crate::net::Address;
use crate::stats::rounded;
use crate::topology::Endpoint;
use crate::topology::backends::Scan;

#[derive(Default)]
struct Seen {
    open: HashSet<u64>,
    /// Connections seen for the first time, at any scan but the first.
    new: u64,
    kept: u64,
    gone: u64,
    closed: u64,
}

impl Seen {
    fn short_connections(&self) -> u64 {
        self.closed + if self.gone > self.kept { self.gone } else { 0 }
    }
}

#[derive(Default)]
pub struct Turnover {
    listeners: HashMap<Endpoint, Seen>,
    scans: u32,
}

impl Turnover {
    pub fn record(&mut self, mut scan: Scan) {
        for (endpoint, closed) in scan.closed {
            self.listeners.entry(endpoint).or_default().closed += closed;
        }
        for endpoint in scan.open.keys() {
            self.listeners.entry(endpoint.clone()).or_default();
        }
        for (endpoint, seen) in &mut self.listeners {
            let open = scan.open.remove(endpoint).unwrap_or_default();
            let kept = open.intersection(&seen.open).count() as u64;
            seen.kept += kept;
            seen.gone += seen.open.len() as u64 - kept;
            seen.new += if self.scans > 0 { open.len() as u64 - kept } else { 0 };
            seen.open = open;
        }
        self.scans += 1;
    }

    /// Whether TCP connections were seen to come and go anywhere.
    pub fn saw_short_connections(&self) -> bool {
        self.listeners
            .iter()
            .any(|(endpoint, seen)| endpoint.address.is_tcp() && seen.short_connections() > 0)
    }

    /// What the `own` listeners accepted, given that their namespace accepted `unexplained` over TCP.
    pub fn accepted(
        &self,
        namespace: usize,
        own: impl Fn(&Address) -> bool,
        unexplained: Option<u64>,
    ) -> Option<Accepted> {
        let here = || self.listeners.iter().filter(|(endpoint, _)| endpoint.namespace == namespace);
        let sum = |wanted: &dyn Fn(&Address) -> bool, count: fn(&Seen) -> u64| -> u64 {
            here().filter(|(endpoint, _)| wanted(&endpoint.address)).map(|(_, seen)| count(seen)).sum()
        };
        let (kept, gone) = (sum(&own, |seen| seen.kept), sum(&own, |seen| seen.gone));
        let kept_share = (kept + gone > 0).then(|| rounded(kept as f64 / (kept + gone) as f64));
        let short = sum(&|address| own(address) && address.is_tcp(), Seen::short_connections);
        let (connections, basis) = match unexplained.filter(|_| short > 0) {
            Some(all) => {
                let share = short as f64 / sum(&Address::is_tcp, Seen::short_connections) as f64;
                ((all as f64 * share).round() as u64, AcceptedBasis::Apportioned)
            }
            None => (kept_share.map(|_| sum(&own, |seen| seen.new))?, AcceptedBasis::AtLeast),
        };
        Some(Accepted { connections, per_request: None, basis, kept_share })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tcp(port: u16) -> Address {
        Address::Tcp(([127, 0, 0, 1], port).into())
    }

    #[test]
    fn the_kernels_count_goes_to_the_listeners_whose_connections_come_and_go() {
        let (proxied, pooled, unrelated, unix) = (tcp(1), tcp(2), tcp(3), Address::Unix("/fpm".to_owned()));
        let endpoint = |address: &Address| Endpoint { namespace: 0, address: address.clone() };
        let mut turnover = Turnover::default();
        for scan in 0..5 {
            let open = [
                (endpoint(&pooled), HashSet::from([1, 2, 3 + scan / 4])),
                (endpoint(&unix), HashSet::from([scan])),
            ];
            turnover.record(Scan {
                open: open.into(),
                closed: [(endpoint(&proxied), 90), (endpoint(&unrelated), 10)].into(),
                is_urgent: false,
            });
        }
        let accepted = |address: &Address| {
            turnover
                .accepted(0, |own| own == address, Some(20_000))
                .map(|a| (a.connections, a.basis, a.kept_share))
        };
        assert_eq!(accepted(&proxied), Some((18_000, AcceptedBasis::Apportioned, None)));
        assert_eq!(accepted(&pooled), Some((1, AcceptedBasis::AtLeast, Some(0.9167))));
        assert_eq!(accepted(&unix), Some((4, AcceptedBasis::AtLeast, Some(0.0))));
        assert_eq!(accepted(&tcp(4)), None);
    }
}
