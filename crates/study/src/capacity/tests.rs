//! The search against simulated servers.

use plimsoll_model::result::{
    CapacityResult, ErrorKind, FindingId, Limit, Part, Purpose, RunResult, Status, TrialRecord, Trust,
};

use super::{Settings, search};
use crate::simulation::{Machine, Server};
use crate::{StopReason, Trial, TrialSpec};

fn settings(requirements: &[&str], trial_seconds: f64) -> Settings {
    Settings::new(&requirements.iter().map(|text| text.parse().unwrap()).collect::<Vec<_>>(), trial_seconds)
}

fn find(server: &mut Server, requirements: &[&str]) -> CapacityResult {
    search(server, &settings(requirements, 1.0)).0
}

/// The trials in one line, for the message of a failed test.
fn trial_list(result: &CapacityResult) -> String {
    let trial = |t: &TrialRecord| {
        format!("{} {} {}", t.purpose, t.load, if t.breaches.is_empty() { "passed" } else { "failed" })
    };
    result.trials.iter().map(trial).collect::<Vec<_>>().join(", ")
}

fn brackets(result: &CapacityResult, rate: f64) -> bool {
    result.capacity.low.unwrap() <= rate && rate <= result.capacity.high.unwrap()
}

#[test]
fn finds_a_known_capacity_closely_and_in_time() {
    for (trial_seconds, tolerance, budget) in [(3.0, 0.03, 90.0), (1.0, 0.05, 40.0)] {
        for (workers, service_ms) in [
            (2, 100.0),
            (2, 105.0),
            (1, 31.0),
            (4, 10.1),
            (1, 13.0),
            (4, 50.0),
            (8, 25.0),
            (8, 20.0),
            (32, 99.0),
            (16, 5.0),
        ] {
            for queue_limit in [usize::MAX, 20, 1] {
                let mut server =
                    Server::new(workers, service_ms).with(|server| server.queue_limit = queue_limit);
                let (result, _) = search(&mut server, &settings(&[], trial_seconds));
                let error = result.capacity.per_second.unwrap() / server.capacity() - 1.0;
                let case = format!(
                    "{workers} × {service_ms} ms, queue {queue_limit}, trials of {trial_seconds} s: {}",
                    trial_list(&result)
                );
                assert!(error.abs() < tolerance, "{case}: off by {error}");
                assert!(server.clock < budget, "{case}: took {} s", server.clock);
                assert!(result.capacity.high.unwrap() >= server.capacity(), "{case}");
                let finding = &result.verdict.findings[0];
                // With no room to queue, the added load is rejected, and nothing shows what it would have waited for.
                let is_confirmed = finding.confirmed || queue_limit == 1;
                assert!(finding.id == FindingId::WorkerPool && is_confirmed, "{case}: {finding:?}");
            }
        }
    }
}

#[test]
fn one_bad_trial_never_moves_the_capacity_outside_its_bracket() {
    for (workers, service_ms, queue_limit) in [(4, 20.0, usize::MAX), (3, 21.0, 4)] {
        let new = || Server::new(workers, service_ms).with(|server| server.queue_limit = queue_limit);
        let clean = find(&mut new(), &[]);
        for bad in 0..clean.trials.len() {
            for speed in [0.0, 0.05, 0.6, 0.95, 1.4] {
                let mut server = new();
                server.speed = Box::new(move |trial, _| if trial == bad { speed } else { 1.0 });
                let result = find(&mut server, &[]);
                let case = format!("speed {speed} in trial {bad}: {}", trial_list(&result));
                assert!(brackets(&result, server.capacity()), "{case}");
                assert!(brackets(&clean, result.capacity.per_second.unwrap()), "{case}");
            }
        }
    }
}

#[test]
fn a_noisy_period_during_the_climb_is_detected() {
    let mut server = Server::new(8, 20.0);
    server.speed = Box::new(|trial, _| if [3, 4].contains(&trial) { 0.1 } else { 1.0 });
    assert!(brackets(&find(&mut server, &[]), 400.0));
}

#[test]
fn a_server_that_varies_by_a_percent_or_two_takes_little_longer() {
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        let speed = Box::new(move |_, _: &TrialSpec| 1.0 - 0.03 * random.f64().powi(2));
        let mut server = Server::new(8, 20.0).with(|server| server.speed = speed);
        let (result, _) = search(&mut server, &settings(&[], 3.0));
        let case = format!("seed {seed}, {} s: {}", server.clock, trial_list(&result));
        assert!((380.0..=400.0).contains(&result.capacity.per_second.unwrap()), "{case}");
        assert!(server.clock < 70.0, "{case}");
    }
}

