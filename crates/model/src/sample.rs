//! Single requests, for the few outputs that list them. They are streamed during the run, and no result keeps them.

use std::time::Duration;

use crate::plan::Target;

/// How much is reported about each request.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sampling {
    #[default]
    Off,
    Times,
    /// Also what a script's user asked for.
    Requests,
    /// Also the bytes of the request and of its response.
    Transcripts,
}

/// A request that has ended.
#[derive(Debug, Clone, Default)]
pub struct Sample {
    /// After the load began.
    pub begun: Duration,
    /// Until it could be written, which is zero on a reused connection.
    pub connecting: Duration,
    /// From then until the response's first byte.
    pub waiting: Duration,
    pub total: Duration,
    /// `None` without a complete response.
    pub status: Option<u16>,
    pub body_bytes: u64,
    /// The connection outlived the response.
    pub kept_alive: bool,
    pub detail: Option<Box<Detail>>,
}

#[derive(Debug, Clone, Default)]
pub struct Detail {
    /// The user's number, from 1, with the method and URL that it asked for.
    pub request: Option<(u64, String, Target)>,
    pub sent: Vec<u8>,
    pub response_head: Vec<u8>,
    pub response_body: Vec<u8>,
}
