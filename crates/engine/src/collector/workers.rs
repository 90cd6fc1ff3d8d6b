//! Each worker's own totals, in a distributed run.

use plimsoll_model::Histogram;
use plimsoll_model::result::Worker;

use super::threads::Health;
use crate::report::RequestStats;

/// Empty in a local run.
pub(super) struct Workers {
    totals: Vec<WorkerTotals>,
    /// For each thread, the index of its worker.
    owners: Vec<usize>,
}

#[derive(Default)]
struct WorkerTotals {
    threads: Vec<u32>,
    counts: RequestStats,
    latency: Histogram,
    lag: Histogram,
}

impl Workers {
    /// From the threads of each worker.
    pub fn new(threads: Vec<Vec<u32>>) -> Self {
        let mut owners = vec![0; threads.iter().map(Vec::len).sum()];
        for (worker, own) in threads.iter().enumerate() {
            own.iter().for_each(|thread| owners[*thread as usize] = worker);
        }
        let totals =
            threads.into_iter().map(|threads| WorkerTotals { threads, ..WorkerTotals::default() }).collect();
        Self { totals, owners }
    }

    pub fn add(&mut self, thread: usize, stats: &RequestStats) {
        if let Some(worker) = self.owners.get(thread).map(|worker| &mut self.totals[*worker]) {
            worker.counts.add_requests(&stats.requests);
            worker.latency.merge(&stats.histograms.latency);
            worker.lag.merge(&stats.histograms.lag);
        }
    }

    pub fn write_into(&self, workers: &mut [Worker], health: impl Fn(usize) -> Health) {
        for (worker, WorkerTotals { threads, counts, latency, lag }) in workers.iter_mut().zip(&self.totals) {
            let (each, requests) =
                (|| threads.iter().map(|thread| health(*thread as usize)), counts.closed_requests());
            *worker = Worker {
                seconds: each().map(|thread| thread.seconds).fold(0.0, f64::max),
                sent: requests.sent,
                ok: requests.ok,
                failed: requests.failed,
                unfinished: requests.unfinished,
                unsent: requests.unsent,
                p50_ms: latency.percentile_ms(50.0),
                p99_ms: latency.percentile_ms(99.0),
                busiest_thread_cpu: each().filter_map(|thread| thread.cpu).reduce(f64::max),
                lag_p50_ms: lag.percentile_ms(50.0),
                lag_p99_ms: lag.percentile_ms(99.0),
                stalled_seconds: each().map(|thread| thread.stalled_seconds).fold(0.0, f64::max),
                ..std::mem::take(worker)
            };
        }
    }
}
