//! Finds the nodes that are copies of each other, and share their caller's requests.

use plimsoll_model::result::Tier;

use super::graph::{Graph, Node};
use crate::products::Kind;
use crate::thresholds::ONE_AT_A_TIME;

pub fn group(graph: &mut Graph, is_mixed: bool) {
    for later in 0..graph.nodes.len() {
        if let Some(first) = (0..later).find(|first| are_replicas(graph, *first, later, is_mixed)) {
            let group = graph.nodes[first].replica_group.unwrap_or(first);
            (graph.nodes[first].replica_group, graph.nodes[later].replica_group) = (Some(group), Some(group));
        }
    }
}

fn are_replicas(graph: &Graph, one: usize, other: usize, is_mixed: bool) -> bool {
    let (first, second) = (&graph.nodes[one], &graph.nodes[other]);
    let is_front = |index: usize| graph.nodes[index].is_connected && graph.calls_to(index).next().is_none();
    if is_front(one) && is_front(other) {
        return look_alike(first, second);
    }
    let mut pairs = graph.calls_to(one).flat_map(|call| graph.calls_to(other).map(move |next| (call, next)));
    pairs.any(|(call, next)| {
        let by_a_proxy = graph.nodes[call.from].product.kind == Kind::Proxy;
        // Two services in one language look alike too. But each request calls both, unless requests differ.
        let trips = call.round_trips.zip(next.round_trips);
        let share_requests = trips.map_or(by_a_proxy, |(some, more)| some + more < ONE_AT_A_TIME);
        let are_copies = first
            .tier
            .zip(second.tier)
            .is_some_and(|((here, a), (there, b))| here.name == there.name && original(a) == original(b));
        let are_addresses = first.tier.is_none() && second.tier.is_none() && by_a_proxy;
        call.from == next.from
            && (look_alike(first, second) || are_addresses)
            && ((by_a_proxy && are_copies) || (share_requests && (are_copies || !is_mixed)))
    })
}

fn look_alike(one: &Node, other: &Node) -> bool {
    match (one.tier, other.tier) {
        (Some((_, one)), Some((_, other))) => one.program() == other.program(),
        (None, None) => one.name.rsplit(':').next() == other.name.rsplit(':').next(),
        _ => false,
    }
}

fn original(tier: &Tier) -> &str {
    tier.copy_of.as_deref().unwrap_or(&tier.name)
}
