use plimsoll_model::result::{Measurement, Part, PartKind, Requests, Status, Verdict, Warmup, WatchedRun};

use super::judge::{judge, judge_watched};

const MS: u64 = 1_000_000;

fn fast_run() -> Measurement {
    let mut run = Measurement::default();
    run.histograms.latency.record(10 * MS, 1_000);
    run.phases_ms.first_byte.max = Some(10.0);
    run.phases_ms.transfer.max = Some(0.0);
    (run.requests.ok, run.requests.failed, run.requests.ok_per_second) = (1_000, 2, Some(100.0));
    run
}

fn passes(text: &str, run: &Measurement) -> bool {
    judge(&[text.parse().unwrap()], run, &Verdict::default())[0].passed
}

#[test]
fn each_metric_is_compared_with_its_limit() {
    for text in ["p99<11ms", "max<=10ms", "errors<0.2%", "errors=2", "rate>99", "trusted"] {
        assert!(passes(text, &fast_run()), "{text}");
    }
    for text in ["p99<10ms", "errors<0.1%", "errors=0", "rate>100"] {
        assert!(!passes(text, &fast_run()), "{text}");
    }
}

#[test]
fn a_step_is_judged_by_its_own_metrics() {
    let mut login =
        Part { name: "login".to_owned(), scenario: "member".to_owned(), ok: 9, failed: 1, ..Part::default() };
    login.latency.record(500 * MS, 9);
    let run = Measurement { steps: vec![login], ..fast_run() };
    for (text, expected) in
        [("login: p50<1s", true), ("member/login: p50<11ms", false), ("login: errors<5%", false)]
    {
        assert_eq!(passes(text, &run), expected, "{text}");
    }
}

#[test]
fn what_was_not_measured_fails() {
    for text in ["p99<1s", "errors<1%", "errors=0", "rate<10"] {
        assert!(!passes(text, &Measurement::default()), "{text}");
    }
}

#[test]
fn long_waits_fail_a_percentile_and_short_ones_do_not_rescue_it() {
    let mut run = fast_run();
    run.histograms.waiting.record(900 * MS, 20);
    assert!(!passes("p99<200ms", &run) && passes("p95<200ms", &run));

    let mut run = fast_run();
    run.histograms.waiting.record(MS, 5_000);
    assert!(!passes("p50<5ms", &run));
}

#[test]
fn a_hang_at_the_end_fails_though_few_requests_saw_it() {
    let mut run = fast_run();
    run.histograms.waiting.record(1_000 * MS, 1);
    run.waiting.silent_ms = Some(1_000.0);
    assert!(!passes("p99<200ms", &run) && passes("p99<2s", &run));
}

fn step(name: &str, kind: PartKind, ok: u64, failed: u64) -> Part {
    let begun = ok + failed;
    Part { name: name.to_owned(), kind, begun, requests: begun, ok, failed, ..Part::default() }
}

/// A fast run of 1,000 successful requests that these steps sent.
fn with_steps(steps: Vec<Part>) -> Measurement {
    let pages = Part::total("pages", steps.iter().filter(|step| step.kind == PartKind::Page), 10.0);
    Measurement { seconds: 10.0, iterations: Some(Part::default()), pages, steps, ..fast_run() }
}

fn observed(text: &str, run: &Measurement) -> String {
    judge(&[text.parse().unwrap()], run, &Verdict::default()).remove(0).observed
}

#[test]
fn assets_and_redirects_do_not_dilute_errors() {
    for (kind, words) in [(PartKind::Page, "50% of the pages"), (PartKind::Request, "50% of the steps")] {
        let run = with_steps(vec![Part { requests: 1_002, ..step("a", kind, 2, 2) }]);
        assert!(!passes("errors<1%", &run) && passes("errors<51%", &run) && passes("errors=2", &run));
        assert_eq!(observed("errors<1%", &run), words);
    }
}

#[test]
fn a_step_that_fails_is_not_hidden_by_busier_ones_but_bad_luck_is_allowed() {
    let with_checkout = |ok, failed| {
        with_steps(vec![
            step("home", PartKind::Request, 990, 0),
            step("checkout", PartKind::Request, ok, failed),
        ])
    };
    assert!(!passes("errors<1%", &with_checkout(2, 2)));
    assert_eq!(observed("errors<1%", &with_checkout(2, 2)), "50% of the step checkout");
    assert!(passes("errors<1%", &with_checkout(19, 1)));
}

