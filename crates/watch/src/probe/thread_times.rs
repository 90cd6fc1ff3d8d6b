//! How long each thread of a group ran and waited. One saturated thread can limit a server that looks half idle.

use std::collections::HashMap;
use std::io;

use plimsoll_model::result::BusiestThread;

use crate::machine::Machine;
use crate::procfs::process::{SchedTimes, Stat};
use crate::stats::rounded;

/// The pid and thread id of each thread of these processes.
pub fn threads_of(machine: &Machine, processes: &[&Stat]) -> io::Result<Vec<(u32, u32)>> {
    let (single, threaded): (Vec<&Stat>, Vec<&Stat>) = processes.iter().partition(|stat| stat.threads <= 1);
    let mut threads: Vec<(u32, u32)> = single.iter().map(|stat| (stat.pid, stat.pid)).collect();
    let folders: Vec<String> = threaded.iter().map(|stat| format!("/proc/{}/task", stat.pid)).collect();
    for (stat, names) in threaded.iter().zip(machine.fs().list_all(&folders, usize::MAX)?) {
        threads.extend(names.iter().flatten().filter_map(|name| Some((stat.pid, name.parse().ok()?))));
    }
    Ok(threads)
}

pub fn thread_paths(threads: &[(u32, u32)], name: &str) -> Vec<String> {
    threads.iter().map(|(pid, id)| format!("/proc/{pid}/task/{id}/{name}")).collect()
}

pub struct ThreadUsage {
    pub seconds: f64,
    /// By thread id.
    pub used: HashMap<u32, SchedTimes>,
}

#[derive(Default)]
pub struct ThreadTimes {
    /// The first and the latest reading of each living thread.
    living: HashMap<u32, (SchedTimes, SchedTimes)>,
    ended: SchedTimes,
    /// Whether any thread has ended, so that the last of its CPU time is unknown.
    pub any_ended: bool,
    /// The busiest so far, living or not.
    busiest: Option<(u32, SchedTimes)>,
    pub busiest_name: String,
    /// When the first reading was taken, and the last that found a thread.
    window: Option<(f64, f64)>,
}

impl ThreadTimes {
    pub fn read(&mut self, machine: &Machine, processes: &[&Stat], now: impl Fn() -> f64) -> io::Result<()> {
        let threads = threads_of(machine, processes)?;
        let texts = machine.fs().read_all(&thread_paths(&threads, "schedstat"))?;
        let readings =
            threads.iter().zip(texts).filter_map(|((_, id), text)| Some((*id, SchedTimes::parse(&text?)?)));
        let before = self.busiest.map(|(id, _)| id);
        self.update(readings, now());
        let busiest = self.busiest.map(|(id, _)| id).filter(|id| Some(*id) != before);
        if let Some(thread) = threads.iter().find(|(_, id)| Some(*id) == busiest) {
            let name = machine.fs().read_all(&thread_paths(&[*thread], "comm"))?.pop().flatten();
            self.busiest_name = name.unwrap_or_default().trim_end().to_owned();
        }
        Ok(())
    }

    fn update(&mut self, readings: impl Iterator<Item = (u32, SchedTimes)>, at: f64) {
        let mut before = std::mem::take(&mut self.living);
        for (id, latest) in readings {
            // A thread that was not there at the first reading has done all its work since.
            let start = if self.window.is_none() { latest } else { SchedTimes::default() };
            let first = before.remove(&id).map_or(start, |(first, _)| first);
            self.living.insert(id, (first, latest));
            let used = since(first, latest);
            if used.ran_ns > self.busiest.map_or(0, |(_, busiest)| busiest.ran_ns) {
                self.busiest = Some((id, used));
            }
        }
        self.any_ended |= !before.is_empty();
        self.ended =
            before.into_values().fold(self.ended, |sum, (first, last)| plus(sum, since(first, last)));
        let (_, last) = self.window.get_or_insert((at, at));
        if !self.living.is_empty() {
            *last = at;
        }
    }

