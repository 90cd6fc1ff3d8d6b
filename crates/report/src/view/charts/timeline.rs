//! One run on one time axis: rate, latency, failures, waiting and CPU.

use std::ops::Range;

use plimsoll_model::requirement::{Requirement, Statistic};
use plimsoll_model::result::{Judgement, Measurement, Model, Second, Stack, TierEventKind, WatchedRun};
use plimsoll_model::{Histogram, show};

use crate::chart::{Axis, Chart, Colour, Marker, Panel, Plot, Series, Shape, Spacing, Tick, Unit};
use crate::document::Block;
use crate::series::{host_mean, logged_rate};
use crate::view::format::REQUEST;

/// About one point for each two pixels. It also bounds the size of a page, however long the run.
const MAX_POINTS: usize = 400;
const ROUND_STRIDES: [usize; 9] = [1, 2, 3, 5, 10, 15, 20, 30, 60];
const MAX_MARKERS: usize = 6;

/// Seconds that are shown as one point.
struct Bucket<'a> {
    time: Range<f64>,
    seconds: &'a [Second],
}

impl Bucket<'_> {
    fn rate(&self, count: fn(&Second) -> u64) -> Option<f64> {
        let length = self.time.end - self.time.start;
        (length > 0.0).then(|| self.seconds.iter().map(|second| count(second) as f64).sum::<f64>() / length)
    }

    /// So that merging seconds hides no dip and no spike.
    fn rate_range(&self, count: fn(&Second) -> u64) -> Option<(f64, f64)> {
        let rates = || self.seconds.iter().filter(|s| s.seconds >= 0.5).map(|s| count(s) as f64 / s.seconds);
        rates().reduce(f64::min).zip(rates().reduce(f64::max)).filter(|(min, max)| min < max)
    }

    fn highest(&self, metric: impl Fn(&Second) -> Option<f64>) -> Option<f64> {
        self.seconds.iter().filter_map(metric).reduce(f64::max)
    }
}

fn stride(seconds: usize) -> usize {
    let min = seconds.div_ceil(MAX_POINTS);
    ROUND_STRIDES.into_iter().find(|stride| *stride >= min).unwrap_or(min.next_multiple_of(60))
}

/// A short last second has too few requests to give a rate, so it joins the bucket before it.
fn buckets(series: &[Second]) -> Vec<Bucket<'_>> {
    let stride = stride(series.len());
    let has_short_end = series.len() > 1 && series.last().is_some_and(|last| last.seconds < 0.5);
    let whole = series.len() - usize::from(has_short_end);
    let bucket = |start: usize| {
        let seconds = &series[start..if start + stride >= whole { series.len() } else { start + stride }];
        let last = &seconds[seconds.len() - 1];
        Bucket { time: seconds[0].at..last.at + last.seconds, seconds }
    };
    (0..whole).step_by(stride).map(bucket).collect()
}

pub fn of_run(run: &Measurement, judgements: &[Judgement]) -> Option<Block> {
    let (buckets, stride) = (buckets(&run.series), stride(run.series.len()));
    let times: Vec<_> = buckets.iter().map(|bucket| bucket.time.clone()).collect();
    let name = if run.generator.threads > 1 { "generator's busiest thread" } else { "generator" };
    let generator = buckets.iter().map(|bucket| bucket.highest(|second| second.generator_cpu));
    let panels = [
        Some(rate(run, &buckets, stride > 1)),
        Some(latency(run, &buckets, judgements)),
        failures(run, &buckets, stride > 1),
        waiting(run, &buckets),
        Some(cpu(run.stack.as_ref(), &times, Series::new(name, Colour::Reference, Shape::Dashed, generator))),
    ];
    let note = match stride {
        1 => String::new(),
        _ => format!(
            "Each point covers {}. A rate is their mean, shaded from the slowest second to the fastest; a latency is that of the worst second.",
            show::seconds(stride as f64)
        ),
    };
    let axis = if run.warmup.is_some() { "Time since the warm-up" } else { "Time" };
    chart(&times, axis, &note, panels.into_iter().flatten().collect(), run.stack.as_ref())
}

