//! A sweep over users or rates.

use plimsoll_model::result::{
    Level, Overload, OverloadSecond, Provenance, Sweep, SweepResult, TrialMetrics, Trust,
};
use plimsoll_model::show;

use super::curve::{self, Point};
use super::{Block, Caveat, Column, Section, Tile, Tone, View};
use super::{capitalised, join, percentiles, repeat, server, timeline, verdict, visits};
use crate::chart::{Axis, Chart, Ink, Mark, Panel, Plot, Series, Shape, Spacing, Stop, Unit};
use crate::words::sweep::spread;
use crate::{table, words};

pub(super) fn view(result: &SweepResult, provenance: Option<&Provenance>) -> View {
    let (sweep, peak) = (&result.sweep, result.at_peak.as_ref().map(|run| &run.measurement));
    let mut facts = result.setup.as_ref().map(repeat::requests).unwrap_or_default();
    facts.extend(peak.into_iter().flat_map(repeat::negotiated));
    let mut sections = vec![
        Section::new("", [against_load(result)]),
        verdict::findings(&result.verdict),
        verdict::requirements(&result.requirements),
        Section::new("Each step", [steps(sweep)]),
    ];
    sections.extend(sweep.overload.as_ref().map(overload));
    if let Some(run) = peak {
        sections.push(visits::section("Steps and pages at the peak", run));
        sections.push(server::section("The server at the peak", run));
        let blocks = [
            percentiles::of_run("By percentile", run, &result.requirements),
            percentiles::table(run),
            Block::folded(
                "The run at the peak",
                [timeline::chart("Second by second", run, &result.requirements)],
            ),
        ];
        sections.push(Section::detail("Latency at the peak", blocks));
    }
    sections.push(repeat::section(provenance, &result.version, facts, Vec::new()));
    let mut caveats = verdict::caveats(&result.verdict, &result.requirements, result.interrupted);
    caveats.extend(sweep.collapse.map(|found| {
        Caveat::new(
            Tone::Bad,
            "Collapse",
            capitalised(&format!("{}, so the sweep ended there.", words::sweep::collapse(found))),
        )
    }));
    View {
        kind: "Sweep",
        version: result.version.clone(),
        when: result.trials.first().map(|trial| trial.started_at),
        subject: result.setup.as_ref().map(words::setup::subject).unwrap_or_default(),
        headline: headline(result),
        caveats,
        tiles: tiles(sweep),
        sections,
    }
}

fn headline(result: &SweepResult) -> String {
    let sweep = &result.sweep;
    let Some((peak, most)) = sweep.peak.zip(sweep.peak_per_second.map(show::number)) else {
        let cause = if sweep.steps.is_empty() {
            "The sweep ended before any step was measured."
        } else {
            "No request succeeded at any step."
        };
        return cause.to_owned();
    };
    if result.verdict.trust == Trust::Invalid {
        return verdict::not_measured("This sweep", &result.verdict);
    }
    let shape = match sweep.knee {
        Some(knee) => format!("Throughput levels off from {knee} and peaks at {most} a second"),
        None => format!("Throughput reaches {most} a second at {peak} and has not levelled off"),
    };
    let sentence = shape + &verdict::limited_by(&result.verdict);
    match sweep.failures {
        Some(failures) => {
            format!("{}; failures begin at {}.", sentence.trim_end_matches('.'), failures.begin)
        }
        None => sentence,
    }
}

fn tiles(sweep: &Sweep) -> Vec<Tile> {
    let at = |load: Level| sweep.steps.iter().find(|step| step.load == load).map(|step| &step.figures);
    let p50_at = |load: Level| {
        at(load).and_then(|at| words::latency(at, at.latency_ms.p50)).map(|p50| format!("p50 {p50}"))
    };
    let landmark = |load: Option<Level>, none: &str| {
        sweep.peak.map(|_| load.map_or(none.to_owned(), |load| load.to_string()))
    };
    let worst = sweep
        .failures
        .map(|failures| format!("{} at {}", show::percent(failures.worst_share), failures.worst_at));
    let onset = sweep.failures.map(|failures| failures.begin.to_string()).or(landmark(None, "not seen"));
    vec![
        Tile::new(
            "Peak",
            sweep.peak_per_second.map(|rate| Unit::PerSecond.value(rate)),
            sweep.peak.map(|peak| format!("at {peak}")),
        ),
        Tile::new("Knee", landmark(sweep.knee, "not reached"), sweep.knee.and_then(p50_at)),
        Tile::new(
            "Latency degrades",
            landmark(sweep.latency_degrades, "not seen"),
            sweep.latency_degrades.and_then(p50_at),
        ),
        Tile::new("Failures begin", onset, worst).bad_if(sweep.failures.is_some()),
    ]
}