#[test]
fn iterations_that_fail_outside_their_steps_count() {
    let mut run = with_steps(vec![Part { requests: 1_000, ..step("a", PartKind::Page, 6, 0) }]);
    run.iterations = Some(step("iterations", PartKind::Scenario, 6, 2));
    assert_eq!(observed("errors<1%", &run), "25% of the steps");

    let mut run = Measurement { once: Some(Warmup::default()), ..fast_run() };
    run.once.as_mut().unwrap().requests.failed = 20;
    assert!(!passes("errors<1%", &run) && passes("errors=22", &run));
}

#[test]
fn latency_and_rate_are_those_of_whole_steps() {
    let mut redirected = Part { requests: 1_000, ..step("a", PartKind::Request, 250, 0) };
    redirected.latency.record(300 * MS, 250);
    let run = with_steps(vec![redirected]);
    assert!(!passes("p99<200ms", &run) && passes("p99<310ms", &run));
    assert!(!passes("rate>50", &run) && passes("rate>24", &run));
    assert_eq!(observed("p50<1s", &run), "300 ms for a whole step");
}

#[test]
fn iterations_that_were_never_started_count_against_a_pages_latency() {
    let mut page = step("a", PartKind::Page, 100, 0);
    page.latency.record(50 * MS, 100);
    let mut run = with_steps(vec![page]);
    run.requests.unsent = 50;
    run.histograms.waiting.record(900 * MS, 50);
    assert!(!passes("p90<200ms", &run));
}

#[test]
fn a_hang_fails_the_requirements_of_the_steps_that_it_blocks_and_those_on_errors() {
    let mut blocked = Part { unfinished: 1, ..step("blocked", PartKind::Request, 1_000, 0) };
    blocked.latency.record(10 * MS, 1_000);
    let unaffected = Part { name: "unaffected".to_owned(), unfinished: 0, ..blocked.clone() };
    let mut run = with_steps(vec![blocked, unaffected]);
    (run.requests.failed, run.requests.unfinished, run.requests.unsent) = (0, 1, 99);
    assert!(passes("errors=0", &run));
    run.waiting.silent_ms = Some(1_000.0);
    for (text, expected) in [
        ("blocked: p99<200ms", false),
        ("unaffected: p99<200ms", true),
        ("blocked: errors=0", false),
        ("errors<1%", false),
        ("errors<10%", true),
    ] {
        assert_eq!(passes(text, &run), expected, "{text}");
    }
}

#[test]
fn a_requirement_that_is_met_says_what_it_cannot_show() {
    let mut run = fast_run();
    run.requests.failed = 0;
    assert_eq!(observed("p99.99<1s", &run), "10 ms, from only 1,000 samples");
    assert_eq!(observed("errors<0.01%", &run), "0%, from only 1,000 requests");
    let failing = Measurement { requests: Requests { failed: 1_000, ..run.requests }, ..run.clone() };
    assert_eq!(observed("p50<1s", &failing), "10 ms; 50% failed and are not included");
    (run.requests.dropped, run.requests.unsent) = (100, 400);
    assert_eq!(
        observed("errors=0", &run),
        "0; the server dropped 100 requests, which were sent again; 400 were scheduled and never sent"
    );
}

#[test]
fn a_watched_run_is_judged_on_its_access_log() {
    let passes = |text: &str, run: &WatchedRun| {
        judge_watched(&[text.parse().unwrap()], run, &Verdict::default())[0].passed
    };
    let mut run = WatchedRun::default();
    assert!(passes("trusted", &run) && !passes("errors=0", &run) && !passes("count<10", &run));
    (run.requests.ok, run.requests.failed, run.requests.ok_per_second) = (Some(98), Some(2), Some(49.0));
    run.statuses = [(Status(200), 98), (Status(503), 2)].into();
    for text in ["errors<3%", "errors=2", "rate>48", "status(5xx)=2", "count=100", "successes=98"] {
        assert!(passes(text, &run), "{text}");
    }
    for text in ["errors<1%", "rate>49", "status(503)<1%", "p99<1s", "connect<1s", "login: errors<3%"] {
        assert!(!passes(text, &run), "{text}");
    }
}
