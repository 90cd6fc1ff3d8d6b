//! The answer of a capacity search.

use plimsoll_model::result::{Capacity, CapacityResult, Limit, Setup, TrialRecord};
use plimsoll_model::show;

use super::page::{BAD, Page, STRONG, WARNING};
use super::verdict;
use crate::words::{self, join};

/// All that follows the [heading](super::study_heading).
pub fn capacity(result: &CapacityResult) -> String {
    let (mut page, capacity) = (Page::default(), &result.capacity);
    page.gap();
    super::workers::warn_if_incomplete(&mut page, &result.fleet);
    if result.interrupted {
        page.styled_row("Ended early", WARNING, "interrupted");
    }
    if capacity.limit == Limit::MaxTime {
        page.styled_row("Ended early", WARNING, "--max-time was reached");
    }
    let words = answer(capacity, result.setup.as_ref().map_or("request", Setup::unit));
    page.styled_row("Capacity", if capacity.per_second.is_some() { STRONG } else { BAD }, &words);
    if let Some(disagreement) = &capacity.disagreement {
        page.styled_row("Bracket", WARNING, disagreement);
    }
    if let Some(trial) = result.confirming() {
        at_capacity(&mut page, trial);
    }
    if let Some(words) = words::capacity::limit(capacity) {
        page.row(if capacity.low.is_some() { "Above it" } else { "Cause" }, &words);
    }
    if let Some(headroom) = &result.headroom {
        super::traffic::headroom(&mut page, headroom, capacity.at_least);
    }
    if let Some(audience) = &capacity.audience {
        page.row("Audience", &words::capacity::audience(audience, capacity.at_least));
    }
    let trials = show::counted(result.trials.len() as u64, "trial");
    page.row("Search", &format!("{trials}, {} of load", show::seconds(result.seconds.round())));
    super::workers::write(&mut page, &result.fleet);
    verdict::requirements(&mut page, &result.requirements);
    verdict::verdict(&mut page, &result.verdict);
    page.finish()
}

fn answer(capacity: &Capacity, unit: &str) -> String {
    let [answer, low, high] =
        [capacity.per_second, capacity.low, capacity.high].map(|rate| rate.map(show::number));
    match (answer, low, high) {
        (Some(answer), ..) if capacity.at_least => {
            format!("at least {answer} {unit}s a second; the server may take more")
        }
        (Some(answer), Some(low), Some(high)) => {
            format!("{answer} {unit}s a second (between {low} and {high})")
        }
        (Some(answer), ..) => format!("{answer} {unit}s a second"),
        (None, Some(low), Some(high)) => {
            format!("not confirmed; {low} a second held briefly, and {high} did not")
        }
        (None, Some(low), None) => format!("not confirmed; {low} a second held briefly"),
        (None, None, _) if matches!(capacity.limit, Limit::Unsettled | Limit::MaxTime) => {
            "not found".to_owned()
        }
        (None, None, _) => "none: no rate that was tried met the requirements".to_owned(),
    }
}

fn at_capacity(page: &mut Page, trial: &TrialRecord) {
    let figures = &trial.figures;
    let latency = |name: String| Some(format!("{name} {}", words::shown_latency(figures, &name)?));
    let mut names = words::beside_judged(&["p50", "p90"], [figures]);
    names.extend((names.len() == 2).then(|| "p99".to_owned()));
    page.row("Latency", &join(names.into_iter().map(latency), "   "));
    let mut label = "Server";
    for tier in &figures.tiers {
        let parts = [
            tier.cpu_cores.map(|cores| format!("{} of a core", show::percent(cores))),
            tier.cpu_us_per_request.map(|us| format!("{} a request", show::millis(us / 1e3))),
            tier.memory_bytes.map(show::bytes),
        ];
        page.row(std::mem::take(&mut label), &format!("{}: {}", tier.name, join(parts, ", ")));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_confirmed_limit_of_the_server_is_a_plain_number() {
        let found = Capacity {
            per_second: Some(400.0),
            low: Some(392.0),
            high: Some(410.0),
            at_least: false,
            disagreement: None,
            limit: Limit::Throughput,
            breaches: Vec::new(),
            audience: None,
        };
        assert_eq!(answer(&found, "page"), "400 pages a second (between 392 and 410)");
        assert!(answer(&Capacity { at_least: true, ..found.clone() }, "page").starts_with("at least 400"));
        assert!(answer(&Capacity { per_second: None, ..found }, "page").starts_with("not confirmed"));
    }
}
