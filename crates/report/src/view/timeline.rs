//! One run on one time axis: rate, latency, failures, waiting and CPU.

use std::ops::Range;

use plimsoll_model::requirement::{Requirement, Statistic};
use plimsoll_model::result::{Host, Judgement, Measurement, Model, Second, TierEventKind};
use plimsoll_model::{Histogram, show};

use super::Block;
use crate::chart::{Axis, Chart, Ink, Mark, Panel, Plot, Series, Shape, Spacing, Stop, Unit};

/// About one point for each two pixels. It also bounds the size of a page, however long the run.
const MOST_POINTS: usize = 400;
const ROUND_STRIDES: [usize; 9] = [1, 2, 3, 5, 10, 15, 20, 30, 60];
const MOST_MARKS: usize = 6;

/// Seconds that are shown as one point.
struct Spell<'a> {
    time: Range<f64>,
    seconds: &'a [Second],
}

impl Spell<'_> {
    fn rate(&self, count: fn(&Second) -> u64) -> Option<f64> {
        let length = self.time.end - self.time.start;
        (length > 0.0).then(|| self.seconds.iter().map(|second| count(second) as f64).sum::<f64>() / length)
    }

    /// So that merging seconds hides no dip and no spike.
    fn rate_range(&self, count: fn(&Second) -> u64) -> Option<(f64, f64)> {
        let rates = || self.seconds.iter().filter(|s| s.seconds >= 0.5).map(|s| count(s) as f64 / s.seconds);
        rates().reduce(f64::min).zip(rates().reduce(f64::max)).filter(|(least, most)| least < most)
    }

    fn highest(&self, figure: impl Fn(&Second) -> Option<f64>) -> Option<f64> {
        self.seconds.iter().filter_map(figure).reduce(f64::max)
    }
}

fn stride(seconds: usize) -> usize {
    let least = seconds.div_ceil(MOST_POINTS);
    ROUND_STRIDES.into_iter().find(|stride| *stride >= least).unwrap_or(least.next_multiple_of(60))
}

/// A last sliver of a second has too few requests to give a rate, so it joins the spell before it.
fn spells(series: &[Second]) -> Vec<Spell<'_>> {
    let stride = stride(series.len());
    let has_sliver = series.len() > 1 && series.last().is_some_and(|last| last.seconds < 0.5);
    let whole = series.len() - usize::from(has_sliver);
    let spell = |start: usize| {
        let seconds = &series[start..if start + stride >= whole { series.len() } else { start + stride }];
        let last = &seconds[seconds.len() - 1];
        Spell { time: seconds[0].at..last.at + last.seconds, seconds }
    };
    (0..whole).step_by(stride).map(spell).collect()
}

/// When another tool sent the load, only the watching tells the time.
fn watched_spells(run: &Measurement) -> Vec<Spell<'static>> {
    let longest = run.stack.iter().flat_map(|stack| &stack.hosts).max_by_key(|host| host.series.len());
    let moments = longest.map_or(&[][..], |host| &host.series);
    let spell = |moments: &[plimsoll_model::result::HostMoment]| {
        let last = &moments[moments.len() - 1];
        Spell { time: moments[0].at..last.at + last.seconds, seconds: &[] }
    };
    moments.chunks(stride(moments.len())).map(spell).collect()
}

pub(super) fn chart(title: &str, run: &Measurement, judgements: &[Judgement]) -> Option<Block> {
    let spells = if run.series.is_empty() { watched_spells(run) } else { spells(&run.series) };
    let end = spells.last()?.time.end;
    // One point is no picture, and says no more than the figures above it.
    if spells.len() < 2 {
        return None;
    }
    let label = |time: &Range<f64>| {
        let [from, to] = [time.start, time.end].map(|at| Unit::Elapsed.value((at * 10.0).round() / 10.0));
        format!("{from} to {to}")
    };
    let stops = (spells.iter())
        .map(|spell| Stop { at: f64::midpoint(spell.time.start, spell.time.end), label: label(&spell.time) })
        .collect();
    let stride = stride(run.series.len());
    let panels = [
        Some(rate(run, &spells, stride > 1)),
        Some(latency(run, &spells, judgements)),
        failures(run, &spells, stride > 1),
        waiting(run, &spells),
        Some(cpu(run, &spells)),
    ];
    let note = match stride {
        1 => String::new(),
        _ => format!(
            "Each point covers {}. A rate is their mean, shaded from the slowest second to the fastest; a latency is that of the worst second.",
            show::seconds(stride as f64)
        ),
    };
    let from = if run.warmup.is_some() { "Time since the warm-up" } else { "Time" };
    let axis = Axis { reaches: vec![0.0, end], ..Axis::new(from, Unit::Elapsed, Spacing::Exact) };
    let plot = Plot { axis, stops, panels: panels.into_iter().flatten().collect(), marks: events(run) };
    Chart::plot(title, &note, plot).map(Block::Chart)
}