fn against_load(result: &SweepResult) -> Option<Block> {
    let sweep = &result.sweep;
    let points: Vec<Point> = sweep
        .steps
        .iter()
        .map(|step| Point { load: step.load, figures: &step.figures, range: spread(step) })
        .collect();
    let mark = |label: &str, load: Level, is_bad| Mark { at: load.amount(), label: label.to_owned(), is_bad };
    let marks = [
        sweep.knee.map(|knee| mark("knee", knee, false)),
        sweep.failures.map(|failures| mark("failures begin", failures.begin, true)),
    ];
    curve::chart(
        &points,
        result.setup.as_ref().map_or("request", |setup| setup.unit()),
        true,
        marks.into_iter().flatten().collect(),
        percentiles::limits(&result.requirements),
    )
}

fn steps(sweep: &Sweep) -> Option<Block> {
    let steps = &sweep.steps;
    let first = [
        Column::words("Load", steps, |step| Some(step.load.to_string())),
        Column::figures("Successes/s", steps, |step| step.figures.ok_per_second.map(show::number)),
        Column::figures("Range", steps, |step| spread(step).map(words::range)),
    ];
    let landmarks = Column::words("", steps, |step| {
        let named = [
            (sweep.knee, "knee"),
            (sweep.peak, "peak"),
            (sweep.latency_degrades, "latency degrades"),
            (sweep.failures.map(|failures| failures.begin), "failures begin"),
            (sweep.requirements_hold_to, "the last to meet the requirements"),
        ];
        let names = named.map(|(load, name)| (load == Some(step.load)).then(|| name.to_owned()));
        Some(join(names, ", ")).filter(|names| !names.is_empty())
    });
    let figures: Vec<&TrialMetrics> = steps.iter().map(|step| &step.figures).collect();
    Block::table(first.into_iter().chain(table::responses(&figures)).chain([landmarks]))
}

fn overload(overload: &Overload) -> Section {
    let facts = [
        ("Overload", Some(words::sweep::overload(overload))),
        (
            "Recovery",
            Some(capitalised(&format!("back at {}, {}", overload.back_to, words::sweep::recovery(overload)))),
        ),
    ];
    Section::new("Overload and recovery", [Block::facts(facts), recovery(overload)])
}

fn recovery(overload: &Overload) -> Option<Block> {
    // Between two runs nothing is measured, and there the lines break.
    let mut points: Vec<(f64, Option<&OverloadSecond>)> = Vec::new();
    for second in &overload.series {
        if let Some((before, _)) = points.last().filter(|(before, _)| second.at - before > 1.5) {
            points.push((before + 1.0, None));
        }
        points.push((second.at, Some(second)));
    }
    let seconds = &overload.series;
    let series = |name, ink, shape, figure: &dyn Fn(&OverloadSecond) -> Option<f64>| {
        Series::new(name, ink, shape, points.iter().map(|(_, second)| figure((*second)?)))
    };
    let any_failed = seconds.iter().any(|second| second.failed_per_second > 0.0);
    let rates = [
        series("Successes", Ink::Main, Shape::Area, &|second| Some(second.ok_per_second)),
        series("Failures", Ink::Failure, Shape::Line, &|second| {
            any_failed.then_some(second.failed_per_second)
        }),
    ];
    let latency = series("Median latency", Ink::Tail(0), Shape::Line, &|second| second.p50_ms);
    let marks = [
        Some(Mark { at: 0.0, label: format!("back to {}", overload.back_to), is_bad: false }),
        (overload.recovery_seconds.filter(|at| *at > 0.0)).map(|at| Mark {
            at,
            label: "well again".to_owned(),
            is_bad: false,
        }),
    ];
    let stop = |(at, _): &(f64, _)| Stop { at: at + 0.5, label: Unit::Elapsed.value(at.round()) };
    let reaches = vec![seconds.first()?.at, seconds.last()?.at + 1.0];
    let plot = Plot {
        axis: Axis {
            reaches,
            ..Axis::new("Time from the end of the overload", Unit::Elapsed, Spacing::Exact)
        },
        stops: points.iter().map(stop).collect(),
        panels: vec![
            Panel::new("Responses a second", Unit::PerSecond, 110.0, rates),
            Panel::new("Median latency", Unit::Millis, 90.0, [latency]),
        ],
        marks: marks.into_iter().flatten().collect(),
    };
    Chart::plot("During the overload and after it", "", plot).map(Block::Chart)
}
