//! Where the connections to an address really go.

use std::collections::HashMap;
use std::net::SocketAddr;

use super::program::Endpoint;
use crate::net::Namespace;

/// A search that saw no connection is repeated, up to this many times in all.
const MAX_SEARCHES: u32 = 3;
/// Bounds the cost on a machine whose other programs connect to many addresses.
const MAX_ROUTES: usize = 64;

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Route {
    /// No connection was seen for long enough to tell.
    Unknown,
    /// The listener at the address gets the connections.
    Direct,
    /// These get them. There are several if the address stands for replicas.
    Translated(Vec<Arrival>),
    /// No listener of this machine was seen to get them.
    OutOfSight,
}

/// Where connections arrive.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Arrival {
    pub listener: Endpoint,
    /// Their destination, as the listener's namespace sees it.
    pub address: SocketAddr,
}

impl Arrival {
    /// `None` if nothing listens at this address of the namespace.
    pub(super) fn at(namespaces: &[Namespace], namespace: usize, address: SocketAddr) -> Option<Self> {
        Some(Self {
            listener: Endpoint { namespace, address: namespaces[namespace].listener_for(address)? },
            address,
        })
    }
}

/// The routes between tiers, by the client's namespace and the address that it connects to. Containers on separate
/// networks may use one address for different servers.
#[derive(Default)]
pub struct Routes(HashMap<(usize, SocketAddr), (Route, u32)>);

impl Routes {
    fn get(&self, from: usize, address: SocketAddr) -> &Route {
        self.0.get(&(from, address)).map_or(&Route::Unknown, |(route, _)| route)
    }

    /// The listeners that are known to get the connections.
    pub fn arrivals(&self, from: usize, address: SocketAddr) -> &[Arrival] {
        match self.get(from, address) {
            Route::Translated(arrivals) => arrivals,
            _ => &[],
        }
    }

    /// Whether the connections pass by any listener at the address itself.
    pub(super) fn leads_away(&self, from: usize, address: SocketAddr) -> bool {
        matches!(self.get(from, address), Route::Translated(_) | Route::OutOfSight)
    }

    pub(super) fn is_worth_searching(&self, from: usize, address: SocketAddr) -> bool {
        match self.0.get(&(from, address)) {
            Some((route, searches)) => *route == Route::Unknown && *searches < MAX_SEARCHES,
            None => self.0.len() < MAX_ROUTES,
        }
    }

    pub(super) fn record(&mut self, from: usize, address: SocketAddr, route: Route) {
        let searches = self.0.get(&(from, address)).map_or(0, |(_, searches)| *searches);
        self.0.insert((from, address), (route, searches + 1));
    }

    /// Lets the next run search again for what this one did not find.
    pub(super) fn forget_unknown(&mut self) {
        self.0.retain(|_, (route, _)| *route != Route::Unknown);
    }
}
