//! Throughput, latency, failures and CPU against load.

use plimsoll_model::result::{Level, TrialMetrics};

use super::Block;
use crate::chart::{Axis, Chart, Ink, Mark, Panel, Plot, Series, Shape, Spacing, Stop, Unit};
use crate::words;

pub(super) const TITLE: &str = "Throughput and latency against load";

pub(super) struct Point<'a> {
    pub load: Level,
    pub figures: &'a TrialMetrics,
    /// The least and the most throughput of its repeats.
    pub range: Option<(f64, f64)>,
}

/// `unit` is what a rate of load is of.
pub(super) fn rate_title(unit: &str) -> String {
    format!("{}s begun a second", super::capitalised(unit))
}

/// Steps that multiply the load are spaced evenly, if `may_be_log`.
pub(super) fn axis(loads: &[Level], unit: &str, may_be_log: bool) -> (Axis, Vec<Stop>) {
    let stops: Vec<Stop> =
        loads.iter().map(|load| Stop { at: load.amount(), label: load.to_string() }).collect();
    let is_users = loads.first().is_some_and(|load| load.connections().is_some());
    let title = if is_users { "Users" } else { &rate_title(unit) };
    let multiplies = matches!(&stops[..], [first, .., before, last] if last.at >= 8.0 * first.at && last.at >= 1.4 * before.at);
    if !(multiplies && may_be_log) {
        return (Axis::new(title, Unit::Count, Spacing::Even), stops);
    }
    let ticks =
        stops.iter().map(|stop| Stop { at: stop.at, label: plimsoll_model::show::number(stop.at) }).collect();
    (Axis { ticks, ..Axis::new(title, Unit::Count, Spacing::Log) }, stops)
}

/// `points` go from the least load to the most.
pub(super) fn chart(
    points: &[Point],
    unit: &str,
    may_be_log: bool,
    marks: Vec<Mark>,
    limits: Vec<Mark>,
) -> Option<Block> {
    points.get(1)?;
    let line = |name: &str, ink, figure: &dyn Fn(&TrialMetrics) -> Option<f64>| {
        Series::new(name, ink, Shape::Joined, points.iter().map(|point| figure(point.figures)))
    };
    let ranges = points.iter().map(|point| point.range).collect();
    let sent = points
        .iter()
        .map(|point| (point.load.connections().is_none() && unit == "request").then(|| point.load.amount()));
    let served = [
        Series { ranges, ..line("Successes", Ink::Main, &|figures| figures.ok_per_second) },
        Series::new("Asked for", Ink::Reference, Shape::Dashed, sent),
    ];
    let names = words::beside_judged(&["p50"], points.iter().map(|point| point.figures));
    let latency = names.iter().zip([0, 2, 1, 3]).map(|(name, rank)| {
        line(name, Ink::Tail(rank), &|figures| Some(words::latency_named(figures, name)?.0))
    });
    let any_failed = points.iter().any(|point| point.figures.failed_share.is_some_and(|share| share > 0.0));
    let failed = line("Failed", Ink::Failure, &|figures| figures.failed_share.filter(|_| any_failed));
    let tiers = TrialMetrics::tier_names(points.iter().map(|point| point.figures));
    let cpu = tiers
        .iter()
        .enumerate()
        .map(|(index, name)| line(name, Ink::Nth(index), &|figures| figures.tier(name)?.cpu_cores));
    let own = Series {
        shape: Shape::Dashed,
        ..line("generator", Ink::Reference, &|figures| figures.generator_cpu)
    };
    let panels = vec![
        Panel::new("Successes a second", Unit::PerSecond, 140.0, served),
        Panel { limits, ..Panel::new("Latency", Unit::Millis, 120.0, latency) },
        Panel::new("Failed", Unit::Share, 70.0, [failed]),
        Panel::of_cpu(cpu.chain([own])),
    ];
    let (axis, stops) = axis(&Vec::from_iter(points.iter().map(|point| point.load)), unit, may_be_log);
    let bounds = points.iter().find(|point| point.figures.latency_is_lower_bound);
    let notes = [
        points
            .iter()
            .any(|point| point.range.is_some())
            .then(|| "Each point is the median of its repeats, with their range.".to_owned()),
        bounds.map(|point| {
            format!(
                "Where requests still waited at the end, first at {}, a latency is a lower bound.",
                point.load
            )
        }),
    ];
    Chart::plot(TITLE, &super::join(notes, " "), Plot { axis, stops, panels, marks }).map(Block::Chart)
}
