//! The declaration of a metric, and the kinds of value that one can have.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};

use crate::histogram::Histogram;

/// Enough for every status code, and a bound on a tag that takes a new value in each request.
const DEFAULT_MAX_SERIES: usize = 1_000;

/// A metric whose series each hold a `V`. Declare one as a `static`.
#[derive(Debug)]
pub struct Metric<V> {
    pub(crate) name: &'static str,
    pub(crate) max_series: usize,
    value: PhantomData<V>,
}

/// A sum.
pub type Counter = Metric<Count>;
/// A distribution of durations.
pub type Timing = Metric<Histogram>;

impl<V> Metric<V> {
    pub const fn new(name: &'static str) -> Self {
        Self { name, max_series: DEFAULT_MAX_SERIES, value: PhantomData }
    }

    /// Beyond this many series, new tags are recorded as [`Tag::OVERFLOW`](crate::Tag::OVERFLOW).
    pub const fn max_series(self, max_series: usize) -> Self {
        Self { max_series, ..self }
    }
}

/// The value of one series. Another kind of metric, such as a gauge or a rate, is one more implementation.
pub(crate) trait Aggregate: Default {
    fn absorb(&mut self, other: Self);
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Count {
    pub total: u64,
    /// A description of the first event that was counted, such as an error's message.
    pub example: Option<String>,
}

impl Aggregate for Count {
    fn absorb(&mut self, other: Self) {
        self.total += other.total;
        self.example = self.example.take().or(other.example);
    }
}

impl Aggregate for Histogram {
    fn absorb(&mut self, other: Self) {
        self.merge(&other);
    }
}
