//! What a plan's users got done: each scenario, step and page.

use plimsoll_model::result::{Distribution, Measurement, Part, PartKind};
use plimsoll_model::show;

use super::{Block, Column, Section, Tone, join};
use crate::chart::{Bar, Bars, Chart, Ink, Key, Spacing, Unit};
use crate::words::run::{each_page, logins, part_latency};

const STEPS_DRAWN: usize = 12;

/// What a run's rate is of, unless that is single requests: its steps, its pages, or the iterations of a longer plan.
pub(super) fn leading(run: &Measurement) -> Option<Part> {
    match run.setup.unit() {
        "request" | "page" => run.whole_steps(),
        _ => run.iterations.clone(),
    }
}

pub(super) fn section(title: &str, run: &Measurement) -> Section {
    Section::new(title, [slowest(run), table(run), errors(run), asides(run)])
}

fn full_name(run: &Measurement, step: &Part) -> String {
    let is_plain = run.scenarios.len() < 2 || step.scenario == step.name;
    if is_plain { step.name.clone() } else { format!("{}: {}", step.scenario, step.name) }
}

fn slowest(run: &Measurement) -> Option<Block> {
    let p99 = |step: &Part| step.millis("p99").map_or(0.0, |(ms, _)| ms);
    let mut steps: Vec<&Part> = run.steps.iter().filter(|step| step.kind != PartKind::Group).collect();
    steps.get(1)?;
    let are_many = steps.len() > STEPS_DRAWN;
    if are_many {
        steps.sort_by(|a, b| p99(b).total_cmp(&p99(a)));
        steps.truncate(STEPS_DRAWN);
    }
    let keys = [("p50", 0), ("on to p99", 2)]
        .map(|(name, rank)| Key { name: name.to_owned(), ink: Ink::Tail(rank) });
    let bar = |step: &&Part| {
        let (p50, _) = step.millis("p50")?;
        Some(Bar {
            name: full_name(run, step),
            remark: format!("p50 {}", part_latency(step, "p50")?),
            parts: vec![(keys[0].clone(), p50), (keys[1].clone(), (p99(step) - p50).max(0.0))],
            figure: part_latency(step, "p99")?,
            ..Bar::default()
        })
    };
    let bars = Bars {
        keys: keys.to_vec(),
        ..Bars::new("Latency", Unit::Millis, Spacing::Fitted, steps.iter().filter_map(bar))
    };
    let title = if are_many { "The slowest steps" } else { "Latency of each step" };
    Chart::bars(title, "A page includes its assets, and a request its redirects.", bars).map(Block::Chart)
}

fn table(run: &Measurement) -> Option<Block> {
    let mut rows: Vec<&Part> = Vec::new();
    for (scenario, steps) in run.steps_by_scenario() {
        // A scenario of one step says no more than the step.
        rows.extend((steps.len() > 1).then_some(scenario).into_iter().chain(steps));
    }
    if rows.len() < 2 && run.pages.is_none() {
        return None;
    }
    let name = |part: &&Part| {
        Some(if part.kind == PartKind::Scenario { part.name.clone() } else { full_name(run, part) })
    };
    let any_failed = rows.iter().any(|part| part.failed > 0);
    let first = [
        Column::words("Step", &rows, name),
        Column::words("", &rows, |part| {
            Some(if part.once { "once".to_owned() } else { part.kind.to_string() })
        }),
        Column::figures("Succeeded", &rows, |part| Some(show::count(part.ok))),
        Column::figures("Failed", &rows, |part| any_failed.then(|| show::count(part.failed)))
            .toned(&rows, |part| if part.failed > 0 { Tone::Bad } else { Tone::Plain }),
        Column::figures("A second", &rows, |part| part.ok_per_second.map(show::number)),
    ];
    let times = ["p50", "p95", "p99", "max"]
        .map(|name| Column::figures(name, &rows, |part| part_latency(part, name)));
    Block::table(first.into_iter().chain(times))
}

fn errors(run: &Measurement) -> Option<Block> {
    let failing: Vec<&Part> =
        run.steps.iter().filter(|step| step.kind != PartKind::Group && step.failed > 0).collect();
    run.steps.get(1)?;
    Block::table([
        Column::words("Failing step", &failing, |step| Some(full_name(run, step))),
        Column::words("Its first error", &failing, |step| step.error_example.clone()),
    ])
}

fn asides(run: &Measurement) -> Option<Block> {
    let pages = run.pages.as_ref().filter(|pages| pages.begun > 0);
    let page = pages.map(|pages| each_page(pages).replace('\'', "’"));
    let once = run.once.as_ref().map(|once| {
        let [sent, failed] = [once.requests.sent, once.requests.failed].map(show::count);
        format!("{sent} sent, {failed} failed; in no total here")
    });
    let side = |times: &Distribution, noun: &str| {
        Some(format!("{} {noun} with a p50 of {}", show::count(times.count), show::millis(times.p50?)))
    };
    let cache = run
        .cache_ms
        .as_ref()
        .map(|times| join([side(&times.hit, "hits"), side(&times.miss, "misses")], ", "));
    let skipped =
        run.skipped.iter().map(|each| Some(format!("{} × {}", show::count(each.count), each.origin)));
    Block::facts([
        ("Each page", page),
        ("Logins", logins(run)),
        ("Once steps", once),
        ("Server’s cache", cache),
        ("Not fetched", Some(join(skipped, ", "))),
    ])
}
