//! The traffic in an access log.

use plimsoll_model::result::{
    LogFile, Overlap, Period, Provenance, Rates, Route, Traffic, TrafficResult, Trust, WrittenPlan,
};
use plimsoll_model::show;

use super::format::{self, REQUEST, counted_if_any, join};
use super::sections::reproduce;
use super::sections::verdict::{self, TrustSummary};
use crate::chart::{
    Axis, Bar, Bars, Chart, Colour, LegendEntry, Panel, Plot, Series, Shape, Spacing, Tick, Unit,
};
use crate::document::{Block, Column, Document, Fact, Section, Tile, Tone};
use crate::series::{merged_periods, period_starts};

const MAX_POINTS: usize = 400;
const SPARKLINE_WIDTH: usize = 72;
const MAX_BARS: usize = 8;
const TOP_ROUTES: usize = 15;
const TOP_SHARES: usize = 7;
const MAX_EXAMPLES: usize = 5;
const MAX_FILES_NAMED: usize = 3;

pub fn document(result: &TrafficResult, provenance: Option<&Provenance>) -> Document {
    let (traffic, rates) = (&result.traffic, &result.traffic.rates);
    let reason = match result.verdict.trust {
        Trust::Good => "no sign that this is anything but the site's real traffic",
        _ => "this may not be the site's real traffic",
    };
    let trust = TrustSummary { level: result.verdict.trust, reason: reason.to_owned() };
    let unreadable =
        counted_if_any(traffic.unreadable_lines, "line").map(|lines| lines + ", left out of all counts");
    let alerts =
        [Fact::new("Unreadable", unreadable).tone(Tone::Warning)].into_iter().chain(line_notes(traffic));
    let all_routes = (traffic.mix.routes.len() > TOP_ROUTES).then(|| routes(traffic, usize::MAX)).flatten();
    let mix = [
        route_chart(traffic),
        mix(traffic),
        routes(traffic, TOP_ROUTES),
        Block::collapsed("All routes", [all_routes]),
    ];
    Document {
        kind: "Traffic",
        subject: source(traffic),
        heading: vec![format!("{} in {}", show::counted(traffic.requests, REQUEST), source(traffic))],
        version: result.version.clone(),
        started_at: None,
        headline: format!(
            "Traffic peaked at {}, {} times its mean over {}.",
            format::rate(rates.peak_per_second as f64, REQUEST),
            show::number((rates.peak_to_mean * 10.0).round() / 10.0),
            duration(rates.seconds)
        ),
        badges: trust.badges(&[]),
        alerts: Fact::known(alerts),
        tiles: tiles(traffic),
        overview: Section::new("", [rate_chart(traffic), summary(traffic)]),
        verdict: vec![Section::new(
            "Verdict",
            [Block::facts([trust.fact()]), verdict::findings(&result.verdict)],
        )],
        sections: vec![
            Section::new("Requests", mix),
            Section::new("Unreadable lines", [unreadable_examples(traffic)]).supporting(),
            Section::new("Plan", [result.plan.as_ref().and_then(written_plan)]),
            Section::new("Files", [files(traffic)]).detail(),
            reproduce::section(provenance, &result.version, Vec::new()),
        ],
    }
}

/// What a command that uses only a log's peak must still say about its lines.
pub fn traffic_notes(traffic: &Traffic) -> Vec<String> {
    let unreadable = counted_if_any(traffic.unreadable_lines, "line")
        .map(|lines| format!("{lines} of the log could not be read; plimsoll traffic shows them"));
    let note = |fact: Fact| format!("{}: {}", fact.label.to_lowercase(), fact.values.concat());
    line_notes(traffic).into_iter().map(note).chain(unreadable).collect()
}

fn source(traffic: &Traffic) -> String {
    match &traffic.files[..] {
        [only] => file_name(&only.name).to_owned(),
        several => show::counted(several.len() as u64, "file"),
    }
}

fn file_name(name: &str) -> &str {
    if name == "-" { "standard input" } else { name }
}

