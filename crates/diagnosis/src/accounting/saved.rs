//! The graph as it is saved and drawn.

use plimsoll_model::result::{self, Accounting, Place, PlaceKind};
use plimsoll_model::show;

use super::graph::{Graph, Node};
use crate::thresholds::SIGNIFICANT;

/// Fewer requests than this in a place are noise.
const MIN_REQUESTS: f64 = 0.005;

/// `waits` gives nodes, each with what its requests were found to wait for. The first is the bottleneck if
/// `has_limit`. `None` if the front's connections were not counted.
pub fn saved(graph: &Graph, waits: &[(usize, PlaceKind)], has_limit: bool) -> Option<Accounting> {
    graph.nodes.first().filter(|front| front.is_connected && front.is_counted)?;
    let connected = graph.nodes.iter().take_while(|node| node.is_connected);
    let nodes: Vec<_> = connected
        .enumerate()
        .map(|(index, node)| {
            let kinds = waits.iter().filter(|(at, _)| *at == index).map(|(_, kind)| *kind);
            let limit = waits.first().filter(|(at, _)| has_limit && *at == index).map(|(_, kind)| *kind);
            saved_node(node, kinds.collect(), limit)
        })
        .collect();
    let calls = graph.calls.iter().filter(|call| call.from < nodes.len()).map(|call| result::Call {
        from: call.from,
        to: call.to,
        address: show::printable(&call.edge.address),
        requests: rounded(call.requests),
        connections: rounded(call.edge.open.mean),
        round_trips_per_request: call.round_trips.map(rounded),
        new_connections_per_request: call.new_connections.map(rounded),
    });
    Some(Accounting {
        in_flight: rounded(graph.in_flight),
        per_second: graph.per_second,
        unaccounted: rounded(
            (graph.in_flight - nodes.iter().map(result::Node::requests).sum::<f64>()).max(0.0),
        ),
        calls: calls.collect(),
        nodes,
        ..Accounting::default()
    })
}

fn saved_node(node: &Node, waits: Vec<PlaceKind>, limit: Option<PlaceKind>) -> result::Node {
    // A finding about a node says what its requests wait for where the threads do not.
    let explained = waits.first().copied().unwrap_or(PlaceKind::Unknown);
    // If hardly any wait elsewhere, the queue that was found is those that sleep.
    let elsewhere = node.queued() + node.inside.unknown + node.inside.lock;
    let sleeps_in_queue = matches!(explained, PlaceKind::Queue | PlaceKind::Lock)
        && elsewhere < SIGNIFICANT * node.inside.sleep;
    let seen = node.inside.places().into_iter().chain([(PlaceKind::Queue, node.queued())]);
    let mut places: Vec<Place> =
        Vec::from_iter(limit.map(|kind| Place { kind, requests: 0.0, is_limit: true }));
    for (kind, requests) in seen.filter(|(_, requests)| *requests >= MIN_REQUESTS) {
        let is_explained = kind == PlaceKind::Unknown || (kind == PlaceKind::Sleep && sleeps_in_queue);
        let kind = if is_explained { explained } else { kind };
        match places.iter_mut().find(|place| place.kind == kind) {
            Some(place) => place.requests = rounded(place.requests + requests),
            None => places.push(Place { kind, requests: rounded(requests), is_limit: false }),
        }
    }
    places.sort_by(|a, b| b.requests.total_cmp(&a.requests));
    result::Node {
        name: show::printable(
            &node.tier.map_or_else(|| node.name.to_owned(), |(host, tier)| host.name_of(tier)),
        ),
        is_watched: node.tier.is_some(),
        replica_group: node.replica_group,
        cores: node.tier.and_then(|(_, tier)| tier.cpu.cores),
        places,
    }
}

fn rounded(value: f64) -> f64 {
    (value * 1e3).round() / 1e3
}
