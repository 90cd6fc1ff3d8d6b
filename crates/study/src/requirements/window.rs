//! The totals of the last seconds of a run.

use std::collections::{BTreeMap, VecDeque};

use plimsoll_model::Histogram;
use plimsoll_model::histogram::Packed;
use plimsoll_model::requirement::Totals;

/// A long window must not merge an hour of histograms in every second, so their buckets are added and subtracted.
pub struct SlidingWindow {
    length: usize,
    keeps_latency: bool,
    /// Each without its latency, which is stored next to it if it is needed.
    seconds: VecDeque<(Totals, Option<Packed>)>,
    /// The count of samples, by microseconds.
    buckets: BTreeMap<u64, u64>,
}

impl SlidingWindow {
    pub fn new(seconds: u64, keeps_latency: bool) -> Self {
        Self { length: seconds as usize, keeps_latency, seconds: VecDeque::new(), buckets: BTreeMap::new() }
    }

    pub fn is_full(&self) -> bool {
        self.seconds.len() >= self.length
    }

    pub fn push(&mut self, second: Totals) {
        if let Some((_, Some(oldest))) = self.is_full().then(|| self.seconds.pop_front()).flatten() {
            Histogram::from(oldest)
                .buckets()
                .for_each(|(micros, count)| *self.buckets.entry(micros).or_default() -= count);
            self.buckets.retain(|_, count| *count > 0);
        }
        self.extend(second);
    }

    /// Adds a second without dropping the oldest.
    pub fn extend(&mut self, mut second: Totals) {
        let latency =
            Some(std::mem::take(&mut second.latency)).filter(|_| self.keeps_latency).map(Packed::from);
        // Buckets are added after packing, because that is the form in which they will be subtracted.
        if let Some(newest) = latency.clone() {
            Histogram::from(newest)
                .buckets()
                .for_each(|(micros, count)| *self.buckets.entry(micros).or_default() += count);
        }
        self.seconds.push_back((second, latency));
    }

    pub fn totals(&self) -> Totals {
        let mut totals = Totals::default();
        self.seconds.iter().for_each(|(second, _)| totals.merge(second));
        self.buckets
            .iter()
            .for_each(|(micros, count)| totals.latency.record(micros.saturating_mul(1_000), *count));
        totals
    }
}
