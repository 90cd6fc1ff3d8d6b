//! Where the requests in flight are, as a diagram of the stack.

mod replicas;
#[cfg(test)]
mod tests;

use plimsoll_model::result::{self, Accounting, Call, Place, PlaceKind, Verdict};
use plimsoll_model::show;

use super::format::{self, REQUEST, join, list};
use crate::chart::diagram::{Arrow, Diagram, Node, NodeKind, Part};
use crate::document::Block;

/// A place with a smaller share of the latency gets no line, unless it is its tier's largest or the limit.
const MIN_PLACE_SHARE: f64 = 0.02;
/// The same for the requests that are unaccounted for, of which there are always a few, and for a full pool.
const MIN_SHARE: f64 = 0.05;
/// A tier with a smaller share, and no calls to it, took no part in the load.
const IDLE_SHARE: f64 = 0.001;
/// One round trip per request is what a reader expects.
const MIN_ROUND_TRIPS: f64 = 1.5;
const MIN_NEW_CONNECTIONS: f64 = 0.1;
/// With this many new connections per request they are not kept, so all of them are always in use.
const UNPOOLED: f64 = 0.5;
/// From this share of connections in use, their number may be what limits.
const NEARLY_FULL: f64 = 0.75;

/// `scope` names the run that it is from, in a result that has several. An invalid result has no diagram, because it
/// would be passed on without the warning.
pub fn block(verdict: &Verdict, scope: Option<&str>) -> Option<Block> {
    let accounting = verdict.accounting.as_ref().filter(|_| verdict.is_valid())?;
    let scope = scope.map(|scope| join([Some(scope.to_owned()), rate(accounting)], ", at "));
    Some(Block::Diagram(Diagram { scope, ..diagram(accounting)? }))
}

/// None if there is no tier, or no request was in flight.
pub fn diagram(accounting: &Accounting) -> Option<Diagram> {
    if accounting.nodes.is_empty() || accounting.in_flight <= 0.0 {
        return None;
    }
    let accounting = &replicas::merged(accounting);
    let mut nodes = tree(accounting);
    nodes.extend(unaccounted(accounting));
    let (title, first_heading, note) = match time(accounting, accounting.in_flight) {
        Some(_) => (
            "Where the latency goes",
            "Latency by tier",
            "Mean times per request, and mean numbers of requests. A box has a tier's own time. An arrow has the time \
             that its caller waits, which includes the tiers behind it.",
        ),
        None => (
            "Where the requests are",
            "Requests by tier",
            "Mean numbers of requests. A box has a tier's own. An arrow has those that its caller waits for, which \
             includes the tiers behind it.",
        ),
    };
    Some(Diagram {
        title: title.to_owned(),
        scope: None,
        note: note.to_owned(),
        headings: [first_heading, "Time", "Share", "Requests"],
        summary: ("In flight", summary(accounting, &nodes)),
        nodes,
    })
}

/// The load generator and all that it reaches, the busiest call first. A tier with several callers is shown in full
/// below the first.
fn tree(accounting: &Accounting) -> Vec<Node> {
    let is_used = used(accounting);
    let used_calls = || accounting.calls.iter().filter(|call| is_used[call.to]);
    let calls_to = |index| used_calls().filter(|call| call.to == index).count();
    let mut nodes = vec![generator(accounting)];
    let mut is_shown = vec![false; accounting.nodes.len()];
    // The fronts come first, and they reach all the others unless merging replicas made a circle.
    let mut roots = Vec::from_iter((0..accounting.nodes.len()).filter(|index| is_used[*index]));
    roots.sort_by_key(|index| *index > 0 && calls_to(*index) > 0);
    for root in roots {
        let mut pending = Vec::from_iter((!is_shown[root]).then_some((0, root, None)));
        while let Some((parent, index, call)) = pending.pop() {
            let arrow = call.map(|call| arrow(accounting, call, calls_to(index) > 1)).unwrap_or_default();
            let node = if std::mem::replace(&mut is_shown[index], true) {
                let name = accounting.nodes[index].name.clone();
                Node { name, kind: NodeKind::Repeat, remark: "see above".to_owned(), ..Node::default() }
            } else {
                let mut calls = Vec::from_iter(used_calls().filter(|call| call.from == index));
                calls.sort_by(|a, b| b.requests.total_cmp(&a.requests));
                pending.extend(calls.into_iter().rev().map(|call| (nodes.len(), call.to, Some(call))));
                tier(accounting, &accounting.nodes[index])
            };
            nodes.push(Node { parent: Some(parent), arrow, ..node });
        }
    }
    nodes
}

