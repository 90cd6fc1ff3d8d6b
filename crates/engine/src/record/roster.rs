//! Each worker's own figures, beside those of the whole.

use plimsoll_model::Histogram;
use plimsoll_model::result::Worker;

use super::Tally;

/// Empty unless the run is divided.
pub(super) struct Roster {
    accounts: Vec<Account>,
    /// For each thread, the index of its worker.
    owners: Vec<usize>,
}

#[derive(Default)]
struct Account {
    threads: Vec<u32>,
    counts: Tally,
    latency: Histogram,
    lag: Histogram,
}

/// What the collector knows of one thread.
pub(super) struct Health {
    pub cpu: Option<f64>,
    pub stalled_seconds: f64,
    pub seconds: f64,
}

impl Roster {
    /// From the threads of each worker.
    pub fn new(threads: Vec<Vec<u32>>) -> Self {
        let mut owners = vec![0; threads.iter().map(Vec::len).sum()];
        for (worker, own) in threads.iter().enumerate() {
            own.iter().for_each(|thread| owners[*thread as usize] = worker);
        }
        let accounts = threads.into_iter().map(|threads| Account { threads, ..Account::default() }).collect();
        Self { accounts, owners }
    }

    pub fn add(&mut self, thread: usize, tally: &Tally) {
        if let Some(account) = self.owners.get(thread).map(|worker| &mut self.accounts[*worker]) {
            account.counts.add_requests(&tally.requests);
            account.latency.merge(&tally.histograms.latency);
            account.lag.merge(&tally.histograms.lag);
        }
    }

    pub fn write_into(&self, workers: &mut [Worker], health: impl Fn(usize) -> Health) {
        for (worker, Account { threads, counts, latency, lag }) in workers.iter_mut().zip(&self.accounts) {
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
