//! Numbers that no two users may both be given.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Shared by all the runs of one command, so that a later trial does not send what an earlier one has used up.
#[derive(Debug, Clone, Default)]
pub struct Counters(Arc<Mutex<HashMap<String, Counter>>>);

/// For each counter by name, the number above all that have been taken.
pub type Marks = BTreeMap<String, u64>;

impl Counters {
    fn all(&self) -> MutexGuard<'_, HashMap<String, Counter>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn named(&self, name: &str) -> Counter {
        self.all().entry(name.to_owned()).or_default().clone()
    }

    pub fn marks(&self) -> Marks {
        self.all().iter().map(|(name, counter)| (name.clone(), counter.taken())).collect()
    }

    /// Passes over the numbers that another process has taken.
    pub fn advance_to(&self, marks: &Marks) {
        for (name, mark) in marks {
            self.named(name).next.0.fetch_max(*mark, Ordering::Relaxed);
        }
    }
}

/// One process's part of the numbers, when several share them: of every `period` numbers, those at the places `own`.
#[derive(Debug, Clone, Default)]
pub struct CounterShard {
    pub own: Vec<u64>,
    pub period: u64,
}

impl CounterShard {
    /// One hand after another, as one.
    pub(crate) fn joined<'a>(hands: impl Iterator<Item = &'a Self>) -> Self {
        hands.fold(Self::default(), |mut all, hand| {
            all.own.extend(hand.own.iter().map(|place| all.period + place));
            Self { period: all.period + hand.period, ..all }
        })
    }

    /// `None` if it is empty.
    fn nth(&self, index: u64) -> Option<u64> {
        let own = self.own.len() as u64;
        Some(index.checked_div(own)? * self.period + self.own[(index % own) as usize])
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Counter {
    next: Arc<Alone>,
    dealt: Option<Arc<Dealt>>,
}

#[derive(Debug)]
struct Dealt {
    first: u64,
    hand: Arc<CounterShard>,
    taken: Alone,
}

/// Has its cache lines to itself, or each write would also take away what other threads only read. Processors fetch
/// lines in pairs.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Alone(AtomicU64);

impl Counter {
    /// The next of the numbers from 0.
    pub fn take(&self) -> u64 {
        let Some(Dealt { first, hand, taken }) = self.dealt.as_deref() else {
            return self.next.0.fetch_add(1, Ordering::Relaxed);
        };
        let place = hand.nth(taken.0.fetch_add(1, Ordering::Relaxed));
        let number = first + place.expect("a process with users of a load has a hand of it");
        self.next.0.fetch_max(number + 1, Ordering::Relaxed);
        number
    }

    /// The next place in a round of `length`. Workers that kept their places from round to round might each do one
    /// thing only, and the quick things would then be done more. So each later round of theirs begins somewhere else.
    pub fn take_place(&self, length: u64) -> u64 {
        let number = self.take();
        let round = Some(number / length).filter(|round| *round > 0 && self.dealt.is_some());
        (number + round.map_or(0, |round| fastrand::Rng::with_seed(round).u64(..length))) % length
    }

    /// The next of a row of numbers with no gaps, which other processes may take too.
    pub fn take_own(&self) -> u64 {
        match self.dealt.as_deref() {
            Some(Dealt { hand, taken, .. }) => {
                hand.nth(0).unwrap_or(0) + taken.0.fetch_add(1, Ordering::Relaxed)
            }
            None => self.take(),
        }
    }

    pub fn taken(&self) -> u64 {
        self.next.0.load(Ordering::Relaxed)
    }

    /// From now on it gives only this part of the numbers that are left.
    pub fn keep_to(&mut self, hand: Arc<CounterShard>) {
        self.dealt = Some(Arc::new(Dealt { first: self.taken(), hand, taken: Alone::default() }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_worker_has_every_place_in_a_round_and_each_round_is_whole() {
        let places = |own: u64| {
            let mut counter = Counter::default();
            counter.keep_to(Arc::new(CounterShard { own: vec![own], period: 2 }));
            Vec::from_iter((0..1_000).map(|_| counter.take_place(2)))
        };
        let (first, second) = (places(0), places(1));
        assert!(first.iter().zip(&second).all(|(one, other)| one != other));
        assert!((450..550).contains(&first.iter().sum::<u64>()));
    }

    #[test]
    fn processes_take_different_numbers_and_a_later_run_begins_above_them_all() {
        let controller = Counters::default();
        let run = |own: &[u64], count: usize| {
            let counters = Counters::default();
            counters.advance_to(&controller.marks());
            let mut counter = counters.named("rows");
            counter.keep_to(Arc::new(CounterShard { own: own.to_vec(), period: 3 }));
            ((0..count).map(|_| counter.take()).collect::<Vec<_>>(), counters.marks())
        };
        let first = [run(&[0, 2], 4), run(&[1], 1)];
        assert_eq!([&first[0].0[..], &first[1].0], [&[0, 2, 3, 5][..], &[1]]);
        first.iter().for_each(|(_, marks)| controller.advance_to(marks));
        assert_eq!(run(&[1], 2).0, [7, 10]);
    }
}
