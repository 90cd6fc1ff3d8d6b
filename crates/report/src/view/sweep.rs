//! A sweep over users or rates.

use plimsoll_model::result::{
    Collapse, Failures, Growth, Level, Overload, Provenance, Step, Sweep, SweepResult, TrialMetrics,
};
use plimsoll_model::show;

use super::charts::load_curve::{self, Point};
use super::charts::{overload, percentiles, timeline};
use super::format::{self, join, load_unit};
use super::heading;
use super::sections::{metrics, reproduce, server, steps, trials, verdict, workers};
use crate::chart::Marker;
use crate::document::{Block, Column, Document, Fact, Section, Tile, Tone};

const BAR_WIDTH: f64 = 20.0;

pub fn document(result: &SweepResult, provenance: Option<&Provenance>) -> Document {
    let (sweep, setup) = (&result.sweep, result.setup.as_ref());
    let (unit, peak) = (load_unit(setup), result.at_peak.as_ref().map(|run| &run.measurement));
    let mut sections = Vec::from_iter(sweep.overload.as_ref().map(|found| overload_section(found, unit)));
    sections.extend(peak.into_iter().flat_map(|run| {
        [
            steps::section("Steps and pages at the peak", run).detail(),
            metrics::section("Metrics at the peak", run).detail(),
            server::of_run("Server at the peak", run).detail(),
            percentiles::section("Latency at the peak", run, &result.requirements),
            Section::new("The run at the peak", [timeline::of_run(run, &result.requirements)]).detail(),
        ]
    }));
    sections.push(workers::section(&result.fleet));
    sections.push(reproduce::section(provenance, &result.version, reproduce::study_facts(setup, peak)));
    let levels = show::counted(sweep.steps.len() as u64, "load level");
    let collapsed = sweep.collapse.map(|found| format!("{}, so the sweep ended there", collapse(found)));
    let overview = [chart(result)].into_iter().chain(tables(sweep, unit)).chain([summary(result)]);
    Document {
        kind: "Sweep",
        subject: setup.map(heading::subject).unwrap_or_default(),
        heading: setup.map(|setup| heading::of_study(setup, &levels)).unwrap_or_default(),
        version: result.version.clone(),
        started_at: result.trials.first().and_then(|trial| format::timestamp(trial.started_at)),
        headline: headline(result),
        badges: verdict::badges(&result.verdict, &result.requirements),
        alerts: Fact::known([
            workers::incomplete(&result.fleet),
            verdict::interrupted(result.interrupted),
            Fact::new("Collapse", collapsed).tone(Tone::Bad),
        ]),
        tiles: tiles(result),
        overview: Section::new("", overview),
        verdict: verdict::sections_of_study(&result.verdict, &result.requirements),
        sections,
    }
}

fn peak_rate(result: &SweepResult) -> Option<String> {
    result.sweep.peak_per_second.map(|rate| format::rate(rate, load_unit(result.setup.as_ref())))
}

fn metrics_at(sweep: &Sweep, load: Level) -> Option<&TrialMetrics> {
    sweep.steps.iter().find(|step| step.load == load).map(|step| &step.figures)
}

/// The lowest and the highest throughput of a step that was repeated.
fn spread(step: &Step) -> Option<(f64, f64)> {
    step.least_per_second.zip(step.most_per_second).filter(|_| step.repeats > 1)
}

fn headline(result: &SweepResult) -> String {
    let sweep = &result.sweep;
    let shape = match (sweep.peak.zip(peak_rate(result)), sweep.knee) {
        (None, _) if sweep.steps.is_empty() => {
            return "The sweep ended before any load level was measured.".to_owned();
        }
        (None, _) => return "No request succeeded at any load level.".to_owned(),
        _ if !result.verdict.is_valid() => return verdict::invalid_headline("This sweep", &result.verdict),
        (Some((_, rate)), Some(knee)) => format!("Throughput levels off at {knee} and peaks at {rate}"),
        (Some((peak, rate)), None) => format!("Throughput reaches {rate} at {peak} and has not levelled off"),
    };
    let failures = sweep.failures.map(|failures| format!("failures begin at {}", failures.begin));
    join([Some(shape + &verdict::limited_by(&result.verdict)), failures], "; ") + "."
}

