//! What a tier's threads wait for, and their CPU, by the name of the thread.

use std::collections::{BTreeMap, HashMap};
use std::io;

use plimsoll_model::result::{Gauge, ThreadGroup, ThreadState};

use super::interface::{Context, Probe, Summary};
use super::thread_times::{ThreadUsage, thread_paths, threads_of};
use crate::machine::Machine;
use crate::procfs::process::Stat;
use crate::procfs::thread::{Call, by_system_call, by_wait_channel};
use crate::schedule::Budget;
use crate::stats::{observe, rounded};
use crate::topology::Topology;

/// Of a tier with more threads, each sample reads a random part.
const THREADS_PER_SAMPLE: usize = 48;
/// How many threads that were never sampled are named at the end.
const MAX_NAMED_AT_THE_END: usize = 1024;
const MAX_GROUPS: usize = 16;
const MAX_CORES_OF_A_MASTER: f64 = 0.02;

/// A pid and a thread id.
type ThreadId = (u32, u32);
/// How often each state was seen, scaled up to all of a tier's threads.
type StateCounts = BTreeMap<ThreadState, f64>;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct GroupKey {
    name: String,
    is_main: bool,
    /// A thread that only polls or accepts is no worker, although 15 bytes of its name may not tell them apart.
    only_polls: bool,
}

#[derive(Default)]
pub struct ThreadStateProbe {
    tier: usize,
    living: HashMap<ThreadId, (GroupKey, StateCounts)>,
    /// What was seen of the threads that have ended.
    ended: BTreeMap<GroupKey, StateCounts>,
    running: Option<Gauge>,
    in_disk_wait: Option<Gauge>,
}

impl ThreadStateProbe {
    pub fn new(tier: usize) -> Self {
        Self { tier, ..Self::default() }
    }

    fn read_names(&mut self, machine: &Machine, threads: impl Iterator<Item = ThreadId>) -> io::Result<()> {
        let unnamed: Vec<_> =
            threads.filter(|id| !self.living.contains_key(id)).take(MAX_NAMED_AT_THE_END).collect();
        for (id, name) in unnamed.iter().zip(machine.fs().read_all(&thread_paths(&unnamed, "comm"))?) {
            let key = name.map(|name| GroupKey {
                name: without_number(&name).to_owned(),
                is_main: id.0 == id.1,
                only_polls: false,
            });
            self.living.extend(key.map(|key| (*id, (key, StateCounts::new()))));
        }
        Ok(())
    }

    /// `threads` is sorted.
    fn retire_all_but(&mut self, threads: &[ThreadId]) {
        for (_, (key, counts)) in self.living.extract_if(|id, _| threads.binary_search(id).is_err()) {
            if self.ended.len() < MAX_GROUPS || self.ended.contains_key(&key) {
                add(self.ended.entry(key).or_default(), &counts);
            }
        }
    }

    fn groups(&self, usage: &ThreadUsage, samples: f64) -> Vec<ThreadGroup> {
        let ended = |(key, counts): (&GroupKey, &StateCounts)| {
            (key.clone(), ThreadGroup { states: counts.clone(), ..ThreadGroup::default() })
        };
        let mut groups: BTreeMap<GroupKey, ThreadGroup> = self.ended.iter().map(ended).collect();
        // A master process wakes now and then to look after its workers, and takes no part in their requests.
        let of_main = self
            .living
            .iter()
            .filter(|(_, (key, _))| key.is_main)
            .filter_map(|((_, id), _)| usage.used.get(id));
        let runs_of_a_master = of_main.map(|used| used.runs).max().unwrap_or(0) / 20;
        for ((_, id), (key, counts)) in &self.living {
            let polled: f64 = [ThreadState::Polling, ThreadState::Accepting]
                .iter()
                .filter_map(|state| counts.get(state))
                .sum();
            let only_polls = !key.is_main && polled > 0.75 * counts.values().sum::<f64>();
            let (group, used) =
                (groups.entry(GroupKey { only_polls, ..key.clone() }).or_default(), usage.used.get(id));
            group.threads += 1;
            // A thread that has no times yet was started under load.
            let is_master = key.is_main
                && used.is_some_and(|used| {
                    used.runs < runs_of_a_master
                        && (used.ran_ns as f64) < MAX_CORES_OF_A_MASTER * usage.seconds * 1e9
                });
            if !is_master && used.is_none_or(|used| used.runs > 0 || used.ran_ns > 0) {
                group.active += 1;
                group.cores += used.map_or(0.0, |used| used.ran_ns as f64 / 1e9 / usage.seconds);
                group.wakeups_per_second += used.map_or(0.0, |used| used.runs as f64 / usage.seconds);
                add(&mut group.states, counts);
            }
        }
        let finished = |(GroupKey { name, is_main, .. }, group): (GroupKey, ThreadGroup)| ThreadGroup {
            name,
            is_main,
            cores: rounded(group.cores),
            wakeups_per_second: rounded(group.wakeups_per_second),
            states: group
                .states
                .into_iter()
                .map(|(state, count)| (state, rounded(count / samples)))
                .collect(),
            ..group
        };
        let mut groups: Vec<_> = groups
            .into_iter()
            .map(finished)
            .filter(|group| !group.states.is_empty() || group.active > 0)
            .collect();
        groups.sort_by(|one, other| other.cores.total_cmp(&one.cores));
        groups.truncate(MAX_GROUPS);
        groups
    }
}

