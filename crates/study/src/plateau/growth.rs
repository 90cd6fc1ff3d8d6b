//! Where the requests waited that a higher load added.

use std::collections::BTreeSet;
use std::fmt;

use plimsoll_model::result::{Accounting, Measurement, Node, PlaceKind, RunResult};
use plimsoll_model::show;

/// The share of the added requests that must wait for the limit. The rest allows for the error of sampling, and for
/// the little throughput that a plateau still gains, which adds requests everywhere.
const MIN_SHARE: f64 = 2.0 / 3.0;
/// Fewer added requests than this, or than this share of those in flight, are the noise between two runs.
const MIN_REQUESTS: f64 = 0.5;
const MIN_RISE: f64 = 0.1;
/// The evidence names this many places at most, each with at least this share of the added requests.
const MAX_NAMED: usize = 3;
const MIN_NAMED_SHARE: f64 = 0.05;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Location {
    /// The index of a node in the heavier run's accounting, and a place in it.
    Node(usize, PlaceKind),
    Unaccounted,
    /// Requests that were due, and that the load generator had no free connection for.
    Backlog,
}

/// The difference between the accountings of two runs. As text, it is a clause.
pub struct Growth<'a> {
    heavier: &'a Accounting,
    /// The mean number of requests that each location gained, the most first. Those that gained none are left out.
    gains: Vec<(Location, f64)>,
    /// The least gain that is not noise.
    noise: f64,
}

impl<'a> Growth<'a> {
    /// `None` unless both runs have an accounting.
    pub fn between(lighter: &RunResult, heavier: &'a RunResult) -> Option<Self> {
        let (before, after) = (lighter.verdict.accounting.as_ref()?, heavier.verdict.accounting.as_ref()?);
        let mut gains = vec![
            (Location::Unaccounted, after.unaccounted - before.unaccounted),
            (Location::Backlog, mean_backlog(&heavier.measurement) - mean_backlog(&lighter.measurement)),
        ];
        for (index, node) in after.nodes.iter().enumerate() {
            // The order of the nodes may differ, and a backend may have been found only under the higher load.
            let earlier = before.nodes.iter().find(|earlier| earlier.name == node.name);
            gains.extend(gains_in(node, earlier).map(|(kind, gain)| (Location::Node(index, kind), gain)));
        }
        gains.retain(|(_, gain)| *gain > 0.0);
        gains.sort_by(|a, b| b.1.total_cmp(&a.1));
        Some(Self { heavier: after, gains, noise: MIN_REQUESTS.max(MIN_RISE * before.in_flight) })
    }

    /// Whether the added requests waited in the place that is marked as the limit, or in the queues in front of it.
    /// With `includes_replicas`, the same place in its peers counts too: equal replicas fill up together.
    pub fn went_to_the_limit(&self, includes_replicas: bool) -> bool {
        let Some((nodes, kind)) = self.limit(includes_replicas) else { return false };
        let callers = callers_of(self.heavier, &nodes);
        let waits_for_it = |location| match location {
            Location::Node(node, place) if nodes.contains(&node) => {
                place == kind || place == PlaceKind::Queue
            }
            Location::Node(node, PlaceKind::Queue | PlaceKind::ConnectionPool) => callers.contains(&node),
            _ => false,
        };
        // The backlog is in front of every place, so it must not outweigh what was seen in the server.
        match self.gained(|location| location != Location::Backlog) {
            sent if sent >= self.noise => self.gained(waits_for_it) >= MIN_SHARE * sent,
            _ => {
                let places = self.heavier.nodes.iter().enumerate().flat_map(|(index, node)| {
                    node.places.iter().map(move |place| (Location::Node(index, place.kind), place.requests))
                });
                let at_the_limit: f64 = places
                    .filter(|(location, _)| waits_for_it(*location))
                    .map(|(_, requests)| requests)
                    .sum();
                self.gained(|location| location == Location::Backlog) >= self.noise
                    && self.heavier.share(at_the_limit) >= 0.5
            }
        }
    }

