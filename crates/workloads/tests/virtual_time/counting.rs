use plimsoll_model::result::{EndedBy, ErrorKind};

use super::*;

#[test]
fn a_freeze_shows_in_the_latency_of_all_that_was_due_during_it() {
    let frozen = 2_000 * MS..7_000 * MS;
    let run = Test::new(rate(1_000.0, 10), move |request| {
        vec![(if frozen.contains(&request.at) { frozen.end } else { request.at }, OK)]
    })
    .run();
    assert_eq!((run.requests.ok, run.requests.unsent), (10_000, 0));
    assert_near(run.latency_ms.p75, 2_500.0);
    assert_near(run.latency_ms.max, 5_000.0);
    assert!(run.service_ms.p75 < Some(1.0));
    assert_eq!((run.generator.waited_for_connection, run.generator.lag_ms.max), (4_000, Some(0.0)));
    assert_eq!((run.series[5].in_flight, run.series[5].backlog), (1_000, 3_000));
}

#[test]
fn late_responses_are_timeouts_and_stay_in_the_latency() {
    let mut test = Test::new(counted(1_000, users(5, 0)), |request| {
        vec![(request.at + if request.number % 10 == 0 { 900 * MS } else { MS }, OK)]
    });
    test.plan.transport.timeout = Duration::from_millis(500);
    let run = test.run();
    assert_eq!((run.requests.ok, run.errors_of(ErrorKind::Timeout)), (900, 100));
    assert_eq!((run.latency_ms.p99, run.failure_ms.count), (Some(500.0), 0));
}

#[test]
fn quick_failures_do_not_flatter_the_latency() {
    let serve = |request: Arrival| {
        vec![if request.number.is_multiple_of(2) {
            (request.at, FORBIDDEN)
        } else {
            (request.at + 50 * MS, OK)
        }]
    };
    let run = Test::new(counted(200, users(4, 0)), serve).run();
    assert_eq!((run.requests.ok, run.errors_of(ErrorKind::Status)), (100, 100));
    assert_eq!(
        (run.latency_ms.min, run.latency_ms.p50, run.failure_ms.max),
        (Some(50.0), Some(50.0), Some(0.0))
    );
}

#[test]
fn requests_in_flight_at_the_end_are_unfinished() {
    let mut test = Test::new(users(10, 1), ok_after(300 * MS));
    let run = test.run();
    assert_eq!((run.requests.ok, run.requests.failed, run.requests.unfinished), (30, 0, 10));
    assert_eq!(run.requests.sent, test.network.arrivals.len() as u64);
    assert_eq!((run.waiting.oldest_ms, run.hung_for_ms(), run.seconds), (Some(100.0), None, 1.0));
    assert!(run.latency_at_least_ms.is_empty());
}

#[test]
fn each_response_of_a_pipeline_is_timed_from_the_send() {
    let mut test = Test::new(counted(4, users(1, 0)), |request| vec![((request.number + 1) * 20 * MS, OK)]);
    test.plan.transport.pipeline = 4;
    let latency = test.run().latency_ms;
    [(latency.min, 20.0), (latency.p50, 40.0), (latency.p75, 60.0), (latency.max, 80.0)]
        .into_iter()
        .for_each(|(ms, expected)| assert_near(ms, expected));
}

#[test]
fn responses_that_share_a_read_are_each_counted_with_their_own_times() {
    let mut test = Test::new(counted(4, users(1, 0)), |request| match request.number {
        0 => vec![(10 * MS, Action::Write("HTTP/1.1 204 "))],
        1 => vec![(
            30 * MS,
            Action::Write(
                "OK\r\n\r\nHTTP/1.1 204 OK\r\n\r\nHTTP/1.1 204 OK\r\n\r\nHTTP/1.1 503 No\r\nContent-",
            ),
        )],
        2 => vec![(70 * MS, Action::Write("Length: 1\r\n\r\nx"))],
        _ => vec![],
    });
    test.plan.transport.pipeline = 4;
    let run = test.run();
    assert_eq!(
        (run.requests.ok, run.requests.failed, run.bytes.body, run.failure_ms.max),
        (3, 1, 1, Some(70.0))
    );
    assert_eq!(
        (run.phases_ms.first_byte.min, run.phases_ms.first_byte.p50, run.phases_ms.transfer.max),
        (Some(10.0), Some(30.0), Some(20.0))
    );
}

