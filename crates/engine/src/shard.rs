//! How a run is divided among threads and workers.
//!
//! Users, arrivals and counts are numbered for the whole run and given in turn to a load's slots, of which it has one for
//! each connection. The slots are given in turn to the threads, which are numbered for the whole run too. So the totals
//! are exact, the threads' schedules interleave, and a run sends the same from several workers as from one process with
//! as many threads.

use serde::{Deserialize, Serialize};

/// The threads of a run that are in one process.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    threads: u32,
    own: Vec<u32>,
}

impl Shard {
    pub(crate) fn whole(threads: u32) -> Self {
        Self { threads, own: (0..threads).collect() }
    }

    pub(crate) fn empty(threads: u32) -> Self {
        Self { threads, own: Vec::new() }
    }

    /// Gives each worker the threads that it wants, one at a time in turn, until there are `max`. The first
    /// threads are those that a light load goes to, and they are then on different workers.
    pub(crate) fn divide(wanted: &[u32], max: u32) -> Vec<Self> {
        let rounds = 0..wanted.iter().copied().max().unwrap_or(0);
        let takers = |round| (0..wanted.len()).filter(move |worker| round < wanted[*worker]);
        let owners: Vec<usize> = rounds.flat_map(takers).take(max as usize).collect();
        let mut shards = vec![Self::empty(owners.len() as u32); wanted.len()];
        (0..).zip(owners).for_each(|(thread, worker)| shards[worker].own.push(thread));
        shards
    }

    /// How many the whole run has.
    pub fn threads(&self) -> u32 {
        self.threads
    }

    /// The numbers of the threads that are here, in rising order.
    pub fn own(&self) -> &[u32] {
        &self.own
    }

    pub fn is_whole(&self) -> bool {
        self.own.len() == self.threads as usize
    }

    /// Which of a load's `slots` are here, in rising order.
    pub fn own_slots(&self, slots: u32) -> Vec<u64> {
        let slots_of = |share: Share| (0..share.own_slots()).map(move |index| share.nth(index));
        let mut own: Vec<u64> = self.shares(slots).flat_map(slots_of).collect();
        own.sort_unstable();
        own
    }

    pub(crate) fn shares(&self, slots: u32) -> impl Iterator<Item = Share> {
        self.own.iter().filter_map(move |thread| Share::of_load(*thread, self.threads, slots))
    }
}

/// One thread's part of a load.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Share {
    thread: u64,
    threads: u64,
    slots: u64,
}

impl Share {
    /// There must be a slot for each thread.
    pub fn new(thread: u32, threads: u32, slots: u32) -> Self {
        assert!(thread < threads && threads <= slots);
        Self { thread: thread.into(), threads: threads.into(), slots: slots.into() }
    }

    /// A load with fewer slots than there are threads is left to the first threads.
    pub fn of_load(thread: u32, threads: u32, slots: u32) -> Option<Self> {
        (thread < slots).then(|| Self::new(thread, threads.min(slots), slots))
    }

    #[inline]
    pub fn own_slots(self) -> u64 {
        self.slots_below(self.slots)
    }

    pub fn fraction(self) -> f64 {
        self.own_slots() as f64 / self.slots as f64
    }

    /// How many of the numbers below `total` are this thread's.
    pub fn of(self, total: u64) -> u64 {
        total / self.slots * self.own_slots() + self.slots_below(total % self.slots)
    }

    /// This thread's number at `index`.
    pub fn nth(self, index: u64) -> u64 {
        let own = self.own_slots();
        index / own * self.slots + index % own * self.threads + self.thread
    }

    /// This thread's part of `total` items that go in batches, the first of which has the number `first`.
    pub fn of_batches(self, total: u64, batch: u64, first: u64) -> u64 {
        let between = |from, to| self.of(first + to) - self.of(first + from);
        let whole = total / batch;
        between(0, whole) * batch + between(whole, whole + 1) * (total % batch)
    }

    #[inline]
    fn slots_below(self, slot: u64) -> u64 {
        slot.saturating_sub(self.thread).div_ceil(self.threads)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owned(wanted: &[u32], max: u32) -> Vec<Vec<u32>> {
        Shard::divide(wanted, max).into_iter().map(|shard| shard.own).collect()
    }

    #[test]
    fn every_worker_has_a_thread_before_any_has_two() {
        assert_eq!(owned(&[3, 1, 2], 100), [vec![0, 3, 5], vec![1], vec![2, 4]]);
        assert_eq!(owned(&[3, 1, 2], 2), [vec![0], vec![1], vec![]]);
    }

    #[test]
    fn every_slot_is_in_exactly_one_shard() {
        for slots in [1, 4, 6, 1_000] {
            let shards = Shard::divide(&[3, 1, 2], 100);
            let mut all: Vec<u64> = shards.iter().flat_map(|shard| shard.own_slots(slots)).collect();
            all.sort_unstable();
            assert_eq!(all, Vec::from_iter(0..u64::from(slots)));
        }
    }

    #[test]
    fn every_number_belongs_to_exactly_one_thread() {
        for (threads, slots) in [(1, 1), (3, 3), (3, 7), (12, 400)] {
            let shares = || (0..threads).map(|thread| Share::new(thread, threads, slots));
            let mut numbers: Vec<u64> =
                shares().flat_map(|share| (0..share.of(1_000)).map(move |i| share.nth(i))).collect();
            numbers.sort_unstable();
            assert_eq!(numbers, (0..1_000).collect::<Vec<_>>());
            assert_eq!(shares().map(|share| share.of_batches(1_001, 16, 5)).sum::<u64>(), 1_001);
        }
    }
}