fn tiles(result: &SweepResult) -> Vec<Tile> {
    let sweep = &result.sweep;
    let median_at = |load| Some(format!("p50 {}", trials::latency(metrics_at(sweep, load)?, "p50")?));
    let load_or = |load: Option<Level>, none: &str| {
        load.map(|load| load.to_string()).or(sweep.peak.map(|_| none.to_owned()))
    };
    let worst =
        |failures: Failures| format!("{} at {}", show::percent(failures.worst_share), failures.worst_at);
    let (knee, degrades, failures) = (sweep.knee, sweep.latency_degrades, sweep.failures);
    let label = format::rate_label("Peak", load_unit(result.setup.as_ref()));
    let peak = Tile::new(
        label,
        sweep.peak_per_second.map(show::number),
        sweep.peak.map(|peak| format!("at {peak}")),
    );
    vec![
        verdict::answer_tile(peak, &result.verdict),
        Tile::new("Knee", load_or(knee, "not reached"), knee.and_then(median_at)),
        Tile::new("Latency degrades", load_or(degrades, "not seen"), degrades.and_then(median_at)),
        Tile::new(
            "Failures begin",
            load_or(failures.map(|found| found.begin), "not seen"),
            failures.map(worst),
        )
        .bad_if(failures.is_some()),
    ]
}

fn chart(result: &SweepResult) -> Option<Block> {
    let sweep = &result.sweep;
    let points =
        sweep.steps.iter().map(|step| Point { load: step.load, metrics: &step.figures, range: spread(step) });
    let marker =
        |label: &str, load: Level, is_bad| Marker { at: load.amount(), label: label.to_owned(), is_bad };
    let markers = [
        sweep.knee.map(|knee| marker("knee", knee, false)),
        sweep.failures.map(|failures| marker("failures begin", failures.begin, true)),
    ];
    load_curve::chart(
        &Vec::from_iter(points),
        load_unit(result.setup.as_ref()),
        true,
        markers.into_iter().flatten().collect(),
        percentiles::limits(&result.requirements),
    )
}

/// Throughput and latency at each step, and what each tier used.
fn tables(sweep: &Sweep, unit: &str) -> [Option<Block>; 2] {
    let steps = &sweep.steps;
    let is_users = steps.first().is_some_and(|step| step.load.connections().is_some());
    let heading = if is_users { "Users" } else { "Load" };
    let loads = || Column::numeric(heading, steps, |step| Some(show::number(step.load.amount())));
    let bar = |step: &Step| {
        let length =
            (BAR_WIDTH * step.figures.ok_per_second? / sweep.peak_per_second?).round().min(BAR_WIDTH);
        Some("█".repeat(length as usize) + if sweep.knee == Some(step.load) { " knee" } else { "" })
    };
    let rows: Vec<&TrialMetrics> = steps.iter().map(|step| &step.figures).collect();
    let mut columns = vec![
        loads(),
        Column::numeric(&format::rate_unit(unit), &rows, |metrics| metrics.ok_per_second.map(show::number)),
        Column::numeric("Range", steps, |step| spread(step).map(format::range)),
    ];
    columns.extend(trials::latency_and_failures(&rows, &["p50"]));
    columns.push(Column::text("", steps, bar));
    [Block::table(columns), trials::tier_costs(loads(), &rows)]
}

