//! What the threads that send load report to the collector: once a second, and at their end.

pub(crate) mod gaps;
pub(crate) mod negotiated;
mod stats;

use std::ops::AddAssign;

pub(crate) use gaps::{Gap, Gaps};
use plimsoll_metrics::Store;
use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{EndedBy, ErrorKind, Negotiated};
use plimsoll_model::sample::Sample;
use serde::{Deserialize, Serialize};
pub use stats::RequestStats;

use crate::clock::Nanos;
use crate::host::CpuUse;

/// A message from a thread to the collector.
#[derive(Serialize, Deserialize)]
pub enum Report {
    /// Its first connection has been made.
    Connected,
    /// Its first response has arrived.
    Responded,
    /// Its first error of this kind.
    Error(ErrorKind, String),
    /// It has finished its share of the load with this index.
    LoadEnded(usize),
    /// A user has stopped the test.
    Stopped,
    /// Sent once by each process, before any other report.
    LoggedIn(Box<LoggedIn>),
    Second(Box<Interval>),
    /// Its last report.
    Ended(Box<FinalReport>),
    /// Never sent to another process. A skipped variant must come last, or postcard would misnumber the others.
    #[serde(skip)]
    Samples(Vec<Sample>),
}

impl Report {
    /// The thread and the second that it covers, if any.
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
    pub once: RequestStats,
    pub metrics: Store,
}

/// One thread's metrics for one second of the measured time. The last may be shorter.
#[derive(Default, Serialize, Deserialize)]
pub struct Interval {
    pub thread: usize,
    pub index: u64,
    pub stats: RequestStats,
    /// One for each of the monitored steps, groups and scenarios.
    pub monitored: Vec<Totals>,
    /// What the workload has recorded since it last handed any over. It may keep them all for the last interval.
    pub metrics: Store,
    pub gauges: Gauges,
    pub gaps: Vec<Gap>,
    pub cpu: Option<CpuUse>,
}

impl Interval {
    /// Moves the counts and histograms of another thread's interval into this one.
    pub(crate) fn absorb(&mut self, other: &mut Self) {
        self.stats.merge(&std::mem::take(&mut other.stats));
        self.metrics.merge(std::mem::take(&mut other.metrics));
        let monitored = std::mem::take(&mut other.monitored);
        self.monitored.resize_with(self.monitored.len().max(monitored.len()), Totals::default);
        self.monitored.iter_mut().zip(&monitored).for_each(|(ours, theirs)| ours.merge(theirs));
    }
}

/// Levels at the end of an interval.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct Gauges {
    pub in_flight: u64,
    pub backlog: u64,
    pub connections: u64,
    /// The peak since the last report.
    pub users: u64,
}

impl AddAssign for Gauges {
    fn add_assign(&mut self, other: Self) {
        self.in_flight += other.in_flight;
        self.backlog += other.backlog;
        self.connections += other.connections;
        self.users += other.users;
    }
}

/// What a thread reports only at its end.
#[derive(Default, Serialize, Deserialize)]
pub struct FinalReport {
    pub at: Nanos,
    pub by: EndedBy,
    pub fault: Option<String>,
    pub last: Interval,
    pub warmup: RequestStats,
    pub once: RequestStats,
    pub last_response: Nanos,
    /// Since when requests have been in flight with no response to any of them.
    pub unanswered_since: Option<Nanos>,
    pub stalled: Nanos,
    pub longest_stall: Nanos,
    pub negotiated: Negotiated,
}