#[test]
fn on_a_noisy_machine_it_ends_with_a_rate_that_is_usually_safe() {
    for seed in 0..20 {
        let mut machine = Machine::new(seed);
        let mut server =
            Server::new(4, 20.0).with(|server| server.speed = Box::new(move |_, _| machine.speed()));
        let capacity = find(&mut server, &[]).capacity;
        assert!((100.0..290.0).contains(&capacity.per_second.unwrap()), "seed {seed}: {capacity:?}");
        assert!(server.clock < 90.0, "seed {seed}: {} s", server.clock);
    }
}

#[test]
fn the_bracket_reaches_above_all_that_was_served() {
    let speed = Box::new(|_, spec: &TrialSpec| if spec.purpose == Purpose::Beyond { 1.15 } else { 1.0 });
    assert!(brackets(&find(&mut Server::new(8, 20.0).with(|server| server.speed = speed), &[]), 460.0));
}

#[test]
fn a_plateau_that_no_rule_explains_is_still_named() {
    let result = find(&mut Server::new(4, 20.0).with(|server| server.diagnosed = false), &[]);
    let finding = &result.verdict.findings[0];
    assert_eq!(
        (result.verdict.bottleneck, finding.id, finding.confirmed),
        (None, FindingId::ServerSaturated, false)
    );
    assert!(finding.advice.contains("--watch"), "{finding:?}");
}

#[test]
fn it_starts_low_and_overloads_briefly() {
    let mut server = Server::new(8, 20.0);
    search(&mut server, &settings(&[], 30.0));
    assert_eq!(server.specs[0].load.amount(), 10.0);
    let overloads = server.specs.iter().filter(|spec| spec.load.amount() > 1.05 * 400.0);
    assert!(overloads.clone().all(|spec| spec.load.amount() <= 800.0));
    assert!(overloads.map(|spec| spec.seconds).sum::<f64>() <= 7.0);
}

#[test]
fn a_latency_requirement_can_come_before_the_throughput_ends() {
    let mut server = Server::new(1, 2.0).with(|server| server.varied = true);
    let result = search(&mut server, &settings(&["p90<10ms"], 5.0)).0;
    // For even arrivals and exponential service, queueing theory puts this at about 370/s.
    assert!((330.0..400.0).contains(&result.capacity.per_second.unwrap()), "{:?}", result.capacity);
    assert_eq!(result.capacity.limit, Limit::Latency);
}

#[test]
fn slow_and_varied_responses_are_not_taken_for_a_growing_queue() {
    let mut server = Server::new(200, 150.0).with(|server| server.varied = true);
    let result = find(&mut server, &["p99<5s"]);
    assert!(result.capacity.per_second.unwrap() > 0.8 * server.capacity(), "{}", trial_list(&result));
}

#[test]
fn trials_are_extended_for_a_slow_server() {
    for (workers, service_ms) in [(1, 330.0), (60, 1_500.0)] {
        let mut server = Server::new(workers, service_ms);
        let found = find(&mut server, &["p99<5s"]).capacity.per_second.unwrap();
        assert!((found / server.capacity() - 1.0).abs() < 0.05, "{found} for {}", server.capacity());
    }
}

#[test]
fn a_saturated_generator_or_a_ceiling_gives_a_lower_bound() {
    let result = find(&mut Server::new(8, 1.0).with(|server| server.generator_limit = 500.0), &[]);
    let capacity = &result.capacity;
    assert_eq!((capacity.at_least, capacity.limit, capacity.high), (true, Limit::Generator, None));
    assert_eq!(
        (result.verdict.bottleneck, result.verdict.trust),
        (Some(FindingId::GeneratorCpu), Trust::Doubtful)
    );

    let mut server = Server::new(8, 1.0);
    let capacity = search(&mut server, &Settings { ceiling: 300.0, ..settings(&[], 1.0) }).0.capacity;
    assert_eq!((capacity.at_least, capacity.limit, capacity.per_second), (true, Limit::Ceiling, Some(300.0)));
    assert!(server.specs.iter().all(|spec| spec.load.amount() <= 300.0));
}