    fn seconds(&self) -> Option<f64> {
        self.window.map(|(first, last)| last - first).filter(|seconds| *seconds > 0.0)
    }

    /// The seconds that all threads ran, and those that they waited for a core.
    pub fn totals(&self) -> Option<(f64, f64)> {
        let all = self.living.values().fold(self.ended, |sum, (first, last)| plus(sum, since(*first, *last)));
        self.seconds().map(|_| (all.ran_ns as f64 / 1e9, all.waited_ns as f64 / 1e9))
    }

    /// What each living thread has used.
    pub fn by_thread(&self) -> Option<ThreadUsage> {
        let used = self.living.iter().map(|(id, (first, last))| (*id, since(*first, *last))).collect();
        Some(ThreadUsage { seconds: self.seconds()?, used })
    }

    pub fn busiest(&self) -> Option<BusiestThread> {
        let ((id, used), seconds) = self.busiest.zip(self.seconds())?;
        let share = |ns: u64| rounded((ns as f64 / 1e9 / seconds).min(1.0));
        Some(BusiestThread {
            name: self.busiest_name.clone(),
            id,
            cpu: share(used.ran_ns),
            waited: Some(share(used.waited_ns)),
        })
    }

    /// The threads that ran at least a tenth as long as the busiest.
    pub fn busy(&self) -> Option<u32> {
        let (_, busiest) = self.busiest?;
        let busy =
            self.living.values().filter(|(first, last)| since(*first, *last).ran_ns >= busiest.ran_ns / 10);
        Some((busy.count() as u32).max(1))
    }
}

fn since(first: SchedTimes, last: SchedTimes) -> SchedTimes {
    SchedTimes {
        ran_ns: last.ran_ns.saturating_sub(first.ran_ns),
        waited_ns: last.waited_ns.saturating_sub(first.waited_ns),
        runs: last.runs.saturating_sub(first.runs),
    }
}

fn plus(one: SchedTimes, other: SchedTimes) -> SchedTimes {
    SchedTimes {
        ran_ns: one.ran_ns + other.ran_ns,
        waited_ns: one.waited_ns + other.waited_ns,
        runs: one.runs + other.runs,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn update(times: &mut ThreadTimes, at: f64, threads: &[(u32, u64, u64)]) {
        let ms = 1_000_000;
        times.update(
            threads.iter().map(|&(id, ran, waited)| {
                (id, SchedTimes { ran_ns: ran * ms, waited_ns: waited * ms, runs: 1 })
            }),
            at,
        );
    }

    #[test]
    fn the_busiest_thread_is_the_busiest_of_the_run_and_not_of_all_time() {
        let mut times = ThreadTimes::default();
        update(&mut times, 0.0, &[(1, 90_000, 0), (2, 100, 50), (3, 0, 0)]);
        assert_eq!((times.totals(), times.busiest()), (None, None));
        update(&mut times, 1.0, &[(1, 90_010, 0), (2, 1_000, 100), (3, 200, 0)]);
        update(&mut times, 2.0, &[(1, 90_020, 0), (2, 1_900, 150), (4, 480, 20)]);
        let busiest = times.busiest().unwrap();
        assert_eq!((busiest.id, busiest.cpu, busiest.waited, times.busy()), (2, 0.9, Some(0.05), Some(2)));
        assert_eq!((times.totals(), times.any_ended), (Some((2.5, 0.12)), true));
    }

    #[test]
    fn the_time_after_every_thread_has_ended_does_not_lower_the_share() {
        let mut times = ThreadTimes::default();
        update(&mut times, 0.0, &[]);
        update(&mut times, 1.0, &[(7, 1_000, 0)]);
        update(&mut times, 1.9, &[]);
        assert_eq!(times.busiest().unwrap().cpu, 1.0);
    }
}
