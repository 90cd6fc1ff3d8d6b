use plimsoll_model::requirement::{Requirement, Totals};
use plimsoll_model::result::{Judgement, Measurement, Status, Verdict};

use super::judge::judge;
use super::monitor::RequirementMonitor;

/// A second in which this many requests succeed in `ms` each, and this many get a 503.
fn second(ok: u64, failed: u64, ms: u64) -> Totals {
    let statuses = [(Status(200), ok), (Status(503), failed)].into();
    let mut totals = Totals { seconds: 1.0, ok, failed, statuses, ..Totals::default() };
    totals.latency.record(ms * 1_000_000, ok);
    totals
}

/// Seconds of ten requests, each with as many failures as its digit. In a `.` nothing happens.
fn failing(digits: &str) -> Vec<Totals> {
    let one = |digit: char| {
        digit.to_digit(11).map_or(second(0, 0, 0), |failed| second(10 - u64::from(failed), failed.into(), 5))
    };
    digits.chars().map(one).collect()
}

/// The judgement of a run of these seconds, and how many of them it lasted.
fn run_with(
    monitor: fn(RequirementMonitor) -> RequirementMonitor,
    text: &str,
    seconds: &[Totals],
) -> (Judgement, usize) {
    let requirements: [Requirement; 1] = [text.parse().unwrap()];
    let (mut monitor, mut all, mut lasted) =
        (monitor(RequirementMonitor::new(&requirements, false)), Totals::default(), 0);
    while lasted < seconds.len() && !monitor.stops_the_run() {
        monitor.second(&seconds[lasted], &[], lasted + 1 < seconds.len());
        all.merge(&seconds[lasted]);
        lasted += 1;
    }
    let mut run = Measurement {
        seconds: all.seconds,
        statuses: all.statuses,
        monitored: monitor.finish(),
        ..Measurement::default()
    };
    run.histograms.failure = all.failure;
    (run.requests.ok, run.requests.failed, run.histograms.latency) = (all.ok, all.failed, all.latency);
    (judge(&requirements, &run, &Verdict::default()).remove(0), lasted)
}

fn run(text: &str, seconds: &[Totals]) -> (bool, usize) {
    let (judgement, lasted) = run_with(|monitor| monitor, text, seconds);
    (judgement.passed, lasted)
}

#[test]
fn a_window_fails_what_the_whole_run_would_hide() {
    let seconds = failing("0000550000");
    assert_eq!(run("errors<20%", &seconds), (true, 10));
    assert_eq!(run("errors<40% over 2s", &seconds), (false, 10));
    assert_eq!(run("errors<40% over 3s", &seconds), (true, 10));
    assert_eq!(run("status(5xx)<=9 over 3s else stop", &seconds), (false, 6));
    assert_eq!(run("status(500)=0 over 3s else stop", &seconds), (true, 10));
}

#[test]
fn a_count_is_the_sum_of_its_window() {
    assert_eq!(run("count>=30 over 3s else stop", &failing("00000")), (true, 5));
    assert_eq!(run("count>=31 over 3s else stop", &failing("00000")), (false, 3));
    assert_eq!(run("successes>=26 over 3s else stop", &failing("000500")), (false, 4));
}

#[test]
fn within_judges_the_first_seconds_and_over_waits_for_a_whole_window() {
    assert_eq!(run("errors<10% within 1m else stop", &failing("555")), (false, 1));
    let (judgement, _) = run_with(|monitor| monitor, "errors<10% over 1m", &failing("555"));
    assert!(judgement.passed && judgement.warning && judgement.observed.starts_with("not judged"));
}

#[test]
fn a_good_second_renews_the_grace_time_and_an_empty_one_does_not() {
    let text = "errors=0 grace 3s else stop";
    assert_eq!(run(text, &failing("11011011")), (true, 8));
    assert_eq!(run(text, &failing("01110000")), (false, 4));
    assert_eq!(run(text, &failing("01.10000")), (false, 4));
}

#[test]
fn without_a_window_it_is_the_run_so_far_that_stops() {
    let seconds = failing("5000000000");
    assert_eq!(run("errors<20% else stop", &seconds), (false, 1));
    assert_eq!(run("errors<20% after 2s else stop", &seconds), (true, 10));
    assert_eq!(run("errors<20% over 1s after 1s", &seconds), (true, 10));
    assert_eq!(run("errors=0 else stop", &failing("001")), (false, 3));
}

#[test]
fn a_warning_stops_without_failing() {
    let (judgement, lasted) =
        run_with(|monitor| monitor, "errors=0 over 1s else stop and warn", &failing("0200"));
    assert_eq!((judgement.passed, judgement.warning, lasted), (true, true, 2));
    assert_eq!(judgement.observed, "2 in the window that ended at 2 s; this stopped the run");
}