#[test]
fn what_no_rate_can_meet_is_given_up_quickly() {
    for (mut server, limit) in [
        (Server::new(8, 20.0), Limit::Latency),
        (Server::new(8, 1.0).with(|server| server.speed = Box::new(|_, _| 0.0)), Limit::NoAnswer),
    ] {
        let result = find(&mut server, &["p99<10ms"]);
        assert_eq!(
            (result.capacity.per_second, result.capacity.limit, result.passed()),
            (None, limit, false)
        );
        assert!(server.clock < 5.0);
    }
}

#[test]
fn a_server_that_dies_has_no_confirmed_capacity() {
    let mut dead = false;
    let mut server = Server::new(8, 20.0);
    server.speed = Box::new(move |_, spec| {
        dead |= spec.load.amount() > 400.0;
        if dead { 0.0 } else { 1.0 }
    });
    let capacity = find(&mut server, &[]).capacity;
    assert_eq!((capacity.per_second, capacity.limit), (None, Limit::NoAnswer));
    assert!(server.clock < 30.0, "{}", server.clock);
}

#[test]
fn an_interrupted_search_keeps_its_bracket() {
    let result = find(&mut Server::new(8, 20.0).with(|server| server.interrupt_at = 8), &[]);
    assert!(result.interrupted && result.trials.iter().all(|trial| trial.purpose == Purpose::Climb));
    let capacity = result.capacity;
    assert_eq!((capacity.per_second, capacity.low, capacity.high), (None, Some(320.0), Some(640.0)));
}

#[test]
fn a_required_rate_is_about_the_answer() {
    assert!(find(&mut Server::new(2, 20.0), &["rate>90"]).passed());
    let result = find(&mut Server::new(2, 20.0), &["rate>110"]);
    assert!(!result.passed() && brackets(&result, 100.0));
    let (rate, audience) = (result.capacity.per_second.unwrap(), result.capacity.audience.unwrap());
    assert_eq!(
        (audience.pages_per_day, audience.visits_per_month.round()),
        (rate / 4.0 * 86_400.0, (rate * 216_000.0).round())
    );
}

#[test]
fn a_search_that_runs_out_of_time_gives_the_bracket_so_far() {
    let find_by =
        |max_time, required| find(&mut Server::new(8, 20.0).with(|it| it.max_time = max_time), &[required]);
    let result = find_by(11.0, "rate>300");
    assert_eq!((result.capacity.limit, result.verdict.trust), (Limit::MaxTime, Trust::Doubtful));
    assert!(brackets(&result, 400.0) && result.passed() && !result.interrupted, "{}", trial_list(&result));
    assert!(result.verdict.findings.iter().any(|finding| finding.id == FindingId::OutOfTime));
    assert!(!find_by(11.0, "rate>500").passed() && !find_by(0.5, "p99<1s").passed());
}

#[test]
fn a_credential_that_expires_is_not_taken_for_a_dead_server() {
    for expires in [0.0, 3.0, 12.0] {
        let result = find(&mut Server::new(8, 20.0).with(|server| server.credential_expires = expires), &[]);
        let (capacity, finding) = (&result.capacity, &result.verdict.findings[0]);
        assert_eq!((capacity.limit, capacity.per_second), (Limit::Errors, None), "{}", trial_list(&result));
        assert!(capacity.high.is_none_or(|high| high >= 400.0 || expires == 0.0), "{capacity:?}");
        assert!(finding.evidence.contains("401") && finding.advice.contains("expired"), "{finding:?}");
    }
}

/// A server with a login, which answers a share of each trial's requests with `status`.
struct Failing {
    server: Server,
    status: u16,
    share: fn(&TrialSpec) -> f64,
}

impl Trial for Failing {
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        let mut result = self.server.run(spec)?;
        let run = &mut result.measurement;
        let failed = ((self.share)(spec) * run.requests.ok as f64).ceil() as u64;
        (run.requests.ok, run.requests.failed) = (run.requests.ok - failed, failed);
        run.requests.ok_per_second = Some(run.requests.ok as f64 / run.seconds);
        run.statuses.insert(Status(self.status), failed);
        run.errors.insert(ErrorKind::Status, failed);
        run.steps.push(Part { once: true, ..Part::default() });
        Ok(result)
    }
}

