//! The workers that `--on` named.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::generator::Generator;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fleet {
    /// The workers that sent the load. Omitted if plimsoll sent the load itself.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<Worker>,
    /// A worker was lost, so the test was stopped, and the metrics lack what that worker had not yet reported.
    #[serde(default)]
    pub incomplete: bool,
}

impl Fleet {
    /// Each worker that was lost, with the reason.
    pub fn lost(&self) -> impl Iterator<Item = (&str, &str)> {
        self.workers.iter().filter_map(|worker| Some((worker.name.as_str(), worker.lost.as_deref()?)))
    }

    /// Which workers were lost and why, as a clause.
    pub fn loss(&self) -> Option<String> {
        let (name, reason) = self.lost().next()?;
        Some(match self.lost().count() - 1 {
            0 => format!("the worker {name} was lost: {reason}"),
            more => format!("the worker {name} and {more} more were lost: {reason}"),
        })
    }

    /// The worker for which this metric is highest.
    pub fn worker_with_max(&self, metric: impl Fn(&Worker) -> Option<f64>) -> Option<&Worker> {
        let values = self.workers.iter().filter_map(|worker| Some((worker, metric(worker)?)));
        values.max_by(|(_, a), (_, b)| a.total_cmp(b)).map(|(worker, _)| worker)
    }

    /// Whether any load came from the machine that the command ran on.
    pub fn sends_from_here(&self) -> bool {
        self.workers.is_empty() || self.workers.iter().any(|worker| worker.is_local)
    }

    /// Adds another run by the same workers.
    pub fn add(&mut self, run: &Self) {
        self.workers.resize(run.workers.len(), Worker::default());
        self.workers.iter_mut().zip(&run.workers).for_each(|(all, more)| all.add(more));
        self.incomplete |= run.incomplete;
    }
}

/// One process that sent a part of the load. Its counts add up to the run's `requests`. In a study, the counts are
/// of all trials, the other metrics are the highest of any, and there are no latencies.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Worker {
    /// `local`, its SSH address, or its pod; with a number, where several have the same.
    pub name: String,
    /// It ran on the controller's machine and network.
    pub is_local: bool,
    /// The Kubernetes node that it ran on.
    pub node: Option<String>,
    /// The cores that it may use.
    pub cores: u32,
    /// 0 if the load had fewer virtual users than there are workers.
    pub threads: u32,
    /// The I/O driver used: `uring` or `poll`.
    pub io: Option<String>,
    /// For how much of the measured time it sent load.
    pub seconds: f64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// Includes the requests that a lost worker last had in flight.
    pub unfinished: u64,
    pub unsent: u64,
    pub p50_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    /// The share of a core that its busiest thread used.
    pub busiest_thread_cpu: Option<f64>,
    /// In an open model, how late it started requests.
    pub lag_p50_ms: Option<f64>,
    pub lag_p99_ms: Option<f64>,
    /// The most time that one of its threads lost to stalls, or to a late start.
    pub stalled_seconds: f64,
    /// How far its clock is ahead of the controller's, to within half the round trip. The start is corrected for it,
    /// and no latency depends on it.
    pub clock_offset_ms: Option<f64>,
    /// The fastest of the latest round trips to it.
    pub round_trip_ms: Option<f64>,
    /// Why it was lost. Null if it was not.
    pub lost: Option<String>,
}

impl Worker {
    /// Whether it started requests late enough to show in their latencies.
    pub fn lags(&self) -> bool {
        let lag = self.lag_p50_ms.zip(self.lag_p99_ms);
        self.sent >= 20 && lag.is_some_and(|(p50, p99)| Generator::is_late(p50, p99))
    }

    /// Its state, in one word.
    pub fn health(&self) -> &'static str {
        match () {
            () if self.lost.is_some() => "lost",
            () if self.threads == 0 => "idle",
            () if self.stalled_seconds >= 0.25 => "stalled",
            () if self.lags() => "late",
            () if self.busiest_thread_cpu.is_some_and(|cpu| cpu >= 0.9) => "full",
            () if self.failed > self.ok => "failing",
            () => Self::HEALTHY,
        }
    }

    pub const HEALTHY: &str = "ok";

    fn add(&mut self, more: &Self) {
        let higher = |of: fn(&Self) -> Option<f64>| of(self).into_iter().chain(of(more)).reduce(f64::max);
        *self = Self {
            threads: self.threads.max(more.threads),
            io: more.io.clone().or(self.io.clone()),
            seconds: self.seconds + more.seconds,
            sent: self.sent + more.sent,
            ok: self.ok + more.ok,
            failed: self.failed + more.failed,
            unfinished: self.unfinished + more.unfinished,
            unsent: self.unsent + more.unsent,
            p50_ms: None,
            p99_ms: None,
            busiest_thread_cpu: higher(|worker| worker.busiest_thread_cpu),
            lag_p50_ms: higher(|worker| worker.lag_p50_ms),
            lag_p99_ms: higher(|worker| worker.lag_p99_ms),
            stalled_seconds: self.stalled_seconds.max(more.stalled_seconds),
            ..more.clone()
        };
    }
}
