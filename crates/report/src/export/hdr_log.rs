//! Latencies as an HdrHistogram interval log, for that library's plotters and log tools.

use std::time::{Duration, UNIX_EPOCH};

use hdrhistogram::serialization::V2DeflateSerializer;
use hdrhistogram::serialization::interval_log::{IntervalLogWriterBuilder, Tag};
use plimsoll_model::Histogram;
use plimsoll_model::result::{Measurement, SavedResult};

const IN_MEMORY: &str = "writing to memory cannot fail";

/// The latency has no tag, so it is what the tools show unless told otherwise. In a comparison, each variant's is
/// tagged with its name.
pub fn hdr_log(saved: &SavedResult) -> String {
    let runs = super::runs::representative(&saved.result);
    let started_at = runs.iter().map(|(_, run)| run.started_at).reduce(f64::min).unwrap_or(0.0);
    let base = UNIX_EPOCH.checked_add(duration(started_at)).unwrap_or(UNIX_EPOCH);
    let (mut log, mut serializer) = (Vec::new(), V2DeflateSerializer::new());
    let mut writer = IntervalLogWriterBuilder::new()
        .add_comment("[Logged with plimsoll: values are in nanoseconds, and each maximum in milliseconds]")
        .add_comment("[Histogram log format version 1.3]")
        .with_start_time(base)
        .with_base_time(base)
        .with_max_value_divisor(1e6)
        .begin_log_with(&mut log, &mut serializer)
        .expect(IN_MEMORY);
    let mut entries: Vec<Entry> = runs.iter().flat_map(|(variant, run)| entries(variant, run)).collect();
    // Readers take the log to be in the order of time.
    entries.sort_by(|a, b| a.started_at.total_cmp(&b.started_at));
    for entry in entries.iter().filter(|entry| entry.times.count() > 0) {
        let tag = Tag::new(&entry.tag).filter(|_| !entry.tag.is_empty());
        let (at, length) = (duration(entry.started_at - started_at), duration(entry.seconds));
        writer.write_histogram(&in_nanoseconds(&entry.times), at, length, tag).expect(IN_MEMORY);
    }
    String::from_utf8(log).expect("a log is text")
}

struct Entry {
    tag: String,
    started_at: f64,
    seconds: f64,
    times: Histogram,
}

fn entries(variant: &str, run: &Measurement) -> Vec<Entry> {
    let histograms = &run.histograms;
    let named = [
        ("", &histograms.latency),
        ("service", &histograms.service),
        ("failure", &histograms.failure),
        ("waiting", &histograms.waiting),
        ("connect", &histograms.connect),
        ("tls", &histograms.tls),
        ("first-byte", &histograms.first_byte),
        ("transfer", &histograms.transfer),
    ];
    let whole = |(name, times): (&str, &Histogram)| Entry {
        tag: tag(variant, name),
        started_at: run.started_at,
        seconds: run.seconds,
        times: times.clone(),
    };
    let over_time = run.latency_intervals.iter().map(|interval| Entry {
        tag: tag(variant, ""),
        started_at: run.started_at + interval.at,
        seconds: interval.seconds,
        times: interval.latency.clone().into(),
    });
    over_time
        .chain(named.into_iter().skip(usize::from(!run.latency_intervals.is_empty())).map(whole))
        .collect()
}

/// A comma or a space would end a tag.
fn tag(variant: &str, name: &str) -> String {
    let variant = variant.replace(|c: char| c == ',' || !c.is_ascii_graphic() && !c.is_alphanumeric(), "_");
    [&*variant, name].into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

fn duration(seconds: f64) -> Duration {
    Duration::try_from_secs_f64(seconds).unwrap_or_default()
}

/// The tools divide by a million to show milliseconds, so our microseconds would be read as a thousandth of the truth.
fn in_nanoseconds(times: &Histogram) -> hdrhistogram::Histogram<u64> {
    let mut scaled = hdrhistogram::Histogram::new(3).expect("three digits is a supported precision");
    for (micros, count) in times.buckets() {
        let nanos = micros.saturating_mul(1_000);
        if scaled.record_n(nanos, count).is_err() {
            scaled.saturating_record_n(nanos, count);
        }
    }
    scaled
}