impl Probe for ThreadStateProbe {
    fn budget(&self) -> Budget {
        Budget::WAITS
    }

    fn sample(&mut self, Context { topology, .. }: &mut Context) -> io::Result<()> {
        let mut threads = threads_of(&topology.machine, &topology.processes_of(self.tier))?;
        threads.sort_unstable();
        self.retire_all_but(&threads);
        let chosen = fastrand::choose_multiple(threads.iter().copied(), THREADS_PER_SAMPLE);
        let (states, weight) =
            (states(&topology.machine, &chosen)?, threads.len() as f64 / chosen.len().max(1) as f64);
        self.read_names(&topology.machine, chosen.iter().copied())?;
        for (id, state) in chosen.iter().zip(&states) {
            if let Some(((_, counts), state)) = self.living.get_mut(id).zip(*state) {
                *counts.entry(state).or_default() += weight;
            }
        }
        let count = |wanted| states.iter().filter(|state| **state == Some(wanted)).count() as f64 * weight;
        observe(&mut self.running, count(ThreadState::Running));
        observe(&mut self.in_disk_wait, count(ThreadState::Disk));
        Ok(())
    }

    fn finish(&mut self, cx: &mut Context) -> io::Result<()> {
        // A run that was too short for a sample gets one now.
        if self.running.is_none() {
            self.sample(cx)?;
        }
        let threads = threads_of(&cx.topology.machine, &cx.topology.processes_of(self.tier))?;
        self.read_names(&cx.topology.machine, threads.into_iter())
    }

    fn report(&self, _: &Topology, summary: &mut Summary) {
        let tier = &mut summary.host.tiers[self.tier];
        (tier.threads_running, tier.threads_in_disk_wait) = (self.running, self.in_disk_wait);
        if let Some((usage, running)) = summary.thread_usage.get(&self.tier).zip(self.running) {
            tier.thread_groups = self.groups(usage, running.samples.into());
        }
    }
}

/// The state of each thread that still exists, from the most exact file that may be read.
fn states(machine: &Machine, threads: &[ThreadId]) -> io::Result<Vec<Option<ThreadState>>> {
    let mut states = match machine.is_local() {
        true => by_system_calls(machine, threads)?,
        false => vec![None; threads.len()],
    };
    let by_stat = |text: &str| match Stat::parse(text)?.state {
        'R' => Some(ThreadState::Running),
        'D' => Some(ThreadState::Disk),
        _ => Some(ThreadState::Unknown),
    };
    for (file, parse) in [("wchan", by_wait_channel as fn(&str) -> _), ("stat", by_stat)] {
        let (missing, ids): (Vec<_>, Vec<_>) =
            states.iter_mut().zip(threads).filter(|(state, _)| state.is_none()).unzip();
        for (state, text) in missing.into_iter().zip(machine.fs().read_all(&thread_paths(&ids, file))?) {
            *state = text.as_deref().and_then(parse);
        }
    }
    Ok(states)
}

fn by_system_calls(machine: &Machine, threads: &[ThreadId]) -> io::Result<Vec<Option<ThreadState>>> {
    let state = |((pid, _), text): (&ThreadId, Option<String>)| match by_system_call(&text?)? {
        Call::State(state) => Some(state),
        Call::Transfer(descriptor) => {
            let target = machine.fs().read_links(&[format!("/proc/{pid}/fd/{descriptor}")]).ok()?.pop()??;
            let is_file = target.starts_with('/') && !target.starts_with("/dev/");
            Some(if is_file { ThreadState::Disk } else { ThreadState::Socket })
        }
    };
    Ok(threads.iter().zip(machine.fs().read_all(&thread_paths(threads, "syscall"))?).map(state).collect())
}

fn add(sum: &mut StateCounts, counts: &StateCounts) {
    counts.iter().for_each(|(state, count)| *sum.entry(*state).or_default() += count);
}

/// `GC Thread` for `GC Thread#3`, and `qtp` for Jetty's `qtp1234-17`.
fn without_number(name: &str) -> &str {
    let bare = name.trim_end_matches(|c: char| c.is_ascii_digit() || c.is_whitespace() || "#-_.".contains(c));
    if bare.is_empty() { name.trim_end() } else { bare }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use std::io::Read;
    use std::os::unix::net::UnixStream;
    use std::sync::mpsc::channel;
    use std::time::Duration;

    use super::*;

    #[test]
    fn real_threads_show_what_they_wait_for() {
        let ((ids, started), (unpark, parked)) = (channel(), channel::<()>());
        let (mut socket, other_end) = UnixStream::pair().unwrap();
        let start = |wait: Box<dyn FnOnce() + Send>| {
            let ids = ids.clone();
            std::thread::spawn(move || {
                ids.send(rustix::thread::gettid().as_raw_pid() as u32).unwrap();
                wait();
            });
            (std::process::id(), started.recv().unwrap())
        };
        let threads =
            [start(Box::new(move || _ = parked.recv())), start(Box::new(move || _ = socket.read(&mut [0])))];
        let expected = [Some(ThreadState::Parked), Some(ThreadState::Socket)];
        let seen = (0..500).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            states(&Machine::local(), &threads).unwrap() == expected
        });
        assert!(seen, "{:?}", states(&Machine::local(), &threads));
        drop((unpark, other_end));
    }
}