    /// The nodes and the place of the limit, unless what requests wait for there was not seen.
    fn limit(&self, includes_replicas: bool) -> Option<(BTreeSet<usize>, PlaceKind)> {
        let (limiting, place) = self.heavier.limit().filter(|(_, place)| place.kind != PlaceKind::Unknown)?;
        let group = limiting.replica_group.filter(|_| includes_replicas);
        let is_limiting =
            |node: &Node| node.name == limiting.name || (group.is_some() && node.replica_group == group);
        let nodes = self.heavier.nodes.iter().enumerate().filter(|(_, node)| is_limiting(node));
        Some((nodes.map(|(index, _)| index).collect(), place.kind))
    }

    fn gained(&self, is_counted: impl Fn(Location) -> bool) -> f64 {
        self.gains.iter().filter(|(location, _)| is_counted(*location)).map(|(_, gain)| gain).sum()
    }

    fn describe(&self, location: Location) -> String {
        let (node, kind) = match location {
            Location::Node(index, kind) => (&self.heavier.nodes[index], kind),
            Location::Unaccounted => return "outside the watched tiers".to_owned(),
            Location::Backlog => return "in the load generator's backlog".to_owned(),
        };
        let name = &node.name;
        match kind {
            PlaceKind::Queue => format!("in the queue of {name}"),
            PlaceKind::Cpu => format!("for the CPU in {name}"),
            PlaceKind::ConnectionPool => format!("for the connection pool of {name}"),
            PlaceKind::Lock => format!("for a lock in {name}"),
            PlaceKind::Disk => format!("for the disk in {name}"),
            PlaceKind::Sleep => format!("asleep in {name}"),
            PlaceKind::Unknown if node.is_watched => format!("inside {name} (on what was not seen)"),
            PlaceKind::Unknown => format!("inside {name} (which is not watched)"),
        }
    }
}

impl fmt::Display for Growth<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let total = self.gained(|_| true);
        if total < self.noise {
            return f.write_str("the number of waiting requests did not rise");
        }
        let requests = |count: f64| {
            show::number(if count >= 10.0 { count.round() } else { (count * 10.0).round() / 10.0 })
        };
        let is_named = |gain: f64| gain >= MIN_NAMED_SHARE * total;
        write!(f, "the number of waiting requests rose by {}", requests(total))?;
        for (index, (location, gain)) in self.gains.iter().enumerate().take(MAX_NAMED) {
            if index == 0 || is_named(*gain) {
                write!(
                    f,
                    "{} {} {}",
                    if index == 0 { ":" } else { "," },
                    requests(*gain),
                    self.describe(*location)
                )?;
            }
        }
        Ok(())
    }
}

/// What a node gained, divided among the places that grew. Requests that only moved between its places are no gain:
/// one run may know what they wait for, and the other not.
fn gains_in(node: &Node, earlier: Option<&Node>) -> impl Iterator<Item = (PlaceKind, f64)> {
    let before = move || earlier.into_iter().flat_map(|earlier| &earlier.places);
    let rises = node.places.iter().map(move |place| {
        let had = before().find(|earlier| earlier.kind == place.kind).map_or(0.0, |earlier| earlier.requests);
        (place.kind, place.requests - had)
    });
    let rises = rises.filter(|(_, rise)| *rise > 0.0);
    let all: f64 = rises.clone().map(|(_, rise)| rise).sum();
    let net = node.requests() - earlier.map_or(0.0, Node::requests);
    rises.map(move |(kind, rise)| (kind, rise * net / all))
}

/// The nodes from which a chain of calls leads to any of `nodes`.
fn callers_of(accounting: &Accounting, nodes: &BTreeSet<usize>) -> BTreeSet<usize> {
    let (mut callers, mut pending) = (BTreeSet::new(), Vec::from_iter(nodes.iter().copied()));
    while let Some(node) = pending.pop() {
        let direct = accounting.calls.iter().filter(|call| call.to == node).map(|call| call.from);
        pending.extend(direct.filter(|caller| callers.insert(*caller)));
    }
    callers
}

/// It is known at the end of each second, and taken to change evenly in between.
fn mean_backlog(run: &Measurement) -> f64 {
    let starts = [0].into_iter().chain(run.series.iter().map(|second| second.backlog));
    let areas = run
        .series
        .iter()
        .zip(starts)
        .map(|(second, start)| (start + second.backlog) as f64 / 2.0 * second.seconds);
    if run.seconds > 0.0 { areas.sum::<f64>() / run.seconds } else { 0.0 }
}
