//! Measurement. Each thread counts alone and hands its figures over once a second; the collector adds them up.

mod collector;
mod recorder;
mod tally;

use std::net::SocketAddr;

pub(crate) use collector::Collector;
use plimsoll_model::result::{EndedBy, ErrorKind};
use plimsoll_model::sample::Sample;
use plimsoll_proto::{http1, tls};
pub(crate) use recorder::{Recorder, Times};
pub(crate) use tally::Tally;

use crate::clock::Nanos;
use crate::host::CpuUse;

/// What a thread tells the collector.
pub(crate) enum Report {
    /// Its first connection has been made.
    Connected,
    /// Its first reply has come.
    Answered,
    /// Its first error of this kind.
    Error(ErrorKind, String),
    Samples(Vec<Sample>),
    Second(Box<Interval>),
    /// Its last report.
    Ended(Box<Ending>),
}

/// One thread's figures for one second of the measured time, or for the part of one that ends it.
pub(crate) struct Interval {
    pub thread: usize,
    pub index: u64,
    pub tally: Tally,
    pub gauges: Gauges,
    pub cpu: Option<CpuUse>,
}

/// Levels at one moment.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Gauges {
    pub in_flight: u64,
    pub backlog: u64,
    pub connections: u64,
}

pub(crate) struct Ending {
    pub at: Nanos,
    pub by: EndedBy,
    pub fault: Option<String>,
    pub last: Interval,
    pub warmup: Tally,
    pub once: Tally,
    pub figures: Option<plimsoll_visit::Figures>,
    pub last_reply: Nanos,
    /// Since when requests have been out with no reply to any.
    pub unanswered_since: Option<Nanos>,
    pub stalled: Nanos,
    pub longest_stall: Nanos,
    /// That a Lua script asked for.
    pub longest_delay: Nanos,
    pub addresses: Vec<(SocketAddr, u64)>,
    pub labels: http1::Labels,
    pub stream_limit: Option<usize>,
    pub tls: Option<tls::Agreement>,
}