fn date_time(iso: &str) -> String {
    iso.trim_end_matches('Z').replace('T', " ")
}

fn zone(traffic: &Traffic) -> &'static str {
    if traffic.files.iter().all(|file| file.unzoned == file.requests) { "as logged" } else { "UTC" }
}

fn duration(seconds: u64) -> String {
    match seconds as f64 {
        seconds @ 172_800.0.. => format!("{} days", show::number(seconds / 86_400.0)),
        seconds @ 7_200.0.. => format!("{} hours", show::number(seconds / 3_600.0)),
        seconds => show::seconds(seconds),
    }
}

fn share(traffic: &Traffic, count: u64) -> f64 {
    count as f64 / traffic.requests.max(1) as f64
}

fn sum(traffic: &Traffic, count: fn(&LogFile) -> u64) -> u64 {
    traffic.files.iter().map(count).sum()
}

fn peak_minute_rate(rates: &Rates) -> Option<String> {
    rates.peak_minute_to_mean.map(|_| format::rate(rates.peak_per_minute as f64 / 60.0, REQUEST))
}

fn tiles(traffic: &Traffic) -> Vec<Tile> {
    let (rates, rate) = (&traffic.rates, |rate| Some(format::rate(rate, REQUEST)));
    let served = traffic.mix.bytes.map(|bytes| format!("{} served", show::bytes(bytes as f64)));
    vec![
        Tile::new("Peak second", rate(rates.peak_per_second as f64), Some(date_time(&rates.peak_second_at))),
        Tile::new("Peak minute", peak_minute_rate(rates), Some(date_time(&rates.peak_minute_at))),
        Tile::new("Mean", rate(rates.mean_per_second), Some(format!("over {}", duration(rates.seconds)))),
        Tile::new("Requests", Some(show::count(traffic.requests)), served),
    ]
}

fn summary(traffic: &Traffic) -> Option<Block> {
    let rates = &traffic.rates;
    let [first, last] = [&rates.first_at, &rates.last_at].map(|at| date_time(at));
    let time = format!("{first} to {last} {} ({})", zone(traffic), duration(rates.seconds));
    let outside = counted_if_any(sum(traffic, |file| file.outside_window), REQUEST)
        .map(|requests| format!("--from and --until left out {requests}"));
    let peak = |count, at: &str, ratio| {
        format!(
            "{} at {}, {} times the mean",
            show::counted(count, REQUEST),
            date_time(at),
            show::number(ratio)
        )
    };
    let minute = rates.peak_minute_to_mean.zip(peak_minute_rate(rates));
    let minute = minute.map(|(ratio, rate)| {
        format!("{} ({rate})", peak(rates.peak_per_minute, &rates.peak_minute_at, ratio))
    });
    Block::facts([
        Fact::lines("Time", [time].into_iter().chain(outside)),
        Fact::new("Mean", format::rate(rates.mean_per_second, REQUEST)),
        Fact::new("Peak second", peak(rates.peak_per_second, &rates.peak_second_at, rates.peak_to_mean))
            .tone(Tone::Strong),
        Fact::new("Peak minute", minute),
        Fact::new("Over time", (rates.periods.len() > 1).then(|| sparkline(rates))),
    ])
}

