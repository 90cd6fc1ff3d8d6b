//! A tier's connections to a backend are all in use, and requests wait inside it for one.

use plimsoll_model::result::{FindingId, PlaceKind, ThreadState};

use super::limit::Limit;
use crate::accounting::{Call, Graph, Node, mean_count};
use crate::alarm::Alarm;
use crate::products::{Kind, in_brackets};
use crate::signals::observation::Observation;
use crate::thresholds::{FULL, FULL_WITH_HANDOVER, MOST, ONE_AT_A_TIME, SIGNIFICANT};

/// The connections from one node to a backend and its replicas.
struct Pool {
    to: Vec<usize>,
    /// The most that were open at once. A proxy limits those in use, and keeps idle ones beside them.
    size: f64,
    open: f64,
    busy: f64,
    requests: f64,
}

impl Pool {
    fn of(graph: &Graph, call: &Call) -> Self {
        let to: Vec<usize> = graph.with_replicas(call.to).collect();
        let calls = graph.calls_from(call.from).filter(|other| to.contains(&other.to));
        let sum = |value: fn(&Call) -> f64| calls.clone().map(value).sum();
        Self {
            size: match graph.nodes[call.from].product.kind {
                Kind::Proxy => sum(|call| call.edge.awaiting.unwrap_or(call.edge.open).max),
                _ => sum(|call| call.edge.open.max),
            },
            open: sum(|call| call.edge.open.mean),
            busy: sum(|call| call.busy),
            requests: sum(|call| call.requests),
            to,
        }
    }

    /// Without a limit, the number in use varies by more than its square root.
    fn is_pinned(&self) -> bool {
        self.busy >= FULL * self.size && self.size - self.busy <= self.busy.sqrt() / 2.0
    }
}

pub fn find(observed: &Observation, index: usize) -> Option<Limit> {
    let (graph, node) = (&observed.graph, &observed.graph.nodes[index]);
    let waiting = node.inside.unknown;
    if !node.is_counted || !node.is_queue(waiting) {
        return None;
    }
    let full = graph.calls_from(index).filter_map(|call| {
        let pool = Pool::of(graph, call);
        Some((in_use(observed, call, &pool).filter(|_| pool.size > 0.0)?, pool))
    });
    // A request that holds a database connection while it calls a service fills both, but only one has a limit.
    let rank = |pool: &Pool| (graph.nodes[pool.to[0]].product.is_store(), (pool.requests * 1e3) as u64);
    let (in_use, pool) = full.max_by_key(|(_, pool)| rank(pool))?;
    let backend = &graph.nodes[pool.to[0]];
    if pool.size < ONE_AT_A_TIME && !has_a_pool_of_one(observed, node, backend) {
        return None;
    }
    let evidence = format!(
        "{} wait in {} for a connection to {}: {} of its {} {}.",
        graph.of_all(waiting),
        node.name,
        backend.name,
        mean_count(in_use.connections),
        mean_count(pool.size),
        if in_use.is_held { "were taken, though mostly idle" } else { "were busy" },
    );
    let otherwise = match () {
        _ if pool.size < ONE_AT_A_TIME => {
            " If it is larger already, look for a lock that is held around the call."
        }
        _ if in_use.is_held => " Or return each connection sooner, and not after other work.",
        _ if backend.tier.is_none() => " That helps only if the backend can take more, which was not seen.",
        _ => "",
    };
    let advice = format!(
        "Raise the size of the connection pool from {} to {}{}.{otherwise}",
        node.name,
        backend.name,
        in_brackets(
            node.product
                .pool
                .filter(|_| node.product.kind == Kind::Proxy || backend.product.kind == Kind::Database)
        )
    );
    let alarm = Alarm::note(FindingId::ConnectionPool, evidence, advice).about(node.name);
    let holders = graph.with_all_behind(pool.to);
    Some(Limit::new(alarm, index, PlaceKind::ConnectionPool, waiting).held_by(in_use.connections, holders))
}

/// A client opens a second connection when it needs one, so a single one usually means a lock around the call. But an
/// event loop has no locks, and threads wait for a pool with a timeout.
fn has_a_pool_of_one(observed: &Observation, node: &Node, backend: &Node) -> bool {
    let waits_with_timeout = node.is_queue(node.threads.pool().count(&[ThreadState::ParkedWithTimeout]));
    // A proxy may also send many requests at once over one connection of HTTP/2.
    (node.product.kind == Kind::Proxy && observed.queueing.is_seen())
        || (backend.product.is_store() && (node.is_event_loop() || waits_with_timeout))
}

struct InUse {
    connections: f64,
    /// They are taken, but mostly await no response.
    is_held: bool,
}

/// `None` unless the pool is full.
fn in_use(observed: &Observation, call: &Call, pool: &Pool) -> Option<InUse> {
    let (node, backend) = (&observed.graph.nodes[call.from], &observed.graph.nodes[call.to]);
    // The requests inside may be in a timer, and not in a queue. A proxy has none.
    let is_queue =
        node.product.kind == Kind::Proxy || observed.queueing.is_seen() || node.parked_requests().is_some();
    let is_busy = |connections: f64| observed.is_at_least(connections / pool.size, FULL_WITH_HANDOVER);
    let is_slowed = !observed.load.demand.is_uncontended;
    // A database's connection carries one statement at a time, so even one or two that are always busy are a limit.
    let is_pinned = pool.is_pinned() && (pool.size > 2.0 || backend.product.kind == Kind::Database);
    // Short calls leave a connection with its caller for much of the time. A lock would allow only one at once.
    let is_shared = is_queue && pool.busy >= MOST * pool.size && pool.busy > 1.0 / FULL;
    if (is_pinned && observed.load.demand.is_saturating)
        || ((is_queue || is_slowed) && is_busy(pool.busy))
        || is_shared
    {
        return Some(InUse { connections: pool.busy, is_held: false });
    }
    if observed.cpu.saturated.is_some() || !is_busy(pool.open) || !backend.product.is_store() {
        return None;
    }
    let sessions = backend.tier.and_then(|(_, tier)| tier.sessions.as_ref());
    let in_transactions = sessions.map(|sessions| sessions.idle_in_transaction + pool.busy).filter(|held| {
        is_busy(*held)
            && (is_queue || is_slowed || observed.load.demand.is_saturating && pool.size - held <= MOST)
    });
    // Otherwise only the number shows it: as many requests are served at once as there are connections.
    let in_other_calls = observed
        .graph
        .calls_from(call.from)
        .filter_map(|other| other.edge.awaiting.filter(|_| other.to != call.to));
    let pinned = in_other_calls
        .filter(|calls| is_slowed && calls.max <= pool.size && calls.mean >= MOST * pool.size)
        .map(|calls| calls.max)
        .next();
    let served =
        node.parked_requests().map(|parked| parked.served).or(observed.queueing.served_at_once()).or(pinned);
    let matches =
        |served: &f64| (served - pool.size).abs() <= SIGNIFICANT * pool.size + 0.5 && pool.size >= 2.0;
    let connections = in_transactions.or(served.filter(matches))?.min(pool.size);
    Some(InUse { connections, is_held: true })
}
