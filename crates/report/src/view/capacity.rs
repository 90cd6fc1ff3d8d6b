//! A capacity search.

use plimsoll_model::result::{
    CapacityResult, Limit, Provenance, RunResult, TrialMetrics, TrialRecord, Trust,
};
use plimsoll_model::show;

use super::curve::{self, Point};
use super::{Block, Column, Section, Tile, Tone, View};
use super::{join, percentiles, repeat, server, timeline, verdict, visits};
use crate::chart::{Axis, Chart, Ink, Mark, Panel, Plot, Series, Shape, Spacing, Stop, Unit};
use crate::table;
use crate::words::{self, marked};

pub(super) fn view(result: &CapacityResult, provenance: Option<&Provenance>) -> View {
    let shown = result.at_capacity.as_deref().or(result.beyond.as_deref());
    let mut facts = result.setup.as_ref().map(repeat::requests).unwrap_or_default();
    facts.extend(shown.iter().flat_map(|run| repeat::negotiated(&run.measurement)));
    let mut sections = vec![
        Section::new("", [against_load(result), summary(result)]),
        verdict::findings(&result.verdict),
        verdict::requirements(&result.requirements),
    ];
    if let Some(RunResult { measurement: run, .. }) = result.at_capacity.as_deref() {
        sections.push(visits::section("Steps and pages at capacity", run));
        sections.push(server::section("The server at capacity", run));
        let curve = percentiles::of_run("By percentile", run, &result.requirements);
        sections.push(Section::detail("Latency at capacity", [curve, percentiles::table(run)]));
    } else if let Some(run) = shown {
        sections.push(server::section("The server", &run.measurement));
    }
    let timeline = |title: &str, run: Option<&RunResult>| {
        let run = &run?.measurement;
        let title = format!("{title}, at {}/s", show::number(run.setup.load.rate?));
        Block::folded(title, [timeline::chart("Second by second", run, &result.requirements)])
    };
    let search = [
        search(result),
        Block::folded("Every trial", [trials(&result.trials)]),
        timeline("The run that confirmed it", result.at_capacity.as_deref()),
        timeline("The run beyond it", result.beyond.as_deref()),
    ];
    sections.push(Section::detail("The search", search));
    sections.push(repeat::section(provenance, &result.version, facts, Vec::new()));
    View {
        kind: "Capacity",
        version: result.version.clone(),
        when: result.trials.first().map(|trial| trial.started_at),
        subject: result.setup.as_ref().map(words::setup::subject).unwrap_or_default(),
        headline: headline(result),
        caveats: verdict::caveats(&result.verdict, &result.requirements, result.interrupted),
        tiles: tiles(result),
        sections,
    }
}

/// What the rates are of.
fn unit(result: &CapacityResult) -> &'static str {
    result.setup.as_ref().map_or("request", |setup| setup.unit())
}

fn headline(result: &CapacityResult) -> String {
    let (capacity, unit) = (&result.capacity, unit(result));
    match (capacity.per_second.map(show::number), capacity.low.map(show::number)) {
        (Some(_), _) if result.verdict.trust == Trust::Invalid => {
            verdict::not_measured("This search", &result.verdict)
        }
        (Some(rate), _) if capacity.at_least => {
            let why = match capacity.limit {
                Limit::Generator => "the generator could send no more",
                Limit::Ceiling => "the search was allowed no higher",
                _ => "its limit was not reached",
            };
            format!("The server takes at least {rate} {unit}s a second; {why}.")
        }
        (Some(rate), _) => {
            format!("The server takes {rate} {unit}s a second{}", verdict::limited_by(&result.verdict))
        }
        (None, Some(low)) if let Some(high) = capacity.high.filter(|_| capacity.limit == Limit::MaxTime) => {
            format!(
                "When the time was up, {low} {unit}s a second had held briefly, and {} had not.",
                show::number(high)
            )
        }
        (None, Some(low)) => {
            format!("No capacity was confirmed, though {low} {unit}s a second held briefly.")
        }
        (None, None) if matches!(capacity.limit, Limit::Unsettled | Limit::MaxTime) => {
            "The search ended before it found a capacity.".to_owned()
        }
        (None, None) if capacity.limit == Limit::NoAnswer => {
            "No capacity was found: no request succeeded.".to_owned()
        }
        (None, None) => "No rate that was tried met the requirements.".to_owned(),
    }
}

fn tiles(result: &CapacityResult) -> Vec<Tile> {
    let (capacity, figures) = (&result.capacity, result.confirming().map(|trial| &trial.figures));
    let answer = capacity.per_second.map(|rate| marked(Unit::PerSecond.value(rate), capacity.at_least));
    let bracket = capacity
        .low
        .zip(capacity.high)
        .map(|(low, high)| format!("between {} and {}", show::number(low), show::number(high)));
    let latency = |name: &str| words::shown_latency(figures?, name);
    let judged = words::beside_judged(&["p50"], result.trials.iter().map(|trial| &trial.figures));
    let tail = judged.get(1).map_or("p99", String::as_str);
    let cost = figures.and_then(|figures| {
        figures.tiers.iter().filter_map(|tier| tier.cpu_us_per_request).reduce(|a, b| a + b)
    });
    let there = || figures.map(|_| "at capacity".to_owned());
    let trials = show::counted(result.trials.len() as u64, "trial");
    vec![
        Tile::new("Capacity", answer, bracket),
        Tile::new("Median latency", latency("p50"), there()),
        Tile::new(format!("{tail} latency"), latency(tail), there()),
        match (result.headroom.as_ref().and_then(|headroom| headroom.over_peak_second), cost) {
            (Some(times), _) => {
                let figure = marked(format!("{}×", show::number(times)), capacity.at_least);
                Tile::new("Headroom", Some(figure), Some("the log’s busiest second".to_owned()))
                    .bad_if(times < 1.0 && !capacity.at_least)
            }
            (None, Some(us)) => {
                Tile::new("Server CPU", Some(show::millis(us / 1e3)), Some("a request".to_owned()))
            }
            (None, None) => Tile::new(
                "Search",
                Some(trials),
                Some(format!("{} of load", show::seconds(result.seconds.round()))),
            ),
        },
    ]
}

