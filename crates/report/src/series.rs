//! Time series of a result, resampled for the charts and the CSV export.

use std::ops::Range;

use plimsoll_model::result::{Host, Period, Rates, WatchedRun};

/// Interval lengths that a chart prefers, since regular traffic tends to follow the clock.
const ROUND_SECONDS: [u64; 16] =
    [10, 20, 30, 60, 120, 300, 600, 900, 1_800, 3_600, 7_200, 10_800, 21_600, 43_200, 86_400, 604_800];

/// The mean of a host's metric over `time`. A host is sampled on its own schedule, and `metric` takes a sample's index.
pub fn host_mean(host: &Host, time: &Range<f64>, metric: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    let samples = host.series.iter().enumerate();
    weighted_mean(
        samples.filter_map(|(index, sample)| Some((sample.at..sample.at + sample.seconds, metric(index)?))),
        time,
    )
}

/// Requests per second over `time`, from the access log that has the most requests.
pub fn logged_rate(run: &WatchedRun, time: &Range<f64>) -> Option<f64> {
    let log = run.logs.access.iter().max_by_key(|log| log.requests)?;
    let first = log.first_second? - run.started_at;
    let seconds = log.per_second.iter().enumerate().map(|(index, count)| {
        // The log's first and last seconds extend beyond the load.
        let during = (first + index as f64).max(0.0)..(first + index as f64 + 1.0).min(run.seconds);
        let rate = *count as f64 / (during.end - during.start);
        (during, rate)
    });
    weighted_mean(seconds.filter(|(during, _)| during.end - during.start >= 0.25), time)
}

/// Each sample counts for as long as it overlaps `time`.
fn weighted_mean(samples: impl Iterator<Item = (Range<f64>, f64)>, time: &Range<f64>) -> Option<f64> {
    let (mut sum, mut covered) = (0.0, 0.0);
    for (during, value) in samples {
        let overlap = (during.end.min(time.end) - during.start.max(time.start)).max(0.0);
        (sum, covered) = (sum + value * overlap, covered + overlap);
    }
    (covered > 0.0 && covered >= (time.end - time.start) / 4.0).then(|| sum / covered)
}

/// When each period of a log starts, in seconds since 1970-01-01 by the log's clock.
pub fn period_starts(rates: &Rates) -> Option<impl Iterator<Item = f64>> {
    let first: jiff::Timestamp = format!("{}Z", rates.first_at.trim_end_matches('Z')).parse().ok()?;
    Some(
        (0..rates.periods.len())
            .map(move |index| first.as_second() as f64 + index as f64 * rates.period_seconds as f64),
    )
}

/// A log's periods merged into at most `max_points`, and how many periods make a point.
pub fn merged_periods(rates: &Rates, max_points: usize) -> (Vec<Period>, usize) {
    let (periods, length) = (&rates.periods, rates.period_seconds.max(1));
    let min_stride = periods.len().div_ceil(max_points).max(1);
    let mut round = ROUND_SECONDS
        .iter()
        .filter(|round| round.is_multiple_of(length))
        .map(|round| (round / length) as usize);
    let stride = round.find(|stride| (min_stride..2 * min_stride).contains(stride)).unwrap_or(min_stride);
    let points = periods.chunks(stride).enumerate().map(|(index, chunk)| {
        // A short last chunk is extended backwards, so that every mean covers the same time.
        let end = index * stride + chunk.len();
        let window = &periods[end.saturating_sub(stride)..end];
        Period {
            mean_per_second: window.iter().map(|period| period.mean_per_second).sum::<f64>()
                / window.len() as f64,
            peak_per_second: chunk.iter().map(|period| period.peak_per_second).max().unwrap_or(0),
        }
    });
    (points.collect(), stride)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_each_hour_gives_equal_points_to_the_end() {
        let period = |n| Period { mean_per_second: f64::from(n % 12 == 0), peak_per_second: 1 };
        let rates =
            Rates { period_seconds: 300, periods: (0..997).map(period).collect(), ..Rates::default() };
        let (points, stride) = merged_periods(&rates, 72);
        assert_eq!((points.len(), stride), (42, 24));
        assert!(points.iter().all(|point| *point == points[0]));
    }
}
