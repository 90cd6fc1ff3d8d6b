//! The workers' threads, as the engine's supervisor sees them while the load runs.

use std::collections::{BTreeMap, VecDeque};
use std::time::{Duration, Instant};

use plimsoll_engine::{Command, Report, Shard, ThreadGroup};
use plimsoll_model::result::Worker;

use super::staff::WorkerPool;
use crate::wire::{News, Order, frame};

/// A worker that answers pings, but has sent no figures for this long, is stuck.
const STUCK: Duration = Duration::from_secs(10);

pub(super) struct Workers<'a> {
    staff: &'a mut WorkerPool,
    /// By their numbers, those that have not ended.
    running: BTreeMap<usize, Progress>,
    reports: VecDeque<Report>,
}

struct Progress {
    /// For each of its threads that has not ended, the second that it is to report next.
    counting: BTreeMap<usize, u64>,
    last_figures: Instant,
}

impl Progress {
    /// Whether this report can be the worker's next. The collector takes that on trust.
    fn admit(&mut self, report: &Report) -> bool {
        let Some((thread, second)) = report.place() else { return true };
        self.last_figures = self.last_figures.max(Instant::now());
        let expected = match report {
            Report::Ended(_) => self.counting.remove(&thread),
            _ => self.counting.get_mut(&thread).map(|next| std::mem::replace(next, *next + 1)),
        };
        expected == Some(second)
    }
}

impl<'a> Workers<'a> {
    /// Figures begin to come after the `lead_in`.
    pub fn new(staff: &'a mut WorkerPool, portions: &[Shard], lead_in: Duration) -> Self {
        let progress = |portion: &Shard| Progress {
            counting: portion.own().iter().map(|thread| (*thread as usize, 0)).collect(),
            last_figures: Instant::now() + lead_in,
        };
        let running = portions.iter().map(progress).enumerate().filter(|(_, it)| !it.counting.is_empty());
        Self { staff, running: running.collect(), reports: VecDeque::new() }
    }

    fn take(&mut self, worker: usize, news: News) {
        match (news, self.running.get_mut(&worker)) {
            (News::Reports(packed), Some(progress)) => {
                let reports = frame::unpack::<Vec<Report>>(&packed).ok();
                match reports.filter(|reports| reports.iter().all(|report| progress.admit(report))) {
                    Some(reports) => self.reports.extend(reports),
                    None => {
                        self.staff.dismiss(worker, "its figures were damaged, or out of order".to_owned())
                    }
                }
            }
            (News::Ended, _) => drop(self.running.remove(&worker)),
            _ => {}
        }
    }

    fn dismiss_the_stuck(&mut self) {
        for (worker, _) in self.running.iter().filter(|(_, progress)| progress.last_figures.elapsed() > STUCK)
        {
            self.staff.dismiss(*worker, format!("it sent no figures for {} s", STUCK.as_secs()));
        }
    }
}

impl ThreadGroup for Workers<'_> {
    fn next(&mut self, within: Duration) -> Option<Report> {
        if self.reports.is_empty() {
            let asked = Instant::now();
            match self.staff.hear(within) {
                Some((worker, news)) => self.take(worker, news),
                // Only with nothing left to read, or a controller that was held up would blame its workers.
                None if asked.elapsed() >= within && asked.elapsed() < STUCK / 10 => self.dismiss_the_stuck(),
                None => {}
            }
        }
        self.reports.pop_front()
    }

    fn send(&mut self, command: Command) {
        self.staff.tell_all(&Order::Command(command));
    }

    fn has_lost_any(&self) -> bool {
        self.staff.members.iter().any(|member| member.lost.is_some())
    }

    fn has_ended(&self) -> bool {
        self.reports.is_empty() && self.running.keys().all(|worker| self.staff.members[*worker].is_gone)
    }

    fn describe(&self, workers: &mut [Worker]) {
        self.staff.describe(workers);
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_engine::{Ending, Interval};

    use super::*;

    #[test]
    fn a_worker_may_report_only_its_own_threads_and_each_second_once() {
        let admitted = |reports: &[(usize, u64, bool)]| {
            let mut progress = Progress { counting: [(2, 0), (5, 0)].into(), last_figures: Instant::now() };
            reports.iter().all(|&(thread, index, is_last)| {
                let last = Interval { thread, index, ..Interval::default() };
                progress.admit(&match is_last {
                    true => Report::Ended(Box::new(Ending { last, ..Ending::default() })),
                    false => Report::Second(Box::new(last)),
                })
            })
        };
        assert!(admitted(&[(2, 0, false), (5, 0, true), (2, 1, false), (2, 2, true)]));
        for wrong in [
            &[(3, 0, false)][..],
            &[(2, 1, false)],
            &[(2, 0, false), (2, 0, true)],
            &[(2, 0, true), (2, 0, true)],
        ] {
            assert!(!admitted(wrong), "{wrong:?}");
        }
    }
}
