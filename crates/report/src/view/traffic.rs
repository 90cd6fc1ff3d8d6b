//! The traffic in an access log.

use plimsoll_model::result::{Period, Provenance, Rates, Traffic, TrafficResult, Trust, WrittenPlan};
use plimsoll_model::show;

use super::{Block, Caveat, Column, Section, Tile, Tone, View, join, repeat, verdict};
use crate::chart::{Axis, Bar, Bars, Chart, Ink, Key, Panel, Plot, Series, Shape, Spacing, Stop, Unit};
use crate::words::traffic::{clock, covered, notes, points, requests, source, span, zone};

const MOST_POINTS: usize = 400;
const ROUTES_DRAWN: usize = 8;

pub(super) fn view(result: &TrafficResult, provenance: Option<&Provenance>) -> View {
    let (traffic, rates) = (&result.traffic, &result.traffic.rates);

    let trust = match result.verdict.trust {
        Trust::Good => "No sign that this is anything but the site’s real traffic.",
        _ => "This may not be the site’s real traffic; the findings say why.",
    };
    let mut caveats =
        vec![Caveat::new(result.verdict.trust.into(), format!("Trust: {}", result.verdict.trust), trust)];
    caveats.extend((traffic.unreadable_lines > 0).then(|| {
        let lines = show::counted(traffic.unreadable_lines, "line");
        Caveat::new(Tone::Warning, "Unreadable", format!("{lines}, left out of every figure."))
    }));

    caveats.extend(notes(traffic).into_iter().map(|(heading, text)| Caveat::new(Tone::Plain, heading, text)));

    let facts = vec![("Covers", Some(covered(traffic))), ("Plan", result.plan.as_ref().map(plan))];
    View {
        kind: "Traffic",
        version: result.version.clone(),
        when: None,
        subject: source(traffic),
        headline: format!(
            "Traffic peaked at {} in one second, {} times its mean over {}.",
            show::counted(rates.peak_per_second, "request"),
            show::number((rates.peak_to_mean * 10.0).round() / 10.0),
            span(rates.seconds)
        ),
        caveats,
        tiles: tiles(traffic),
        sections: vec![
            Section::new("", [over_time(traffic)]),
            verdict::findings(&result.verdict),
            Section::new(
                "What was asked for",
                [routes(traffic), mix(traffic), Block::folded("Every route", [route_table(traffic)])],
            ),
            Section::detail("The files", [files(traffic), unreadable(traffic)]),
            repeat::section(provenance, &result.version, facts, Vec::new()),
        ],
    }
}

/// When each period begins, in seconds since 1970-01-01 by the log's clock.
pub fn period_starts(rates: &Rates) -> Option<impl Iterator<Item = f64>> {
    let first: jiff::Timestamp = format!("{}Z", rates.first_at.trim_end_matches('Z')).parse().ok()?;
    Some(
        (0..rates.periods.len())
            .map(move |index| first.as_second() as f64 + index as f64 * rates.period_seconds as f64),
    )
}

fn tiles(traffic: &Traffic) -> Vec<Tile> {
    let (rates, rate) = (&traffic.rates, |rate| Some(Unit::PerSecond.value(rate)));
    let minute = rates.peak_minute_to_mean.and_then(|_| rate(rates.peak_per_minute as f64 / 60.0));
    let served = traffic.mix.bytes.map(|bytes| format!("{} served", show::bytes(bytes as f64)));
    vec![
        Tile::new("Busiest second", rate(rates.peak_per_second as f64), Some(clock(&rates.peak_second_at))),
        Tile::new("Busiest minute", minute, Some(clock(&rates.peak_minute_at))),
        Tile::new("Mean", rate(rates.mean_per_second), Some(format!("over {}", span(rates.seconds)))),
        Tile::new("Requests", Some(show::count(traffic.requests)), served),
    ]
}

