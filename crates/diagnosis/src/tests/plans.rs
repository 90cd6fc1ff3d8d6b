use plimsoll_model::result::FindingId::*;
use plimsoll_model::result::{FoundBy, Part, ScenarioSetup, ScriptSetup};

use super::example::{Example, times};
use super::{assert_leads, assert_threshold};

fn step(samples: &[(u64, f64)]) -> Part {
    let latency = times(samples);
    let count = latency.count();
    Part {
        begun: count,
        ok: count,
        requests: count,
        latency_ms: latency.distribution(),
        latency,
        ..Part::default()
    }
}

fn thinks(run: &mut Example, think_seconds: f64) {
    let scenarios = vec![ScenarioSetup { think_seconds, ..ScenarioSetup::default() }];
    run.setup.script = Some(ScriptSetup { scenarios, ..ScriptSetup::default() });
}

#[test]
fn a_slow_step_is_a_queue_only_if_it_was_once_fast() {
    assert_leads(WorkerPool, 9.0, 2.0, |run, first_ms| {
        run.responses_take(1.0, 10.0);
        run.steps = vec![step(&[(100, 1.0)]), step(&[(2, first_ms), (9_898, 10.0)])];
    });
}

#[test]
fn a_wait_that_every_step_has_is_a_queue() {
    assert_leads(WorkerPool, 2.0, 30.0, |run, other_ms| {
        run.responses_take(1.0, 35.0);
        run.steps = vec![step(&[(400, 1.0), (600, other_ms)]), step(&[(400, 10.0), (600, 40.0)])];
    });
}

#[test]
fn waves_of_think_time_are_not_drift() {
    assert_threshold(NotSteady, 2.0, 0.0, |run, think| {
        thinks(run, think);
        run.series.iter_mut().skip(1).step_by(2).for_each(|second| second.ok = 0);
    });
}

#[test]
fn streams_count_as_users() {
    assert_leads(WorkerPool, None, Some(10), |run, streams| {
        (run.setup.load.connections, run.setup.streams) = (1, streams);
        run.responses_take(1.0, 10.0);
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
