//! Chooses the two ends of each new connection to one origin.

use std::net::SocketAddr;

use plimsoll_proto::{Protocol, tls};

use crate::config::{Address, Origin};
use crate::driver::Route;

struct Endpoint {
    address: Address,
    connections: u64,
    /// It has failed and has never worked, as one family of `localhost` often does.
    is_skipped: bool,
    next_source: usize,
}

pub(crate) struct Router<'p> {
    origin: &'p Origin,
    pub tls: Option<tls::Client>,
    /// The origin's addresses, and any that the workload has chosen.
    endpoints: Vec<Endpoint>,
    /// The index of the one that the workload has chosen last.
    chosen: Option<usize>,
    next: usize,
}

impl<'p> Router<'p> {
    /// Threads start at different addresses, so that even one connection each is spread.
    pub fn new(origin: &'p Origin, thread: usize) -> Self {
        let endpoint = |address: &Address| Endpoint {
            address: address.clone(),
            connections: 0,
            is_skipped: false,
            next_source: thread,
        };
        let endpoints = origin.addresses.iter().flatten().map(endpoint).collect();
        Self {
            origin,
            tls: origin.tls.as_ref().map(tls::Config::client),
            endpoints,
            chosen: None,
            next: thread,
        }
    }

    pub fn protocol(&self) -> Protocol {
        self.origin.protocol
    }

    /// The next route and the index of its address, or why the origin has none. Once an address has been `chosen`, new
    /// connections go only there.
    pub fn next(&mut self, chosen: Option<SocketAddr>) -> Result<(usize, Route), &'p str> {
        if let Some(remote) = chosen {
            self.chosen = Some(self.index_of(remote));
        }
        if let (Err(why), None) = (&self.origin.addresses, self.chosen) {
            return Err(why);
        }
        let count = self.endpoints.len();
        let mut in_turn = (self.next..self.next + count).map(|index| index % count);
        let first = in_turn.clone().next().ok_or("the host has no address")?;
        let index =
            self.chosen.or_else(|| in_turn.find(|it| !self.endpoints[*it].is_skipped)).unwrap_or(first);
        self.next = index + 1;
        let Endpoint { address, next_source, .. } = &mut self.endpoints[index];
        let source = address.sources.get(*next_source % address.sources.len().max(1)).copied();
        *next_source += 1;
        Ok((index, Route { address: address.remote, source, tuning: self.origin.tuning }))
    }

    fn index_of(&mut self, remote: SocketAddr) -> usize {
        self.endpoints.iter().position(|known| known.address.remote == remote).unwrap_or_else(|| {
            let sources = self.endpoints.iter().flat_map(|known| &known.address.sources);
            let sources = sources.filter(|source| source.is_ipv4() == remote.is_ipv4()).copied().collect();
            let address = Address { remote, sources };
            self.endpoints.push(Endpoint { address, connections: 0, is_skipped: false, next_source: 0 });
            self.endpoints.len() - 1
        })
    }

    pub fn address(&self, index: usize) -> Option<SocketAddr> {
        Some(self.endpoints.get(index)?.address.remote)
    }

    #[inline]
    pub fn note_connected(&mut self, index: usize) {
        let endpoint = &mut self.endpoints[index];
        endpoint.is_skipped = false;
        endpoint.connections += 1;
    }

    /// Returns whether the request should try another address instead of failing.
    pub fn note_failed(&mut self, index: usize) -> bool {
        let endpoint = &mut self.endpoints[index];
        endpoint.is_skipped = endpoint.connections == 0;
        endpoint.is_skipped && self.chosen.is_none() && self.endpoints.iter().any(|other| !other.is_skipped)
    }

    pub fn connections_made(&self) -> impl Iterator<Item = (SocketAddr, u64)> {
        let used = self.endpoints.iter().filter(|endpoint| endpoint.connections > 0);
        used.map(|endpoint| (endpoint.address.remote, endpoint.connections))
    }
}
