//! A run in wrk's terms, for its report and for a script's `done`.

use std::collections::BTreeMap;

use crate::Histogram;
use crate::result::{ErrorKind, Measurement};

#[derive(Debug, Clone, PartialEq)]
pub struct Summary {
    pub micros: u64,
    /// Complete responses, of any status.
    pub requests: u64,
    pub bytes: u64,
    pub connect_errors: u64,
    pub read_errors: u64,
    pub status_errors: u64,
    pub timeouts: u64,
    /// In microseconds. It is of the failures only when nothing succeeded or timed out.
    pub latency: Statistics,
    /// Requests per second for each thread, sampled every second.
    pub rates: Statistics,
}

impl From<&Measurement> for Summary {
    fn from(run: &Measurement) -> Self {
        use ErrorKind::{Connect, Dns, Generator, Protocol, Reset, Status, Timeout, Tls, Truncated};
        let errors = |kinds: &[ErrorKind]| kinds.iter().map(|kind| run.errors_of(*kind)).sum();
        let (times, threads) = (&run.histograms, f64::from(run.generator.threads.max(1)));
        let responded_share = run.errors_of(Status) as f64 / run.requests.failed.max(1) as f64;
        let mut rates = BTreeMap::new();
        for second in run.series.iter().filter(|second| second.seconds > 0.5 || run.series.len() == 1) {
            let responses = second.ok as f64 + second.failed as f64 * responded_share;
            *rates.entry((responses / second.seconds / threads).round() as u64).or_default() += 1;
        }
        Self {
            micros: (run.seconds * 1e6).round() as u64,
            requests: run.statuses.values().sum(),
            bytes: run.bytes.received,
            connect_errors: errors(&[Dns, Connect, Tls, Generator]),
            read_errors: errors(&[Reset, Truncated, Protocol]),
            status_errors: errors(&[Status]),
            timeouts: errors(&[Timeout]),
            latency: if times.latency.count() > 0 { &times.latency } else { &times.failure }.into(),
            rates: Statistics(rates.into_iter().collect()),
        }
    }
}

/// Values in ascending order, each with its count. As in wrk, every statistic is zero if there are none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Statistics(pub Vec<(u64, u64)>);

impl From<&Histogram> for Statistics {
    fn from(histogram: &Histogram) -> Self {
        let max = (histogram.max_ms().unwrap_or(0.0) * 1e3).ceil() as u64;
        Self(histogram.buckets().map(|(micros, count)| (micros.min(max), count)).collect())
    }
}

impl Statistics {
    pub fn count(&self) -> u64 {
        self.0.iter().map(|(_, count)| count).sum()
    }

    pub fn min(&self) -> u64 {
        self.0.first().map_or(0, |(value, _)| *value)
    }

    pub fn max(&self) -> u64 {
        self.0.last().map_or(0, |(value, _)| *value)
    }

    pub fn mean(&self) -> f64 {
        self.sum(|value| value) / self.count().max(1) as f64
    }

    pub fn stdev(&self) -> f64 {
        let mean = self.mean();
        (self.sum(|value| (value - mean).powi(2)) / (self.count().max(2) - 1) as f64).sqrt()
    }

    /// The share of the values that lie within one deviation of the mean.
    pub fn within_stdev(&self) -> f64 {
        let (mean, stdev) = (self.mean(), self.stdev());
        self.sum(|value| f64::from((value - mean).abs() <= stdev)) / self.count().max(1) as f64
    }

    /// The value that `percent` of them do not exceed, and how many do not.
    pub fn percentile(&self, percent: f64) -> (u64, u64) {
        let (count, mut seen) = (self.count(), 0);
        let rank = (percent / 100.0 * count as f64 - 1e-6).ceil() as u64;
        let running = self.0.iter().map(|(value, more)| {
            seen += more;
            (*value, seen)
        });
        running.into_iter().find(|(_, seen)| *seen >= rank).unwrap_or((self.max(), count))
    }

    fn sum(&self, of: impl Fn(f64) -> f64) -> f64 {
        self.0.iter().fold(0.0, |sum, (value, count)| sum + of(*value as f64) * *count as f64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_weigh_each_value_by_its_count() {
        let some = Statistics(vec![(10, 3), (20, 1), (50, 1)]);
        assert_eq!((some.min(), some.max(), some.mean(), some.within_stdev()), (10, 50, 20.0, 0.8));
        assert!((some.stdev() - 300_f64.sqrt()).abs() < 1e-9);
        assert_eq!(
            [0.0, 60.0, 61.0, 100.0].map(|p| some.percentile(p)),
            [(10, 3), (10, 3), (20, 4), (50, 5)]
        );
    }

    #[test]
    fn none_gives_zeros() {
        let none = Statistics::default();
        assert_eq!(
            (none.mean(), none.stdev(), none.within_stdev(), none.percentile(99.0)),
            (0.0, 0.0, 0.0, (0, 0))
        );
    }
}
