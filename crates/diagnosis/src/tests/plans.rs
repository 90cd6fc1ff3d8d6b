use plimsoll_model::result::FindingId::*;
use plimsoll_model::result::{FoundBy, ScenarioSetup, ScriptSetup};

use super::example::Example;
use super::{assert_leads, assert_threshold};

fn thinks(run: &mut Example, think_seconds: f64) {
    let scenarios = vec![ScenarioSetup { think_seconds, ..ScenarioSetup::default() }];
    run.setup.script = Some(ScriptSetup { scenarios, ..ScriptSetup::default() });
}

#[test]
fn waves_of_think_time_are_not_drift() {
    assert_threshold(NotSteady, 2.0, 0.0, |run, think| {
        thinks(run, think);
        run.series.iter_mut().skip(1).step_by(2).for_each(|second| second.ok = 0);
    });
}

#[test]
fn closing_idle_connections_is_a_generator_limit() {
    assert_threshold(GeneratorLimit, 0, 5, |run, closed| run.connections.closed_for_room = closed);
}

#[test]
fn no_finding_rests_on_a_guessed_tier() {
    assert_leads(TargetCpu, FoundBy::Inference, FoundBy::Connection, |run, found_by| {
        run.add_backend("app", 0.88).found_by = found_by;
    });
}