/// When another tool sent the load, the points are the samples of the watched machines.
pub fn of_watched_run(run: &WatchedRun) -> Option<Block> {
    let stack = run.stack.as_ref()?;
    let samples = &stack.hosts.iter().max_by_key(|host| host.series.len())?.series;
    let times = samples.chunks(stride(samples.len())).map(|chunk| {
        let last = &chunk[chunk.len() - 1];
        chunk[0].at..last.at + last.seconds
    });
    let times: Vec<_> = times.collect();
    let logged =
        Series::new("Logged", Colour::Main, Shape::Area, times.iter().map(|time| logged_rate(run, time)));
    let generator = times.iter().map(|time| {
        let host = stack.generator_host()?;
        host_mean(host, time, |index| host.series[index].generator)
    });
    let panels = vec![
        Panel::new("Logged rate (req/s)", Unit::PerSecond, 120.0, [logged]),
        cpu(Some(stack), &times, Series::new("generator", Colour::Reference, Shape::Dashed, generator)),
    ];
    chart(&times, "Time", "", panels, Some(stack))
}

fn chart(
    times: &[Range<f64>],
    axis: &str,
    note: &str,
    panels: Vec<Panel>,
    stack: Option<&Stack>,
) -> Option<Block> {
    // One point would say no more than the summary.
    let [_, .., last] = times else { return None };
    let point = |time: &Range<f64>| {
        let [from, to] = [time.start, time.end].map(|at| Unit::Elapsed.value((at * 10.0).round() / 10.0));
        Tick { at: f64::midpoint(time.start, time.end), label: format!("{from} to {to}") }
    };
    let axis = Axis { includes: vec![0.0, last.end], ..Axis::new(axis, Unit::Elapsed, Spacing::Exact) };
    let plot = Plot { axis, points: times.iter().map(point).collect(), panels, markers: events(stack) };
    Chart::plot("Second by second", note, plot).map(Block::Chart)
}

fn counted(
    name: &str,
    colour: Colour,
    buckets: &[Bucket],
    merged: bool,
    count: fn(&Second) -> u64,
) -> Series {
    let values = buckets.iter().map(|bucket| bucket.rate(count));
    let range = |bucket: &Bucket| bucket.rate_range(count).or(bucket.rate(count).map(|rate| (rate, rate)));
    let ranges = buckets.iter().filter(|_| merged).map(range).collect();
    Series { ranges, ..Series::new(name, colour, Shape::Area, values) }
}

fn rate(run: &Measurement, buckets: &[Bucket], merged: bool) -> Panel {
    let mut series = vec![counted("Successful", Colour::Main, buckets, merged, |second| second.ok)];
    if run.setup.load.model == Model::Open && run.setup.unit() == REQUEST {
        let mut backlog_before = 0.0;
        let due = buckets.iter().map(|bucket| {
            let backlog = bucket.seconds.last()?.backlog as f64;
            let growth = backlog - std::mem::replace(&mut backlog_before, backlog);
            Some(
                (bucket.rate(|second| second.sent)? + growth / (bucket.time.end - bucket.time.start))
                    .max(0.0),
            )
        });
        series.push(Series::new("Offered", Colour::Reference, Shape::Dashed, due));
    }
    Panel::new("Throughput (req/s)", Unit::PerSecond, 120.0, series)
}

fn latency(run: &Measurement, buckets: &[Bucket], judgements: &[Judgement]) -> Panel {
    let line = |name, rank, metric: fn(&Second) -> Option<f64>| {
        Series::new(
            name,
            Colour::Percentile(rank),
            Shape::Line,
            buckets.iter().map(|bucket| bucket.highest(metric)),
        )
    };
    let lines = [
        line("p50", 0, |second| second.p50_ms),
        line("p90", 1, |second| second.p90_ms),
        required_line(run, buckets, judgements).unwrap_or_else(|| line("p99", 2, |second| second.p99_ms)),
        line("max", 3, |second| second.max_ms),
    ];
    Panel::new("Latency", Unit::Millis, 120.0, lines)
}

