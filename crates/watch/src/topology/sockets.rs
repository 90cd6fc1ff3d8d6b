//! The connected sockets of one moment: where each leads, and whether a request waits on it.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use super::graph::Topology;
use super::program::Endpoint;
use super::route_search;
use crate::net::{Address, Ends, ListedEnd, Listing, TcpEnd, Turns};

/// What is kept of a namespace from one listing to the next.
#[derive(Default)]
pub struct Memory {
    listing: Listing,
    turns: Turns,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Destination {
    Local(Endpoint),
    /// Outside the client's namespace, or a published port that leads out of it.
    Remote(SocketAddr),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// It has no inode if only the server's end was listed.
    Client {
        inode: Option<u64>,
    },
    Server,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum RequestState {
    None,
    /// The server has not read it. Only the server's socket shows this.
    Unread,
    Unanswered {
        for_ms: u32,
    },
    /// The kernel does not say who sent last.
    Unknown,
}

/// One end of a connection.
#[derive(Debug, Clone)]
pub struct Socket {
    pub namespace: usize,
    pub destination: Destination,
    pub side: Side,
    /// The same for both ends, for as long as the connection is open.
    pub connection: u64,
    pub carries_load: bool,
    pub request: RequestState,
    pub round_trips: Option<u32>,
    /// How many sockets it stands for. It is not 1 if there were too many to list.
    pub weight: f64,
}

/// The TCP sockets of a namespace. A request from before the load, such as a subscription, is not counted as one.
pub fn tcp(
    topology: &mut Topology,
    namespace: usize,
    load_age: Duration,
    Memory { listing, turns }: &mut Memory,
) -> io::Result<Vec<Socket>> {
    let targets = topology.target.addresses_in(namespace);
    let ends = listing.read(&topology.machine, &mut topology.namespaces[namespace], &targets)?;
    // A sample lacks the other end of most connections, which would look like a published port.
    let whole = ends.iter().filter(|listed| listed.weight == 1.0 && !listed.stands_for_client);
    let by_address: HashMap<_, _> = whole.map(|ListedEnd { end, .. }| ((end.local, end.peer), end)).collect();
    let in_doubt = learn_published_ports(topology, namespace, &by_address)?;
    turns.begin_listing();
    let mut socket = |ListedEnd { end, weight, .. }: &ListedEnd| {
        let (destination, client) = destination_and_client(topology, namespace, end);
        let side = if client == end.local { Side::Client { inode: Some(end.inode) } } else { Side::Server };
        let connection = BuildHasherDefault::<DefaultHasher>::new().hash_one(client);
        let (own, peer) = (
            end.traffic.as_ref(),
            by_address.get(&(end.peer, end.local)).and_then(|peer| peer.traffic.as_ref()),
        );
        let is_unanswered = turns.client_sent_last(&match side {
            Side::Client { .. } => {
                Ends { connection, server_port: end.peer.port(), client: own, server: peer }
            }
            Side::Server => Ends { connection, server_port: end.local.port(), client: peer, server: own },
        });
        let request = match request_state(end, side, is_unanswered) {
            RequestState::Unanswered { for_ms } if u128::from(for_ms) > load_age.as_millis() => {
                RequestState::None
            }
            state => state,
        };
        // A server's socket without an inode is still in the listen queue, and is counted there.
        (end.inode != 0 && !in_doubt.contains(&end.peer)).then_some(Socket {
            namespace,
            destination: destination?,
            side,
            connection,
            carries_load: end.leads_to(&targets),
            request,
            round_trips: end.traffic.map(|traffic| traffic.round_trips()),
            weight: *weight,
        })
    };
    let mut sockets = Vec::new();
    for listed in &ends {
        let Some(own) = socket(listed) else { continue };
        if listed.stands_for_client {
            let request = if own.request == RequestState::Unread {
                RequestState::Unanswered { for_ms: 0 }
            } else {
                own.request
            };
            sockets.push(Socket { side: Side::Client { inode: None }, request, ..own.clone() });
        }
        sockets.push(own);
    }
    Ok(sockets)
}

/// A connection to one of the namespace's own addresses has both ends there, unless the port is published. Finds the
/// routes of those that lack an end, and returns the addresses for which that must be tried again.
fn learn_published_ports(
    topology: &mut Topology,
    namespace: usize,
    ends: &HashMap<(SocketAddr, SocketAddr), &TcpEnd>,
) -> io::Result<HashSet<SocketAddr>> {
    let (own, targets) = (&topology.namespaces[namespace], topology.target.addresses_in(namespace));
    let stays_here = |end: &&&TcpEnd| {
        own.has(end.peer.ip()) && own.listener_for(end.local).is_none() && !end.leads_to(&targets)
    };
    let (whole, halves): (Vec<&&TcpEnd>, Vec<_>) =
        ends.values().filter(stays_here).partition(|end| ends.contains_key(&(end.peer, end.local)));
    let mut addresses: HashSet<SocketAddr> = halves.iter().map(|end| end.peer).collect();
    for end in whole {
        addresses.remove(&end.peer);
    }
    addresses.retain(|address| topology.routes.is_worth_searching(namespace, *address));
    // One search at a time keeps the samples short.
    if let Some(address) = addresses.iter().next() {
        route_search::learn(topology, namespace, *address)?;
    }
    addresses.retain(|address| topology.routes.is_worth_searching(namespace, *address));
    Ok(addresses)
}

fn request_state(end: &TcpEnd, side: Side, is_unanswered: Option<bool>) -> RequestState {
    if end.has_unread {
        // A response that its client has not read yet waits in the client.
        return if side == Side::Server { RequestState::Unread } else { RequestState::None };
    }
    let Some((traffic, is_unanswered)) = end.traffic.zip(is_unanswered) else { return RequestState::Unknown };
    match side {
        _ if !is_unanswered => RequestState::None,
        Side::Client { .. } if traffic.is_one_way() => RequestState::None,
        Side::Client { .. } => RequestState::Unanswered { for_ms: traffic.since_sent_ms },
        Side::Server => RequestState::Unanswered { for_ms: traffic.since_received_ms },
    }
}

/// Both ends of the connections that a namespace's Unix listeners have accepted.
pub fn unix(topology: &mut Topology, namespace: usize) -> io::Result<Vec<Socket>> {
    let mut sockets = Vec::new();
    for connection in topology.namespaces[namespace].source.unix()? {
        let address = Address::Unix(connection.server);
        // Through a shared folder, a Unix socket reaches into another namespace.
        let listens =
            |at: &usize| topology.namespaces[*at].listening.iter().any(|socket| socket.address == address);
        let Some(listens_in) = std::iter::once(namespace).chain(0..topology.namespaces.len()).find(listens)
        else {
            continue;
        };
        let client = Socket {
            namespace,
            destination: Destination::Local(Endpoint { namespace: listens_in, address }),
            side: Side::Client { inode: Some(connection.client_inode) },
            connection: connection.client_inode,
            carries_load: false,
            request: RequestState::Unknown,
            round_trips: None,
            weight: 1.0,
        };
        let request = if connection.has_unread { RequestState::Unread } else { RequestState::Unknown };
        sockets.extend([Socket { side: Side::Server, request, ..client.clone() }, client]);
    }
    Ok(sockets)
}

/// Where a connection goes, and its client's address. The first is `None` if its listener has closed.
pub fn destination_and_client(
    topology: &Topology,
    namespace: usize,
    end: &TcpEnd,
) -> (Option<Destination>, SocketAddr) {
    let here = |address| {
        topology.namespaces[namespace]
            .listener_for(address)
            .map(|address| Destination::Local(Endpoint { namespace, address }))
    };
    match here(end.local) {
        Some(destination) => (Some(destination), end.peer),
        None if topology.namespaces[namespace].has(end.peer.ip())
            && !topology.routes.leads_away(namespace, end.peer) =>
        {
            (here(end.peer), end.local)
        }
        None => (Some(Destination::Remote(end.peer)), end.local),
    }
}
