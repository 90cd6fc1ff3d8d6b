//! Measurement. Each thread counts alone and hands its figures over once a second; the collector adds them up.

mod collector;
mod ends;
mod gaps;
pub(crate) mod negotiated;
mod relay;
mod roster;
mod tally;

pub(crate) use collector::Collector;
pub(crate) use gaps::{Gap, Gaps};
use plimsoll_metrics::Store;
use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{EndedBy, ErrorKind, Negotiated};
use plimsoll_model::sample::Sample;
pub use relay::Relay;
use serde::{Deserialize, Serialize};
pub use tally::Tally;

use crate::clock::Nanos;
use crate::host::CpuUse;

/// What a thread tells the collector.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Its first connection has been made.
    Connected,
    /// Its first response has come.
    Answered,
    /// Its first error of this kind.
    Error(ErrorKind, String),
    /// It has ended its part of the load of this index.
    LoadEnded(usize),
    /// A user has stopped the test.
    Stopped,
    /// It comes from a process and not a thread, before all others.
    LoggedIn(Box<LoggedIn>),
    Second(Box<Interval>),
    /// Its last report.
    Ended(Box<Ending>),
    /// These stay in their process. A variant that is not sent must come last, or the others would be misnumbered.
    #[serde(skip)]
    Samples(Vec<Sample>),
}

impl Report {
    /// The thread and the second that it has figures of, if any.
    pub fn place(&self) -> Option<(usize, u64)> {
        match self {
            Self::Second(interval) => Some((interval.thread, interval.index)),
            Self::Ended(ending) => Some((ending.last.thread, ending.last.index)),
            _ => None,
        }
    }
}

/// The logins that were made before the load.
#[derive(Serialize, Deserialize)]
pub struct LoggedIn {
    pub once: Tally,
    pub metrics: Store,
}

/// One thread's figures for one second of the measured time, or for the part of one that ends it.
#[derive(Default, Serialize, Deserialize)]
pub struct Interval {
    pub thread: usize,
    pub index: u64,
    pub tally: Tally,
    /// One for each of the monitored steps, groups and scenarios.
    pub monitored: Vec<Totals>,
    /// What the workload has recorded since it last handed any over. It may keep them all for the last interval.
    pub metrics: Store,
    pub gauges: Gauges,
    pub gaps: Vec<gaps::Gap>,
    pub cpu: Option<CpuUse>,
}

/// Adds another thread's totals of the same parts.
fn merge_parts(ours: &mut Vec<Totals>, theirs: &[Totals]) {
    ours.resize_with(ours.len().max(theirs.len()), Totals::default);
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| ours.merge(theirs));
}

/// Levels at one moment.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Gauges {
    pub in_flight: u64,
    pub backlog: u64,
    pub connections: u64,
    /// The most since the last report.
    pub users: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Ending {
    pub at: Nanos,
    pub by: EndedBy,
    pub fault: Option<String>,
    pub last: Interval,
    pub warmup: Tally,
    pub once: Tally,
    pub last_response: Nanos,
    /// Since when requests have been out with no response to any.
    pub unanswered_since: Option<Nanos>,
    pub stalled: Nanos,
    pub longest_stall: Nanos,
    pub negotiated: Negotiated,
}
