//! A tier's threads, by what they wait for.

use plimsoll_model::result::ThreadState::{self, *};
use plimsoll_model::result::{ThreadGroup, Tier};

/// Some of a tier's groups of threads. Counts are means over the run.
#[derive(Debug, Clone, Default)]
pub struct Threads<'a>(Vec<&'a ThreadGroup>);

impl<'a> Threads<'a> {
    pub fn of(tier: &'a Tier) -> Self {
        Self(tier.thread_groups.iter().collect())
    }

    fn only(&self, keep: impl Fn(&ThreadGroup) -> bool) -> Self {
        Self(self.0.iter().copied().filter(|group| keep(group)).collect())
    }

    /// The first thread of each process.
    pub fn main(&self) -> Self {
        self.only(|group| group.is_main)
    }

    pub fn other_than_main(&self) -> Self {
        self.only(|group| !group.is_main)
    }

    pub fn named(&self, prefixes: &[&str]) -> Self {
        self.only(|group| prefixes.iter().any(|prefix| group.name.starts_with(prefix)))
    }

    /// The group that serves requests, if the tier has a pool of threads: of those that do not mostly poll, the one
    /// that is woken most often.
    pub fn pool(&self) -> Self {
        let polls = |group: &'a ThreadGroup| {
            Self(vec![group]).count(&[Polling, Accepting]) > f64::from(group.active) / 2.0
        };
        let candidates = self.0.iter().copied().filter(|group| !group.is_main && !polls(group));
        Self(Vec::from_iter(candidates.max_by(|a, b| a.wakeups_per_second.total_cmp(&b.wakeups_per_second))))
    }

    pub fn count(&self, states: &[ThreadState]) -> f64 {
        self.0.iter().flat_map(|group| states.iter().filter_map(|state| group.states.get(state))).sum()
    }

    /// Those in a state that only the work on a request explains.
    pub fn working(&self) -> f64 {
        self.count(&[Running, Sleeping, Disk, Child, FileLock])
    }

    /// Those that took part in the load.
    pub fn active(&self) -> f64 {
        self.0.iter().map(|group| f64::from(group.active)).sum()
    }

    pub fn cores(&self) -> f64 {
        self.0.iter().map(|group| group.cores).sum()
    }

    pub fn wakeups_per_second(&self) -> f64 {
        self.0.iter().map(|group| group.wakeups_per_second).sum()
    }

    /// The name of the busiest group.
    pub fn name(&self) -> Option<&'a str> {
        self.0.first().map(|group| group.name.as_str())
    }
}
