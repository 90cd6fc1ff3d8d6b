//! Merges the replicas of a tier into one node, apart from one that stands out.

use plimsoll_model::result::{Accounting, Call, Node, Place};
use plimsoll_model::show;

use crate::view::format::distinct;

/// A replica stands out if it has this many times the requests of its peers' mean...
const UNEVEN_RATIO: f64 = 1.5;
/// ...and the difference is this share of the latency, which is more than the noise of sampling.
const UNEVEN_SHARE: f64 = 0.1;

/// Every call of the result is between two different nodes that exist, and no two calls have the same ends. An outlier
/// and its peers still share a `replica_group`, but it is no longer an index.
pub(super) fn merged(accounting: &Accounting) -> Accounting {
    let nodes = &accounting.nodes;
    let group_of = |index: usize| nodes[index].replica_group.unwrap_or(index);
    let mut merged = Accounting { nodes: Vec::new(), calls: Vec::new(), ..accounting.clone() };
    let mut new_index = vec![0; nodes.len()];
    for group in distinct((0..nodes.len()).map(group_of)) {
        let mut members = Vec::from_iter((0..nodes.len()).filter(|index| group_of(*index) == group));
        let outlier = outlier(accounting, &members);
        if let Some(outlier) = outlier {
            members.retain(|member| *member != outlier);
            new_index[outlier] = merged.nodes.len();
            merged.nodes.push(nodes[outlier].clone());
        }
        members.iter().for_each(|member| new_index[*member] = merged.nodes.len());
        let members = Vec::from_iter(members.iter().map(|member| &nodes[*member]));
        merged.nodes.push(sum(&members, name(&members, outlier.is_some())));
    }
    for call in &accounting.calls {
        let ends = new_index.get(call.from).zip(new_index.get(call.to));
        let Some((&from, &to)) = ends.filter(|(from, to)| from != to) else { continue };
        match merged.calls.iter_mut().find(|known| (known.from, known.to) == (from, to)) {
            Some(known) => add(known, call),
            None => merged.calls.push(Call { from, to, ..call.clone() }),
        }
    }
    merged
}

fn outlier(accounting: &Accounting, members: &[usize]) -> Option<usize> {
    members.get(1)?;
    let requests = |index: &usize| accounting.nodes[*index].requests();
    let busiest = members.iter().max_by(|a, b| requests(a).total_cmp(&requests(b)))?;
    let most = requests(busiest);
    let peers = (members.iter().map(requests).sum::<f64>() - most) / (members.len() - 1) as f64;
    (most >= UNEVEN_RATIO * peers && accounting.share(most - peers) >= UNEVEN_SHARE).then_some(*busiest)
}

fn name(members: &[&Node], follows_outlier: bool) -> String {
    let count = members.len() as u64;
    let programs =
        members.iter().map(|node| node.name.rsplit_once(" #").map_or(&*node.name, |(program, _)| program));
    match &distinct(programs)[..] {
        _ if count == 1 => members[0].name.clone(),
        _ if follows_outlier => show::counted(count, "other replica"),
        [program] => format!("{program} × {count}"),
        _ => format!("{} and {}", members[0].name, show::counted(count - 1, "replica")),
    }
}

fn sum(members: &[&Node], name: String) -> Node {
    let mut places: Vec<Place> = Vec::new();
    for place in members.iter().flat_map(|node| &node.places) {
        match places.iter_mut().find(|known| known.kind == place.kind) {
            Some(known) => {
                known.requests += place.requests;
                known.is_limit |= place.is_limit;
            }
            None => places.push(*place),
        }
    }
    places.sort_by(|a, b| b.requests.total_cmp(&a.requests));
    Node {
        name,
        is_watched: members.iter().any(|node| node.is_watched),
        replica_group: members[0].replica_group,
        cores: total(members.iter().map(|node| node.cores)),
        places,
    }
}

fn add(sum: &mut Call, call: &Call) {
    sum.requests += call.requests;
    sum.connections += call.connections;
    sum.round_trips_per_request = total([sum.round_trips_per_request, call.round_trips_per_request]);
    sum.new_connections_per_request =
        total([sum.new_connections_per_request, call.new_connections_per_request]);
}

fn total(values: impl IntoIterator<Item = Option<f64>>) -> Option<f64> {
    values.into_iter().flatten().reduce(|a, b| a + b)
}
