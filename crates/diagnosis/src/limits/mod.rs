//! Finds the resources that are full, in the places where the accounting shows that requests gather.
//!
//! Each module knows one kind of resource. A pool that is full because its users wait for something else is no limit
//! itself, so its queue counts for that. The limits then rank by the requests that wait for them.

mod causes;
mod connections;
mod cpu;
mod event_loop;
mod hidden;
mod limit;
mod locks;
mod next;
mod pools;
mod replicas;
mod resources;
mod step;
mod workers;

use limit::Limit;
use plimsoll_model::result::{LimitingStep, Measurement, NextLimit, PlaceKind};

use crate::alarm::Alarm;
use crate::signals::observation::Observation;
use crate::thresholds::{MOST, SIGNIFICANT};

/// What limits a run.
#[derive(Default)]
pub struct Limits {
    /// The bottleneck first.
    pub alarms: Vec<Alarm>,
    /// What requests wait for in some nodes, the bottleneck's first.
    pub places: Vec<(usize, PlaceKind)>,
    /// Whether the bottleneck is in a node at all.
    pub is_placed: bool,
    pub next: Option<NextLimit>,
    pub step: Option<LimitingStep>,
}

/// `run` is plimsoll's own record of the requests, if it sent them.
pub fn find(run: Option<&Measurement>, observed: &Observation) -> Limits {
    let graph = &observed.graph;
    let mut found = resources::find(run, observed);
    for node in 0..graph.nodes.len() {
        found.extend(find_in(observed, node));
    }
    found.extend(cpu::find(observed, &found));
    found.extend(hidden::find(run, observed, &found));
    let places: Vec<_> = found.iter().filter_map(|limit| limit.place).collect();
    pass_on_queues(observed, &mut found);
    replicas::blame_the_odd_one(observed, &mut found);
    replicas::join_equal_limits(graph, &mut found);
    found
        .retain(|limit| limit.is_cpu() || limit.place.is_none() || graph.share(limit.waiting) >= SIGNIFICANT);
    found.sort_by(|a, b| b.waiting.total_cmp(&a.waiting));
    if found.is_empty() {
        found.extend(workers::logged(observed).or_else(|| causes::chatty_without_a_limit(observed)));
    }
    tracing::debug!(limits = ?found, "ranked the limits");

    let Some(first) = found.first() else { return Limits::default() };
    let causes = causes::of(run, observed, first);
    // Removing such a cause changes the work per request, from which the next limit is predicted.
    let next = next::after(observed, first).filter(|_| causes.leading.is_empty());
    Limits {
        places: first.place.into_iter().chain(places).collect(),
        is_placed: first.place.is_some(),
        next,
        step: run.and_then(|run| step::that_takes(run, observed, first)),
        alarms: causes
            .leading
            .into_iter()
            .chain(found.into_iter().map(|limit| limit.alarm))
            .chain(causes.lesser)
            .collect(),
    }
}

/// The limits that a node's own sockets and threads show.
fn find_in(observed: &Observation, node: usize) -> Vec<Limit> {
    let (lock, disk) = (locks::find(observed, node), resources::disk(observed, node));
    let takers = event_loop::blocked(observed, node).or_else(|| workers::find(observed, node));
    // With all its threads in a call, a tier uses as many connections as it has threads, whatever its pool allows.
    let is_queued_inside =
        takers.as_ref().is_some_and(|limit| limit.waiting > observed.graph.nodes[node].queued());
    let pool = pools::find(observed, node).filter(|_| lock.is_none() && !is_queued_inside);
    [lock, disk, pool, takers].into_iter().flatten().collect()
}

/// Gives each pool's queue to the limit that holds up most of the pool's users. The front's pools go first, so that
/// their queues are passed on again.
fn pass_on_queues(observed: &Observation, found: &mut Vec<Limit>) {
    let nodes = &observed.graph.nodes;
    // In one node, requests wait for a worker before they wait for a connection.
    let depth = |limit: &Limit| limit.place.map(|(node, kind)| (node, kind != PlaceKind::Queue));
    let mut pools: Vec<_> = found.iter().filter(|limit| limit.holders.is_some()).map(depth).collect();
    pools.sort_unstable();
    for at in pools {
        let Some(index) = found.iter().position(|limit| limit.holders.is_some() && depth(limit) == at) else {
            continue;
        };
        let Some(holders) = &found[index].holders else { continue };
        let held_up_by = |limit: &Limit| {
            let node = limit.node().filter(|_| !std::ptr::eq(limit, &found[index]))?;
            let (is_behind, is_beside) = (holders.nodes.contains(&node), Some(node) == found[index].node());
            Some(match limit.is_cpu() {
                // Cores that are full leave a larger pool nothing to gain.
                true if (is_behind || is_beside) && observed.cpu.is_saturated_by_requests() => {
                    holders.requests
                }
                _ if !is_behind => return None,
                true => holders.nodes.iter().map(|node| nodes[*node].inside.cpu).sum(),
                false if is_beside => nodes[node].in_progress,
                false => observed.graph.with_replicas(node).map(|node| nodes[node].total()).sum(),
            })
        };
        let causes = found
            .iter()
            .enumerate()
            .filter_map(|(other, limit)| Some((other, held_up_by(limit)?, limit.waiting)));
        let cause = causes
            .filter(|(_, held, _)| *held >= MOST * holders.requests)
            .rev()
            .max_by(|a, b| a.2.total_cmp(&b.2));
        if let Some((cause, ..)) = cause {
            found[cause].waiting += found[index].waiting;
            found.remove(index);
        }
    }
}