/// The mean rate as bars, with a dot where there was no request.
fn sparkline(rates: &Rates) -> String {
    const BARS: [char; 9] = ['·', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let (points, _) = merged_periods(rates, SPARKLINE_WIDTH);
    let highest = points.iter().map(|point| point.mean_per_second).fold(0.0, f64::max);
    points
        .iter()
        .map(|point| BARS[((point.mean_per_second / highest * 8.0).ceil() as usize).min(8)])
        .collect()
}

fn rate_chart(traffic: &Traffic) -> Option<Block> {
    let rates = &traffic.rates;
    rates.periods.get(1)?;
    let (periods, stride) = merged_periods(rates, MAX_POINTS);
    let length = stride as f64 * rates.period_seconds as f64;
    let points = period_starts(rates)?.step_by(stride).map(|at| Tick { at, label: Unit::Clock.value(at) });
    let series = |name, colour, shape, value: fn(&Period) -> f64| {
        Series::new(name, colour, shape, periods.iter().map(|period| Some(value(period))))
    };
    let mean = series("Mean", Colour::Main, Shape::Area, |period| period.mean_per_second);
    let peak = series("Peak second", Colour::Nth(1), Shape::Line, |period| period.peak_per_second as f64);
    let series = [mean].into_iter().chain((length > 1.0).then_some(peak));
    let plot = Plot {
        axis: Axis::new(&format!("Time ({})", zone(traffic)), Unit::Clock, Spacing::Exact),
        points: points.collect(),
        panels: vec![Panel::new("Rate (req/s)", Unit::PerSecond, 200.0, series)],
        markers: Vec::new(),
    };
    Chart::plot("Rate over time", &format!("Each point covers {}.", Unit::Elapsed.value(length)), plot)
        .map(Block::Chart)
}

fn mix(traffic: &Traffic) -> Option<Block> {
    let (mix, percent) = (&traffic.mix, |count| show::percent(share(traffic, count)));
    let shares = |mut counts: Vec<(String, u64)>| {
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        let rest: u64 = counts.iter().skip(TOP_SHARES).map(|(_, count)| count).sum();
        let top =
            counts.iter().take(TOP_SHARES).map(|(name, count)| Some(format!("{name} {}", percent(*count))));
        join(top.chain([(rest > 0).then(|| format!("others {}", percent(rest)))]), ", ")
    };
    let statuses = mix.statuses.iter().map(|(status, count)| (format!("{}:", status.0), *count));
    let served = mix.bytes.map(|bytes| {
        format!("{}, {} per request", show::bytes(bytes as f64), show::bytes(share(traffic, bytes).round()))
    });
    Block::facts([
        Fact::new("Methods", shares(mix.methods.clone().into_iter().collect())),
        Fact::new("Statuses", shares(statuses.collect())),
        Fact::new("Assets", format!("{} of the requests", percent(mix.assets))),
        Fact::new("Served", served),
    ])
}

/// A route's name and its count of requests, as text.
fn route_row(route: &Route) -> (String, String) {
    let count = format::lower_bound_if(show::count(route.requests), route.uncounted_at_most > 0);
    (format!("{} {}", route.method, route.pattern), count)
}

fn route_chart(traffic: &Traffic) -> Option<Block> {
    let bars = traffic.mix.routes.iter().take(MAX_BARS).map(|route| {
        let ((name, remark), share) = (route_row(route), share(traffic, route.requests));
        let parts = vec![(LegendEntry { name: "Share".to_owned(), colour: Colour::Main }, share)];
        Bar { name, remark, parts, label: show::percent(share), ..Bar::default() }
    });
    let bars = Bars::new("Share of all requests", Unit::Share, Spacing::Linear, bars);
    Chart::bars("Top routes", "", bars).map(Block::Chart)
}

/// The first `limit` routes, and a row for the rest.
fn routes(traffic: &Traffic, limit: usize) -> Option<Block> {
    let mut rows: Vec<_> =
        traffic.mix.routes.iter().take(limit).map(|route| (route_row(route), route.requests)).collect();
    let rest = traffic.requests.saturating_sub(rows.iter().map(|(_, count)| count).sum());
    rows.extend((rest > 0).then(|| (("all others".to_owned(), show::count(rest)), rest)));
    Block::table([
        Column::numeric("Requests", &rows, |((_, count), _)| Some(count.clone())),
        Column::numeric("Share", &rows, |(_, count)| Some(show::percent(share(traffic, *count)))),
        Column::text("Route", &rows, |((name, _), _)| Some(name.clone())),
    ])
}

/// What was done with the lines that are not plain requests.
fn line_notes(traffic: &Traffic) -> Vec<Fact> {
    let files = |describe: fn(&LogFile) -> Option<String>, remark: &str| {
        let all = format::truncated(traffic.files.iter().filter_map(describe), MAX_FILES_NAMED);
        (!all.is_empty()).then(|| all.join("; ") + remark)
    };
    let overlap = |file: &LogFile| {
        let Overlap { file: other, requests } = file.overlap.as_ref()?;
        Some(format!(
            "{other} and {} overlap by {}, counted once",
            file.name,
            show::counted(*requests, REQUEST)
        ))
    };
    let shared = |file: &LogFile| {
        let (Overlap { file: other, requests }, name) = (file.shared.as_ref()?, &file.name);
        let files = if other == name {
            format!("parts of {}", file_name(name))
        } else {
            format!("{other} and {name}")
        };
        Some(format!("{files} may overlap: about {} in both", show::counted(*requests, "line")))
    };
    let concurrent = |file: &LogFile| {
        let other = file.concurrent_with.as_ref().filter(|_| file.shared.is_none())?;
        Some(format!("{other} and {} cover the same time", file.name))
    };
    let twice = ". They are counted twice, which is right only if two servers logged them. If not, give each log once.";
    let added = ". Their requests are added, as those of different servers. If they log the same requests, give only one.";
    let skipped = counted_if_any(sum(traffic, |file| file.other_lines), "line")
        .map(|lines| lines + " of headers or the server's own messages");
    let truncated = counted_if_any(sum(traffic, |file| file.cut_lines), REQUEST)
        .map(|requests| requests + " whose line was cut short: in the rates, but in no route or plan");
    Fact::known([
        Fact::new("Overlap", files(overlap, "")),
        Fact::new("Equal lines", files(shared, twice)),
        Fact::new("Same time", files(concurrent, added)),
        Fact::new("Skipped", skipped),
        Fact::new("Truncated", truncated),
    ])
}

fn unreadable_examples(traffic: &Traffic) -> Option<Block> {
    let examples = traffic.files.iter().flat_map(|file| {
        file.examples.iter().map(|each| format!("{}:{} {}: {}", file.name, each.line, each.reason, each.text))
    });
    Block::facts([Fact::lines("Cannot read", examples.take(MAX_EXAMPLES))])
}

fn written_plan(plan: &WrittenPlan) -> Option<Block> {
    let some =
        |count, noun, what: &str| counted_if_any(count, noun).map(|counted| format!("{counted} {what}"));
    let file = if plan.file == "-" { "standard output" } else { &plan.file };
    let sampled = show::percent(plan.sampled as f64 / plan.requests.max(1) as f64);
    let written = [
        Some(format!(
            "{file}: {} for {}",
            show::counted(plan.urls, "URL"),
            show::counted(plan.requests, REQUEST)
        )),
        (plan.sampled > 0).then(|| format!("{sampled} of those are represented by a sample")),
        some(plan.masked_urls, "URL", "with *** for what may be a secret (--keep-secrets keeps it)"),
    ];
    let left_out = [
        some(plan.left_out.method, REQUEST, "other than GET or HEAD"),
        some(plan.left_out.status, REQUEST, "that the server refused or upgraded"),
        some(plan.left_out.unusable, REQUEST, "with no usable path, or one over 2,000 bytes"),
    ];
    Block::facts([Fact::new("Plan", join(written, "; ")), Fact::new("Left out", join(left_out, "; "))])
}

fn files(traffic: &Traffic) -> Option<Block> {
    let (files, if_any) = (&traffic.files, |count: u64| (count > 0).then(|| show::count(count)));
    Block::table([
        Column::text("File", files, |file| Some(file.name.clone())),
        Column::numeric("Requests", files, |file| Some(show::count(file.requests))),
        Column::numeric("Outside the window", files, |file| if_any(file.outside_window)),
        Column::numeric("Unreadable lines", files, |file| if_any(file.unreadable_lines)),
        Column::numeric("Other lines", files, |file| if_any(file.other_lines)),
        Column::numeric("Also in another file", files, |file| if_any(file.overlap.as_ref()?.requests)),
        Column::text("Damage", files, |file| file.damage.clone()),
    ])
}
