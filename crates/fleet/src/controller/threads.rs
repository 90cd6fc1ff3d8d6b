//! The workers' threads, as the engine sees them while the load runs.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use plimsoll_engine::{Command, Report, Shard, ThreadGroup};
use plimsoll_model::result::Worker;

use super::pool::WorkerPool;
use crate::wire::{FromWorker, ToWorker, frame};

/// A worker that answers pings, but has sent no metrics for this long, is stuck.
const REPORT_TIMEOUT: Duration = Duration::from_secs(10);

pub(super) struct RemoteThreads<'a> {
    pool: &'a mut WorkerPool,
    /// The workers that have not ended, by index.
    running: BTreeMap<usize, Progress>,
    reports: VecDeque<Report>,
}

struct Progress {
    /// For each of its threads that has not ended, the second that it is to report next.
    next_seconds: BTreeMap<usize, u64>,
    last_report: Instant,
}

impl Progress {
    /// Whether this report can be the worker's next. The engine does not check that.
    fn accept(&mut self, report: &Report) -> bool {
        let Some((thread, second)) = report.place() else { return true };
        self.last_report = self.last_report.max(Instant::now());
        let expected = match report {
            Report::Ended(_) => self.next_seconds.remove(&thread),
            _ => self.next_seconds.get_mut(&thread).map(|next| std::mem::replace(next, *next + 1)),
        };
        expected == Some(second)
    }
}

impl<'a> RemoteThreads<'a> {
    /// The first metrics are due after `lead_in`.
    pub fn new(pool: &'a mut WorkerPool, shards: &[Shard], lead_in: Duration) -> Self {
        let progress = |shard: &Shard| Progress {
            next_seconds: shard.own().iter().map(|thread| (*thread as usize, 0)).collect(),
            last_report: Instant::now() + lead_in,
        };
        let running =
            shards.iter().map(progress).enumerate().filter(|(_, progress)| !progress.next_seconds.is_empty());
        Self { pool, running: running.collect(), reports: VecDeque::new() }
    }

    fn handle(&mut self, worker: usize, message: FromWorker) {
        match (message, self.running.get_mut(&worker)) {
            (FromWorker::Reports(packed), Some(progress)) => {
                let reports = frame::unpack::<Vec<Report>>(&packed).ok();
                match reports.filter(|reports| reports.iter().all(|report| progress.accept(report))) {
                    Some(reports) => self.reports.extend(reports),
                    None => self.pool.evict(worker, "its metrics were corrupt, or out of order"),
                }
            }
            (FromWorker::Ended, _) => drop(self.running.remove(&worker)),
            _ => {}
        }
    }

    fn evict_stuck_workers(&mut self) {
        for (worker, _) in
            self.running.iter().filter(|(_, progress)| progress.last_report.elapsed() > REPORT_TIMEOUT)
        {
            self.pool.evict(*worker, &format!("it sent no metrics for {} s", REPORT_TIMEOUT.as_secs()));
        }
    }
}

impl ThreadGroup for RemoteThreads<'_> {
    fn next(&mut self, timeout: Duration) -> Option<Report> {
        if self.reports.is_empty() {
            let asked = Instant::now();
            match self.pool.receive(timeout) {
                Some((worker, message)) => self.handle(worker, message),
                // Only when nothing is left to read. Otherwise a controller that was delayed would blame its workers.
                None if asked.elapsed() >= timeout && asked.elapsed() < REPORT_TIMEOUT / 10 => {
                    self.evict_stuck_workers()
                }
                None => {}
            }
        }
        self.reports.pop_front()
    }

    fn send(&mut self, command: Command) {
        self.pool.broadcast(&ToWorker::Command(command));
    }

    fn has_lost_any(&self) -> bool {
        self.pool.has_lost_any()
    }

    fn has_ended(&self) -> bool {
        self.reports.is_empty() && self.running.keys().all(|worker| self.pool.workers[*worker].is_closed)
    }

    fn describe(&self, workers: &mut [Worker]) {
        self.pool.describe(workers);
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_engine::{FinalReport, Interval};

    use super::*;

    #[test]
    fn a_worker_may_report_only_its_own_threads_and_each_second_once() {
        let accepted = |reports: &[(usize, u64, bool)]| {
            let mut progress =
                Progress { next_seconds: [(2, 0), (5, 0)].into(), last_report: Instant::now() };
            reports.iter().all(|&(thread, index, is_last)| {
                let last = Interval { thread, index, ..Interval::default() };
                progress.accept(&match is_last {
                    true => Report::Ended(Box::new(FinalReport { last, ..FinalReport::default() })),
                    false => Report::Second(Box::new(last)),
                })
            })
        };
        assert!(accepted(&[(2, 0, false), (5, 0, true), (2, 1, false), (2, 2, true)]));
        for wrong in [
            &[(3, 0, false)][..],
            &[(2, 1, false)],
            &[(2, 0, false), (2, 0, true)],
            &[(2, 0, true), (2, 0, true)],
        ] {
            assert!(!accepted(wrong), "{wrong:?}");
        }
    }
}
