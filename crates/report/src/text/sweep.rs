//! The curve of a sweep, and its landmarks.

use plimsoll_model::result::{Collapse, Failures, Figures, Growth, Overload, Step, Sweep, SweepResult};
use plimsoll_model::show;

use super::page::{BAD, PLAIN, Page, STRONG, WARNING, join};
use super::table::{self, Column};
use super::verdict;

const BAR_WIDTH: f64 = 20.0;

/// All that follows the [heading](super::study_heading).
pub fn sweep(result: &SweepResult) -> String {
    let mut page = Page::default();
    steps(&mut page, &result.sweep);
    page.gap();
    super::workers::warn_if_incomplete(&mut page, &result.fleet);
    if result.interrupted {
        page.styled_row("Ended early", WARNING, "interrupted");
    }
    landmarks(&mut page, &result.sweep);
    super::workers::write(&mut page, &result.fleet);
    verdict::requirements(&mut page, &result.requirements);
    verdict::verdict(&mut page, &result.verdict);
    page.finish()
}

fn steps(page: &mut Page, sweep: &Sweep) {
    let steps = &sweep.steps;
    let Some(first) = steps.first() else { return };
    let heading = if first.load.connections().is_some() { "Users" } else { "Rate" };
    let loads = || Column::figures(heading, steps.iter().map(|step| Some(show::number(step.load.amount()))));
    let range = |step: &Step| {
        let (least, most) = step.least_per_second.zip(step.most_per_second).filter(|_| step.repeats > 1)?;
        Some(format!("{}–{}", show::number(least), show::number(most)))
    };
    let bar = |step: &Step| {
        let length =
            (BAR_WIDTH * step.figures.ok_per_second? / sweep.peak_per_second?).round().min(BAR_WIDTH);
        Some("█".repeat(length as usize) + if sweep.knee == Some(step.load) { " knee" } else { "" })
    };
    let rows: Vec<&Figures> = steps.iter().map(|step| &step.figures).collect();
    let throughput = [
        loads(),
        Column::figures("Ok/s", rows.iter().map(|figures| figures.ok_per_second.map(show::number))),
        Column::figures("Range", steps.iter().map(range)),
    ];
    page.gap();
    table::table(
        page,
        throughput.into_iter().chain(table::replies(&rows)).chain([Column::words("", steps.iter().map(bar))]),
    );
    table::tiers(page, loads(), &rows);
}

fn landmarks(page: &mut Page, sweep: &Sweep) {
    let Some((peak, most)) = sweep.peak.zip(sweep.peak_per_second) else {
        return page.styled_row("Peak", BAD, "not measured: no request succeeded");
    };
    let at = |load| sweep.steps.iter().find(|step| step.load == load).map(|step| &step.figures);
    let knee = sweep.knee.map_or("not reached: no step shows the throughput level off".to_owned(), |knee| {
        let rate = at(knee).and_then(|figures| figures.ok_per_second);
        join(
            [Some(knee.to_string()), rate.map(|rate| format!("{} successes a second", show::number(rate)))],
            ", with ",
        )
    });
    page.styled_row("Knee", STRONG, &knee);
    page.row("Peak", &format!("{} successes a second, at {peak}", show::number(most)));
    let last = sweep.steps.last().map_or(peak, |step| step.load);
    let latency = sweep.latency_degrades.map(|load| format!("degrades from {load}"));
    page.row("Latency", &latency.unwrap_or(format!("does not degrade up to {last}")));
    page.row("Failures", &sweep.failures.map_or(format!("do not set in up to {last}"), failures));
    if let Some(found) = sweep.collapse {
        page.styled_row("Collapse", BAD, &format!("{}, so the sweep ended there", collapse(found)));
    }
    if let Some(load) = sweep.requirements_hold_to {
        page.row("Required", &format!("holds up to {load}"));
    }
    if let Some(overload) = &sweep.overload {
        let figures = &overload.figures;
        let seen = [
            figures.ok_per_second.map(|rate| format!("{} successes a second", show::number(rate))),
            figures.failed_share.map(|share| format!("{} failed", show::percent(share))),
            table::latency(figures, figures.latency_ms.p99).map(|p99| format!("p99 {p99}")),
        ];
        page.row(
            "Overload",
            &format!("{} for {}: {}", overload.load, show::seconds(overload.seconds), join(seen, ", ")),
        );
        let style = if overload.recovered == Some(false) { BAD } else { PLAIN };
        page.styled_row("Recovery", style, &format!("back at {}, {}", overload.back_to, recovery(overload)));
    }
}

pub(crate) fn failures(failures: Failures) -> String {
    let (share, at) = (show::percent(failures.worst_share), failures.worst_at);
    match failures.growth {
        Some(Growth::Gentle) => format!("begin at {} and grow gently, to {share} at {at}", failures.begin),
        Some(Growth::Steep) if at == failures.begin => format!("begin steeply at {at}, with {share}"),
        Some(Growth::Steep) => format!("begin at {} and grow steeply, to {share} at {at}", failures.begin),
        None => format!("begin at {}, with {share}", failures.begin),
    }
}

pub(crate) fn collapse(collapse: Collapse) -> String {
    let Collapse { after, back_to, watched_seconds } = collapse;
    format!("after {after} the server never recovered in {} at {back_to}", show::seconds(watched_seconds))
}

pub(crate) fn recovery(overload: &Overload) -> String {
    match (overload.recovered, overload.recovery_seconds) {
        (_, Some(0.0)) => "it was well at once".to_owned(),
        (_, Some(seconds)) => format!("it was well after about {}", show::seconds(seconds.round().max(1.0))),
        (Some(_), None) => {
            format!("it never recovered in the {} watched", show::seconds(overload.watched_seconds.round()))
        }
        (None, None) => "it was not watched to the end".to_owned(),
    }
}
