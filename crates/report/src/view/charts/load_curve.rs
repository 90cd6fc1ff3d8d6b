//! Throughput, latency, failures and CPU against load.

use plimsoll_model::result::{Level, TrialMetrics};
use plimsoll_model::show;

use crate::chart::{Axis, Chart, Colour, Marker, Panel, Plot, Series, Shape, Spacing, Tick, Unit};
use crate::document::Block;
use crate::view::format::{REQUEST, join, rate_label};
use crate::view::sections::trials;

pub const TITLE: &str = "Throughput and latency against load";

pub struct Point<'a> {
    pub load: Level,
    pub metrics: &'a TrialMetrics,
    /// The lowest and the highest throughput of its repeats.
    pub range: Option<(f64, f64)>,
}

pub fn load_title(unit: &str) -> String {
    rate_label("Offered load", unit)
}

pub fn throughput_title(unit: &str) -> String {
    rate_label("Throughput", unit)
}

/// Steps that multiply the load are spaced evenly, if `may_be_log`.
pub fn axis(loads: &[Level], unit: &str, may_be_log: bool) -> (Axis, Vec<Tick>) {
    let points: Vec<Tick> =
        loads.iter().map(|load| Tick { at: load.amount(), label: load.to_string() }).collect();
    let is_users = loads.first().is_some_and(|load| load.connections().is_some());
    let title = if is_users { "Users" } else { &load_title(unit) };
    let multiplies = matches!(&points[..], [first, .., before, last] if last.at >= 8.0 * first.at && last.at >= 1.4 * before.at);
    if !(multiplies && may_be_log) {
        return (Axis::new(title, Unit::Count, Spacing::Linear), points);
    }
    let ticks = points.iter().map(|point| Tick { at: point.at, label: show::number(point.at) }).collect();
    (Axis { ticks, ..Axis::new(title, Unit::Count, Spacing::Log) }, points)
}

/// `points` go from the lowest load to the highest.
pub fn chart(
    points: &[Point],
    unit: &str,
    may_be_log: bool,
    markers: Vec<Marker>,
    limits: Vec<Marker>,
) -> Option<Block> {
    points.get(1)?;
    let line = |name: &str, colour, value: &dyn Fn(&TrialMetrics) -> Option<f64>| {
        Series::new(name, colour, Shape::JoinedDots, points.iter().map(|point| value(point.metrics)))
    };
    let ranges = points.iter().map(|point| point.range).collect();
    let offered = points
        .iter()
        .map(|point| (point.load.connections().is_none() && unit == REQUEST).then(|| point.load.amount()));
    let served = [
        Series { ranges, ..line("Successful", Colour::Main, &|metrics| metrics.ok_per_second) },
        Series::new("Offered", Colour::Reference, Shape::Dashed, offered),
    ];
    let names = trials::statistics(&["p50"], points.iter().map(|point| point.metrics));
    let latency = names.iter().zip([0, 2, 1, 3]).map(|(name, rank)| {
        line(name, Colour::Percentile(rank), &|metrics| Some(trials::latency_ms(metrics, name)?.0))
    });
    let any_failed = points.iter().any(|point| trials::has_failures(point.metrics));
    let failed = line("Failed", Colour::Failure, &|metrics| metrics.failed_share.filter(|_| any_failed));
    let tiers = TrialMetrics::tier_names(points.iter().map(|point| point.metrics));
    let cpu = tiers
        .iter()
        .enumerate()
        .map(|(index, name)| line(name, Colour::Nth(index), &|metrics| metrics.tier(name)?.cpu_cores));
    let own = Series {
        shape: Shape::Dashed,
        ..line("generator", Colour::Reference, &|metrics| metrics.generator_cpu)
    };
    let panels = vec![
        Panel::new(&throughput_title(unit), Unit::PerSecond, 140.0, served),
        Panel { limits, ..Panel::new("Latency", Unit::Millis, 120.0, latency) },
        Panel::new("Failed", Unit::Share, 70.0, [failed]),
        Panel::of_cpu(cpu.chain([own])),
    ];
    let (axis, ticks) = axis(&Vec::from_iter(points.iter().map(|point| point.load)), unit, may_be_log);
    let bounds = points.iter().find(|point| point.metrics.latency_is_lower_bound);
    let notes = [
        points
            .iter()
            .any(|point| point.range.is_some())
            .then(|| "Each point is the median of its repeats, with their range.".to_owned()),
        bounds.map(|point| {
            format!(
                "Where requests were still waiting at the end, first at {}, the latency is a lower bound.",
                point.load
            )
        }),
    ];
    Chart::plot(TITLE, &join(notes, " "), Plot { axis, points: ticks, panels, markers }).map(Block::Chart)
}
