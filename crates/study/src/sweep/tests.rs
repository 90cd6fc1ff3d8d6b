//! Sweeps of simulated servers, and the key points of given curves.

use plimsoll_model::result::{FindingId, Growth, Level, PlaceKind, Purpose, Step, Sweep, TrialMetrics};

use super::{OverloadSettings, Settings, Steps, curve, sweep};
use crate::simulation::{Machine, Server};

fn settings(steps: Steps) -> Settings {
    Settings {
        requirements: Vec::new(),
        steps,
        repeats: 1,
        trial_seconds: 1.0,
        extend_trials: true,
        overload: None,
    }
}

fn users(counts: &[u32]) -> Settings {
    settings(Steps::Given(counts.iter().copied().map(Level::Connections).collect()))
}

fn curve_of(points: &[(u32, f64, f64)]) -> Sweep {
    let step = |&(users, rate, failed): &(u32, f64, f64)| Step {
        load: Level::Connections(users),
        repeats: 1,
        figures: TrialMetrics {
            ok_per_second: Some(rate),
            failed_share: Some(failed),
            ..TrialMetrics::default()
        },
        least_per_second: None,
        most_per_second: None,
    };
    curve::analyze(points.iter().map(step).collect())
}

#[test]
fn the_knee_is_at_the_number_of_workers_and_confirms_the_bottleneck() {
    for workers in [1, 4, 12] {
        let (result, _) =
            sweep(&mut Server::new(workers, 20.0), &settings(Steps::From(Level::Connections(1))));
        assert_eq!(result.sweep.knee_connections, Some(workers as u32));
        assert!(result.sweep.latency_degrades.unwrap().amount() > workers as f64);
        assert_eq!(result.sweep.failures, None);
        let findings: Vec<_> = result.verdict.findings.iter().map(|f| (f.id, f.confirmed)).collect();
        assert_eq!(findings, [(FindingId::WorkerPool, true)]);
    }
}

#[test]
fn a_plateau_does_not_confirm_a_cause_that_the_added_users_did_not_wait_for() {
    let mut server = Server::new(4, 20.0).with(|server| server.queue_seen_as = PlaceKind::Lock);
    let (result, _) = sweep(&mut server, &users(&[1, 2, 4, 8, 16]));
    let finding = &result.verdict.findings[0];
    assert_eq!(
        (result.sweep.knee_connections, finding.id, finding.confirmed),
        (Some(4), FindingId::WorkerPool, false)
    );
    assert!(
        finding.evidence.starts_with("From 4 to 8 users")
            && finding.evidence.contains("4 for a lock in server"),
        "{finding:?}"
    );
}

#[test]
fn a_curve_that_still_rises_has_no_knee() {
    for counts in [&[1, 2, 4, 8][..], &[5, 6, 7, 8], &[3]] {
        let (result, _) = sweep(&mut Server::new(16, 20.0), &users(counts));
        assert_eq!((result.sweep.knee, result.verdict.findings[0].confirmed), (None, false), "{counts:?}");
    }
}

#[test]
fn repeats_keep_noise_from_moving_the_knee_far() {
    let near = |seed| {
        let mut machine = Machine::new(seed);
        let mut server =
            Server::new(4, 50.0).with(|server| server.speed = Box::new(move |_, _| machine.speed()));
        let (result, _) = sweep(&mut server, &Settings { repeats: 3, ..users(&[1, 2, 4, 8, 16, 32]) });
        matches!(result.sweep.knee_connections, Some(4 | 8))
    };
    assert!((0..40).filter(|seed| near(*seed)).count() >= 38);
}

#[test]
fn a_sweep_over_rates_stops_soon_after_the_knee() {
    let mut server = Server::new(5, 20.0).with(|server| server.queue_limit = 5);
    let sweep = sweep(&mut server, &settings(Steps::From(Level::Rate(10.0)))).0.sweep;
    assert!((225.0..=260.0).contains(&sweep.knee.unwrap().amount()), "{:?}", sweep.knee);
    assert_eq!((sweep.knee_connections, sweep.failures.unwrap().growth), (None, Some(Growth::Gentle)));
    assert!(server.specs.iter().all(|spec| spec.load.amount() <= 640.0));
}

#[test]
fn failures_begin_where_the_queue_is_full() {
    let mut server = Server::new(4, 20.0).with(|server| server.queue_limit = 12);
    let requirements = vec!["p99<50ms".parse().unwrap(), "rate>150".parse().unwrap()];
    let (result, _) = sweep(&mut server, &Settings { requirements, ..users(&[2, 4, 8, 16, 32, 64]) });
    assert_eq!(result.sweep.failures_begin_connections, Some(32));
    assert_eq!(result.sweep.requirements_hold_to, Some(Level::Connections(8)));
    assert_eq!(
        result.requirements.iter().map(|judgement| judgement.passed).collect::<Vec<_>>(),
        [false, true]
    );
}

#[test]
fn a_requirement_that_only_warns_holds_no_further_than_one_that_fails() {
    let mut server = Server::new(4, 20.0).with(|server| server.queue_limit = 12);
    let requirements = vec!["p99<50ms else warn".parse().unwrap()];
    let (result, _) = sweep(&mut server, &Settings { requirements, ..users(&[2, 4, 8, 16, 32]) });
    assert_eq!(result.sweep.requirements_hold_to, Some(Level::Connections(8)));
    let judgement = &result.requirements[0];
    assert!(judgement.passed && judgement.warning && judgement.observed.ends_with("at 16 users"));
}