/// Whether each node is worth a row. A proxy may hold idle connections to the backends of other sites.
fn used(accounting: &Accounting) -> Vec<bool> {
    let Accounting { nodes, calls, .. } = accounting;
    let is_busy = |call: &Call| call.requests > 0.0 || call.round_trips_per_request > Some(0.0);
    let takes_part = |(index, node): (usize, &result::Node)| {
        index == 0
            || accounting.share(node.requests()) >= IDLE_SHARE
            || node.places.iter().any(|place| place.is_limit)
            || calls.iter().any(|call| call.to == index && is_busy(call))
    };
    let mut is_used = Vec::from_iter(nodes.iter().enumerate().map(takes_part));
    // Idle replicas beside a busy one show that the load is uneven.
    let groups = Vec::from_iter(
        nodes.iter().zip(&is_used).filter_map(|(node, used)| node.replica_group.filter(|_| *used)),
    );
    for (node, used) in nodes.iter().zip(&mut is_used) {
        *used |= node.replica_group.is_some_and(|group| groups.contains(&group));
    }
    while let Some(call) = calls.iter().find(|call| is_used[call.to] && !is_used[call.from]) {
        is_used[call.from] = true;
    }
    is_used
}

fn generator(accounting: &Accounting) -> Node {
    let whole = part(accounting, accounting.in_flight, "in flight");
    let remark = join([Some(whole.label()), rate(accounting)], " at ");
    Node { remark, ..node("load generator", NodeKind::Source, whole) }
}

fn rate(accounting: &Accounting) -> Option<String> {
    accounting.per_second.map(|rate| format::rate(rate, REQUEST))
}

fn unaccounted(accounting: &Accounting) -> Option<Node> {
    let rest = part(accounting, accounting.unaccounted, "in transit or not seen");
    let remark = "in no tier that was seen".to_owned();
    (rest.share >= MIN_SHARE).then(|| Node { remark, ..node("unaccounted", NodeKind::Remainder, rest) })
}

/// A node of one part.
fn node(name: &str, kind: NodeKind, only: Part) -> Node {
    let (name, time, share) = (name.to_owned(), only.time.clone(), only.share);
    Node { name, kind, time, share, parts: vec![only], ..Node::default() }
}

fn tier(accounting: &Accounting, tier: &result::Node) -> Node {
    if !tier.is_watched {
        let is_limit = tier.places.iter().any(|place| place.is_limit);
        let inside = Part { is_limit, ..part(accounting, tier.requests(), "inside, not watched") };
        return Node { remark: "not watched".to_owned(), ..node(&tier.name, NodeKind::Opaque, inside) };
    }
    let matters = |(rank, place): &(usize, &Place)| {
        *rank == 0 || place.is_limit || accounting.share(place.requests) >= MIN_PLACE_SHARE
    };
    let parts = tier.places.iter().enumerate().filter(matters).map(|(_, place)| Part {
        is_limit: place.is_limit,
        ..part(accounting, place.requests, words(place.kind))
    });
    let cpu = tier.cores.map(|cores| format!("{} CPU", show::percent(cores)));
    let whole = node(&tier.name, NodeKind::Tier, part(accounting, tier.requests(), "seen inside"));
    let remark = join([Some(counted(tier.requests(), "request")), cpu], " · ");
    if tier.places.is_empty() {
        Node { remark, ..whole }
    } else {
        Node { remark, parts: parts.collect(), ..whole }
    }
}

