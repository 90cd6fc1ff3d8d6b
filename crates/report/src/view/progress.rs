//! The line that a study prints after each trial, or after the search of a scenario.

use plimsoll_model::result::{Purpose, ScenarioCapacity, TrialRecord};
use plimsoll_model::show;

use super::capacity_each;
use super::format::{join, rounded_seconds};
use super::sections::trials;

/// More would not fit on a line.
const MAX_LATENCIES: usize = 2;

/// It has no line end. The fields have fixed widths, so that the lines form columns as they appear.
pub fn trial(trial: &TrialRecord) -> String {
    let metrics = &trial.figures;
    let in_search =
        matches!(trial.purpose, Purpose::Climb | Purpose::Narrow | Purpose::Confirm | Purpose::Beyond);
    let outcome = if in_search || !trial.breaches.is_empty() {
        Some(trials::outcome(trial))
    } else {
        let failed = metrics.failed_share.filter(|share| *share > 0.0);
        failed.map(|share| format!("{} failed", show::percent(share)))
    };
    let latencies = trials::required_statistics([metrics]).into_iter().take(MAX_LATENCIES).map(|name| {
        Some(format!("{name} {:<8}", trials::latency(metrics, &name).unwrap_or_else(|| "-".to_owned())))
    });
    let (load, seconds) = (trial.load.to_string(), rounded_seconds(trial.seconds));
    let parts = [
        Some(format!("{:<8} {load:>11} for {seconds:<5}", trial.purpose)),
        metrics.ok_per_second.filter(|_| !in_search).map(|rate| format!("{:>8}/s", show::number(rate))),
        Some(join(latencies, "  ")),
        outcome,
    ];
    show::printable(&join(parts, "  "))
}

/// It has no line end. `name_width` is the length of the longest of the `count` names.
pub fn scenario(scenario: &ScenarioCapacity, number: usize, count: usize, name_width: usize) -> String {
    let (digits, outcome) = (count.to_string().len(), capacity_each::outcome(scenario));
    show::printable(&format!("{number:>digits$} of {count}  {:<name_width$}  {outcome}", scenario.name))
}