#[test]
fn a_count_is_exact_across_threads_pipelines_and_a_warmup() {
    for load in [users(7, 0), rate(900.0, 0)] {
        let mut test =
            Test::new(Load { warmup: Duration::from_millis(333), ..counted(1_001, load) }, ok_after(3 * MS));
        (test.threads, test.plan.transport.pipeline) = (3, 16);
        let run = test.run();
        assert_eq!((run.requests.sent, run.requests.ok, run.ended_by), (1_001, 1_001, EndedBy::Count));
        assert_eq!(test.network.arrivals.len() as u64, 1_001 + run.warmup.unwrap().requests.sent);
    }
}

#[test]
fn slow_responses_do_not_lower_the_rate_after_a_warmup() {
    let run = Test::new(Load { warmup: Duration::from_secs(2), ..rate(50.0, 3) }, ok_after(990 * MS)).run();
    assert_eq!(run.requests.ok_per_second, Some(50.0));
    assert_eq!(Vec::from_iter(run.series.iter().map(|second| second.ok)), [50, 50, 50]);
    assert_eq!((run.requests.sent, run.requests.ok), (150, 101));
}

#[test]
fn the_warmup_is_counted_apart() {
    let serve =
        |request: Arrival| vec![(request.at + 5 * MS, if request.at < 1_000 * MS { FORBIDDEN } else { OK })];
    let run = Test::new(Load { warmup: Duration::from_secs(1), ..rate(100.0, 2) }, serve).run();
    assert_eq!((run.requests.ok, run.requests.failed, run.seconds, run.series.len()), (200, 0, 2.0, 2));
    assert_eq!(run.warmup.unwrap().requests.failed, 100);
}

#[test]
fn a_hang_at_the_end_cannot_hide() {
    let serve = |request: Arrival| if request.at < 9_000 * MS { vec![(request.at + MS, OK)] } else { vec![] };
    let open = Test::new(Load::rate(100.0, 10, Duration::from_secs(10)), serve).run();
    assert_eq!((open.requests.unfinished, open.requests.unsent, open.latency_ms.p99), (10, 90, Some(1.0)));
    assert_near(open.latency_at_least_ms.get("p99").copied(), 900.0);

    let closed = Test::new(users(2, 10), serve).run();
    assert_eq!(closed.hung_for_ms(), Some(1_000.0));
}

#[test]
fn a_backlog_of_any_length_is_counted_exactly() {
    let run = Test::new(Load::rate(1e6, 1, Duration::from_secs(5)), |_| vec![]).run();
    assert_eq!((run.requests.sent, run.requests.unsent), (1, 4_999_999));
    assert_eq!((run.latency_ms.p50, run.histograms.unanswered.count()), (None, 1));
    assert_near(run.latency_at_least_ms.get("p50").copied(), 2_500.0);
}

#[test]
fn a_paused_generator_ends_on_time_and_owns_up() {
    for pause in [(2_000 * MS, 3_000 * MS), (4_000 * MS, 9_000 * MS)] {
        let mut test = Test::new(rate(100.0, 5), ok_after(MS));
        test.network.pause = Some(pause);
        let run = test.run();
        assert_eq!((run.seconds, run.requests.sent + run.requests.unsent), (5.0, 500));
        assert_near(Some(run.generator.stalled_seconds), 1.0);
        assert_eq!(run.generator.waited_for_connection, 0);
    }
}

#[test]
fn a_server_that_went_silent_stays_so_after_its_last_request_has_timed_out() {
    let serve = |request: Arrival| if request.number == 0 { vec![(MS, OK)] } else { Vec::new() };
    let mut test = Test::new(counted(2, users(1, 0)), serve);
    test.plan.transport.timeout = Duration::from_secs(3);
    assert_near(test.run().waiting.silent_ms, 3_000.0);
}
