//! Counts by value, in HdrHistogram's buckets of three significant digits.

use std::borrow::Cow;

pub(super) type Dense = hdrhistogram::Histogram<u64>;

const SIGNIFICANT_DIGITS: u8 = 3;
/// With three digits, a bucket is identified by the first eleven bits of its values.
const KEPT_BITS: u32 = 11;
const BUCKETS_PER_DOUBLING: u64 = 1 << (KEPT_BITS - 1);

#[derive(Debug, Clone)]
pub(super) enum Buckets {
    /// Every bucket up to the highest in use: 16 to 200 kB, and the quickest to record into.
    Dense(Box<Dense>),
    /// Only those in use. A plan may have a hundred thousand steps, most with few samples.
    Sparse(Sparse),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Sparse {
    /// In rising order.
    indices: Vec<u16>,
    counts: Vec<u64>,
}

pub(super) fn empty_dense() -> Dense {
    Dense::new(SIGNIFICANT_DIGITS).expect("three digits is a supported precision")
}

#[inline]
fn record_densely(dense: &mut Dense, value: u64, count: u64) {
    if dense.record_n(value, count).is_err() {
        dense.saturating_record_n(value, count);
    }
}

impl Buckets {
    #[inline]
    pub fn record(&mut self, value: u64, count: u64) {
        match self {
            Self::Dense(dense) => record_densely(dense, value, count),
            Self::Sparse(sparse) => sparse.record(value, count),
        }
    }

    pub fn add(&mut self, other: &Self) {
        match (self, other) {
            (Self::Dense(ours), Self::Dense(theirs)) => {
                ours.add(&**theirs).expect("the buckets grow as needed")
            }
            (ours, theirs) => theirs.sparse().iter().for_each(|(value, count)| ours.record(value, count)),
        }
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::Dense(dense) => dense.len(),
            Self::Sparse(sparse) => sparse.counts.iter().fold(0, |sum, count| sum.saturating_add(*count)),
        }
    }

    /// The upper bound of the bucket that holds the sample of this rank.
    pub fn value_at_rank(&self, rank: u64) -> u64 {
        match self {
            // The middle of the rank, which rounding cannot move into its neighbour.
            Self::Dense(dense) => dense.value_at_quantile((rank as f64 - 0.5) / dense.len() as f64),
            Self::Sparse(sparse) => {
                let mut seen = 0u64;
                let mut buckets = sparse.iter();
                let reached = buckets.find(|(_, count)| {
                    seen = seen.saturating_add(*count);
                    seen >= rank
                });
                reached.map_or(u64::MAX, |(value, _)| value)
            }
        }
    }

    pub fn sparse(&self) -> Cow<'_, Sparse> {
        match self {
            Self::Dense(dense) => Cow::Owned(Sparse::from(&**dense)),
            Self::Sparse(sparse) => Cow::Borrowed(sparse),
        }
    }

    pub fn dense(&self) -> Cow<'_, Dense> {
        match self {
            Self::Dense(dense) => Cow::Borrowed(dense),
            Self::Sparse(sparse) => {
                let mut dense = empty_dense();
                // The highest first, so that it grows once.
                sparse.iter().rev().for_each(|(value, count)| record_densely(&mut dense, value, count));
                Cow::Owned(dense)
            }
        }
    }
}

impl PartialEq for Buckets {
    fn eq(&self, other: &Self) -> bool {
        self.sparse() == other.sparse()
    }
}

impl Sparse {
    fn record(&mut self, value: u64, count: u64) {
        let index = index_of(value);
        match self.indices.binary_search(&index) {
            Ok(at) => self.counts[at] = self.counts[at].saturating_add(count),
            Err(at) => {
                self.indices.insert(at, index);
                self.counts.insert(at, count);
            }
        }
    }

    /// Each bucket's greatest value, and its count.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (u64, u64)> {
        self.indices.iter().map(|index| range_of(*index).1).zip(self.counts.iter().copied())
    }

    /// The count of the buckets that lie wholly above `value`.
    pub fn count_above(&self, value: u64) -> u64 {
        self.counts[self.indices.partition_point(|index| *index <= index_of(value))..].iter().sum()
    }

    /// With each sample at the middle of its bucket.
    pub fn standard_deviation(&self) -> f64 {
        let middle = |(least, greatest): (u64, u64)| (least + (greatest - least).div_ceil(2)) as f64;
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            let terms = self.indices.iter().map(|index| term(middle(range_of(*index))));
            let counts = || self.counts.iter().map(|count| *count as f64);
            terms.zip(counts()).map(|(term, count)| term * count).sum::<f64>() / counts().sum::<f64>()
        };
        let mean = mean_of(&|value| value);
        mean_of(&|value| (value - mean).powi(2)).sqrt()
    }
}

impl From<&Dense> for Sparse {
    fn from(dense: &Dense) -> Self {
        let used = dense.iter_recorded().map(|it| (index_of(it.value_iterated_to()), it.count_at_value()));
        let (indices, counts) = used.unzip();
        Self { indices, counts }
    }
}

fn index_of(value: u64) -> u16 {
    let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(KEPT_BITS);
    (u64::from(dropped) * BUCKETS_PER_DOUBLING + (value >> dropped)) as u16
}

/// The lowest and the highest value in a bucket.
fn range_of(index: u16) -> (u64, u64) {
    let dropped = (u64::from(index) / BUCKETS_PER_DOUBLING).saturating_sub(1);
    let least = (u64::from(index) - dropped * BUCKETS_PER_DOUBLING) << dropped;
    (least, least + ((1 << dropped) - 1))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(100))]

        #[test]
        fn sparse_buckets_agree_with_dense_ones(
            samples in prop::collection::vec((any::<u64>(), 28..64u32, 1..1_000u64), 1..30),
            place in 0.0..1.0f64,
        ) {
            let (mut dense, mut sparse) = (Buckets::Dense(empty_dense().into()), Buckets::Sparse(Sparse::default()));
            for (bits, shift, count) in &samples {
                dense.record(bits >> shift, *count);
                sparse.record(bits >> shift, *count);
            }
            let (library, rank) = (dense.dense(), 1 + (place * dense.count() as f64) as u64);
            prop_assert_eq!(&*sparse.dense(), &*library);
            prop_assert_eq!(sparse.count(), library.len());
            let value = sparse.value_at_rank(rank);
            prop_assert_eq!(value, dense.value_at_rank(rank));
            prop_assert_eq!(sparse.sparse().count_above(value), library.len() - library.count_between(0, value));
            prop_assert!((sparse.sparse().standard_deviation() - library.stdev()).abs() <= 1e-3);
        }
    }
}
