//! Counters that never give two virtual users the same number, even in different processes.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Shared by all the runs of one command, so that a later trial does not send what an earlier one has used up.
#[derive(Debug, Clone, Default)]
pub struct Counters(Arc<Mutex<HashMap<String, Counter>>>);

/// For each counter by name, the number above all that have been taken.
pub type CounterValues = BTreeMap<String, u64>;

impl Counters {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Counter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn named(&self, name: &str) -> Counter {
        self.all().entry(name.to_owned()).or_default().clone()
    }

    pub fn values(&self) -> CounterValues {
        self.all().iter().map(|(name, counter)| (name.clone(), counter.taken())).collect()
    }

    /// Skips the numbers that another process has taken.
    pub fn advance_to(&self, counter_values: &CounterValues) {
        for (name, value) in counter_values {
            self.named(name).next.0.fetch_max(*value, Ordering::Relaxed);
        }
    }
}

/// One process's part of the numbers, when several share them: of every `period` numbers, those at the offsets `own`.
#[derive(Debug, Clone, Default)]
pub struct CounterShard {
    pub own: Vec<u64>,
    pub period: u64,
}

impl CounterShard {
    /// The shards of several loads, end to end.
    pub(crate) fn joined<'a>(shards: impl Iterator<Item = &'a Self>) -> Self {
        shards.fold(Self::default(), |mut all, shard| {
            all.own.extend(shard.own.iter().map(|offset| all.period + offset));
            Self { period: all.period + shard.period, ..all }
        })
    }

    /// `None` if it is empty.
    fn nth(&self, index: u64) -> Option<u64> {
        let own = self.own.len() as u64;
        Some(index.checked_div(own)? * self.period + self.own[(index % own) as usize])
    }
}

/// The counters of one plan.
pub(crate) struct PlanCounters {
    /// For each table, the next row.
    pub rows: Vec<Counter>,
    /// Those that the plan's steps and templates refer to by index.
    pub named: Vec<Counter>,
    /// Behind `${sequence()}`.
    pub sequence: Counter,
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Counter {
    next: Arc<Padded>,
    sharded: Option<Arc<Sharded>>,
}

#[derive(Debug)]
struct Sharded {
    first: u64,
    shard: Arc<CounterShard>,
    taken: Padded,
}

/// Aligned to prevent false sharing. Processors fetch cache lines in pairs.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Padded(AtomicU64);

impl Counter {
    /// The next of the numbers from 0.
    pub fn take(&self) -> u64 {
        let Some(Sharded { first, shard, taken }) = self.sharded.as_deref() else {
            return self.next.0.fetch_add(1, Ordering::Relaxed);
        };
        let offset = shard.nth(taken.0.fetch_add(1, Ordering::Relaxed));
        let number = first + offset.expect("a process with users of a load has a shard of it");
        self.next.0.fetch_max(number + 1, Ordering::Relaxed);
        number
    }

    /// The next position in a cycle of `length`. If workers had the same positions in every cycle, each might take one
    /// branch only, and fast branches would be taken more often. So each later cycle starts at another offset.
    pub fn take_in_cycle(&self, length: u64) -> u64 {
        let number = self.take();
        let cycle = Some(number / length).filter(|cycle| *cycle > 0 && self.sharded.is_some());
        (number + cycle.map_or(0, |cycle| fastrand::Rng::with_seed(cycle).u64(..length))) % length
    }

    /// The next of a sequence with no gaps. Other processes may take the same numbers.
    pub fn take_consecutive(&self) -> u64 {
        match self.sharded.as_deref() {
            Some(Sharded { shard, taken, .. }) => {
                shard.nth(0).unwrap_or(0) + taken.0.fetch_add(1, Ordering::Relaxed)
            }
            None => self.take(),
        }
    }

    pub fn taken(&self) -> u64 {
        self.next.0.load(Ordering::Relaxed)
    }

    /// From now on it gives only this shard of the remaining numbers.
    pub fn set_shard(&mut self, shard: Arc<CounterShard>) {
        self.sharded = Some(Arc::new(Sharded { first: self.taken(), shard, taken: Padded::default() }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_worker_gets_every_position_and_each_cycle_is_complete() {
        let positions = |own: u64| {
            let mut counter = Counter::default();
            counter.set_shard(Arc::new(CounterShard { own: vec![own], period: 2 }));
            Vec::from_iter((0..1_000).map(|_| counter.take_in_cycle(2)))
        };
        let (first, second) = (positions(0), positions(1));
        assert!(first.iter().zip(&second).all(|(one, other)| one != other));
        assert!((450..550).contains(&first.iter().sum::<u64>()));
    }

    #[test]
    fn processes_take_different_numbers_and_a_later_run_begins_above_them_all() {
        let controller = Counters::default();
        let run = |own: &[u64], count: usize| {
            let counters = Counters::default();
            counters.advance_to(&controller.values());
            let mut counter = counters.named("rows");
            counter.set_shard(Arc::new(CounterShard { own: own.to_vec(), period: 3 }));
            ((0..count).map(|_| counter.take()).collect::<Vec<_>>(), counters.values())
        };
        let first = [run(&[0, 2], 4), run(&[1], 1)];
        assert_eq!([&first[0].0[..], &first[1].0], [&[0, 2, 3, 5][..], &[1]]);
        first.iter().for_each(|(_, counter_values)| controller.advance_to(counter_values));
        assert_eq!(run(&[1], 2).0, [7, 10]);
    }
}
