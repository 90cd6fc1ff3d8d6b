//! The server's tiers, listen queues and logged errors.

use plimsoll_model::result::{Listener, LogError, LogErrorKind, ServerSide, Tier};
use plimsoll_model::show;

/// The name in a sentence of a server whose process was not found.
pub const UNNAMED: &str = "the server";

/// What to call the server when the evidence does not point at one tier.
pub fn name(server: ServerSide<'_>) -> &str {
    server.front().map_or(UNNAMED, |(_, tier)| &tier.name)
}

/// Whether a program's usual job is to forward requests.
pub fn is_proxy(name: &str) -> bool {
    ["nginx", "openresty", "haproxy", "varnish", "caddy", "envoy", "traefik", "docker-proxy"]
        .iter()
        .any(|proxy| name.starts_with(proxy))
}

/// Every listening socket, those of the front tier first.
pub fn listeners(server: ServerSide<'_>) -> impl Iterator<Item = (&Tier, &Listener)> {
    server.known_tiers().flat_map(|(_, tier)| tier.listeners.iter().map(move |listener| (tier, listener)))
}

/// The deepest listener whose queue held connections in at least `min_share` of the samples. The tiers in front of it
/// are waiting for it.
pub fn busy_listener(server: ServerSide<'_>, min_share: f64) -> Option<(&Tier, &Listener)> {
    listeners(server)
        .filter(|(_, listener)| {
            listener.queue.samples >= 2 && listener.waiting_share >= min_share && listener.queue.mean >= 1.0
        })
        .last()
}

/// An error in one of the server's logs.
pub struct Logged<'a> {
    pub error: &'a LogError,
    /// The tier that wrote it.
    pub writer: &'a str,
}

impl<'a> Logged<'a> {
    pub fn find(server: ServerSide<'a>, kind: LogErrorKind) -> Option<Self> {
        let error = server.logs.first_error(kind)?;
        let log = server.logs.errors.iter().find(|log| log.complaints.contains(error))?;
        let owner = server.known_tiers().find(|(_, tier)| tier.log_files.contains(&log.path));
        let writer = error.server.as_deref().or(owner.map(|(_, tier)| tier.name.as_str()));
        Some(Self { error, writer: writer.unwrap_or_else(|| name(server)) })
    }
}

/// A clause: `nginx logged “…” 3 times`.
impl std::fmt::Display for Logged<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let LogError { lines, quote, .. } = self.error;
        let times = if *lines == 1 { "once".to_owned() } else { show::counted(*lines, "time") };
        write!(f, "{} logged “{quote}” {times}", self.writer)
    }
}
