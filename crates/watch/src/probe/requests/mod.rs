//! Where the requests are: the connections into each tier and out of it on which one waits.

mod tally;

use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

use plimsoll_model::result::{Edge, Inbound, TierId};
use tally::{Exchanges, Occupancy};

use super::interface::{Context, Probe, Summary};
use crate::schedule::{Budget, Pace};
use crate::topology::sockets::{Destination, Side, Socket};
use crate::topology::{Program, Topology, edges};

const BUDGET: Budget = Budget { name: "requests", first_ms: 83, every_ms: 241, share: 0.003, burst_ms: 12 };
const MAX_UNCHARGED_SAMPLES: u32 = 3;
/// Far more than a stack has, unless it calls ever new addresses. The calls beyond these count as inside their tier.
const MAX_EDGES: usize = 256;

/// It covers all tiers, so that all counts of a sample are from one moment.
#[derive(Default)]
pub struct RequestProbe {
    inbound: Vec<Occupancy>,
    /// By the calling tier.
    edges: BTreeMap<(usize, Destination), (Occupancy, Exchanges)>,
    /// Whether the last sample found a new edge, and how many samples have.
    has_found: bool,
    finds: u32,
}

impl Probe for RequestProbe {
    fn budget(&self) -> Budget {
        BUDGET
    }

    fn sample(&mut self, Context { topology, search, run }: &mut Context) -> io::Result<()> {
        let uses_unix = |program: &Program| program.talks_to.iter().any(|to| !to.address.is_tcp());
        let with_unix = topology.programs.iter().any(uses_unix);
        let at = run.seconds();
        let sockets = search.open_sockets(topology, with_unix, Duration::ZERO)?;
        let mut inbound = vec![Vec::new(); topology.programs.len()];
        let mut outbound: BTreeMap<_, Vec<&Socket>> =
            self.edges.keys().map(|key| (key.clone(), Vec::new())).collect();
        for socket in sockets.iter().filter(|socket| socket.weight > 0.0) {
            if socket.side == Side::Server {
                edges::callee(topology, socket.namespace, &socket.destination)
                    .into_iter()
                    .for_each(|tier| inbound[tier].push(socket));
            } else if let Some(tier) = search.callers.of(topology, socket).filter(|_| !socket.carries_load) {
                let key = (tier, socket.destination.clone());
                if outbound.len() < MAX_EDGES || outbound.contains_key(&key) {
                    outbound.entry(key).or_default().push(socket);
                }
            }
        }
        self.inbound.resize_with(inbound.len(), Occupancy::default);
        self.inbound.iter_mut().zip(inbound).for_each(|(occupancy, sockets)| occupancy.record(&sockets, at));
        self.has_found = outbound.len() > self.edges.len();
        self.finds += u32::from(self.has_found);
        for (key, sockets) in outbound {
            let (occupancy, exchanges) = self.edges.entry(key).or_default();
            occupancy.record(&sockets, at);
            exchanges.record(&sockets, at);
        }
        Ok(())
    }

    /// Finding what is behind an edge costs as much as many samples, and must not leave a short run without any.
    fn pace(&self) -> Pace {
        if self.has_found && self.finds <= MAX_UNCHARGED_SAMPLES { Pace::Urgent } else { Pace::Budgeted }
    }

    fn report(&self, topology: &Topology, summary: &mut Summary) {
        let host = &mut summary.host;
        for ((tier, own), program) in host.tiers.iter_mut().zip(&self.inbound).zip(&topology.programs) {
            let counts = own.open.zip(own.unread).filter(|_| !program.addresses.is_empty());
            tier.inbound =
                counts.map(|(open, unread)| Inbound { open, unread, in_progress: own.unanswered() });
        }
        for ((caller, destination), (occupancy, exchanges)) in &self.edges {
            let Some(tier) = host.tiers.get_mut(*caller) else { continue };
            let id = |callee: usize| TierId {
                host: host.name.clone(),
                tier: topology.programs[callee].name.clone(),
            };
            tier.edges.push(Edge {
                address: match destination {
                    Destination::Local(listener) => listener.address.to_string(),
                    Destination::Remote(address) => address.to_string(),
                },
                to: edges::callee(topology, topology.programs[*caller].namespace, destination).map(id),
                open: occupancy.open.unwrap_or_default(),
                awaiting: occupancy.unanswered(),
                waited_ms: occupancy.waited_ms(),
                round_trips_per_second: exchanges.per_second(),
                round_trips_per_connection: exchanges.per_connection(),
                kept_share: exchanges.kept_share(),
            });
        }
    }
}
