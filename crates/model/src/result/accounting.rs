//! Where the requests in flight are, and so where the latency goes.
//!
//! By Little's law, the mean number of requests in a place, divided by the throughput, is the time that a request
//! spends there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::finding::FindingId;

/// The stack as a graph, with the mean number of requests in each place. The `requests` of all nodes and those that
/// are `unaccounted` add up to `in_flight`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Accounting {
    /// The mean number of requests that had been sent and had no response yet.
    pub in_flight: f64,
    /// Requests that ended per second. Null if nothing counted them.
    pub per_second: Option<f64>,
    /// The front first. Each other node follows one that calls it.
    pub nodes: Vec<Node>,
    /// Between nodes. They form no circle.
    pub calls: Vec<Call>,
    /// Requests that no node was seen to have: they were on the network, in the load generator, or out of sight.
    pub unaccounted: f64,
    /// What would limit the rate if the bottleneck were removed. Null if no other resource is busy enough to tell.
    pub next_limit: Option<NextLimit>,
    /// The step of a plan that takes most of the limiting resource.
    pub limiting_step: Option<LimitingStep>,
}

impl Accounting {
    /// The time per request that this many `requests` in a place amount to.
    pub fn ms(&self, requests: f64) -> Option<f64> {
        self.per_second.filter(|rate| *rate > 0.0).map(|rate| requests / rate * 1e3)
    }

    /// The share of the latency that they amount to.
    pub fn share(&self, requests: f64) -> f64 {
        if self.in_flight > 0.0 { requests / self.in_flight } else { 0.0 }
    }

    /// The node and the place that are the bottleneck.
    pub fn limit(&self) -> Option<(&Node, &Place)> {
        self.nodes.iter().find_map(|node| Some((node, node.places.iter().find(|place| place.is_limit)?)))
    }
}

/// A tier, or a dependency that is not watched.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Node {
    /// The tier's name, with its machine if that is remote. For a dependency that is not watched, its address.
    pub name: String,
    pub is_watched: bool,
    /// The index of the first node of its group, if it is one of several replicas.
    pub replica_group: Option<usize>,
    /// Its CPU: 1.0 is one full core.
    pub cores: Option<f64>,
    /// Where its own requests are, the most first. Those that wait for another node count there.
    pub places: Vec<Place>,
}

impl Node {
    pub fn requests(&self) -> f64 {
        self.places.iter().map(|place| place.requests).sum()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Place {
    pub kind: PlaceKind,
    pub requests: f64,
    /// Whether the bottleneck is here. At most one place is marked.
    pub is_limit: bool,
}

/// What requests do in a node.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PlaceKind {
    /// They wait for the tier to take them: in a listen queue, in a socket's buffer, or for one of its workers.
    Queue,
    /// They run, or wait for a core.
    Cpu,
    /// They wait for one of its connections to a backend.
    ConnectionPool,
    /// They wait for a lock, of the program, a file or the database.
    Lock,
    Disk,
    /// They sleep, or wait for a program that the tier started.
    Sleep,
    /// They are inside it, and what they wait for was not seen.
    Unknown,
}

/// The calls from one node to another.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Call {
    /// The index of the node that calls.
    pub from: usize,
    pub to: usize,
    pub address: String,
    /// The requests that await its response. They are also counted in the node `to`, and in those behind it.
    pub requests: f64,
    /// The mean number of open connections.
    pub connections: f64,
    pub round_trips_per_request: Option<f64>,
    pub new_connections_per_request: Option<f64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NextLimit {
    /// The finding that it would give.
    pub id: FindingId,
    pub subject: String,
    /// The throughput at which it would be full, in requests per second.
    pub per_second: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LimitingStep {
    pub name: String,
    /// Its share of the limiting resource, estimated from the latencies of the steps.
    pub share: f64,
}
