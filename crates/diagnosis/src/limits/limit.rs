//! A resource that is full, and the requests that wait for it.

use plimsoll_model::result::{FindingId, PlaceKind};

use crate::accounting::{Call, Graph};
use crate::alarm::Alarm;
use crate::thresholds::MOST;

/// What a full resource is spent on, with an estimate of its share.
pub type Cause = (Alarm, f64);

#[derive(Debug)]
pub struct Limit {
    pub alarm: Alarm,
    /// The node that it is in, and what requests wait for there.
    pub place: Option<(usize, PlaceKind)>,
    /// The requests that wait for it, which is its rank.
    pub waiting: f64,
    /// Set for a pool, which may be full only because something else holds up those that use it.
    pub holders: Option<Holders>,
}

/// The requests that have one of a pool's workers or connections.
#[derive(Debug)]
pub struct Holders {
    pub requests: f64,
    /// The nodes that they can be in.
    pub nodes: Vec<usize>,
}

impl Limit {
    pub fn new(alarm: Alarm, node: usize, kind: PlaceKind, waiting: f64) -> Self {
        Self { alarm, place: Some((node, kind)), waiting, holders: None }
    }

    /// For a limit that is in no tier, such as a network link.
    pub fn outside(alarm: Alarm, waiting: f64) -> Self {
        Self { alarm, place: None, waiting, holders: None }
    }

    pub fn held_by(self, requests: f64, nodes: Vec<usize>) -> Self {
        Self { holders: Some(Holders { requests, nodes }), ..self }
    }

    pub fn id(&self) -> FindingId {
        self.alarm.finding.id
    }

    pub fn node(&self) -> Option<usize> {
        self.place.map(|(node, _)| node)
    }

    /// Whether a call uses this resource: the CPU at either of its ends, or most of the time of a pool's users.
    pub fn is_used_by(&self, graph: &Graph, call: &Call) -> bool {
        match &self.holders {
            Some(holders) => {
                let in_call = call.requests + graph.nodes[call.from].inside.cpu;
                holders.nodes.contains(&call.to) && in_call >= MOST * holders.requests
            }
            None => self.is_cpu() && [Some(call.from), Some(call.to)].contains(&self.node()),
        }
    }

    pub fn is_cpu(&self) -> bool {
        self.place.is_some_and(|(_, kind)| kind == PlaceKind::Cpu)
    }
}
