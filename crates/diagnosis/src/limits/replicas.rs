//! Limits of replicas: one is slower or more loaded than its peers, or all are alike.

use plimsoll_model::result::{FindingId, PlaceKind};
use plimsoll_model::show;

use super::limit::{Cause, Limit};
use crate::accounting::{Graph, mean_count};
use crate::alarm::Alarm;
use crate::products::Kind;
use crate::signals::observation::Observation;
use crate::thresholds::{CLEARLY_MORE, MIN_WAITING, SIGNIFICANT};

/// The kernel's clock, by which a wait is timed, has steps of up to this.
const CLOCK_STEP_MS: f64 = 4.0;

/// Whatever is full in such a replica is a consequence, so this finding takes its requests and goes before it.
pub fn blame_the_odd_one(observed: &Observation, found: &mut Vec<Limit>) {
    let graph = &observed.graph;
    for group in (0..graph.nodes.len()).filter(|index| graph.nodes[*index].replica_group == Some(*index)) {
        let Some((index, alarm)) = odd_one(graph, group, found) else { continue };
        let own = found.iter().filter(|limit| limit.node() == Some(index));
        let (waiting, place) = own.fold((graph.nodes[index].total(), None), |(most, place), limit| {
            (most.max(limit.waiting), place.or(limit.place))
        });
        // Requests that wait for a connection to the group are held up by this one too.
        let held_up =
            |limit: &&Limit| limit.holders.as_ref().is_some_and(|holders| holders.nodes.contains(&index));
        let waiting = found.iter().filter(held_up).map(|limit| limit.waiting).fold(waiting, f64::max);
        let largest = graph.nodes[index].inside.places().into_iter().max_by(|a, b| a.1.total_cmp(&b.1));
        let kind =
            place.map(|(_, kind)| kind).or(largest.map(|(kind, _)| kind)).unwrap_or(PlaceKind::Unknown);
        found.insert(0, Limit::new(alarm, index, kind, waiting));
    }
}

/// A load balancer sends all requests to one replica, which is full, while its copies have none.
pub fn only_one_is_used(graph: &Graph, limit: &Limit) -> Option<Cause> {
    let node = limit.node().filter(|_| limit.id() != FindingId::TargetCpu)?;
    let (name, idle) = (graph.nodes[node].name, graph.nodes[node].tier?.1.idle_copies);
    let call = graph.calls_to(node).find(|call| graph.nodes[call.from].product.kind == Kind::Proxy)?;
    (idle > 0 && graph.nodes[node].replica_group.is_none()).then(|| {
        let (balancer, address) = (graph.nodes[call.from].name, &call.edge.address);
        let evidence = format!(
            "{balancer} sent every request to {name} at {address}, which is full, while {} with the same command stayed idle.",
            show::counted(idle.into(), "other replica"),
        );
        let advice = format!(
            "Balance the load over all the replicas. If {balancer} chooses one by the client's address or a cookie, all \
             virtual users look like one client to it."
        );
        (Alarm::note(FindingId::UnevenBackends, evidence, advice).about(name), 1.0)
    })
}

/// Replicas that have the same limit have it together.
pub fn join_equal_limits(graph: &Graph, found: &mut Vec<Limit>) {
    let group = |limit: &Limit| Some((graph.nodes[limit.node()?].replica_group?, limit.id()));
    let mut joined: Vec<(Limit, u64)> = Vec::new();
    for limit in found.drain(..) {
        match joined.iter_mut().find(|(first, _)| group(first).is_some() && group(first) == group(&limit)) {
            Some((first, others)) => (first.waiting, *others) = (first.waiting + limit.waiting, *others + 1),
            None => joined.push((limit, 0)),
        }
    }
    for (mut limit, others) in joined {
        if others > 0 {
            let (replicas, all) = (show::counted(others, "other replica"), graph.of_all(limit.waiting));
            limit.alarm.finding.evidence += &format!(" With the same in {replicas}, that holds up {all}.");
        }
        found.push(limit);
    }
}

fn odd_one(graph: &Graph, group: usize, found: &[Limit]) -> Option<(usize, Alarm)> {
    let nodes = &graph.nodes;
    let trips = |index: usize| graph.calls_to(index).filter_map(|call| call.round_trips).reduce(|a, b| a + b);
    let waited = |index: usize| {
        graph.calls_to(index).filter_map(|call| call.edge.waited_ms).fold(CLOCK_STEP_MS, f64::max)
    };
    let cores = |index: usize| nodes[index].tier.and_then(|(_, tier)| tier.cpu.cores).unwrap_or(0.0);
    let odd = graph
        .with_replicas(group)
        .max_by(|a, b| (nodes[*a].total() * waited(*a)).total_cmp(&(nodes[*b].total() * waited(*b))))?;
    let peers = graph.with_replicas(group).filter(|index| *index != odd);
    let of_peers =
        |value: &dyn Fn(usize) -> f64| peers.clone().map(value).sum::<f64>() / peers.clone().count() as f64;
    let ratio = |value: &dyn Fn(usize) -> f64| value(odd) / of_peers(value);

    // Without a count of the calls, each replica is taken to get as many.
    let calls =
        Some(ratio(&|index| trips(index).unwrap_or(0.0))).filter(|ratio| !ratio.is_nan()).unwrap_or(1.0);
    // When equal replicas are all full, the queue gathers at one of them by chance. So their work is compared.
    let work = ratio(&|index| nodes[index].in_progress).max(ratio(&cores));
    let is_slower = calls.is_finite()
        && work >= CLEARLY_MORE * calls
        && (work >= CLEARLY_MORE || ratio(&waited) >= CLEARLY_MORE);
    // Without a load balancer, a peer that gets no calls is a standby, or has another job.
    let is_balanced = graph.calls_to(odd).any(|call| nodes[call.from].product.kind == Kind::Proxy);
    let gets_more = calls >= CLEARLY_MORE && (calls.is_finite() || is_balanced);
    let is_full = found.iter().any(|limit| limit.node() == Some(odd));
    let all: f64 = graph.with_replicas(group).map(|index| nodes[index].total()).sum();
    if nodes[odd].total() < MIN_WAITING.max(SIGNIFICANT * all) || !(is_slower || (gets_more && is_full)) {
        return None;
    }

    let name = nodes[odd].name;
    let address =
        graph.calls_to(odd).next().map(|call| call.edge.address.as_str()).filter(|address| *address != name);
    let at = address.map(|address| format!(" at {address}")).unwrap_or_default();
    let all_trips: f64 = graph.with_replicas(group).filter_map(trips).sum();
    let its_calls = trips(odd).map(|own| format!(" It got {} of the calls.", show::percent(own / all_trips)));
    let evidence = format!(
        "{} are in the replica {name}{at}, and {} in {}.{}",
        graph.of_all(nodes[odd].total()),
        mean_count(of_peers(&|index| nodes[index].total())),
        if peers.clone().count() == 1 { "its peer" } else { "each of its peers" },
        its_calls.filter(|_| all_trips > 0.0).unwrap_or_default(),
    );
    let advice = match is_slower {
        true => {
            format!("Take the slow replica {name}{at} out of the load balancer, and find what sets it apart.")
        }
        false => format!(
            "Balance the load evenly over the replicas: check the weights and any affinity to {name}{at}."
        ),
    };
    Some((odd, Alarm::note(FindingId::UnevenBackends, evidence, advice).about(name)))
}
