//! A study as it goes.

use plimsoll_model::result::{Purpose, Setup, TrialRecord};
use plimsoll_model::show;

use super::page::{PLAIN, Page};
use crate::words::{join, judged_names, shown_latency};

/// More would not fit a line.
const MOST_LATENCIES: usize = 2;

/// The requests, and what is to be found out. It can be shown before the first trial.
pub fn study_heading(setup: &Setup, aim: &str) -> String {
    let mut page = Page::default();
    super::setup::subject(&mut page, setup);
    page.line(PLAIN, aim);
    if setup.unit() != "request" {
        let timed = if setup.unit() == "page" { "whole pages" } else { "single steps" };
        page.line(PLAIN, &format!("Rates are of {}s, and latencies of {timed}", setup.unit()));
    }
    page.finish()
}

/// One finished trial, as a line without its end.
pub fn trial(record: &TrialRecord) -> String {
    let figures = &record.figures;
    let in_search =
        matches!(record.purpose, Purpose::Climb | Purpose::Narrow | Purpose::Confirm | Purpose::Beyond);
    let outcome = match record.breaches.first() {
        Some(breach) => Some(breach.observed.clone()),
        None if in_search => Some("held".to_owned()),
        None => figures
            .failed_share
            .filter(|share| *share > 0.0)
            .map(|share| format!("{} failed", show::percent(share))),
    };
    let served = figures.ok_per_second.filter(|_| !in_search);
    let latencies = judged_names([figures]).into_iter().take(MOST_LATENCIES).map(|name| {
        Some(format!("{name} {:<8}", shown_latency(figures, &name).unwrap_or_else(|| "-".to_owned())))
    });
    let parts = [
        Some(format!(
            "{:<8} {:>11} for {:<5}",
            record.purpose,
            record.load.to_string(),
            show::seconds((record.seconds * 10.0).round() / 10.0)
        )),
        served.map(|rate| format!("{:>8}/s", show::number(rate))),
        Some(join(latencies, "  ")),
        outcome,
    ];
    show::printable(&join(parts, "  "))
}
