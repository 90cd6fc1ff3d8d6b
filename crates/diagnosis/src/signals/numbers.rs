//! Arithmetic that the signals and rules share.

use plimsoll_model::Histogram;

/// `part` as a fraction of `whole`; 0 of 0 is 0.
pub fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

pub fn mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let (sum, count) = values.into_iter().fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
    (count > 0).then(|| sum / f64::from(count))
}

/// The minimum and the maximum.
pub fn range(values: impl IntoIterator<Item = f64>) -> Option<(f64, f64)> {
    values.into_iter().map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
}

/// The sum of a histogram's samples.
pub fn total_ms(histogram: &Histogram) -> f64 {
    histogram.mean_ms().unwrap_or(0.0) * histogram.count() as f64
}
