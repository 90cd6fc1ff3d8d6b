//! Queues inside a node that no socket shows: at a lock or a semaphore, or in a dependency that is not watched.
//!
//! Requests in a queue and requests in a timer look the same there. Parked threads tell them apart, and so does the
//! timing of the responses. Without either, the time is latency and no limit.

use plimsoll_model::result::{FindingId, Measurement, PlaceKind};
use plimsoll_model::show;

use super::limit::Limit;
use super::locks::DATABASE_ADVICE;
use crate::accounting::{Node, mean_count};
use crate::alarm::Alarm;
use crate::products::{Kind, in_brackets};
use crate::signals::load;
use crate::signals::observation::Observation;
use crate::thresholds::{CLEARLY_MORE, FULL_WITH_HANDOVER, MOST, ONE_AT_A_TIME, SIGNIFICANT};

/// With fewer parked threads than this, they may be the idle ones of a runtime that schedules its own tasks.
const MIN_PARKED: f64 = 6.0;
/// A pool or a lock is always serving a request. If far fewer are served at once, requests are being delayed.
const SERVED_UNDER_A_RATE_LIMIT: f64 = 0.4;

struct Queue {
    /// How many requests are served at once.
    served: f64,
    /// Whether that rests on the fastest response, and so is too low if the work varies.
    is_lower_bound: bool,
    /// What shows it, as a clause.
    evidence: String,
}

/// `found` are the limits that were seen directly. A node that has one for the requests inside it needs no other.
pub fn find(run: Option<&Measurement>, observed: &Observation, found: &[Limit]) -> Option<Limit> {
    // Waiting for a core looks the same from outside.
    if observed.cpu.nearly_saturated().is_some() || !observed.generator.has_headroom() {
        return None;
    }
    let nodes = &observed.graph.nodes;
    let is_explained = |index: usize| {
        let explains = |limit: &Limit| {
            !limit.is_cpu()
                && (limit.place != Some((index, PlaceKind::Queue)) || limit.waiting > nodes[index].queued())
        };
        found.iter().any(|limit| limit.node() == Some(index) && explains(limit))
    };
    // Requests may sleep until their turn, or poll for it. Behind another queue, sleeping is more likely their work.
    let waiting = |node: &Node| {
        let has_the_queue = observed.queueing.is_seen()
            && observed.graph.share(node.in_progress) >= MOST
            && node.queued() < node.in_progress * SIGNIFICANT;
        let sleeps_in_queue = has_the_queue || observed.queueing.is_one_at_a_time();
        node.inside.unknown + if sleeps_in_queue { node.inside.sleep } else { 0.0 }
    };
    let out_of_sight: f64 = nodes.iter().filter(|node| !node.is_connected).map(Node::own).sum();
    let gathers = |node: &Node| {
        node.is_connected
            && (node.is_counted || node.tier.is_none())
            && node.is_queue(waiting(node) - out_of_sight)
    };
    let candidates = nodes.iter().enumerate().filter(|(index, node)| gathers(node) && !is_explained(*index));
    let (index, node) = candidates.max_by(|(_, a), (_, b)| waiting(a).total_cmp(&waiting(b)))?;
    let queue = {
        let held = observed.graph.with_replicas(index).map(|replica| nodes[replica].in_progress).sum();
        let by_threads = by_threads(observed, node);
        let is_queueing = by_threads.is_some() || observed.queueing.is_seen() || !found.is_empty();
        by_spacing(observed, held, is_queueing).or(by_threads).or_else(|| by_latency(observed, node, held))?
    };
    let waiting = observed.graph.with_replicas(index).map(|replica| waiting(&nodes[replica])).sum();
    let seen = format!("{} wait inside {}", observed.graph.of_all(waiting), node.name);
    let (alarm, kind) = run
        .and_then(|run| rate_limit(run, observed, node, &seen))
        .or_else(|| explain(node, &queue, &seen))?;
    Some(Limit::new(alarm.about(node.name), index, kind, waiting))
}

fn by_threads(observed: &Observation, node: &Node) -> Option<Queue> {
    // While requests wait for a worker, none is idle.
    let none_is_idle = observed.standing_queue_at(node).is_some() || observed.queueing.is_seen();
    let parked = node.parked_requests().filter(|parked| none_is_idle || parked.threads >= MIN_PARKED)?;
    let evidence = format!(
        "{} of its threads waited for another thread while {} worked",
        mean_count(parked.threads),
        mean_count(parked.served)
    );
    (node.product.kind != Kind::Database).then_some(Queue {
        served: parked.served,
        is_lower_bound: false,
        evidence,
    })
}

