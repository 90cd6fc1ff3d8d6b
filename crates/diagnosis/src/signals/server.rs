//! The server's tiers, listen queues and logged errors.

use plimsoll_model::result::{Listener, LogError, LogErrorKind, ServerSide, Tier};
use plimsoll_model::show;

use crate::thresholds::MIN_WAITING;

/// The name in a sentence of a server whose process was not found.
pub const UNNAMED: &str = "the server";

/// What to call the server when the evidence does not point at one tier.
pub fn name(server: ServerSide<'_>) -> &str {
    server.front().map_or(UNNAMED, |(_, tier)| &tier.name)
}

/// Every listening socket, those of the front tier first.
pub fn listeners(server: ServerSide<'_>) -> impl Iterator<Item = (&Tier, &Listener)> {
    server.known_tiers().flat_map(|(_, tier)| tier.listeners.iter().map(move |listener| (tier, listener)))
}

/// Whether a listen queue held connections in at least `min_share` of the samples.
pub fn is_busy(listener: &Listener, min_share: f64) -> bool {
    listener.queue.samples >= 2 && listener.waiting_share >= min_share && listener.queue.mean >= MIN_WAITING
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
