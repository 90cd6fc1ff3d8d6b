//! Searches of several scenarios, in virtual time.

use plimsoll_model::result::{CapacityEachResult, FindingId, RunResult, ScenarioCapacity, Trust};

use super::Settings;
use super::each::{Searches, Testbed, search_each};
use crate::simulation::Server;
use crate::{StopReason, Trial, TrialSpec, Turn};

/// A server for each scenario. That of a scenario which cannot be run is `None`.
struct Site {
    servers: Vec<Option<Server>>,
    turns: Vec<Turn>,
}

impl Trial for Site {
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        let server = self.servers[self.turns.last().unwrap().subject].as_mut();
        server.ok_or(StopReason::failed("no rows are left".to_owned()))?.run(spec)
    }
}

impl Testbed for Site {
    fn begin(&mut self, turn: &Turn) {
        self.turns.push(*turn);
    }

    fn end(&mut self, _: &mut ScenarioCapacity) {}
}

/// The scenarios are named `a`, `b` and so on.
fn search(
    servers: impl IntoIterator<Item = Option<Server>>,
) -> (CapacityEachResult, Option<StopReason>, Site) {
    let mut site = Site { servers: servers.into_iter().collect(), turns: Vec::new() };
    let scenarios = ('a'..).take(site.servers.len()).map(|name| (name.to_string(), Settings::new(&[], 1.0)));
    let (result, stop) =
        search_each(&mut site, &Searches { title: String::new(), scenarios: scenarios.collect() });
    (result, stop, site)
}

fn names(result: &CapacityEachResult) -> String {
    result.scenarios.iter().map(|scenario| &*scenario.name).collect()
}

fn of_capacity(per_second: f64) -> Server {
    Server::new(4, 4e3 / per_second)
}

fn refusing() -> Server {
    of_capacity(100.0).with(|server| server.speed = Box::new(|_, _| 0.0))
}

#[test]
fn the_lowest_capacity_comes_first_and_gives_the_findings() {
    let (result, stop, site) = search([800.0, 100.0, 400.0].map(of_capacity).map(Some));
    assert_eq!((&*names(&result), stop, result.passed()), ("bca", None, true));
    for (scenario, capacity) in result.scenarios.iter().zip([100.0, 400.0, 800.0]) {
        assert!(
            (0.93..=1.0).contains(&(scenario.per_second.unwrap() / capacity)),
            "{:?}",
            scenario.per_second
        );
    }
    let [finding] = &result.verdict.findings[..] else { panic!("{:?}", result.verdict) };
    assert!(finding.id == FindingId::WorkerPool && finding.evidence.starts_with("\"b\": "), "{finding:?}");
    let estimates = Vec::from_iter(site.turns.iter().map(|turn| turn.seconds_after));
    assert!(estimates[0] > 0.0 && estimates[2] == 0.0, "{estimates:?}");
}

#[test]
fn scenarios_that_fail_come_first_and_do_not_lose_the_others() {
    let (result, stop, _) =
        search([Some(of_capacity(200.0)), None, Some(refusing()), Some(of_capacity(100.0))]);
    assert_eq!((&*names(&result), stop, result.passed()), ("bcda", None, false));
    assert_eq!(
        Vec::from_iter(result.scenarios.iter().map(ScenarioCapacity::passed)),
        [false, false, true, true]
    );
    assert_eq!(result.scenarios[0].failure.as_ref().unwrap().cause, "no rows are left");
    assert_eq!(result.scenarios[1].failure, None);
    assert!(result.verdict.findings[0].evidence.starts_with("\"d\": "), "{:?}", result.verdict);
}

#[test]
fn a_scenario_is_not_blamed_for_a_server_that_an_earlier_one_brought_down() {
    let dying =
        || of_capacity(100.0).with(|it| it.speed = Box::new(|trial, _| if trial < 4 { 1.0 } else { 0.0 }));
    let (result, ..) = search([dying(), refusing(), of_capacity(100.0), refusing()].map(Some));
    let cause = |name| {
        let scenario = result.scenarios.iter().find(|scenario| scenario.name == name).unwrap();
        scenario.failure.as_ref().map(|failure| &*failure.cause)
    };
    assert!(cause("b").unwrap().contains("since the search of \"a\""));
    assert_eq!(["a", "c", "d"].map(cause), [None; 3]);
}

#[test]
fn a_signal_or_the_time_limit_keeps_what_is_done() {
    let interrupted = of_capacity(50.0).with(|server| server.interrupt_at = 2);
    let late = of_capacity(50.0).with(|server| server.max_time = 3.0);
    for (second, reason) in [(interrupted, StopReason::Interrupted), (late, StopReason::OutOfTime)] {
        let (result, stop, site) = search([of_capacity(200.0), second, of_capacity(100.0)].map(Some));
        assert_eq!((&*names(&result), site.turns.len(), result.passed()), ("abc", 2, false));
        let states = result.scenarios.iter().map(|it| (it.is_unfinished(), it.search.is_some()));
        assert_eq!(Vec::from_iter(states), [(false, true), (true, true), (true, false)]);
        let says_so = result.verdict.findings.iter().any(|finding| finding.id == FindingId::OutOfTime);
        assert_eq!(
            (result.interrupted, says_so),
            (reason == StopReason::Interrupted, reason == StopReason::OutOfTime)
        );
        assert_eq!(stop, Some(reason));
    }
}

#[test]
fn a_doubt_about_any_scenario_is_given_once() {
    let noisy = |rate| of_capacity(rate).with(|server| server.doubt = |_| Some(FindingId::NoisyHost));
    let (result, ..) = search([of_capacity(100.0), noisy(200.0), noisy(400.0)].map(Some));
    let findings = Vec::from_iter(result.verdict.findings.iter().map(|it| (it.id, &it.evidence[..3])));
    assert_eq!(findings, [(FindingId::WorkerPool, "\"a\""), (FindingId::NoisyHost, "\"b\"")]);
    assert_eq!(result.verdict.trust, Trust::Doubtful);
}