#[test]
fn failures_that_outrun_the_load_are_steep() {
    let growth = |points: &[_]| curve_of(points).failures.unwrap().growth;
    assert_eq!(growth(&[(50, 90.0, 0.0), (200, 70.0, 0.24), (220, 50.0, 0.48)]), Some(Growth::Steep));
    assert_eq!(growth(&[(50, 90.0, 0.0), (200, 90.0, 0.05), (280, 90.0, 0.2)]), Some(Growth::Gentle));
    assert_eq!(growth(&[(50, 90.0, 0.0), (200, 90.0, 0.05)]), None);
}

#[test]
fn a_collapse_and_a_stray_failure_move_no_key_point() {
    let sweep =
        curve_of(&[(1, 50.0, 0.01), (2, 100.0, 0.0), (4, 190.0, 0.0), (8, 200.0, 0.0), (16, 20.0, 0.6)]);
    assert_eq!((sweep.knee_connections, sweep.failures_begin_connections), (Some(4), Some(16)));
    assert_eq!(sweep.peak, Some(Level::Connections(8)));
}

fn overloaded(mut server: Server) -> plimsoll_model::result::Overload {
    let steps = Steps::Given([25.0, 50.0, 100.0, 200.0].map(Level::Rate).to_vec());
    let overload = Some(OverloadSettings { seconds: 5.0, recovery_timeout_seconds: 20.0 });
    sweep(&mut server, &Settings { overload, ..settings(steps) }).0.sweep.overload.unwrap()
}

#[test]
fn recovery_takes_as_long_as_the_backlog_lasts() {
    // Five seconds at twice the capacity leave 500 requests, which 50/s of spare capacity clears in ten.
    let queued = overloaded(Server::new(2, 20.0));
    assert_eq!((queued.load, queued.back_to), (Level::Rate(200.0), Level::Rate(50.0)));
    assert!((9.0..=12.0).contains(&queued.recovery_seconds.unwrap()), "{:?}", queued.recovery_seconds);
    assert_eq!(
        overloaded(Server::new(2, 20.0).with(|server| server.queue_limit = 2)).recovery_seconds,
        Some(0.0)
    );
}

#[test]
fn a_server_that_stays_down_never_recovered() {
    let speed =
        Box::new(|_, spec: &crate::TrialSpec| if spec.purpose == Purpose::Recover { 0.0 } else { 1.0 });
    let overload = overloaded(Server::new(2, 20.0).with(|server| server.speed = speed));
    assert_eq!(
        (overload.recovered, overload.recovery_seconds, overload.watched_seconds),
        (Some(false), None, 20.0)
    );
}

#[test]
fn trials_too_short_for_the_responses_are_extended_unless_their_length_was_given() {
    let found = |extend_trials| {
        sweep(&mut Server::new(4, 1_500.0), &Settings { extend_trials, ..users(&[1, 2, 4, 8, 16]) }).0
    };
    assert_eq!(found(false).sweep.peak, None);
    let sweep = found(true).sweep;
    assert_eq!(sweep.knee_connections, Some(4));
    assert!((5_900.0..6_100.0).contains(&sweep.steps[4].figures.latency_ms.p50.unwrap()), "{sweep:?}");
}

/// 32 users bring it down for the given number of trials.
fn fragile(down_for: usize) -> Sweep {
    let mut back_at = None;
    let speed = Box::new(move |trial, spec: &crate::TrialSpec| {
        back_at = back_at.or((spec.load.amount() >= 32.0).then_some(trial + down_for));
        if back_at.is_some_and(|back_at| trial < back_at) { 0.0 } else { 1.0 }
    });
    let mut server = Server::new(4, 20.0).with(|server| server.speed = speed);
    sweep(&mut server, &Settings { repeats: 3, ..users(&[1, 4, 16, 32]) }).0.sweep
}

#[test]
fn a_step_that_brings_the_server_down_affects_no_other() {
    for (down_for, repeats, collapse) in [(6, 3, None), (1_000, 1, Some(Level::Connections(32)))] {
        let sweep = fragile(down_for);
        assert_eq!(sweep.collapse.map(|collapse| collapse.after), collapse);
        for step in &sweep.steps[..3] {
            assert!(step.repeats == repeats && step.least_per_second > Some(45.0), "{step:?}");
        }
    }
}

#[test]
fn a_credential_that_expires_is_no_collapse_and_moves_no_key_point() {
    // In the first pass through the steps, and in the second.
    for expires in [3.0, 12.0] {
        let mut server = Server::new(4, 20.0).with(|server| server.credential_expires = expires);
        let (result, stop) = sweep(&mut server, &Settings { repeats: 9, ..users(&[1, 4, 16, 32]) });
        let Some(crate::StopReason::Failed(failure)) = stop else { panic!("{stop:?}") };
        assert!(failure.cause.contains("401") && failure.cause.contains("may have expired"), "{failure:?}");
        assert!(result.verdict.findings.iter().any(|finding| finding.evidence.contains("status 401")));
        assert!(result.sweep.collapse.is_none() && result.sweep.failures.is_none(), "{:?}", result.sweep);
    }
}

#[test]
fn an_interrupted_sweep_keeps_its_steps() {
    let (result, _) =
        sweep(&mut Server::new(2, 20.0).with(|server| server.interrupt_at = 2), &users(&[1, 2, 4]));
    assert_eq!((result.interrupted, result.sweep.steps.len()), (true, 2));
}