fn over_time(traffic: &Traffic) -> Option<Block> {
    let rates = &traffic.rates;
    rates.periods.get(1)?;
    let (points, stride) = points(rates, MOST_POINTS);
    let length = stride as f64 * rates.period_seconds as f64;
    let stops = period_starts(rates)?.step_by(stride).map(|at| Stop { at, label: Unit::Clock.value(at) });
    let series = |name, ink, shape, figure: fn(&Period) -> f64| {
        Series::new(name, ink, shape, points.iter().map(|point| Some(figure(point))))
    };
    let mean = series("Mean", Ink::Main, Shape::Area, |point| point.mean_per_second);
    let peak = series("Busiest second", Ink::Nth(1), Shape::Line, |point| point.peak_per_second as f64);
    let series = [Some(mean), (length > 1.0).then_some(peak)].into_iter().flatten();
    let plot = Plot {
        axis: Axis::new(&format!("Time ({})", zone(traffic)), Unit::Clock, Spacing::Exact),
        stops: stops.collect(),
        panels: vec![Panel::new("Requests a second", Unit::PerSecond, 200.0, series)],
        marks: Vec::new(),
    };
    Chart::plot("The rate over time", &format!("Each point covers {}.", Unit::Elapsed.value(length)), plot)
        .map(Block::Chart)
}

fn share(traffic: &Traffic, count: u64) -> f64 {
    count as f64 / traffic.requests.max(1) as f64
}

fn routes(traffic: &Traffic) -> Option<Block> {
    let bars = traffic.mix.routes.iter().take(ROUTES_DRAWN).map(|route| Bar {
        name: format!("{} {}", route.method, route.pattern),
        remark: requests(route),
        parts: vec![(Key { name: "Share".to_owned(), ink: Ink::Main }, share(traffic, route.requests))],
        figure: show::percent(share(traffic, route.requests)),
        ..Bar::default()
    });
    let bars = Bars::new("Share of all requests", Unit::Share, Spacing::Even, bars);
    Chart::bars("The commonest routes", "", bars).map(Block::Chart)
}

fn route_table(traffic: &Traffic) -> Option<Block> {
    let routes = &traffic.mix.routes;
    Block::table([
        Column::words("Route", routes, |route| Some(format!("{} {}", route.method, route.pattern))),
        Column::figures("Requests", routes, |route| Some(requests(route))),
        Column::figures("Share", routes, |route| Some(show::percent(share(traffic, route.requests)))),
    ])
}

fn mix(traffic: &Traffic) -> Option<Block> {
    let shares = |mut counts: Vec<(String, u64)>| {
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let each = counts
            .iter()
            .map(|(name, count)| Some(format!("{name} ({})", show::percent(share(traffic, *count)))));
        Some(join(each, ", "))
    };
    let mix = &traffic.mix;
    Block::facts([
        ("Methods", shares(mix.methods.clone().into_iter().collect())),
        (
            "Statuses",
            shares(mix.statuses.iter().map(|(status, count)| (status.0.to_string(), *count)).collect()),
        ),
        ("Assets", Some(format!("{} of the requests", show::percent(share(traffic, mix.assets))))),
    ])
}

fn files(traffic: &Traffic) -> Option<Block> {
    let (files, if_any) = (&traffic.files, |count: u64| (count > 0).then(|| show::count(count)));
    Block::table([
        Column::words("File", files, |file| Some(file.name.clone())),
        Column::figures("Requests", files, |file| Some(show::count(file.requests))),
        Column::figures("Outside the window", files, |file| if_any(file.outside_window)),
        Column::figures("Unreadable lines", files, |file| if_any(file.unreadable_lines)),
        Column::figures("Other lines", files, |file| if_any(file.other_lines)),
        Column::figures("Also in another file", files, |file| if_any(file.overlap.as_ref()?.requests)),
        Column::words("Damage", files, |file| file.damage.clone()),
    ])
}

fn unreadable(traffic: &Traffic) -> Option<Block> {
    let examples = traffic.files.iter().flat_map(|file| {
        file.examples
            .iter()
            .map(|each| Some(format!("{}:{} {}: {}", file.name, each.line, each.reason, each.text)))
    });
    Some(join(examples.take(10), "\n")).filter(|lines| !lines.is_empty()).map(Block::Code)
}

fn plan(plan: &WrittenPlan) -> String {
    format!(
        "{}: {} for {}",
        plan.file,
        show::counted(plan.urls, "URL"),
        show::counted(plan.requests, "request")
    )
}
