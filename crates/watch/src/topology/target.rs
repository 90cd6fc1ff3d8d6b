//! Where the load is sent, and where it arrives, as seen from one machine.

use std::net::SocketAddr;

use super::program::Endpoint;
use super::route::Arrival;

#[derive(Default)]
pub struct Target {
    /// As the load generator has them.
    pub addresses: Vec<SocketAddr>,
    /// The namespace that the load arrives in, if that is on this machine.
    pub namespace: Option<usize>,
    /// The listener that gets the load. Of several replicas, the first.
    pub listener: Option<Endpoint>,
    /// Where a published port leads. Empty if the load arrives at the `addresses` themselves.
    pub arrivals: Vec<Arrival>,
    /// Whether the load passes by the listener at its address, to a server that was not found.
    pub is_out_of_sight: bool,
    /// Whether it was found on another machine, or in another container of this pod.
    pub is_elsewhere: bool,
    /// The `namespace` from before the first arrival.
    published_in: Option<usize>,
}

impl Target {
    pub fn new(addresses: Vec<SocketAddr>) -> Self {
        Self { addresses, ..Self::default() }
    }

    /// The addresses of the load's connections within one namespace.
    pub fn addresses_in(&self, namespace: usize) -> Vec<SocketAddr> {
        let is_sent_through = namespace == 0 || self.arrivals.is_empty() && self.namespace == Some(namespace);
        let sent_to = self.addresses.iter().copied().filter(|_| is_sent_through);
        let inside = self.arrivals.iter().filter(|arrival| arrival.listener.namespace == namespace);
        sent_to.chain(inside.map(|arrival| arrival.address)).collect()
    }

    /// The listener of a namespace that gets the load.
    pub fn listener_in(&self, namespace: usize) -> Option<&Endpoint> {
        let mut listeners = self.listener.iter().chain(self.arrivals.iter().map(|arrival| &arrival.listener));
        listeners.find(|listener| listener.namespace == namespace)
    }

    pub(super) fn arrive_at(&mut self, arrival: Arrival) {
        if self.arrivals.is_empty() {
            self.published_in = self.namespace.replace(arrival.listener.namespace);
            (self.listener, self.is_out_of_sight) = (Some(arrival.listener.clone()), false);
        }
        self.arrivals.push(arrival);
    }

    /// Goes back to what was known before any load.
    pub(super) fn forget_arrivals(&mut self) {
        if !std::mem::take(&mut self.arrivals).is_empty() {
            (self.namespace, self.listener) = (self.published_in, None);
        }
    }
}
