//! What a script's users got done: iterations, pages, and each scenario and step.

use plimsoll_model::result::{Measurement, Part, PartKind};
use plimsoll_model::show;

use super::page::{BAD, Page, STRONG, WARNING};
use super::table;
use crate::table::Column;
use crate::words::join;
use crate::words::run::{each_page, logins, part_latency};

const LONGEST_NAME: usize = 44;
/// The rest are in the JSON result.
const MOST_ROWS: usize = 40;

fn pace(part: &Part) -> String {
    let counts = [
        Some(format!("{} ok", show::count(part.ok))),
        (part.failed > 0).then(|| format!("{} failed", show::count(part.failed))),
    ];
    let rate =
        format!("{} a second ({})", show::number(part.ok_per_second.unwrap_or(0.0)), join(counts, ", "));
    let times = ["p50", "p99"].map(|name| Some(format!("{name} {}", part_latency(part, name)?)));
    join([Some(rate)].into_iter().chain(times), "   ")
}

/// The rates that stand beside that of requests.
pub(super) fn totals(page: &mut Page, run: &Measurement) {
    if let Some(pages) = &run.pages {
        page.styled_row("Pages", STRONG, &pace(pages));
        if pages.requests > 0 {
            page.row("  each", &each_page(pages));
        }
    }
    if let Some(iterations) = run.iterations.as_ref().filter(|_| run.steps.len() > 1) {
        page.styled_row("Iterations", STRONG, &pace(iterations));
    }
}

/// What was counted apart, or left out.
pub(super) fn asides(page: &mut Page, run: &Measurement) {
    if let Some(once) = &run.once {
        let (sent, failed) = (show::count(once.requests.sent), show::count(once.requests.failed));
        page.row("Once", &format!("{sent} sent, {failed} failed; not in the figures above"));
        once.error_examples.values().for_each(|example| page.styled_row("", BAD, example));
    }
    logins(run).into_iter().for_each(|words| page.row("Logins", &words));
    if let Some(times) = &run.cache_ms {
        let side = |count: u64, noun: &str, p50: Option<f64>| {
            format!("{} {noun}", show::count(count))
                + &p50.map_or(String::new(), |ms| format!(" (p50 {})", show::millis(ms)))
        };
        page.row(
            "Cache",
            &format!(
                "{}, {}",
                side(times.hit.count, "hits", times.hit.p50),
                side(times.miss.count, "misses", times.miss.p50)
            ),
        );
    }
    if !run.skipped.is_empty() {
        let shown = run
            .skipped
            .iter()
            .take(5)
            .map(|skipped| Some(format!("{} × {}", skipped.origin, show::count(skipped.count))));
        let more = (run.skipped.len() > 5).then(|| format!("and {} more", run.skipped.len() - 5));
        let list = join(shown.chain([more]), ", ");
        page.styled_row(
            "Skipped",
            WARNING,
            &format!("{list}: not named, so sent nothing; to include one, give --allow-host"),
        );
    }
}

pub(super) fn table(page: &mut Page, run: &Measurement) {
    if run.steps.len() < 2 {
        return;
    }
    let mut parts: Vec<&Part> = Vec::new();
    for (scenario, steps) in run.steps_by_scenario() {
        parts.extend((run.scenarios.len() > 1).then_some(scenario));
        // A scenario of one step says all that the step would.
        parts.extend(
            steps
                .iter()
                .filter(|_| steps.len() > 1 || run.scenarios.len() == 1 || steps[0].kind == PartKind::Page),
        );
    }
    let name = |part: &Part| {
        let indent = if run.scenarios.len() > 1 && part.kind != PartKind::Scenario { "  " } else { "" };
        let short: String = part.name.chars().take(LONGEST_NAME).collect();
        let cut = if short.len() < part.name.len() { "…" } else { "" };
        format!("{indent}{short}{cut}{}", if part.kind == PartKind::Group { " (group)" } else { "" })
    };
    let rows = &parts[..parts.len().min(MOST_ROWS)];
    let rate =
        |part: &Part| if part.once { Some("once".to_owned()) } else { part.ok_per_second.map(show::number) };
    let counts = [
        Column::words("Step", rows, |part| Some(name(part))),
        Column::figures("Ok", rows, |part| Some(show::count(part.ok))),
        Column::figures("Failed", rows, |part| Some(show::count(part.failed))),
        Column::figures("A second", rows, |part| rate(part)),
    ];
    let times =
        ["p50", "p95", "p99", "max"].map(|name| Column::figures(name, rows, |part| part_latency(part, name)));
    page.gap();
    table::table(page, counts.into_iter().chain(times));
    if parts.len() > MOST_ROWS {
        page.row(
            "",
            &format!("and {} more, which are in the JSON and HTML results", parts.len() - MOST_ROWS),
        );
    }
    let failing =
        run.steps.iter().filter(|step| step.kind != PartKind::Group && step.failed > 0 && !step.once);
    for (index, step) in failing.take(MOST_ROWS / 4).enumerate() {
        let example = step.error_example.as_deref().unwrap_or(&step.name);
        page.styled_row(
            if index == 0 { "Failed" } else { "" },
            BAD,
            &format!("{} × {example}", show::count(step.failed)),
        );
    }
}