/// `held` requests are in the node. If they are known to queue, less even spacing is enough to show for what.
fn by_spacing(observed: &Observation, held: f64, is_queueing: bool) -> Option<Queue> {
    let spacing = observed.queueing.spacing?;
    // A thread that serves all requests spaces them by its CPU time.
    let is_beyond_cpu =
        observed.cpu.tiers.iter().all(|usage| usage.serial_share() * ONE_AT_A_TIME < spacing.closest);
    let are_all_served =
        observed.queueing.served_at_once().is_some_and(|served| served >= FULL_WITH_HANDOVER * held);
    let is_clear = match observed.queueing.is_one_at_a_time() {
        true => spacing.is_no_chance_among(held) || (held >= CLEARLY_MORE && !are_all_served),
        false => spacing.is_no_chance_among(held) && is_queueing && is_beyond_cpu,
    };
    let evidence = format!("the responses came one at a time, {} apart", show::millis(spacing.mean_gap_ms));
    is_clear.then_some(Queue { served: 1.0, is_lower_bound: false, evidence })
}

fn by_latency(observed: &Observation, node: &Node, held: f64) -> Option<Queue> {
    let (graph, queueing) = (&observed.graph, &observed.queueing);
    // If most requests wait further up, that queue alone explains the latency. A second needs clearer evidence.
    let factor = if graph.share(held) >= MOST { ONE_AT_A_TIME } else { CLEARLY_MORE };
    let has_other_evidence = node.tier.is_some_and(|(_, tier)| tier.sessions.is_some());
    let served = queueing.served_at_once().filter(|served| {
        held >= factor * served.max(1.0) && (graph.share(held) >= MOST || !has_other_evidence)
    })?;
    Some(Queue { served, is_lower_bound: true, evidence: queueing.standing?.to_string() })
}

fn explain(
    node: &Node,
    Queue { served, is_lower_bound, evidence }: &Queue,
    seen: &str,
) -> Option<(Alarm, PlaceKind)> {
    let name = node.name;
    let at_once = match *served < ONE_AT_A_TIME {
        true => "one request".to_owned(),
        false => format!("about {} requests", served.round()),
    };
    let serves = if *is_lower_bound { "seems to serve" } else { "serves" };
    let evidence = format!("{seen}, which {serves} {at_once} at a time: {evidence}.");
    let shows_its_locks = node.tier.is_some_and(|(_, tier)| tier.sessions.is_some());
    let (id, kind, advice) = match node.product.kind {
        _ if node.tier.is_none() => (
            FindingId::SlowBackend,
            PlaceKind::Unknown,
            format!(
                "Give the backend at {name} more capacity, or call it less often. To see what is full there, watch its \
                 machine with --watch ssh://HOST."
            ),
        ),
        Kind::Database if !shows_its_locks && node.inside.disk < SIGNIFICANT => {
            (FindingId::DatabaseLock, PlaceKind::Lock, DATABASE_ADVICE.to_owned())
        }
        Kind::Database | Kind::KeyValueStore => (
            FindingId::SlowBackend,
            PlaceKind::Unknown,
            format!(
                "Find what the statements of {name} wait for, or call it less often. Its CPU was not full."
            ),
        ),
        Kind::Proxy => return None,
        // Each process has a lock of its own.
        _ if *served < ONE_AT_A_TIME * node.processes() => (
            FindingId::LockContention,
            PlaceKind::Lock,
            format!(
                "Hold the lock in {name} for less time: move slow work out of it, or use one lock for each key. {}",
                if *is_lower_bound {
                    "If it is a semaphore, raise its limit."
                } else {
                    "More workers would only wait too."
                }
            ),
        ),
        _ => (
            FindingId::WorkerPool,
            PlaceKind::Queue,
            format!(
                "Raise the limit on how many requests {name} works on at once: a pool of workers or threads{}, or a \
                 semaphore in its code.",
                in_brackets(node.product.workers)
            ),
        ),
    };
    Some((Alarm::note(id, evidence, advice), kind))
}

/// A rate limiter that delays requests: the throughput is constant, and too low to keep even one worker busy.
fn rate_limit(
    run: &Measurement,
    observed: &Observation,
    node: &Node,
    seen: &str,
) -> Option<(Alarm, PlaceKind)> {
    let (min, max) = load::rate_range(run, |second| second.ok)?;
    let is_idle = observed.queueing.served_at_once().is_some_and(|served| served < SERVED_UNDER_A_RATE_LIMIT);
    let is_constant = max - min <= (0.005 * max).max(1.0);
    (is_constant && (is_idle || node.product.kind == Kind::Proxy)).then(|| {
        let evidence = format!(
            "{seen}, and the throughput stayed between {} and {} req/s.",
            show::number(min),
            show::number(max)
        );
        let advice = "Look for a rate limiter that delays requests (limit_req in nginx), and raise its rate or exempt \
                      this client.";
        (Alarm::note(FindingId::RateLimited, evidence, advice), PlaceKind::Sleep)
    })
}
