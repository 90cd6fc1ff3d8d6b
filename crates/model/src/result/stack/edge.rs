//! The connections into and out of a tier, and the requests that wait on them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::gauge::Gauge;

/// The connections that a tier's clients hold to it. Each gauge counts connections.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Inbound {
    /// Those that it has accepted.
    pub open: Gauge,
    /// Those with a request that it has not read yet.
    pub unread: Gauge,
    /// Those with a request that it has read, and not answered yet. Null if that is not known, as for Unix
    /// sockets, for which the kernel does not record who sent last.
    pub in_progress: Option<Gauge>,
}

/// The connections from a tier to one address. Each gauge counts connections.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Edge {
    /// Such as `127.0.0.1:5432` or `unix:/run/php/fpm.sock`.
    pub address: String,
    /// The tier at that address. Null if it is not watched.
    pub to: Option<TierId>,
    pub open: Gauge,
    /// Those that await a response. Null if that is not known, as for Unix sockets.
    pub awaiting: Option<Gauge>,
    /// How long those had waited so far, on average.
    pub waited_ms: Option<f64>,
    /// Exchanges of a request and its response, such as database queries. Those of a connection that opens and closes
    /// between two samples are missed. Null for a Unix socket.
    pub round_trips_per_second: Option<f64>,
    /// The same in the life of one connection, estimated from those that opened under load.
    pub round_trips_per_connection: Option<f64>,
    /// Of the connections seen in one sample, the share still open about a second later.
    pub kept_share: Option<f64>,
}

impl Edge {
    pub fn is_unix(&self) -> bool {
        self.address.starts_with("unix:")
    }
}

/// Identifies a tier within the stack.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct TierId {
    /// The `name` of its host.
    pub host: String,
    /// Its own `name`.
    pub tier: String,
}
