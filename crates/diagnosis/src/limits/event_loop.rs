//! An event loop sits in a blocking call, so that all its other requests wait.

use plimsoll_model::result::ThreadState::{self, *};
use plimsoll_model::result::{FindingId, PlaceKind};
use plimsoll_model::show;

use super::limit::Limit;
use crate::accounting::{Node, Threads};
use crate::alarm::Alarm;
use crate::products::{EVENT_LOOP_THREADS, Kind};
use crate::signals::observation::Observation;
use crate::thresholds::{FULL_WITH_HANDOVER, MIN_WAITING, MOST, SIGNIFICANT};

const BLOCKING: &[(&[ThreadState], &str)] = &[
    (&[Sleeping, ParkedWithTimeout], "a sleep or a timed wait"),
    (&[Socket], "a blocking read of a socket"),
    (&[Parked], "a wait for another thread"),
    (&[Disk, FileLock], "a file operation"),
    (&[Child], "a wait for another program"),
];

pub fn blocked(observed: &Observation, index: usize) -> Option<Limit> {
    let (graph, node) = (&observed.graph, &observed.graph.nodes[index]);
    let (blocked, seen) = in_blocking_calls(node).or_else(|| leaves_requests_unread(observed, node))?;
    let waiting = node.queued() + (node.in_progress - blocked).clamp(0.0, node.inside.unknown);
    // A loop that is blocked reads nothing. If nothing is unread, the threads that wait are idle ones.
    let is_behind = node.queued() >= MIN_WAITING.max(SIGNIFICANT / 2.0 * node.total());
    (is_behind && node.holds_up(waiting)).then(|| {
        let evidence = format!("{} wait for the event loop of {}, which {seen}.", graph.of_all(waiting), node.name);
        let advice = "Take the blocking call off the event loop: use its asynchronous form, or run it in a thread pool.";
        let alarm = Alarm::note(FindingId::BlockedEventLoop, evidence, advice).about(node.name);
        let callees = graph.calls_from(index).map(|call| call.to).collect();
        Limit::new(alarm, index, PlaceKind::Queue, waiting).held_by(blocked, graph.with_all_behind(callees))
    })
}

/// How many loops were blocked, and a clause that says in what.
fn in_blocking_calls(node: &Node) -> Option<(f64, String)> {
    let loops = event_loops(node)?;
    let counts = BLOCKING.iter().map(|(states, name)| (loops.count(states), *name));
    let blocked: f64 = counts.clone().map(|(count, _)| count).sum();
    let (_, name) = counts.max_by(|a, b| a.0.total_cmp(&b.0))?;
    // A worker that blocks holds one connection. An event loop holds many.
    let open = node.tier?.1.inbound.as_ref()?.open.mean;
    let is_a_loop = node.product.is_event_driven() || open >= 2.0 * (blocked + loops.count(&[Running]));
    let is_full = blocked >= SIGNIFICANT && blocked + loops.count(&[Running]) >= FULL_WITH_HANDOVER;
    (is_a_loop && is_full).then(|| {
        let share = blocked / (blocked + loops.count(&[Running])).ceil();
        (blocked, format!("spent {} of the time in {name}", show::percent(share.min(1.0))))
    })
}

/// The threads that would run a tier's event loops.
fn event_loops<'a>(node: &Node<'a>) -> Option<Threads<'a>> {
    let (named, others) = (node.threads.named(EVENT_LOOP_THREADS), node.threads.other_than_main());
    if named.active() > 0.0 {
        return Some(named);
    }
    // If other threads do most of the work, the first thread is not the loop, and may wait for anything.
    let main = node.threads.main();
    let is_the_loop =
        node.product.kind == Kind::EventLoop || main.wakeups_per_second() >= others.wakeups_per_second();
    (node.product.kind != Kind::Database && is_the_loop).then_some(main)
}

/// A call that blocks in a loop of its own, as Node's `execSync` does, looks like polling.
fn leaves_requests_unread(observed: &Observation, node: &Node) -> Option<(f64, String)> {
    let unread = node.tier?.1.inbound.as_ref()?.unread;
    let running = node.threads.main().count(&[Running]);
    let is_always = unread.mean >= MOST * unread.max && node.unread >= SIGNIFICANT * node.total();
    let is_blocked = node.product.kind == Kind::EventLoop && running < MOST && is_always;
    observed.standing_queue_at(node).filter(|_| is_blocked)?;
    Some((1.0, format!("left them unread although it ran only {} of the time", show::percent(running))))
}