#[test]
fn failures_that_no_rate_avoids_end_a_search_soon() {
    let mut failing = Failing { server: Server::new(8, 20.0), status: 500, share: |_| 0.05 };
    let result = search(&mut failing, &settings(&[], 3.0)).0;
    assert_eq!((result.capacity.per_second, result.capacity.limit), (None, Limit::Errors));
    assert!(failing.server.clock < 15.0, "{}", trial_list(&result));
}

#[test]
fn sessions_that_expire_within_each_confirmation_are_named() {
    let share = |spec: &TrialSpec| if spec.purpose == Purpose::Confirm { 0.3 } else { 0.0 };
    let result =
        search(&mut Failing { server: Server::new(8, 20.0), status: 401, share }, &settings(&[], 3.0)).0;
    let finding = &result.verdict.findings[0];
    let confirmations = result.trials.iter().filter(|trial| trial.purpose == Purpose::Confirm).count();
    assert!(!result.passed() && confirmations <= 6 && brackets(&result, 400.0), "{}", trial_list(&result));
    assert!(
        finding.evidence.contains("401") && finding.advice.contains("sessions may have expired"),
        "{finding:?}"
    );
}

#[test]
fn a_doubt_of_a_trial_that_failed_outlasts_the_trial() {
    let with_noise_in = |doubt| {
        let verdict = find(&mut Server::new(8, 20.0).with(|server| server.doubt = doubt), &[]).verdict;
        (verdict.trust, verdict.findings.iter().any(|finding| finding.id == FindingId::NoisyHost))
    };
    // The seventh is the first to fail.
    assert_eq!(with_noise_in(|trial| (trial == 6).then_some(FindingId::NoisyHost)), (Trust::Doubtful, true));
    assert_eq!(with_noise_in(|trial| (trial == 2).then_some(FindingId::NoisyHost)), (Trust::Good, false));
}

/// Searches of a server that takes about 30 req/s, on a machine whose speed varies from trial to trial.
fn noisy_searches() -> impl Iterator<Item = (Server, CapacityResult)> {
    (0..60).map(|seed| {
        let mut machine = Machine::new(seed);
        let mut server = Server::new(3, 100.0).with(|it| it.speed = Box::new(move |_, _| machine.speed()));
        let result = search(&mut server, &settings(&[], 3.0)).0;
        (server, result)
    })
}

#[test]
fn a_bracket_agrees_with_its_trials_or_says_why_not() {
    let mut explained = 0;
    for (_, result) in noisy_searches() {
        let (low, high) = (result.capacity.low.unwrap(), result.capacity.high.unwrap_or(f64::MAX));
        let trials_at = |rate, passed| {
            result.trials.iter().filter(move |it| it.load == rate && it.breaches.is_empty() == passed).count()
        };
        let disagrees = |trial: &TrialRecord| match trial.load.amount() {
            rate if rate > high => trials_at(trial.load, true) > 0,
            rate => {
                rate < high
                    && trials_at(trial.load, false) >= 2
                    && (rate < low || trials_at(trial.load, true) == 0)
            }
        };
        if result.trials.iter().any(disagrees) {
            assert!(result.capacity.disagreement.is_some(), "{:?}: {}", result.capacity, trial_list(&result));
            explained += 1;
        }
    }
    assert!(explained > 10);
    assert_eq!(find(&mut Server::new(8, 20.0), &[]).capacity.disagreement, None);
}

#[test]
fn the_remaining_load_is_usually_estimated_within_a_factor_of_two() {
    let steady = [(3, 100.0), (8, 20.0)].map(|(workers, service_ms)| {
        let mut server = Server::new(workers, service_ms);
        search(&mut server, &settings(&[], 3.0));
        vec![server]
    });
    for servers in steady.into_iter().chain([noisy_searches().map(|(server, _)| server).collect()]) {
        let mut ratios = Vec::new();
        for Server { specs, .. } in &servers {
            ratios.extend(specs.iter().enumerate().map(|(index, spec)| {
                specs[index..].iter().map(|later| later.seconds).sum::<f64>()
                    / (spec.seconds + spec.seconds_after)
            }));
        }
        let near = ratios.iter().filter(|ratio| (0.5..2.0).contains(*ratio)).count();
        let usual = crate::statistics::median(ratios.iter().copied()).unwrap();
        assert!(
            3 * near >= 2 * ratios.len() && (0.67..1.5).contains(&usual),
            "{near} of {}, {usual}",
            ratios.len()
        );
    }
}
