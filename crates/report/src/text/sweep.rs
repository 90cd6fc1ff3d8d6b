//! The curve of a sweep, and its landmarks.

use plimsoll_model::result::{Step, Sweep, SweepResult, TrialMetrics};
use plimsoll_model::show;

use super::page::{BAD, PLAIN, Page, STRONG, WARNING};
use super::{table, verdict};
use crate::table::{Column, responses};
use crate::words::sweep::{collapse, failures, recovery, spread};
use crate::words::{self, join};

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
    let loads = || Column::figures(heading, steps, |step| Some(show::number(step.load.amount())));

    let bar = |step: &Step| {
        let length =
            (BAR_WIDTH * step.figures.ok_per_second? / sweep.peak_per_second?).round().min(BAR_WIDTH);
        Some("█".repeat(length as usize) + if sweep.knee == Some(step.load) { " knee" } else { "" })
    };
    let rows: Vec<&TrialMetrics> = steps.iter().map(|step| &step.figures).collect();
    let throughput = [
        loads(),
        Column::figures("Ok/s", &rows, |figures| figures.ok_per_second.map(show::number)),
        Column::figures("Range", steps, |step| spread(step).map(words::range)),
    ];
    page.gap();
    table::table(page, throughput.into_iter().chain(responses(&rows)).chain([Column::words("", steps, bar)]));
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
        page.row("Overload", &words::sweep::overload(overload));
        let style = if overload.recovered == Some(false) { BAD } else { PLAIN };
        page.styled_row("Recovery", style, &format!("back at {}, {}", overload.back_to, recovery(overload)));
    }
}
