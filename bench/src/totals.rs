//! What a race needs from a server, be that nginx or the built-in one.

use std::net::SocketAddrV4;
use std::time::Duration;

use anyhow::Result;

pub trait CountingServer {
    fn address(&self) -> SocketAddrV4;
    fn totals(&mut self) -> Result<Totals>;
    /// Ends the server, and fails if what it received was not the row's load.
    fn verify(self: Box<Self>) -> Result<()>;
}

/// A server's totals so far.
pub struct Totals {
    pub requests: u64,
    pub accepted: u64,
    pub cpu: Duration,
}