fn summary(result: &SweepResult) -> Option<Block> {
    let sweep = &result.sweep;
    let Some((peak, rate)) = sweep.peak.zip(peak_rate(result)) else {
        return Block::facts([
            Fact::new("Peak", "not measured: no request succeeded".to_owned()).tone(Tone::Bad)
        ]);
    };
    let knee =
        sweep.knee.map_or("not reached: throughput does not level off at any load".to_owned(), |knee| {
            let rate = metrics_at(sweep, knee).and_then(|metrics| metrics.ok_per_second);
            let rate = rate.map(|rate| format::rate(rate, load_unit(result.setup.as_ref())));
            join([Some(knee.to_string()), rate], ", with ")
        });
    let last = sweep.steps.last().map_or(peak, |step| step.load);
    let latency = sweep.latency_degrades.map(|load| format!("degrades from {load}"));
    Block::facts([
        Fact::new("Knee", knee).tone(Tone::Strong),
        verdict::answer("Peak", format!("{rate}, at {peak}"), &result.verdict),
        Fact::new("Latency", latency.unwrap_or(format!("does not degrade up to {last}"))),
        Fact::new("Failures", sweep.failures.map_or(format!("do not rise up to {last}"), failures)),
        Fact::new("Requirements", sweep.requirements_hold_to.map(|load| format!("met up to {load}"))),
    ])
}

fn overload_section(found: &Overload, unit: &str) -> Section {
    let metrics = &found.figures;
    let name = trials::required_statistics([metrics]).remove(0);
    let observed = [
        metrics.ok_per_second.map(|rate| format::rate(rate, unit)),
        metrics.failed_share.map(|share| format!("{} failed", show::percent(share))),
        trials::latency(metrics, &name).map(|latency| format!("{name} {latency}")),
    ];
    let load = format!("{} for {}: {}", found.load, show::seconds(found.seconds), join(observed, ", "));
    let recovery = Fact::new("Recovery", format!("back at {}, {}", found.back_to, recovery(found)));
    let facts = [Fact::new("Overload", load), recovery.tone(Tone::bad_if(found.recovered == Some(false)))];
    Section::new("Overload and recovery", [Block::facts(facts), overload::chart(found)])
}

/// A whole sweep on one line, for a comparison.
pub fn in_brief(sweep: &Sweep) -> String {
    let parts = [
        Some(sweep.knee.map_or("no knee".to_owned(), |knee| format!("knee at {knee}"))),
        sweep.latency_degrades.map(|load| format!("latency degrades from {load}")),
        sweep.failures.map(|found| format!("failures {}", failures(found))),
        sweep.collapse.map(collapse),
        sweep.broken_off_at.map(|load| format!("stopped early at {load}")),
        sweep.overload.as_ref().map(|found| format!("after {}, {}", found.load, recovery(found))),
    ];
    join(parts, "; ")
}

fn failures(failures: Failures) -> String {
    let (begin, share, at) = (failures.begin, show::percent(failures.worst_share), failures.worst_at);
    match failures.growth {
        Some(Growth::Gentle) => format!("begin at {begin} and grow slowly, to {share} at {at}"),
        Some(Growth::Steep) if at == begin => format!("begin suddenly at {at}, with {share}"),
        Some(Growth::Steep) => format!("begin at {begin} and grow steeply, to {share} at {at}"),
        None => format!("begin at {begin}, with {share}"),
    }
}

fn collapse(Collapse { after, back_to, watched_seconds }: Collapse) -> String {
    format!("after {after} the server never recovered in {} at {back_to}", show::seconds(watched_seconds))
}

fn recovery(overload: &Overload) -> String {
    match (overload.recovered, overload.recovery_seconds) {
        (_, Some(0.0)) => "the server recovered immediately".to_owned(),
        (_, Some(seconds)) => {
            format!("the server recovered in about {}", show::seconds(seconds.round().max(1.0)))
        }
        (Some(_), None) => {
            format!("the server never recovered in {}", show::seconds(overload.watched_seconds.round()))
        }
        (None, None) => "the test ended before a recovery was seen".to_owned(),
    }
}
