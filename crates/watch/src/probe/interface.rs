//! The `Probe` trait, and what its methods receive.

use std::collections::BTreeMap;
use std::io;
use std::time::Instant;

use plimsoll_model::result::Host;

use super::thread_times::ThreadUsage;
use crate::schedule::{Budget, Pace};
use crate::series::Row;
use crate::topology::backends::BackendSearch;
use crate::topology::{ProcessTable, Topology};

/// Samples one aspect of a machine or a tier during one run. It only reads.
///
/// A probe is created before the load, again after the warm-up, or when its tier is found. If it needs a first reading,
/// it takes it then.
pub trait Probe: Send {
    /// When [`sample`](Self::sample) is called. Probes with the same budget are sampled together, and share it.
    fn budget(&self) -> Budget {
        Budget::INTERVAL
    }

    /// Takes a reading. After an error the run goes on without that reading, unless the connection is lost.
    fn sample(&mut self, _cx: &mut Context) -> io::Result<()> {
        Ok(())
    }

    /// Is asked after each sample.
    fn pace(&self) -> Pace {
        Pace::Budgeted
    }

    /// Takes the first reading of any tier or namespace that has been found since the last call.
    fn track_new(&mut self, _cx: &mut Context) -> io::Result<()> {
        Ok(())
    }

    /// Adds its values to the next row of the time series. The process table has just been refreshed.
    fn end_interval(&mut self, _cx: &mut Context, _interval: &mut Interval) {}

    /// Takes the last reading, after the load. It is called again if any probe's last reading fails.
    fn finish(&mut self, _cx: &mut Context) -> io::Result<()> {
        Ok(())
    }

    /// Writes its metrics so far. This also feeds the live view, so it must not read from the machine.
    fn report(&self, topology: &Topology, summary: &mut Summary);
}

pub struct Context<'a> {
    pub topology: &'a mut Topology,
    pub run: &'a Run,
    pub search: &'a mut BackendSearch,
}

/// What sends the load.
#[derive(Debug, Clone, Copy, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Generator {
    /// This process.
    Own,
    /// A command that this process starts.
    Command,
}

/// The run that is being recorded.
pub struct Run {
    pub generator: Generator,
    pub started: Instant,
    /// Every process as it was at the start, so that a tier that is found later still counts from there.
    pub baseline: ProcessTable,
    /// Whether the first readings are still being taken.
    pub is_starting: bool,
}

impl Run {
    pub fn seconds(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }
}

/// One step of the time series, usually a second long.
pub struct Interval {
    /// In seconds from the start of the run.
    pub end: f64,
    pub seconds: f64,
    pub row: Row,
}

/// The saved host, while the probes fill it in. Each probe sees what the earlier ones wrote.
pub struct Summary {
    /// Its tiers are in the order of the topology's programs.
    pub host: Host,
    /// The time from the first reading to the end of the last interval.
    pub seconds: f64,
    /// The connections that the load generator opened, if it counts them.
    pub generator_connections: Option<u64>,
    /// The TCP connections accepted in each namespace.
    pub passive_opens: BTreeMap<usize, u64>,
    /// The CPU time of each tier's threads.
    pub thread_usage: BTreeMap<usize, ThreadUsage>,
}