fn counted(name: &str, ink: Ink, spells: &[Spell], merged: bool, count: fn(&Second) -> u64) -> Series {
    let values = spells.iter().map(|spell| spell.rate(count).filter(|_| !spell.seconds.is_empty()));
    let range = |spell: &Spell| spell.rate_range(count).or(spell.rate(count).map(|rate| (rate, rate)));
    let ranges = spells.iter().filter(|_| merged).map(range).collect();
    Series { ranges, ..Series::new(name, ink, Shape::Area, values) }
}

fn rate(run: &Measurement, spells: &[Spell], merged: bool) -> Panel {
    if run.series.is_empty() {
        let logged = spells.iter().map(|spell| logged_rate(run, &spell.time));
        let series = Series::new("Requests logged", Ink::Main, Shape::Area, logged);
        return Panel::new("Requests logged a second", Unit::PerSecond, 120.0, [series]);
    }
    let mut series = vec![counted("Successes", Ink::Main, spells, merged, |second| second.ok)];
    if run.setup.load.model == Model::Open && run.setup.unit() == "request" {
        let mut backlog_before = 0.0;
        let due = spells.iter().map(|spell| {
            let backlog = spell.seconds.last()?.backlog as f64;
            let growth = backlog - std::mem::replace(&mut backlog_before, backlog);
            Some((spell.rate(|second| second.sent)? + growth / (spell.time.end - spell.time.start)).max(0.0))
        });
        series.push(Series::new("Asked for", Ink::Reference, Shape::Dashed, due));
    }
    Panel::new("Successes a second", Unit::PerSecond, 120.0, series)
}

fn latency(run: &Measurement, spells: &[Spell], judgements: &[Judgement]) -> Panel {
    let line = |name, rank, figure: fn(&Second) -> Option<f64>| {
        Series::new(name, Ink::Tail(rank), Shape::Line, spells.iter().map(|spell| spell.highest(figure)))
    };
    let lines = [
        line("p50", 0, |second| second.p50_ms),
        line("p90", 1, |second| second.p90_ms),
        required_line(run, spells, judgements).unwrap_or_else(|| line("p99", 2, |second| second.p99_ms)),
        line("max", 3, |second| second.max_ms),
    ];
    Panel::new("Latency", Unit::Millis, 120.0, lines)
}

/// The statistic that is required, unless the series has it. It comes from the saved intervals, which in a long run
/// are longer than a spell.
fn required_line(run: &Measurement, spells: &[Spell], judgements: &[Judgement]) -> Option<Series> {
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
    let highest = |spell: &Spell| {
        let overlapping =
            values.iter().filter(|(time, _)| time.start < spell.time.end && spell.time.start < time.end);
        overlapping.filter_map(|(_, value)| *value).reduce(f64::max)
    };
    Some(Series::new(&statistic.to_string(), Ink::Tail(2), Shape::Line, spells.iter().map(highest)))
}

fn failures(run: &Measurement, spells: &[Spell], merged: bool) -> Option<Panel> {
    let series = counted("Failures", Ink::Failure, spells, merged, |second| second.failed);
    (run.requests.failed > 0).then(|| Panel::new("Failures a second", Unit::PerSecond, 70.0, [series]))
}

/// Shown where it changes: as a queue builds in an open model, or as users are added to a closed one.
fn waiting(run: &Measurement, spells: &[Spell]) -> Option<Panel> {
    let waiting = |second: &Second| Some(second.in_flight as f64 + second.backlog as f64);
    let values: Vec<Option<f64>> = spells.iter().map(|spell| spell.highest(waiting)).collect();
    let least = values.iter().flatten().copied().reduce(f64::min)?;
    let most = values.iter().flatten().copied().reduce(f64::max)?;
    let changes = most >= 2.0 * least + 20.0 || !run.setup.load.stages.is_empty();
    let series = Series::new("Requests waiting", Ink::Reference, Shape::Area, values);
    changes.then(|| Panel::new("Requests waiting for a response", Unit::Count, 70.0, [series]))
}

