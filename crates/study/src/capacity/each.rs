//! Searches each scenario of a plan alone, in turn, and ranks them.

use plimsoll_model::result::{
    CapacityEachResult, CapacityResult, FORMAT, Failure, Finding, Kind, Level, Limit, ScenarioCapacity,
    Trust, Verdict,
};

use super::settings::Settings;
use super::single::search;
use crate::statistics::median;
use crate::trial::spec::{StopReason, Trial, Turn};
use crate::trial::verdict;

/// Runs trials of one scenario at a time.
pub trait Testbed: Trial {
    /// The trials that follow are for this turn. The server must have recovered before the first.
    fn begin(&mut self, turn: &Turn);

    /// Ends a turn, however its search ended. It may add to the outcome.
    fn end(&mut self, outcome: &mut ScenarioCapacity);
}

/// The settings of a search for each scenario.
#[derive(Debug, Clone, PartialEq)]
pub struct Searches {
    /// Of the plan.
    pub title: String,
    /// By the name of the scenario, in the order of the plan.
    pub scenarios: Vec<(String, Settings)>,
}

/// A search that fails leaves the others to run. Only a signal or the time limit stops them all, and is returned.
pub fn search_each(
    testbed: &mut dyn Testbed,
    searches: &Searches,
) -> (CapacityEachResult, Option<StopReason>) {
    let (mut scenarios, mut stop) = (Vec::new(), None);
    // The scenario in whose search the server stopped responding, for as long as it has not responded again.
    let mut silenced_by = None;
    for (index, (name, settings)) in searches.scenarios.iter().enumerate() {
        let mut scenario = ScenarioCapacity { name: name.clone(), ..ScenarioCapacity::default() };
        if stop.is_none() {
            let later = (searches.scenarios.len() - index - 1) as f64;
            testbed.begin(&Turn {
                subject: index,
                round: 0,
                warm_at: Level::Rate(settings.from.min(settings.ceiling)),
                seconds_after: later * expected_seconds(settings, &scenarios),
            });
            let (result, ended) = search(testbed, settings);
            match ended {
                Some(StopReason::Failed(failure)) => scenario.failure = Some(failure),
                other => stop = other,
            }
            match (result.capacity.limit, result.capacity.low) {
                (Limit::NoAnswer, Some(_)) => silenced_by = Some(name),
                (Limit::NoAnswer, None) => scenario.failure = silenced_by.map(|name| still_silent(name)),
                _ if result.trials.is_empty() => {}
                _ => silenced_by = None,
            }
            scenario = with_search(scenario, result);
            testbed.end(&mut scenario);
        }
        scenarios.push(scenario);
    }
    rank(&mut scenarios);
    let mut verdict = overall(&scenarios);
    verdict::add_stop_reason(&mut verdict, stop.as_ref());
    let result = CapacityEachResult {
        format: FORMAT,
        kind: Kind::CapacityEach,
        version: env!("CARGO_PKG_VERSION").to_owned(),
        interrupted: stop == Some(StopReason::Interrupted),
        fleet: Default::default(),
        seconds: scenarios.iter().flat_map(|it| &it.search).fold(0.0, |sum, search| sum + search.seconds),
        title: searches.title.clone(),
        verdict,
        scenarios,
    };
    (result, stop)
}

/// The expected seconds of load in a search. Those that found no capacity are short, and no guide to the rest.
fn expected_seconds(settings: &Settings, done: &[ScenarioCapacity]) -> f64 {
    let found = done.iter().filter(|it| it.per_second.is_some()).flat_map(|it| &it.search);
    median(found.map(|search| search.seconds)).unwrap_or_else(|| settings.estimated_seconds())
}

/// Without this, a scenario would be blamed for what an earlier one did to the server.
fn still_silent(earlier: &str) -> Failure {
    let cause = format!("the server has not responded since the search of \"{earlier}\" overloaded it");
    Failure { cause, output: String::new() }
}

fn with_search(scenario: ScenarioCapacity, search: CapacityResult) -> ScenarioCapacity {
    let per_second = search.capacity.per_second;
    let requests = search.confirming().and_then(|trial| trial.figures.requests_per_iteration);
    ScenarioCapacity {
        per_second,
        requests_per_second: per_second.map(|rate| rate * requests.unwrap_or(1.0)),
        search: Some(search).filter(|search| !search.trials.is_empty()),
        ..scenario
    }
}

/// Equals keep the order of the plan.
fn rank(scenarios: &mut [ScenarioCapacity]) {
    let key =
        |it: &ScenarioCapacity| if it.is_unfinished() { f64::MAX } else { it.per_second.unwrap_or(0.0) };
    scenarios.sort_by(|a, b| key(a).total_cmp(&key(b)));
}

/// The searches are independent, so one that is invalid says nothing against the others.
fn overall(ranked: &[ScenarioCapacity]) -> Verdict {
    let searched = ranked.iter().filter_map(|it| Some((it, &it.search.as_ref()?.verdict)));
    let mut valid: Vec<_> = searched.filter(|(_, verdict)| verdict.is_valid()).collect();
    // A search with no capacity has the verdict of an overloaded trial, whose doubts come from the overload.
    if valid.iter().any(|(scenario, _)| scenario.per_second.is_some()) {
        valid.retain(|(scenario, _)| scenario.per_second.is_some());
    }
    let Some((_, lowest)) = valid.first() else { return verdict::invalid() };
    let mut overall = Verdict { findings: Vec::new(), ..(*lowest).clone() };
    for (index, (scenario, verdict)) in valid.iter().enumerate() {
        overall.trust = overall.trust.max(verdict.trust);
        // Scenarios usually share their doubts, so each is given once.
        let is_new_doubt = |finding: &Finding| {
            verdict.trust != Trust::Good
                && finding.id.is_about_trust()
                && overall.findings.iter().all(|known| known.id != finding.id)
        };
        let added = verdict.findings.iter().filter(|finding| index == 0 || is_new_doubt(finding));
        let added = Vec::from_iter(added.map(|finding| verdict::attributed(finding, &scenario.name)));
        overall.findings.extend(added);
    }
    overall
}
