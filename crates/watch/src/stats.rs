//! Aggregates readings over a run in constant space.

use plimsoll_model::result::{Gauge, Tier};

/// Adds a reading, if there is one, to a gauge.
pub fn observe(gauge: &mut Option<Gauge>, reading: impl Into<Option<f64>>) {
    let Some(value) = reading.into().filter(|value| value.is_finite()) else { return };
    let samples = gauge.map_or(0, |gauge| gauge.samples);
    observe_for(gauge, value, 1.0 / f64::from(samples + 1));
}

/// The same for a reading that stands for this `share` of the time so far.
pub fn observe_for(gauge: &mut Option<Gauge>, value: f64, share: f64) {
    let gauge = gauge.get_or_insert(Gauge { first: value, max: value, ..Gauge::default() });
    gauge.samples += 1;
    gauge.mean += (value - gauge.mean) * share;
    gauge.max = gauge.max.max(value);
    gauge.last = value;
}

/// The first and the latest reading of some counters. A reading that fails changes nothing.
#[derive(Debug, Clone)]
pub struct Delta<T>(Option<(T, Option<T>)>);

impl<T> Default for Delta<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Delta<T> {
    pub fn record(&mut self, reading: Option<T>) {
        match (&mut self.0, reading) {
            (_, None) => {}
            (Some((_, last)), reading) => *last = reading,
            (empty, Some(first)) => *empty = Some((first, None)),
        }
    }

    /// `None` until there have been two readings.
    pub fn ends(&self) -> Option<(&T, &T)> {
        let (first, last) = self.0.as_ref()?;
        Some((first, last.as_ref()?))
    }

    pub fn latest(&self) -> Option<&T> {
        self.0.as_ref().map(|(first, last)| last.as_ref().unwrap_or(first))
    }

    /// How much one of the counters increased.
    pub fn increase_of(&self, counter: impl Fn(&T) -> u64) -> Option<u64> {
        self.ends().map(|(first, last)| counter(last).saturating_sub(counter(first)))
    }
}

impl Delta<u64> {
    pub fn increase(&self) -> Option<u64> {
        self.increase_of(|count| *count)
    }
}

/// The sum of the values that are present. `None` if there are none.
pub fn sum_of(values: impl IntoIterator<Item = Option<u64>>) -> Option<u64> {
    values.into_iter().flatten().reduce(u64::saturating_add)
}

/// The CPU that some tiers used together. `None` if it is known for none.
pub fn total_cores(tiers: &[Tier]) -> Option<f64> {
    tiers.iter().filter_map(|tier| tier.cpu.cores).reduce(|sum, cores| rounded(sum + cores))
}

/// These metrics are accurate to four decimals at best, and fewer digits keep a saved series short.
pub fn rounded(value: f64) -> f64 {
    (value * 1e4).round() / 1e4
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gauge_skips_missing_readings() {
        let mut gauge = None;
        [None, Some(2.0), Some(7.0), Some(f64::NAN), Some(3.0)]
            .into_iter()
            .for_each(|value| observe(&mut gauge, value));
        assert_eq!(gauge, Some(Gauge { first: 2.0, mean: 4.0, max: 7.0, last: 3.0, samples: 3 }));
    }

    #[test]
    fn one_reading_measures_nothing() {
        let mut delta = Delta::default();
        [None, Some(5), None].into_iter().for_each(|value| delta.record(value));
        assert_eq!(delta.increase(), None);
        [Some(6), Some(9), None].into_iter().for_each(|value| delta.record(value));
        assert_eq!(delta.increase(), Some(4));
    }
}
