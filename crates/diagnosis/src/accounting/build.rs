//! Builds the graph, and follows the requests down it from the front.

use plimsoll_model::result::{BlindSpotKind, Edge, Host, Role, ServerSide, Tier};

use super::counts::{self, Counts};
use super::graph::{Call, Graph, Inside, Node};
use super::replicas;
use super::threads::Threads;
use crate::products::{self, Kind, Product};

/// What the load generator knows of its requests.
pub struct Sent {
    /// Without it, the front's own count is used.
    pub in_flight: Option<f64>,
    pub per_second: Option<f64>,
    /// Whether they may be of several kinds.
    pub are_mixed: bool,
    /// Whether one connection carries several at once, so that the front's connections do not count them.
    pub share_connections: bool,
}

pub fn build(
    server: ServerSide<'_>,
    Sent { in_flight, per_second, are_mixed, share_connections }: Sent,
) -> Graph<'_> {
    let mut graph = shape(server, per_second);
    let mut counts: Vec<Counts> = (0..graph.nodes.len()).map(|index| own_counts(&graph, index)).collect();
    let is_front =
        |index: &usize| graph.nodes[*index].is_connected && graph.calls_to(*index).next().is_none();
    let fronts: Vec<usize> = (0..graph.nodes.len()).filter(is_front).collect();
    if let Some(each) = in_flight.filter(|_| share_connections).map(|all| all / fronts.len() as f64) {
        for index in &fronts {
            let front = &mut counts[*index];
            front.in_progress = front.in_progress.map(|_| (each - front.unaccepted - front.unread).max(0.0));
        }
    }
    let at_the_front: f64 = fronts.iter().filter_map(|index| counts[*index].total()).sum();
    let unaccepted = || counts.iter().map(|counts| counts.unaccepted).sum::<f64>();
    graph.in_flight = in_flight.unwrap_or_else(|| at_the_front.max(unaccepted()));
    for index in 0..graph.nodes.len() {
        let sent = match counts[index].total() {
            _ if graph.calls_to(index).next().is_some() => {
                graph.calls_to(index).map(|call| call.requests).sum()
            }
            Some(own) if fronts.contains(&index) => {
                graph.in_flight * own / at_the_front.max(f64::MIN_POSITIVE)
            }
            None if fronts.contains(&index) => graph.in_flight / fronts.len() as f64,
            own => own.unwrap_or(counts[index].unaccepted).min(graph.in_flight),
        };
        distribute(&mut graph, index, sent, &counts);
    }
    replicas::group(&mut graph, are_mixed);
    graph
}

/// Divides the requests that were `sent` to a node among its queues, its calls and its inside.
fn distribute(graph: &mut Graph, index: usize, sent: f64, counts: &[Counts]) {
    let mut own = counts[index];
    // Connections that a full listen queue has dropped wait for it too, in their clients.
    if let Some(total) = own.total().filter(|_| own.overflows) {
        own.unaccepted += (sent - total).max(0.0);
    }
    // It may have other clients. If it has fewer requests than were sent, the rest are on their way.
    let seen = own.total().unwrap_or(own.unaccepted + own.unread);
    let scale = if seen > sent { sent / seen } else { 1.0 };
    let in_progress = own.in_progress.map_or((sent - seen).max(0.0), |count| count * scale);

    let busy: Vec<f64> = graph.calls_from(index).map(|call| busy_connections(graph, call, counts)).collect();
    let all_busy: f64 = busy.iter().sum();
    for (call, busy) in graph.calls.iter_mut().filter(|call| call.from == index).zip(busy) {
        (call.busy, call.requests) =
            (busy, if all_busy > in_progress { busy * in_progress / all_busy } else { busy });
    }
    let (node, inside) = (&mut graph.nodes[index], (in_progress - all_busy).max(0.0));
    (node.unaccepted, node.unread, node.in_progress) =
        (own.unaccepted * scale, own.unread * scale, in_progress);
    node.is_counted &= own.in_progress.is_some();
    node.inside = match node.tier {
        Some((host, tier)) => counts::inside(host, tier, inside),
        None => Inside { unknown: inside, ..Inside::default() },
    };
}

/// Where the caller's sockets do not show it, the callee's requests are divided among its callers by their connections.
fn busy_connections(graph: &Graph, call: &Call, counts: &[Counts]) -> f64 {
    call.edge.awaiting.map(|awaiting| awaiting.mean).unwrap_or_else(|| {
        let all: f64 = graph.calls_to(call.to).map(|other| other.edge.open.mean).sum();
        let share = if all > 0.0 { call.edge.open.mean / all } else { 1.0 };
        counts[call.to].total().map_or(0.0, |total| total * share)
    })
}

