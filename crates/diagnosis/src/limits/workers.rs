//! A tier takes no more requests, because its own workers, threads or connections are all in use.

use plimsoll_model::result::ThreadState::Socket;
use plimsoll_model::result::{FindingId, LogErrorKind, PlaceKind};
use plimsoll_model::show;

use super::limit::Limit;
use crate::accounting::{Graph, Node, mean_count};
use crate::alarm::Alarm;
use crate::products::{Product, in_brackets};
use crate::signals::observation::Observation;
use crate::signals::server::Logged;
use crate::thresholds::{FULL_WITH_HANDOVER, MIN_WAITING, MOST, SPARE};

pub fn find(observed: &Observation, index: usize) -> Option<Limit> {
    let (graph, node) = (&observed.graph, &observed.graph.nodes[index]);
    if node.product.is_event_driven() && node.is_counted && queued_inside(node).is_none() {
        return connection_limit(observed, index);
    }
    let (inside, workers) = queued_inside(node).unwrap_or((0.0, node.in_progress));
    let waiting =
        inside + observed.standing_queue_at(node).filter(|_| !node.product.is_store()).unwrap_or(0.0);
    if !node.holds_up(waiting) {
        return None;
    }
    let taken = match node.tier.and_then(|(_, tier)| tier.inbound.as_ref()) {
        Some(inbound) if workers < MOST * inbound.open.mean && node.unread < MIN_WAITING && inside == 0.0 => {
            format!(", while idle keep-alive connections hold its {} workers", mean_count(inbound.open.mean))
        }
        Some(_) => format!(
            ", which works on {} at a time{}",
            workers.round().max(1.0),
            what_they_wait_for(graph, index, workers)
        ),
        None => String::new(),
    };
    let evidence = format!("{} wait for a worker of {}{taken}.", graph.of_all(waiting), node.name);
    let unseen = graph
        .calls_from(index)
        .find(|call| graph.nodes[call.to].tier.is_none() && call.requests >= MOST * workers);
    let caveat = match unseen {
        _ if !node.is_counted => {
            " What they wait for was not seen: if it is a lock or a full backend, more will not help."
        }
        Some(_) => " That helps only if the backend can take more, which was not seen.",
        None => "",
    };
    let alarm = Alarm::note(FindingId::WorkerPool, evidence, advice(node.name, node.product) + caveat)
        .about(node.name);
    let holders = graph.with_all_behind(vec![index]);
    Some(Limit::new(alarm, index, PlaceKind::Queue, waiting).held_by(workers, holders))
}

pub fn advice(name: &str, product: &Product) -> String {
    format!("Give {name} more workers or threads{}.", in_brackets(product.workers))
}

/// The requests that a tier has read and no thread works on, and the threads, if those are all taken.
fn queued_inside(node: &Node) -> Option<(f64, f64)> {
    let pool = node.threads.pool();
    let in_calls = node.in_progress - node.inside.total();
    let taken = pool.working() + pool.count(&[Socket]).min(in_calls + MOST);
    let waiting = (node.in_progress - pool.active()).min(node.inside.unknown);
    // One thread that sleeps may be a runtime's own.
    let holds_requests = pool.active() >= 2.0 || pool.count(&[Socket]) >= FULL_WITH_HANDOVER;
    (holds_requests && taken >= SPARE * pool.active() && node.is_queue(waiting))
        .then_some((waiting, pool.active()))
}

/// `, and spends 96% of that time waiting for postgres`.
fn what_they_wait_for(graph: &Graph, index: usize, workers: f64) -> String {
    let call = graph.calls_from(index).max_by(|a, b| a.requests.total_cmp(&b.requests));
    let clause = call.filter(|call| call.requests >= MOST * workers).map(|call| {
        let share = show::percent((call.requests / workers).min(1.0));
        format!(" and spends {share} of that time waiting for {}", graph.nodes[call.to].name)
    });
    clause.unwrap_or_default()
}

/// A server with no workers to run out of leaves connections in its listen queue only if it has a limit on them.
fn connection_limit(observed: &Observation, index: usize) -> Option<Limit> {
    let (graph, node) = (&observed.graph, &observed.graph.nodes[index]);
    let open = node.tier?.1.inbound.as_ref()?.open;
    observed.standing_queue_at(node).filter(|_| node.unaccepted >= MIN_WAITING.max(node.unread))?;
    let evidence = format!(
        "{} wait to be accepted by {}, which never had more than {} open.",
        graph.of_all(node.unaccepted),
        node.name,
        show::counted(open.max.round() as u64, "connection"),
    );
    let advice =
        format!("Raise the connection limit of {}{}.", node.name, in_brackets(node.product.connections));
    let alarm = Alarm::note(FindingId::ServerConnectionLimit, evidence, advice).about(node.name);
    let holders = graph.with_all_behind(vec![index]);
    Some(Limit::new(alarm, index, PlaceKind::Queue, node.unaccepted).held_by(node.in_progress, holders))
}

/// Servers log a lack of workers even when they only lack spare ones, so this counts only if their queues were not seen.
pub fn logged(observed: &Observation) -> Option<Limit> {
    let logged = Logged::find(observed.server, LogErrorKind::Workers)?;
    let is_credible = observed.load.demand.is_saturating && observed.generator.has_headroom();
    (is_credible && observed.server.front().is_none()).then(|| {
        let advice = advice(logged.writer, Product::named(logged.writer));
        Limit::outside(
            Alarm::note(FindingId::WorkerPool, format!("{logged}."), advice).about(logged.writer),
            0.0,
        )
    })
}
