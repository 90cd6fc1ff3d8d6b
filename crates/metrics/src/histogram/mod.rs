//! A mergeable histogram of durations, whose size does not depend on the number of samples.

mod buckets;
mod distribution;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use hdrhistogram::serialization::{Deserializer, Serializer as _, V2DeflateSerializer};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use buckets::{Buckets, Dense, Sparse, empty_dense};
pub use distribution::Distribution;

/// Durations in buckets of 1 µs or 0.1%, whichever is wider. The minimum, maximum and mean are exact.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Saved", try_from = "Saved")]
pub struct Histogram {
    /// Allocated by the first sample: most runs leave several histograms empty.
    buckets: Option<Buckets>,
    min_ns: u64,
    max_ns: u64,
    sum_ns: f64,
}

impl Histogram {
    /// Records `count` samples of the same length. The first call allocates dense buckets, the fastest kind.
    #[inline(always)]
    pub fn record(&mut self, nanos: u64, count: u64) {
        self.record_with(nanos, count, || Buckets::Dense(empty_dense().into()));
    }

    /// Like [`Histogram::record`], but a little slower, and takes memory only for the buckets in use.
    pub fn record_sparse(&mut self, nanos: u64, count: u64) {
        self.record_with(nanos, count, || Buckets::Sparse(Sparse::default()));
    }

    #[inline(always)]
    fn record_with(&mut self, nanos: u64, count: u64, empty: impl FnOnce() -> Buckets) {
        if count == 0 {
            return;
        }
        self.widen(nanos, nanos);
        self.sum_ns += nanos as f64 * count as f64;
        // Rounding up keeps a percentile from understating: a timeout is never shown below its limit.
        self.buckets.get_or_insert_with(empty).record(nanos.div_ceil(1_000), count);
    }

    /// Adds all of `other`'s samples.
    pub fn merge(&mut self, other: &Self) {
        let Some(theirs) = &other.buckets else { return };
        self.widen(other.min_ns, other.max_ns);
        self.sum_ns += other.sum_ns;
        match &mut self.buckets {
            Some(ours) => ours.add(theirs),
            None => self.buckets = Some(theirs.clone()),
        }
    }

    #[inline]
    fn widen(&mut self, min_ns: u64, max_ns: u64) {
        self.min_ns = if self.buckets.is_some() { self.min_ns.min(min_ns) } else { min_ns };
        self.max_ns = self.max_ns.max(max_ns);
    }

    pub fn count(&self) -> u64 {
        self.buckets.as_ref().map_or(0, Buckets::count)
    }

    /// How many samples took longer than `ms`, to the precision of a bucket.
    pub fn count_above(&self, ms: f64) -> u64 {
        self.buckets.as_ref().map_or(0, |buckets| buckets.sparse().count_above((ms * 1e3) as u64))
    }

    /// Each bucket that holds samples: its greatest value in microseconds, and their count.
    pub fn buckets(&self) -> impl Iterator<Item = (u64, u64)> {
        self.buckets.iter().flat_map(|buckets| Vec::from_iter(buckets.sparse().iter()))
    }

    /// The time that `percent` of the samples did not exceed.
    pub fn percentile_ms(&self, percent: f64) -> Option<f64> {
        let buckets = self.buckets.as_ref()?;
        // In floating point, 99.9 / 100 × 1,000 is slightly above 999.
        let rank = (percent / 100.0 * buckets.count() as f64 - 1e-6).ceil().max(1.0);
        let micros = buckets.value_at_rank(rank as u64);
        Some(micros.saturating_mul(1_000).max(self.min_ns).min(self.max_ns) as f64 / 1e6)
    }

    pub fn min_ms(&self) -> Option<f64> {
        self.buckets.as_ref().map(|_| self.min_ns as f64 / 1e6)
    }

    pub fn max_ms(&self) -> Option<f64> {
        self.buckets.as_ref().map(|_| self.max_ns as f64 / 1e6)
    }

    pub fn mean_ms(&self) -> Option<f64> {
        self.buckets.as_ref().map(|buckets| (self.sum_ns / buckets.count() as f64).round() / 1e6)
    }

    /// The statistics that a result shows.
    pub fn distribution(&self) -> Distribution {
        Distribution {
            count: self.count(),
            min: self.min_ms(),
            p50: self.percentile_ms(50.0),
            p75: self.percentile_ms(75.0),
            p90: self.percentile_ms(90.0),
            p95: self.percentile_ms(95.0),
            p99: self.percentile_ms(99.0),
            p99_9: self.percentile_ms(99.9),
            max: self.max_ms(),
            mean: self.mean_ms(),
            stdev: self
                .buckets
                .as_ref()
                .map(|buckets| (buckets.sparse().standard_deviation() * 1e3).round() / 1e6),
        }
    }
}

