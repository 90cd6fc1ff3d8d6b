//! What a full resource is spent on. Removing that gains more than enlarging the resource.

use plimsoll_model::result::{FindingId, Measurement};
use plimsoll_model::show;

use super::limit::{Cause, Limit};
use super::{connections, replicas};
use crate::accounting::{Call, Graph, Node};
use crate::alarm::Alarm;
use crate::products::Kind;
use crate::signals::observation::Observation;
use crate::thresholds::{LONG_TASK_MS, MANY_ROUND_TRIPS, MOST, SIGNIFICANT, SPARE, VERY_MANY_ROUND_TRIPS};

#[derive(Default)]
pub struct Causes {
    /// Those that take most of the resource, and go before it.
    pub leading: Vec<Alarm>,
    /// Those that take enough to be worth saving.
    pub lesser: Vec<Alarm>,
}

/// A cause below this share of the cost is not worth a finding.
const WORTH_SAVING: f64 = MOST / 4.0;
/// The CPU that a simple query usually costs both ends together.
const ROUND_TRIP_MS: f64 = 0.15;

pub fn of(run: Option<&Measurement>, observed: &Observation, limit: &Limit) -> Causes {
    let graph = &observed.graph;
    let mut all: Vec<Cause> = Vec::new();
    if limit.is_cpu() || limit.id() == FindingId::GeneratorCpu {
        all.extend(
            run.and_then(|run| connections::tls_handshakes(run, observed))
                .or_else(|| connections::setup(observed)),
        );
    }
    if limit.id() != FindingId::UnevenBackends {
        all.extend(connections::upstream(observed, limit));
        let calls = graph.calls.iter().filter(|call| limit.is_used_by(graph, call));
        all.extend(calls.clone().filter_map(|call| slow_query(graph, call, limit)));
        all.extend(calls.filter_map(|call| chatty(graph, call)));
        all.extend(limit.node().filter(|_| limit.is_cpu()).and_then(|node| long_task(&graph.nodes[node])));
        all.extend(replicas::only_one_is_used(graph, limit));
    }
    let mut causes = Causes::default();
    for (alarm, share) in all.into_iter().filter(|(_, share)| *share >= WORTH_SAVING) {
        if share >= MOST { &mut causes.leading } else { &mut causes.lesser }.push(alarm);
    }
    causes
}

fn slow_query(graph: &Graph, call: &Call, limit: &Limit) -> Option<Cause> {
    let store = &graph.nodes[call.to];
    let is_on_its_cpu = match &limit.holders {
        Some(holders) => store.inside.cpu >= MOST * holders.requests,
        None => limit.node() == Some(call.to),
    };
    let statements: f64 = graph.calls_to(call.to).filter_map(|call| call.round_trips).sum();
    // Where each request connects, a part of the CPU is for that.
    let for_connecting = call.new_connections.unwrap_or(0.0) * store.product.connection_ms;
    let ms = (store.cpu_ms_per_request()? - for_connecting) / statements;
    (is_on_its_cpu && ms.is_finite() && ms >= store.product.slow_statement_ms).then(|| {
        let is_sql = store.product.kind == Kind::Database;
        let noun = if is_sql { "statement" } else { "command" };
        let command = store.tier.and_then(|(_, tier)| tier.sessions.as_ref()?.command.as_ref());
        let evidence = format!(
            "{} used {} of CPU per {noun}{}, and a request sends {}. A lookup by key takes a small part of that.",
            store.name,
            show::millis(ms),
            command.map(|command| format!(", mostly in {command}")).unwrap_or_default(),
            show::number((statements * 10.0).round() / 10.0),
        );
        let fix = if is_sql { "add the index that it lacks, or rewrite it" } else { "replace it with one that reads less" };
        let log = store.product.statement_log.unwrap_or("its log");
        let advice = format!("Find the slow {} in {log}, and {fix}.", if is_sql { "query" } else { noun });
        (Alarm::note(FindingId::SlowQuery, evidence, advice).about(store.name), 1.0)
    })
}

fn chatty(graph: &Graph, call: &Call) -> Option<Cause> {
    let (caller, callee) = (&graph.nodes[call.from], &graph.nodes[call.to]);
    let trips =
        call.round_trips.filter(|trips| *trips >= MANY_ROUND_TRIPS && caller.product.kind != Kind::Proxy)?;
    // A round trip costs its caller at least as much as the callee, and up to three times that through an ORM.
    let of_cpu = callee
        .cpu_ms_per_request()
        .zip(caller.cpu_ms_per_request())
        .map(|(theirs, ours)| (trips * ROUND_TRIP_MS).clamp(2.0 * theirs, 4.0 * theirs) / (theirs + ours));
    let of_time = call.requests / (call.requests + caller.inside.cpu + caller.inside.sleep);
    let share = if trips >= VERY_MANY_ROUND_TRIPS { 1.0 } else { of_cpu.unwrap_or(0.0).max(of_time) };
    let evidence = format!(
        "{} made {} round trips to {} for each request{}.",
        caller.name,
        show::number(trips.round()),
        callee.name,
        graph
            .per_second
            .map(|rate| format!(", and waited {} for them", show::millis(call.busy / rate * 1e3)))
            .unwrap_or_default(),
    );
    let advice = format!(
        "Make fewer round trips to {}: fetch in one query, join or batch what is now fetched in a loop (N+1).",
        callee.name
    );
    Some((Alarm::note(FindingId::ChattyBackend, evidence, advice).about(caller.name), share))
}

/// Round trips that take most of the latency hold back a closed load, although nothing is full.
pub fn chatty_without_a_limit(observed: &Observation) -> Option<Limit> {
    let graph = &observed.graph;
    // The more round trips there are, the smaller a share of the latency makes them worth saving.
    let is_main_cost = |call: &&Call| {
        let bounds =
            [(MANY_ROUND_TRIPS, SPARE), (2.0 * MANY_ROUND_TRIPS, MOST), (VERY_MANY_ROUND_TRIPS, SIGNIFICANT)];
        bounds
            .iter()
            .any(|(trips, share)| call.round_trips >= Some(*trips) && graph.share(call.requests) >= *share)
    };
    let call = graph.calls.iter().find(is_main_cost)?;
    let (alarm, _) = chatty(graph, call).filter(|_| observed.load.demand.is_saturating)?;
    Some(Limit::outside(alarm, call.requests))
}

fn long_task(node: &Node) -> Option<Cause> {
    let ms = node.cpu_ms_per_request()? * node.threads.main().cores() / node.threads.cores();
    (node.is_event_loop() && ms >= LONG_TASK_MS).then(|| {
        let evidence = format!(
            "The event loop of {} ran for {} per request, and serves no other request meanwhile.",
            node.name,
            show::millis(ms)
        );
        let advice = "Take the long task off the event loop: run it in a worker thread or process, or make it cheaper.";
        (Alarm::note(FindingId::BlockedEventLoop, evidence, advice).about(node.name), 1.0)
    })
}