fn own_counts(graph: &Graph, index: usize) -> Counts {
    let by_a_proxy = graph.calls_to(index).any(|call| graph.nodes[call.from].product.kind == Kind::Proxy);
    graph.nodes[index].tier.map(|(_, tier)| Counts::of(tier, by_a_proxy)).unwrap_or_default()
}

/// A tier, or the address of a dependency that is not watched.
#[derive(Clone, Copy)]
enum Target<'a> {
    Tier(&'a Host, &'a Tier),
    Address(&'a str),
}

impl PartialEq for Target<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Tier(_, one), Self::Tier(_, other)) => std::ptr::eq(*one, *other),
            (Self::Address(one), Self::Address(other)) => one == other,
            _ => false,
        }
    }
}

impl<'a> Target<'a> {
    fn tier(self) -> Option<(&'a Host, &'a Tier)> {
        match self {
            Self::Tier(host, tier) => Some((host, tier)),
            Self::Address(_) => None,
        }
    }

    fn edges(self, server: ServerSide<'a>) -> impl DoubleEndedIterator<Item = (&'a Edge, Self)> {
        self.tier().into_iter().flat_map(|(_, tier)| &tier.edges).map(move |edge| {
            let is_it = |(host, tier): &(&Host, &Tier)| {
                edge.to.as_ref().is_some_and(|to| (&to.host, &to.tier) == (&host.name, &tier.name))
            };
            let tier = server.known_tiers().find(is_it);
            (edge, tier.map_or(Self::Address(&edge.address), |(host, tier)| Self::Tier(host, tier)))
        })
    }

    /// A depth-first search, which puts each target before all that it calls.
    fn visit(self, server: ServerSide<'a>, seen: &mut Vec<Self>, order: &mut Vec<Self>) {
        if !seen.contains(&self) {
            seen.push(self);
            self.edges(server).rev().for_each(|(_, callee)| callee.visit(server, seen, order));
            order.insert(0, self);
        }
    }
}

/// The nodes and calls, without any requests yet.
fn shape(server: ServerSide<'_>, per_second: Option<f64>) -> Graph<'_> {
    let tiers: Vec<Target> = server.known_tiers().map(|(host, tier)| Target::Tier(host, tier)).collect();
    let is_front = |target: &&Target| target.tier().is_some_and(|(_, tier)| tier.role == Role::Front);
    let (mut seen, mut order, mut others) = (Vec::new(), Vec::new(), Vec::new());
    tiers.iter().filter(is_front).rev().for_each(|front| front.visit(server, &mut seen, &mut order));
    tiers.iter().for_each(|other| other.visit(server, &mut seen, &mut others));
    let connected = order.len();
    order.extend(others);

    let mut graph = Graph { per_second, ..Graph::default() };
    for (from, target) in order.iter().enumerate() {
        graph.nodes.push(node(server, *target, from < connected));
        for (edge, callee) in target.edges(server) {
            // A call to itself, or back to a caller, is left out. Its requests count as inside.
            let Some(to) = order.iter().position(|other| *other == callee).filter(|to| *to > from) else {
                continue;
            };
            let callee = callee.tier().map(|(_, tier)| tier);
            let round_trips = per_second.and_then(|rate| counts::round_trips(edge, callee, rate));
            let new_connections = counts::new_connections(edge, callee);
            graph.calls.push(Call { from, to, edge, busy: 0.0, requests: 0.0, round_trips, new_connections });
        }
    }
    graph
}

fn hides_backends(server: ServerSide, host: &Host) -> bool {
    let mut unseen = server.stack.into_iter().flat_map(|stack| &stack.unseen);
    unseen.any(|spot| spot.kind == BlindSpotKind::Descriptors && spot.host.as_ref() == Some(&host.name))
}

fn node<'a>(server: ServerSide, target: Target<'a>, is_connected: bool) -> Node<'a> {
    let (name, product, threads) = match target {
        Target::Tier(_, tier) => (tier.name.as_str(), Product::of(tier), Threads::of(tier)),
        Target::Address(address) => (address, &products::UNKNOWN, Threads::default()),
    };
    Node {
        name,
        tier: target.tier(),
        product,
        threads,
        is_connected,
        is_counted: target
            .tier()
            .is_some_and(|(host, tier)| !tier.edges.is_empty() || !hides_backends(server, host)),
        replica_group: None,
        unaccepted: 0.0,
        unread: 0.0,
        in_progress: 0.0,
        inside: Inside::default(),
    }
}