/// A compressed histogram: a kilobyte or two instead of a hundred.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(into = "Histogram", from = "Histogram")]
pub struct Packed(Saved);

impl From<Histogram> for Packed {
    fn from(histogram: Histogram) -> Self {
        Self(histogram.into())
    }
}

impl From<Packed> for Histogram {
    fn from(packed: Packed) -> Self {
        packed.0.try_into().expect("it was packed from a histogram")
    }
}

/// A histogram of times. All fields are null when it has no samples.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Histogram")]
struct Saved {
    /// Microseconds, in HdrHistogram's compressed V2 encoding, as Base64.
    hdr: Option<String>,
    min_ns: Option<u64>,
    max_ns: Option<u64>,
    sum_ns: Option<f64>,
}

impl From<Histogram> for Saved {
    fn from(histogram: Histogram) -> Self {
        let Some(buckets) = &histogram.buckets else { return Self::default() };
        let mut encoded = Vec::new();
        V2DeflateSerializer::new()
            .serialize(&buckets.dense(), &mut encoded)
            .expect("writing to memory cannot fail");
        Self {
            hdr: Some(BASE64_STANDARD.encode(encoded)),
            min_ns: Some(histogram.min_ns),
            max_ns: Some(histogram.max_ns),
            sum_ns: Some(histogram.sum_ns),
        }
    }
}

impl TryFrom<Saved> for Histogram {
    type Error = &'static str;

    fn try_from(saved: Saved) -> Result<Self, Self::Error> {
        const DAMAGED: &str = "a histogram is damaged";
        let Some(hdr) = saved.hdr else { return Ok(Self::default()) };
        let (Some(min_ns), Some(max_ns), Some(sum_ns)) = (saved.min_ns, saved.max_ns, saved.sum_ns) else {
            return Err(DAMAGED);
        };
        let encoded = BASE64_STANDARD.decode(hdr).map_err(|_| DAMAGED)?;
        let decoded: Dense = Deserializer::new().deserialize(&mut encoded.as_slice()).map_err(|_| DAMAGED)?;
        // Another program may have written it, with buckets of another width.
        let mut buckets = empty_dense();
        if decoded.is_empty() || buckets.add(decoded).is_err() {
            return Err(DAMAGED);
        }
        Ok(Self { buckets: Some(Buckets::Sparse((&buckets).into())), min_ns, max_ns, sum_ns })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of_millis(samples: impl IntoIterator<Item = u64>) -> Histogram {
        let mut histogram = Histogram::default();
        samples.into_iter().for_each(|ms| histogram.record(ms * 1_000_000, 1));
        histogram
    }

    #[test]
    fn an_empty_histogram_has_no_statistics() {
        assert_eq!(Histogram::default().distribution(), Distribution::default());
    }

    #[test]
    fn one_sample_is_every_statistic() {
        let mut histogram = Histogram::default();
        histogram.record(123_456_789, 1);
        let stats = histogram.distribution();
        assert_eq!([stats.min, stats.p50, stats.p99, stats.max, stats.mean], [Some(123.456789); 5]);
    }

    #[test]
    fn percentiles_are_by_nearest_rank() {
        let histogram = of_millis((0..999).map(|_| 1).chain([900]));
        assert_eq!(histogram.percentile_ms(99.9), Some(1.0));
        assert_eq!(histogram.percentile_ms(99.91), Some(900.0));
        assert_eq!(histogram.count_above(2.0), 1);
    }

    #[test]
    fn merging_equals_recording_together() {
        let mut merged = of_millis(500..1_000);
        merged.merge(&of_millis(1..500));
        merged.merge(&Histogram::default());
        assert_eq!(merged.distribution(), of_millis(1..1_000).distribution());
    }

    #[test]
    fn survives_saving_and_notices_damage() {
        let histogram = of_millis([1, 20, 300_000]);
        let json = serde_json::to_string(&histogram).unwrap();
        assert_eq!(
            serde_json::from_str::<Histogram>(&json).unwrap().distribution(),
            histogram.distribution()
        );
        assert!(serde_json::from_str::<Histogram>(&json.replace("HIST", "MIST")).is_err());
    }
}
