//! Which of a run's threads are in this process.

use plimsoll_scenario::CounterShard;
use serde::{Deserialize, Serialize};

use crate::pace::Share;

/// Threads are numbered for the whole run, and all else is dealt by their numbers. So a run that is divided among
/// workers sends just what it would from one process with as many threads.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub(crate) threads: u32,
    /// In rising order.
    pub(crate) own: Vec<u32>,
}

impl Shard {
    pub(crate) fn whole(threads: u32) -> Self {
        Self { threads, own: (0..threads).collect() }
    }

    /// Gives each worker the threads that it wants, one at a time in turn, until there are `most`. The first
    /// threads are those that a light load goes to, and they are then on different workers.
    pub(crate) fn dealt(wanted: &[u32], most: u32) -> Vec<Self> {
        let rounds = 0..wanted.iter().copied().max().unwrap_or(0);
        let takers = |round| (0..wanted.len()).filter(move |worker| round < wanted[*worker]);
        let owners: Vec<usize> = rounds.flat_map(takers).take(most as usize).collect();
        let mut portions = vec![Self { threads: owners.len() as u32, own: Vec::new() }; wanted.len()];
        (0..).zip(owners).for_each(|(thread, worker)| portions[worker].own.push(thread));
        portions
    }

    /// How many the whole run has.
    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// The numbers of the threads that are here.
    pub fn own(&self) -> &[u32] {
        &self.own
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.own.len() == self.threads as usize
    }

    /// Which of a load's lanes are here.
    pub(crate) fn hand(&self, lanes: u32) -> CounterShard {
        let shares = self.own.iter().filter_map(|thread| Share::of_load(*thread, self.threads, lanes));
        let lanes_of = |share: Share| (0..share.own_lanes()).map(move |index| share.nth(index));
        let mut own: Vec<u64> = shares.flat_map(lanes_of).collect();
        own.sort_unstable();
        CounterShard { own, period: lanes.into() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned(wanted: &[u32], most: u32) -> Vec<Vec<u32>> {
        Shard::dealt(wanted, most).into_iter().map(|portion| portion.own).collect()
    }

    #[test]
    fn every_worker_has_a_thread_before_any_has_two() {
        assert_eq!(owned(&[3, 1, 2], 100), [vec![0, 3, 5], vec![1], vec![2, 4]]);
        assert_eq!(owned(&[3, 1, 2], 2), [vec![0], vec![1], vec![]]);
    }

    #[test]
    fn every_lane_is_in_exactly_one_hand() {
        for lanes in [1, 4, 6, 1_000] {
            let portions = Shard::dealt(&[3, 1, 2], 100);
            let mut all: Vec<u64> = portions.iter().flat_map(|portion| portion.hand(lanes).own).collect();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..u64::from(lanes)));
        }
    }
}
