//! A plan's iterations, pages, scenarios and steps.

use plimsoll_model::result::{Measurement, Part, PartKind};
use plimsoll_model::show;

use super::latency::Latency;
use crate::chart::{Bar, Bars, Chart, Colour, LegendEntry, Spacing, Unit};
use crate::document::{Block, Column, Fact, Section, Tone};
use crate::view::format::{self, if_any, join};

const MAIN_NAME_CHARS: usize = 44;
const MAIN_ROWS: usize = 40;
const MAX_ERRORS: usize = 10;
const MAX_BARS: usize = 12;

/// The rates that are shown beside that of requests.
pub fn totals(run: &Measurement) -> [Fact; 3] {
    let total = |label, unit, part: Option<&Part>| {
        Fact::inline(label, part.into_iter().flat_map(|part| rate_and_latency(part, unit))).tone(Tone::Strong)
    };
    [
        total("Pages", "page", run.pages.as_ref()),
        Fact::new("Per page", run.pages.as_ref().filter(|pages| pages.begun > 0).map(per_page)),
        total("Iterations", "iteration", run.iterations.as_ref().filter(|_| run.steps.len() > 1)),
    ]
}

fn rate_and_latency(part: &Part, unit: &str) -> Vec<String> {
    let counts = join([Some(format!("{} ok", show::count(part.ok))), if_any(part.failed, "failed")], ", ");
    let rate = format!("{} ({counts})", format::rate(part.ok_per_second.unwrap_or(0.0), unit));
    [vec![rate], Latency::of_part(part).labelled(&["p50", "p99"])].concat()
}

/// What a page took, on average.
fn per_page(pages: &Part) -> String {
    let mean = |count: u64, what: &str| {
        (count > 0).then(|| format!("{} {what}", show::number(count as f64 / pages.begun as f64)))
    };
    let parts = [
        mean(pages.requests, if pages.requests == pages.begun { "request" } else { "requests" }),
        mean(pages.not_modified, "of them not modified"),
        mean(pages.assets_cached, "assets from the user's cache"),
    ];
    join(parts, ", ")
}

pub fn section(title: &str, run: &Measurement) -> Section {
    let blocks = (run.steps.len() > 1).then(|| [chart(run), table(run), errors(run)]);
    Section::new(title, blocks.into_iter().flatten())
}

fn table(run: &Measurement) -> Option<Block> {
    let has_scenarios = run.scenarios.len() > 1;
    let mut rows: Vec<&Part> = Vec::new();
    for (scenario, steps) in run.steps_by_scenario() {
        rows.extend(has_scenarios.then_some(scenario));
        // The row of a scenario with one request says all that the request's would.
        if !has_scenarios || !matches!(steps, [only] if only.kind != PartKind::Page) {
            rows.extend(steps);
        }
    }
    let name = |part: &&Part| {
        let indent = if has_scenarios && part.kind != PartKind::Scenario { "  " } else { "" };
        Some(format!("{indent}{}{}", part.name, if part.kind == PartKind::Group { " (group)" } else { "" }))
    };
    let rate =
        |part: &&Part| if part.once { Some("once".to_owned()) } else { part.ok_per_second.map(show::number) };
    let counts = [
        Column::text("Step", &rows, name).clipped(MAIN_NAME_CHARS),
        Column::text("Kind", &rows, |part| Some(part.kind.to_string())).detail(),
        Column::numeric("OK", &rows, |part| Some(show::count(part.ok))),
        Column::numeric("Failed", &rows, |part| Some(show::count(part.failed)))
            .tones(&rows, |part| Tone::bad_if(part.failed > 0)),
        Column::numeric("OK/s", &rows, rate),
    ];
    let latency = ["p50", "p95", "p99", "max"]
        .map(|name| Column::numeric(name, &rows, |part| Latency::of_part(part).get(name)));
    Block::long_table(counts.into_iter().chain(latency), MAIN_ROWS)
}

/// The first error of each step that failed.
fn errors(run: &Measurement) -> Option<Block> {
    let failing =
        run.steps.iter().filter(|step| step.kind != PartKind::Group && step.failed > 0 && !step.once);
    let errors = failing.map(|step| {
        format!("{} × {}", show::count(step.failed), step.error_example.as_ref().unwrap_or(&step.name))
    });
    Block::facts([Fact::lines("Failed", format::truncated(errors, MAX_ERRORS)).tone(Tone::Bad)])
}

fn chart(run: &Measurement) -> Option<Block> {
    let p99 = |step: &Part| step.millis("p99").map_or(0.0, |(ms, _)| ms);
    let mut steps: Vec<&Part> = run.steps.iter().filter(|step| step.kind != PartKind::Group).collect();
    steps.get(1)?;
    let are_many = steps.len() > MAX_BARS;
    if are_many {
        steps.sort_by(|a, b| p99(b).total_cmp(&p99(a)));
        steps.truncate(MAX_BARS);
    }
    let legend = [("p50", 0), ("p50 to p99", 2)]
        .map(|(name, rank)| LegendEntry { name: name.to_owned(), colour: Colour::Percentile(rank) });
    let bar = |step: &&Part| {
        let ((p50, _), latency) = (step.millis("p50")?, Latency::of_part(step));
        let is_unambiguous = run.scenarios.len() < 2 || step.scenario == step.name;
        Some(Bar {
            name: if is_unambiguous {
                step.name.clone()
            } else {
                format!("{}: {}", step.scenario, step.name)
            },
            remark: format!("p50 {}", latency.get("p50")?),
            parts: vec![(legend[0].clone(), p50), (legend[1].clone(), (p99(step) - p50).max(0.0))],
            label: latency.get("p99")?,
            ..Bar::default()
        })
    };
    let bars = Bars {
        legend: legend.to_vec(),
        ..Bars::new("Latency", Unit::Millis, Spacing::Fitted, steps.iter().filter_map(bar))
    };
    let title = if are_many { "The slowest steps" } else { "Latency of each step" };
    Chart::bars(title, "A page includes its assets, and a request its redirects.", bars).map(Block::Chart)
}