#[test]
fn slow_seconds_leave_a_percentile_with_their_window() {
    let seconds = [900, 10, 10, 10, 10].map(|ms| second(10, 0, ms));
    assert_eq!(run("p90<100ms over 3s grace 2s", &seconds), (true, 5));
    assert_eq!(run("p90<100ms within 3s grace 3s else stop", &seconds), (false, 3));
    assert_eq!(run("p50<100ms over 3s", &seconds), (true, 5));
}

#[test]
fn slow_failures_count_only_where_they_are_asked_for() {
    let mut seconds = failing("0500");
    seconds[1].failure.record(900_000_000, 5);
    for (text, expected) in [
        ("max<1ms", false),
        ("max<9ms", true),
        ("max<9ms with failures", false),
        ("max<9ms over 1s", true),
        ("max<9ms with failures over 1s", false),
    ] {
        assert_eq!(run(text, &seconds).0, expected, "{text}");
    }
}

#[test]
fn an_empty_second_is_a_violation_only_while_requests_wait() {
    let (thinking, mut hanging) = (failing("0...0"), failing("0...0"));
    hanging[..4].iter_mut().for_each(|second| second.in_flight = 1);
    for text in ["rate>5 over 2s else stop", "p99<1500ms over 1s else stop"] {
        assert_eq!(run(text, &hanging), (false, if text.starts_with("rate") { 2 } else { 3 }), "{text}");
    }
    assert_eq!(run("count>5 grace 2s else stop", &thinking), (true, 5));
    assert_eq!(run("p99<1500ms over 1s else stop", &thinking), (true, 5));
}

#[test]
fn windows_begin_and_end_with_what_they_are_about() {
    assert_eq!(run("count>=20 over 2s else stop", &failing("...000...")), (true, 9));
    assert_eq!(run("count>=21 over 2s else stop", &failing("...000...")), (false, 5));
}

#[test]
fn logins_that_fail_before_the_first_window_do_not_pass_unnoticed() {
    let requirements: [Requirement; 1] = ["errors=0 within 5s".parse().unwrap()];
    let mut monitor = RequirementMonitor::new(&requirements, false);
    monitor.second(&second(10, 0, 5), &[], false);
    let mut run = Measurement {
        seconds: 1.0,
        monitored: monitor.finish(),
        once: Some(Default::default()),
        ..Measurement::default()
    };
    run.requests.ok = 10;
    assert!(judge(&requirements, &run, &Verdict::default())[0].passed);
    run.once.as_mut().unwrap().requests.failed = 1;
    assert!(!judge(&requirements, &run, &Verdict::default())[0].passed);
}

#[test]
fn a_partial_last_second_can_exceed_a_limit_but_cannot_fall_short_of_one() {
    let seconds = [second(10, 0, 5), Totals { seconds: 0.01, ..second(0, 1, 5) }];
    assert!(run("count>=10 over 1s", &seconds).0 && !run("errors=0 over 1s", &seconds).0);
}

#[test]
fn a_partial_last_second_is_neither_a_window_of_their_own_nor_a_second_of_the_grace_time() {
    let seconds = [second(9, 1, 5), Totals { seconds: 0.01, ..second(0, 1, 5) }];
    assert!(run("errors<20% over 1s", &seconds).0 && !run("errors<15% over 1s", &seconds).0);
    assert!(run("errors=0 grace 2s", &seconds).0);
    assert!(!run("errors=0 grace 1s", &seconds[1..]).0);
}

#[test]
fn a_trial_is_never_stopped_and_one_that_is_shorter_than_the_window_is_judged_whole() {
    let trial = |text: &str, digits: &str| {
        let (judgement, lasted) = run_with(RequirementMonitor::for_trial, text, &failing(digits));
        (judgement.passed, lasted)
    };
    assert_eq!(trial("errors<40% over 1s else stop", "0500"), (false, 4));
    assert_eq!(trial("errors<40% over 1m", "5555"), (false, 4));
    assert_eq!([trial("errors<=60 over 1m", "1111").0, trial("errors<=59 over 1m", "1111").0], [true, false]);
}

#[test]
fn in_a_plan_an_error_rate_must_hold_for_steps_too() {
    let mut monitor = RequirementMonitor::new(&["errors<10% over 1s else stop".parse().unwrap()], true);
    assert_eq!(monitor.parts(), ["steps"]);
    monitor.second(&second(99, 1, 5), &[second(1, 1, 50)], true);
    assert!(monitor.stops_the_run());
}