/// They follow a number of requests.
fn words(kind: PlaceKind) -> &'static str {
    match kind {
        PlaceKind::Queue => "in its queue",
        PlaceKind::Cpu => "on the CPU",
        PlaceKind::ConnectionPool => "awaiting a connection",
        PlaceKind::Lock => "awaiting a lock",
        PlaceKind::Disk => "awaiting the disk",
        PlaceKind::Sleep => "asleep",
        PlaceKind::Unknown => "inside, cause not seen",
    }
}

fn part(accounting: &Accounting, requests: f64, words: &str) -> Part {
    Part {
        count: count(requests),
        words: words.to_owned(),
        time: time(accounting, requests),
        share: if requests > 0.0 { accounting.share(requests).min(1.0) } else { 0.0 },
        is_limit: false,
    }
}

/// `is_shared` if the tier has other callers too. Only the arrows then tell whose requests it has.
fn arrow(accounting: &Accounting, call: &Call, is_shared: bool) -> Arrow {
    let new = call.new_connections_per_request.filter(|new| *new >= MIN_NEW_CONNECTIONS);
    let round_trips = call.round_trips_per_request.filter(|trips| *trips >= MIN_ROUND_TRIPS);
    // Requests may share a connection, as in HTTP/2.
    let in_use = call.requests.min(call.connections);
    let is_pool = call.connections >= 0.5 && new.is_none_or(|new| new < UNPOOLED);
    let is_full =
        is_pool && in_use >= NEARLY_FULL * call.connections && accounting.share(in_use) >= MIN_SHARE;
    let waiting = time(accounting, call.requests).unwrap_or_else(|| counted(call.requests, "request"));
    let is_notable = is_shared || new.or(round_trips).is_some() || is_full;
    let labels = [
        Some(format!("{waiting} in calls")),
        is_pool.then(|| format!("{} of {} in use", count(in_use), counted(call.connections, "connection"))),
        round_trips.map(|trips| format!("{}/req", counted(trips, "round trip"))),
        new.map(|new| format!("{}/req", counted(new, "new connection"))),
    ];
    Arrow { labels: labels.into_iter().flatten().collect(), is_notable }
}

/// `16 requests: nginx has 12 in its queue (34 ms, the limit) and 4 asleep (11 ms)`.
fn summary(accounting: &Accounting, nodes: &[Node]) -> String {
    let part =
        |part: &Part| match join([part.time.clone(), part.is_limit.then(|| "the limit".to_owned())], ", ") {
            notes if notes.is_empty() => part.label(),
            notes => format!("{} ({notes})", part.label()),
        };
    let places = nodes.iter().filter_map(|node| {
        let parts = list(&Vec::from_iter(node.parts.iter().map(part)));
        match node.kind {
            NodeKind::Tier | NodeKind::Opaque => Some(format!("{} has {parts}", node.name)),
            NodeKind::Remainder => Some(parts),
            NodeKind::Source | NodeKind::Repeat => None,
        }
    });
    format!("{}: {}", counted(accounting.in_flight, "request"), Vec::from_iter(places).join("; "))
}

fn time(accounting: &Accounting, requests: f64) -> Option<String> {
    accounting.ms(requests).map(|ms| if ms > 0.0 { show::millis(ms.max(0.001)) } else { "0 ms".to_owned() })
}

/// A mean number, to the precision that sampling gives.
fn count(mean: f64) -> String {
    match mean {
        ..=0.0 => "0".to_owned(),
        ..0.01 => "<0.01".to_owned(),
        ..0.1 => show::number((mean * 100.0).round() / 100.0),
        ..10.0 => show::number((mean * 10.0).round() / 10.0),
        _ => show::number(mean.round()),
    }
}

fn counted(mean: f64, noun: &str) -> String {
    let count = count(mean);
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}
