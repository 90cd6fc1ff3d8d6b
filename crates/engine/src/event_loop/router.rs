//! Chooses the two ends of each new connection to one origin.

use std::net::SocketAddr;

use plimsoll_proto::tls;

use crate::driver::Route;
use crate::program::{Address, Origin};

#[derive(Debug, Clone, Copy, Default)]
struct Record {
    connections: u64,
    /// It has failed and has never worked, as one family of `localhost` often does.
    passed_over: bool,
    source_turn: usize,
}

pub(super) struct Router<'p> {
    origin: &'p Origin,
    pub tls: Option<tls::Client>,
    /// The origin's, and any that a script has chosen.
    addresses: Vec<Address>,
    /// The index of the one that it has chosen last.
    chosen: Option<usize>,
    /// One for each address.
    records: Vec<Record>,
    turn: usize,
}

impl<'p> Router<'p> {
    /// Threads start at different turns, so that even one connection each is spread.
    pub fn new(origin: &'p Origin, tls: Option<tls::Client>, thread: usize) -> Self {
        let addresses = origin.addresses.clone().unwrap_or_default();
        let records = vec![Record { source_turn: thread, ..Record::default() }; addresses.len()];
        Self { origin, tls, addresses, chosen: None, records, turn: thread }
    }

    /// New connections go only to this address from now on.
    pub fn choose(&mut self, remote: SocketAddr) {
        self.chosen = self.addresses.iter().position(|known| known.remote == remote).or_else(|| {
            let sources = self.addresses.iter().flat_map(|known| &known.sources);
            let sources = sources.filter(|source| source.is_ipv4() == remote.is_ipv4()).copied().collect();
            self.addresses.push(Address { remote, sources });
            self.records.push(Record::default());
            Some(self.addresses.len() - 1)
        });
    }

    /// The next route and the index of its address, or why the origin has none.
    pub fn next(&mut self) -> Result<(usize, Route), &'p str> {
        if let (Err(why), None) = (&self.origin.addresses, self.chosen) {
            return Err(why);
        }
        let addresses = &self.addresses;
        let mut turns = (self.turn..self.turn + addresses.len()).map(|turn| turn % addresses.len());
        let first = turns.clone().next().ok_or("the host has no address")?;
        let index =
            self.chosen.or_else(|| turns.find(|index| !self.records[*index].passed_over)).unwrap_or(first);
        self.turn = index + 1;
        let (address, record) = (&addresses[index], &mut self.records[index]);
        let source = address.sources.get(record.source_turn % address.sources.len().max(1)).copied();
        record.source_turn += 1;
        Ok((index, Route { address: address.remote, source, tuning: self.origin.tuning }))
    }

    pub fn address(&self, index: usize) -> Option<SocketAddr> {
        Some(self.addresses.get(index)?.remote)
    }

    /// Returns whether this was the address's first connection.
    pub fn note_connected(&mut self, index: usize) -> bool {
        let record = &mut self.records[index];
        record.passed_over = false;
        record.connections += 1;
        record.connections == 1
    }

    /// Returns whether the request should try another address instead of failing.
    pub fn note_failed(&mut self, index: usize) -> bool {
        self.records[index].passed_over = self.records[index].connections == 0;
        self.chosen.is_none()
            && self.records[index].passed_over
            && self.records.iter().any(|record| !record.passed_over)
    }

    pub fn connections_made(&self) -> impl Iterator<Item = (SocketAddr, u64)> {
        let used = self.records.iter().enumerate().filter(|(_, record)| record.connections > 0);
        used.filter_map(|(index, record)| Some((self.address(index)?, record.connections)))
    }
}