fn summary(result: &CapacityResult) -> Option<Block> {
    let capacity = &result.capacity;
    let audience =
        capacity.audience.as_ref().map(|audience| words::capacity::audience(audience, capacity.at_least));
    let label = if capacity.per_second.is_some() { "Above it" } else { "What went wrong" };
    Block::facts([
        (label, words::capacity::limit(capacity)),
        ("Bracket", capacity.disagreement.clone()),
        ("Headroom", headroom(result)),
        ("Audience", audience),
    ])
}

fn headroom(result: &CapacityResult) -> Option<String> {
    let (headroom, bound) =
        (result.headroom.as_ref()?, if result.capacity.at_least { "at least " } else { "" });
    let doubt = if headroom.log_trust == Trust::Good { "" } else { "; the log is doubtful" };
    Some(format!(
        "{bound}{} times the log’s busiest second ({}), if its requests cost what the tested ones do{doubt}",
        show::number(headroom.over_peak_second?),
        show::counted(headroom.peak_per_second, "request"),
    ))
}

fn against_load(result: &CapacityResult) -> Option<Block> {
    // Of the trials at one rate, the last is the one that decided.
    let mut trials: Vec<&TrialRecord> = result.trials.iter().rev().collect();
    trials.sort_by(|a, b| a.load.amount().total_cmp(&b.load.amount()));
    trials.dedup_by_key(|trial| trial.load);
    let points: Vec<Point> =
        trials.iter().map(|trial| Point { load: trial.load, figures: &trial.figures, range: None }).collect();
    curve::chart(
        &points,
        unit(result),
        false,
        Vec::from_iter(capacity_mark(result)),
        percentiles::limits(&result.requirements),
    )
}

fn capacity_mark(result: &CapacityResult) -> Option<Mark> {
    let at = result.capacity.per_second?;
    let rate = marked(Unit::PerSecond.value(at), result.capacity.at_least);
    Some(Mark { at, label: format!("capacity {rate}"), is_bad: false })
}

fn search(result: &CapacityResult) -> Option<Block> {
    let trials = &result.trials;
    trials.get(1)?;
    let series = |name, ink, shape, held: &[bool]| {
        let rate =
            |trial: &TrialRecord| held.contains(&trial.breaches.is_empty()).then(|| trial.load.amount());
        Series::new(name, ink, shape, trials.iter().map(rate))
    };
    let series = [
        series("Held", Ink::Main, Shape::Dots, &[true]),
        series("Did not hold", Ink::Failure, Shape::Crosses, &[false]),
        series("", Ink::Reference, Shape::Thread, &[true, false]),
    ];
    let numbered = || (1..).zip(trials);
    let stops = numbered().map(|(number, trial): (u32, _)| {
        let label = format!("Trial {number}, to {}", trial.purpose);
        Stop { at: number.into(), label: join([Some(label), outcome(trial)], ": ") }
    });
    let axis = Axis {
        reaches: vec![0.5, trials.len() as f64 + 0.5],
        ticks: numbered().map(|(number, _)| Stop { at: number.into(), label: number.to_string() }).collect(),
        ..Axis::new("Trial", Unit::Count, Spacing::Exact)
    };
    let limits = Vec::from_iter(capacity_mark(result));
    let panel =
        Panel { limits, ..Panel::new(&curve::rate_title(unit(result)), Unit::PerSecond, 160.0, series) };
    let note =
        "The rate climbs until it is too much, closes in on the edge, and is then confirmed by a longer run.";
    let plot = Plot { axis, stops: stops.collect(), panels: vec![panel], marks: Vec::new() };
    Chart::plot("Trial by trial", note, plot).map(Block::Chart)
}

fn outcome(trial: &TrialRecord) -> Option<String> {
    trial.breaches.first().map(|breach| breach.observed.clone())
}

fn trials(trials: &[TrialRecord]) -> Option<Block> {
    let first = [
        Column::words("To", trials, |trial| Some(trial.purpose.to_string())),
        Column::figures("Load", trials, |trial| Some(trial.load.to_string())),
        Column::figures("For", trials, |trial| Some(show::seconds((trial.seconds * 10.0).round() / 10.0))),
        Column::figures("Successes/s", trials, |trial| trial.figures.ok_per_second.map(show::number)),
    ];
    let last = Column::words("Outcome", trials, |trial| outcome(trial).or(Some("held".to_owned())))
        .toned(trials, |trial| if trial.breaches.is_empty() { Tone::Plain } else { Tone::Bad });
    let figures: Vec<&TrialMetrics> = trials.iter().map(|trial| &trial.figures).collect();
    Block::table(first.into_iter().chain(table::responses(&figures)).chain([last]))
}
