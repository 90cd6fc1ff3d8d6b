//! Tells the close of an idle connection from a dropped request.

use super::events::Attempt;
use crate::Nanos;

const MILLISECOND: Nanos = 1_000_000;
/// No server closes a connection for being idle sooner than this.
const SHORTEST_IDLE: Nanos = 20 * MILLISECOND;

/// The history of one socket.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct KeepAlive {
    /// How long it took to connect.
    pub round_trip: Nanos,
    /// When its last response ended, if it has carried one.
    pub last_response: Option<Nanos>,
}

impl KeepAlive {
    /// What happened to a request that was `written`, and found the connection closed `now`. The close of an idle
    /// connection was already on its way, so it comes within about a round trip.
    pub fn attempt(&self, written: Nanos, now: Nanos) -> Attempt {
        let idle = written.saturating_sub(self.last_response.unwrap_or(0));
        let is_prompt = now.saturating_sub(written) <= 2 * self.round_trip + 2 * MILLISECOND + idle / 100;
        if idle >= SHORTEST_IDLE && is_prompt { Attempt::Returned } else { Attempt::Dropped }
    }
}
