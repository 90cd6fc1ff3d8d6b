//! The series that one thread has recorded, or the sum of several threads'.

use serde::{Deserialize, Serialize};

use crate::family::Families;
use crate::histogram::Histogram;
use crate::metric::{Count, Counter, Timing};
use crate::series::{Series, SeriesValue};
use crate::tag::{Tag, Tags};

/// Tags name the same series only if they are given in the same order. An empty store allocates nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Store {
    counters: Families<Count>,
    timings: Families<Histogram>,
}

impl Store {
    #[inline]
    pub fn add(&mut self, counter: &Counter, tags: &[Tag], amount: u64) {
        self.counters.series(counter, tags).total += amount;
    }

    /// Counts one event. `example` is called only for the first of its series.
    pub fn add_event(&mut self, counter: &Counter, tags: &[Tag], example: impl FnOnce() -> String) {
        let count = self.counters.series(counter, tags);
        count.total += 1;
        count.example.get_or_insert_with(example);
    }

    #[inline]
    pub fn record(&mut self, timing: &Timing, tags: &[Tag], nanos: u64) {
        self.timings.series(timing, tags).record_sparse(nanos, 1);
    }

    pub fn series_count(&self) -> usize {
        self.counters.series_count() + self.timings.series_count()
    }

    /// Each metric's limit holds for the merged store too.
    pub fn merge(&mut self, other: Self) {
        self.counters.merge(other.counters);
        self.timings.merge(other.timings);
    }

    /// Removes a counter's series, for a caller that reports them in a form of its own.
    pub fn take_counts(&mut self, counter: &Counter) -> impl Iterator<Item = (Tags, Count)> + use<> {
        self.counters.take(counter)
    }

    pub fn take_timings(&mut self, timing: &Timing) -> impl Iterator<Item = (Tags, Histogram)> + use<> {
        self.timings.take(timing)
    }

    /// Every series, sorted by name and tags.
    pub fn into_series(self) -> Vec<Series> {
        let series = |name, tags: Tags, value| {
            let tags = tags.iter().map(|tag| (tag.key.to_string(), tag.value.to_string())).collect();
            Series { name, tags, value }
        };
        let counters = self.counters.into_all().map(|(name, tags, Count { total, example })| {
            series(name, tags, SeriesValue::Counter { count: total, example })
        });
        let timings = self.timings.into_all().map(|(name, tags, histogram)| {
            series(
                name,
                tags,
                SeriesValue::Timing { ms: histogram.distribution(), histogram: histogram.into() },
            )
        });
        let mut all: Vec<Series> = counters.chain(timings).collect();
        all.sort_by(|a, b| (&a.name, &a.tags).cmp(&(&b.name, &b.tags)));
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    static HITS: Counter = Counter::new("hits").max_series(3);
    static WAIT: Timing = Timing::new("wait");

    fn hits_of(urls: impl IntoIterator<Item = u64>) -> Store {
        let mut store = Store::default();
        urls.into_iter().for_each(|url| store.add(&HITS, &[Tag::new("url", &format!("/{url}"))], 1));
        store
    }

    fn totals(mut store: Store) -> Vec<String> {
        let line =
            |(tags, count): (Tags, Count)| format!("{}={} {}", tags[0].key, tags[0].value, count.total);
        store.take_counts(&HITS).map(line).collect()
    }

    #[test]
    fn series_beyond_the_limit_are_added_to_the_overflow_series() {
        let store = hits_of((0..100).chain([1]));
        assert_eq!(store.series_count(), 4);
        assert_eq!(totals(store), ["url=/0 1", "url=/1 2", "url=/2 1", "overflow=true 97"]);
    }

    #[test]
    fn merging_keeps_the_limit_and_loses_no_count() {
        let mut merged = hits_of(0..2);
        merged.merge(hits_of(1..10));
        assert_eq!(totals(merged), ["url=/0 1", "url=/1 2", "url=/2 1", "overflow=true 7"]);
    }

    #[test]
    fn a_store_from_another_process_merges_like_a_local_one() {
        let store_of = |example: &str, nanos| {
            let mut store = Store::default();
            store.add_event(&HITS, &[Tag::number("status", 200)], || example.to_owned());
            store.record(&WAIT, &[], nanos);
            store
        };
        let mut merged = store_of("first", 1_000_000);
        let frame = postcard::to_stdvec(&store_of("second", 3_000_000)).unwrap();
        merged.merge(postcard::from_bytes(&frame).unwrap());

        let series = merged.into_series();
        let json = serde_json::to_value(&series).unwrap();
        let hits = serde_json::json!(
            {"name": "hits", "tags": {"status": "200"}, "type": "counter", "count": 2, "example": "first"}
        );
        assert_eq!(json[0], hits);
        assert_eq!((&json[1]["type"], &json[1]["ms"]["mean"]), (&"timing".into(), &2.0.into()));
        assert_eq!(serde_json::from_value::<Vec<Series>>(json).unwrap(), series);
    }

    #[test]
    fn series_that_were_taken_are_not_saved() {
        let mut store = hits_of(0..2);
        store.record(&WAIT, &[], 5);
        assert_eq!(store.take_counts(&HITS).count(), 2);
        assert_eq!(store.into_series().iter().map(|series| &series.name[..]).collect::<Vec<_>>(), ["wait"]);
    }
}