/// The statistic that is required, unless the series has it. It comes from the saved intervals, which in a long run
/// are longer than a bucket.
fn required_line(run: &Measurement, buckets: &[Bucket], judgements: &[Judgement]) -> Option<Series> {
    let mut requirements = judgements.iter().filter_map(|it| it.requirement.parse::<Requirement>().ok());
    let statistic = requirements.find_map(|requirement| requirement.latency())?;
    if matches!(statistic, Statistic::Percentile(50.0 | 90.0 | 99.0) | Statistic::Max)
        || run.latency_intervals.is_empty()
    {
        return None;
    }
    let intervals = run.latency_intervals.iter();
    let values: Vec<_> = intervals
        .map(|it| (it.at..it.at + it.seconds, statistic.of(&Histogram::from(it.latency.clone()))))
        .collect();
    let highest = |bucket: &Bucket| {
        let overlapping =
            values.iter().filter(|(time, _)| time.start < bucket.time.end && bucket.time.start < time.end);
        overlapping.filter_map(|(_, value)| *value).reduce(f64::max)
    };
    Some(Series::new(&statistic.to_string(), Colour::Percentile(2), Shape::Line, buckets.iter().map(highest)))
}

fn failures(run: &Measurement, buckets: &[Bucket], merged: bool) -> Option<Panel> {
    let series = counted("Failures", Colour::Failure, buckets, merged, |second| second.failed);
    (run.requests.failed > 0).then(|| Panel::new("Failures (req/s)", Unit::PerSecond, 70.0, [series]))
}

/// Shown where it changes: as a queue builds in an open model, or as users are added to a closed one.
fn waiting(run: &Measurement, buckets: &[Bucket]) -> Option<Panel> {
    let waiting = |second: &Second| Some(second.in_flight as f64 + second.backlog as f64);
    let values: Vec<Option<f64>> = buckets.iter().map(|bucket| bucket.highest(waiting)).collect();
    let min = values.iter().flatten().copied().reduce(f64::min)?;
    let max = values.iter().flatten().copied().reduce(f64::max)?;
    let changes = max >= 2.0 * min + 20.0 || !run.setup.load.stages.is_empty();
    let series = Series::new("Requests waiting", Colour::Reference, Shape::Area, values);
    changes.then(|| Panel::new("Requests waiting for a response", Unit::Count, 70.0, [series]))
}

fn cpu(stack: Option<&Stack>, times: &[Range<f64>], generator: Series) -> Panel {
    let tiers = stack.into_iter().flat_map(Stack::tiers).enumerate().map(|(index, (host, tier))| {
        let values = times.iter().map(|time| host_mean(host, time, |sample| tier.series.get(sample)?.cpu));
        Series::new(&host.name_of(tier), Colour::Nth(index), Shape::Line, values)
    });
    Panel::of_cpu(tiers.chain([generator]))
}

fn events(stack: Option<&Stack>) -> Vec<Marker> {
    let tiers = stack.into_iter().flat_map(Stack::tiers);
    let markers = tiers.flat_map(|(_, tier)| {
        tier.events.iter().map(|event| {
            let is_bad = event.kind == TierEventKind::Died;
            Marker {
                at: event.at,
                label: format!("{} {}", tier.name, if is_bad { "died" } else { "restarted" }),
                is_bad,
            }
        })
    });
    markers.take(MAX_MARKERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady(seconds: usize) -> Vec<Second> {
        (0..seconds).map(|at| Second { at: at as f64, seconds: 1.0, ok: 100, ..Second::default() }).collect()
    }

    #[test]
    fn a_short_last_second_makes_no_point_of_its_own() {
        let mut series = steady(4);
        series[3] = Second { at: 3.0, seconds: 0.01, ok: 1, ..Second::default() };
        let rates: Vec<_> =
            buckets(&series).iter().map(|bucket| bucket.rate(|s| s.ok).map(f64::round)).collect();
        assert_eq!(rates, [Some(100.0); 3]);
    }

    #[test]
    fn one_bad_second_in_an_hour_is_still_seen() {
        let mut series = steady(3_600);
        (series[1_234].ok, series[1_234].p99_ms) = (0, Some(900.0));
        let buckets = buckets(&series);
        assert_eq!(buckets.len(), 360);
        assert_eq!(buckets[123].rate_range(|second| second.ok), Some((0.0, 100.0)));
        assert_eq!(buckets[123].highest(|second| second.p99_ms), Some(900.0));
    }
}
