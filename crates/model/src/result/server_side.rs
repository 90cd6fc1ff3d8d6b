//! The server's side of a run.

use super::logs::Logs;
use super::stack::{Host, Stack, Tier};

/// What was seen of the server during a run, whether plimsoll or another tool sent the load.
#[derive(Debug, Clone, Copy)]
pub struct ServerSide<'a> {
    /// In seconds since 1970-01-01 UTC.
    pub started_at: f64,
    pub seconds: f64,
    /// `None` if watching was turned off.
    pub stack: Option<&'a Stack>,
    pub logs: &'a Logs,
}

impl<'a> ServerSide<'a> {
    /// Every watched machine.
    pub fn hosts(self) -> impl Iterator<Item = &'a Host> {
        self.stack.into_iter().flat_map(|stack| &stack.hosts)
    }

    /// Every tier that is known to belong to the stack, the front first, with its machine.
    pub fn known_tiers(self) -> impl Iterator<Item = (&'a Host, &'a Tier)> {
        self.stack.into_iter().flat_map(Stack::known_tiers)
    }

    /// The tier that listens on the target's port.
    pub fn front(self) -> Option<(&'a Host, &'a Tier)> {
        self.stack?.front()
    }
}
