//! What a tier's own sockets and threads say of the requests in it, before that is set against its callers' counts.

use plimsoll_model::result::ThreadState::{Child, Disk, Polling, Sleeping, Socket};
use plimsoll_model::result::{AcceptedBasis, Edge, Host, Listener, Tier};

use super::graph::Inside;
use super::threads::Threads;
use crate::products::{COMPILER_THREADS, Kind, Product};
use crate::thresholds::{FULL, MOST};

#[derive(Debug, Clone, Copy, Default)]
pub struct Counts {
    pub unaccepted: f64,
    pub unread: f64,
    /// Whether a listen queue was mostly full.
    pub overflows: bool,
    /// `None` if its connections were not seen.
    pub in_progress: Option<f64>,
}

impl Counts {
    pub fn of(tier: &Tier, is_called_by_a_proxy: bool) -> Self {
        let in_progress = tier.inbound.as_ref().and_then(|inbound| match inbound.in_progress {
            Some(counted) => Some(counted.mean),
            None if !tier.listeners.iter().any(Listener::is_unix) => None,
            None => estimate_in_progress(tier, inbound.open.mean - inbound.unread.mean, is_called_by_a_proxy),
        });
        Self {
            unaccepted: tier.listeners.iter().map(|listener| listener.queue.mean).sum(),
            unread: tier.inbound.as_ref().map_or(0.0, |inbound| inbound.unread.mean),
            overflows: tier.listeners.iter().any(|listener| listener.full_share >= Some(MOST)),
            in_progress,
        }
    }

    pub fn total(self) -> Option<f64> {
        Some(self.unaccepted + self.unread + self.in_progress?)
    }
}

/// A Unix socket does not show who sent last, so this works out how many of the `open` ones have a request.
fn estimate_in_progress(tier: &Tier, open: f64, is_called_by_a_proxy: bool) -> Option<f64> {
    let (threads, product) = (Threads::of(tier), Product::of(tier));
    let are_short =
        tier.accepted.as_ref().and_then(|accepted| accepted.kept_share).is_some_and(|kept| kept < MOST);
    let busy = match (&tier.sessions, product.kind) {
        (Some(sessions), _) => sessions.connecting + sessions.active + sessions.waiting_for_lock,
        // A proxy has nothing else to wait for, so its own count then limits this one.
        _ if is_called_by_a_proxy || (are_short && !product.is_store()) => open,
        _ if threads.active() == 0.0 => return None,
        // The thread of an idle session waits for its client.
        (_, Kind::Database) => open - threads.count(&[Socket]),
        (_, Kind::KeyValueStore) => 1.0 - threads.main().count(&[Polling]),
        _ => threads.working() + tier.edges.iter().filter_map(|edge| Some(edge.awaiting?.mean)).sum::<f64>(),
    };
    Some(busy.min(open).max(0.0))
}

/// Divides the `requests` inside a tier among what its threads were seen to do. The rest stay unknown.
pub fn inside(host: &Host, tier: &Tier, requests: f64) -> Inside {
    let threads = Threads::of(tier);
    let waited_for_a_core = tier.cpu.waited_seconds.unwrap_or(0.0) / host.seconds.max(f64::MIN_POSITIVE);
    let runnable =
        tier.cpu.cores.unwrap_or(0.0) - threads.named(COMPILER_THREADS).cores() + waited_for_a_core;
    let at_file_locks: f64 = tier.file_locks.iter().map(|lock| lock.waiting).sum();
    let at_database_locks = tier.sessions.as_ref().map_or(0.0, |sessions| sessions.waiting_for_lock);
    let mut left = requests;
    let mut take = |seen: f64| {
        let taken = seen.clamp(0.0, left.max(0.0));
        left -= taken;
        taken
    };
    let (lock, disk, cpu) =
        (take(at_file_locks + at_database_locks), take(threads.count(&[Disk])), take(runnable));
    // A runtime's housekeeping threads sleep too. Only a pool with a thread for each request sleeps for them.
    let pool = threads.pool();
    let in_pool = if pool.count(&[Polling]) < MOST { pool.count(&[Sleeping, Child]) } else { 0.0 };
    let sleep = take(threads.main().count(&[Sleeping, Child]) + in_pool);
    Inside { cpu, lock, disk, sleep, unknown: left.max(0.0) }
}

/// The new connections on an edge per request.
pub fn new_connections(edge: &Edge, callee: Option<&Tier>) -> Option<f64> {
    let counted =
        callee.and_then(|tier| tier.accepted.as_ref()).filter(|all| all.basis != AcceptedBasis::AtLeast);
    // The kernel does not count Unix connections. If they do not last, a request is taken to open one.
    let assumed = edge.kept_share.map(|kept| if kept < 1.0 - FULL { 1.0 } else { 0.0 });
    counted.and_then(|accepted| accepted.per_request).or(assumed)
}

/// The round trips on an edge per request.
pub fn round_trips(edge: &Edge, callee: Option<&Tier>, per_second: f64) -> Option<f64> {
    let on_short =
        edge.round_trips_per_connection.zip(new_connections(edge, callee)).map(|(each, new)| each * new);
    let counted = edge.round_trips_per_second.map(|rate| rate / per_second);
    // A store is woken once for each statement, or less often if it is busy.
    let store = callee.filter(|tier| edge.is_unix() && Product::of(tier).is_store());
    let by_wakeups = store.map(|tier| Threads::of(tier).wakeups_per_second() / per_second);
    [on_short, counted, by_wakeups].into_iter().flatten().reduce(f64::max).filter(|trips| trips.is_finite())
}