fn cpu(run: &Measurement, spells: &[Spell]) -> Panel {
    let mut series = Vec::new();
    for (index, (host, tier)) in run.stack.iter().flat_map(|stack| stack.tiers()).enumerate() {
        let cores = |moment: usize| tier.series.get(moment)?.cpu;
        let values = spells.iter().map(|spell| mean_during(host, &spell.time, cores));
        series.push(Series::new(&host.name_of(tier), Ink::Nth(index), Shape::Line, values));
    }
    let own: Vec<_> = spells.iter().map(|spell| spell.highest(|second| second.generator_cpu)).collect();
    let host = run.stack.as_ref().and_then(|stack| stack.generator_host());
    series.push(match host.filter(|_| run.series.is_empty()) {
        Some(host) => {
            let values =
                spells.iter().map(|spell| mean_during(host, &spell.time, |at| host.series[at].generator));
            Series::new("generator", Ink::Reference, Shape::Dashed, values)
        }
        None if run.generator.threads > 1 => {
            Series::new("generator’s busiest thread", Ink::Reference, Shape::Dashed, own)
        }
        None => Series::new("generator", Ink::Reference, Shape::Dashed, own),
    });
    Panel::of_cpu(series)
}

/// A figure of a watched machine, which is read at times of its own.
pub fn mean_during(host: &Host, time: &Range<f64>, figure: impl Fn(usize) -> Option<f64>) -> Option<f64> {
    let moments = host.series.iter().enumerate();
    mean(
        moments.filter_map(|(index, moment)| Some((moment.at..moment.at + moment.seconds, figure(index)?))),
        time,
    )
}

/// Requests a second, by the access log that holds most of them.
pub fn logged_rate(run: &Measurement, time: &Range<f64>) -> Option<f64> {
    let log = run.logs.access.iter().max_by_key(|log| log.requests)?;
    let first = log.first_second? - run.started_at;
    let seconds = log.per_second.iter().enumerate().map(|(index, count)| {
        // The first and the last of the log's seconds reach beyond the load.
        let during = (first + index as f64).max(0.0)..(first + index as f64 + 1.0).min(run.seconds);
        let rate = *count as f64 / (during.end - during.start);
        (during, rate)
    });
    mean(seconds.filter(|(during, _)| during.end - during.start >= 0.25), time)
}

/// Each reading counts for as long as it overlaps `time`.
fn mean(readings: impl Iterator<Item = (Range<f64>, f64)>, time: &Range<f64>) -> Option<f64> {
    let (mut sum, mut covered) = (0.0, 0.0);
    for (during, value) in readings {
        let overlap = (during.end.min(time.end) - during.start.max(time.start)).max(0.0);
        (sum, covered) = (sum + value * overlap, covered + overlap);
    }
    (covered > 0.0 && covered >= (time.end - time.start) / 4.0).then(|| sum / covered)
}

fn events(run: &Measurement) -> Vec<Mark> {
    let tiers = run.stack.iter().flat_map(|stack| stack.tiers());
    let marks = tiers.flat_map(|(_, tier)| {
        tier.events.iter().map(|event| {
            let is_bad = event.kind == TierEventKind::Died;
            Mark {
                at: event.at,
                label: format!("{} {}", tier.name, if is_bad { "died" } else { "restarted" }),
                is_bad,
            }
        })
    });
    marks.take(MOST_MARKS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady(seconds: usize) -> Vec<Second> {
        (0..seconds).map(|at| Second { at: at as f64, seconds: 1.0, ok: 100, ..Second::default() }).collect()
    }

    #[test]
    fn a_last_sliver_makes_no_point_of_its_own() {
        let mut series = steady(4);
        series[3] = Second { at: 3.0, seconds: 0.01, ok: 1, ..Second::default() };
        let rates: Vec<_> =
            spells(&series).iter().map(|spell| spell.rate(|s| s.ok).map(f64::round)).collect();
        assert_eq!(rates, [Some(100.0); 3]);
    }

    #[test]
    fn one_bad_second_in_an_hour_is_still_seen() {
        let mut series = steady(3_600);
        (series[1_234].ok, series[1_234].p99_ms) = (0, Some(900.0));
        let spells = spells(&series);
        assert_eq!(spells.len(), 360);
        assert_eq!(spells[123].rate_range(|second| second.ok), Some((0.0, 100.0)));
        assert_eq!(spells[123].highest(|second| second.p99_ms), Some(900.0));
    }
}
