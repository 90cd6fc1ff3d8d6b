use plimsoll_model::result::ErrorKind;

use super::*;

/// Answers a connection's first request, and meets its second with `ending`.
fn one_response_then(ending: Action) -> impl FnMut(Arrival) -> Actions {
    move |request| vec![(request.at + MS, if request.on_connection == 0 { OK } else { ending.clone() })]
}

/// `localhost` is both loopback addresses.
fn two_addresses() -> Test {
    Test::of_url("http://localhost:8000/", users(10, 1), ok_after(100 * MS))
}

#[test]
fn an_unannounced_close_costs_a_retry_and_no_failure() {
    for ending in [Action::Close, Action::Reset] {
        let run = Test::new(counted(10, users(1, 0)), one_response_then(ending)).run();
        assert_eq!(
            (run.requests.sent, run.requests.ok, run.requests.retried, run.connections.opened),
            (10, 10, 9, 10)
        );
    }
}

#[test]
fn a_request_that_the_server_worked_on_and_dropped_is_counted_and_keeps_its_first_try() {
    for load in [users(1, 0), rate(5.0, 60)] {
        let run = Test::new(counted(91, load), |request| {
            vec![(request.at + 10 * MS, if request.number % 10 == 9 { Action::Close } else { OK })]
        })
        .run();
        assert_eq!((run.requests.ok, run.requests.retried, run.requests.dropped), (91, 10, 10));
        assert_near(run.latency_ms.max, 20.0);
    }
}

#[test]
fn a_request_that_meets_the_close_of_an_idle_connection_is_not_dropped() {
    let run = Test::new(rate(2.0, 5), one_response_then(Action::Close)).run();
    assert_eq!((run.requests.retried, run.requests.dropped), (9, 0));
}

#[test]
fn a_post_that_may_have_arrived_is_never_repeated() {
    let mut test = Test::new(counted(10, users(1, 0)), one_response_then(Action::Close));
    test.post();
    let run = test.run();
    assert_eq!(
        (run.errors_of(ErrorKind::Reset), run.requests.retried, test.network.arrivals.len()),
        (5, 0, 10)
    );
}

#[test]
fn a_close_seen_before_the_next_request_costs_nothing() {
    let mut test = Test::new(counted(10, users(1, 0)), |request| {
        vec![(request.at + MS, OK), (request.at + MS, Action::Close)]
    });
    test.post();
    let run = test.run();
    assert_eq!((run.requests.ok, run.requests.retried, run.connections.closed_by_server), (10, 0, 10));
}

#[test]
fn a_request_is_retried_only_once() {
    let mut test = Test::new(counted(2, users(1, 0)), |request| {
        vec![(request.at + MS, if request.number == 0 { OK } else { Action::Close })]
    });
    let run = test.run();
    assert_eq!(
        (run.requests.retried, run.errors_of(ErrorKind::Reset), test.network.arrivals.len()),
        (1, 1, 3)
    );
}

#[test]
fn the_rest_of_a_pipeline_moves_to_a_new_connection_when_the_server_announces_a_close() {
    let mut test = Test::new(counted(8, users(1, 0)), |request| {
        vec![(request.at + MS, if request.on_connection == 2 { OK_AND_CLOSING } else { OK })]
    });
    test.plan.transport.pipeline = 8;
    let run = test.run();
    assert_eq!((run.requests.ok, run.requests.failed, run.connections.opened), (8, 0, 3));
    assert_eq!(run.requests.dropped, 0);
}

#[test]
fn a_response_that_has_begun_is_not_retried() {
    for (ending, kind) in [(Action::Close, ErrorKind::Truncated), (Action::Reset, ErrorKind::Reset)] {
        let run = Test::new(counted(2, users(1, 0)), move |request| match request.number {
            0 => vec![(MS, OK)],
            _ => vec![
                (2 * MS, Action::Write("HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")),
                (3 * MS, ending.clone()),
            ],
        })
        .run();
        assert_eq!((run.errors_of(kind), run.requests.retried), (1, 0));
        assert!(run.error_examples[&kind].ends_with("after 3 bytes of the response's body"));
    }
}

#[test]
fn bytes_beyond_a_response_are_never_taken_for_the_next() {
    let twice = Action::Write("HTTP/1.1 204 OK\r\n\r\nHTTP/1.1 500 No\r\nContent-Length: 0\r\n\r\n");
    let run = Test::new(counted(3, users(1, 0)), move |request| vec![(request.at + MS, twice.clone())]).run();
    assert_eq!((run.requests.ok, run.connections.stray_bytes, run.connections.opened), (3, 3, 3));
}

#[test]
fn waiting_for_the_servers_close_does_not_hold_the_user_up() {
    for closes in [true, false] {
        let close = move |at| closes.then_some((at, Action::Close));
        let run = Test::new(users(1, 1), move |request| {
            [(request.at + 10 * MS, OK_AND_CLOSING)].into_iter().chain(close(request.at + 11 * MS)).collect()
        })
        .run();
        assert_eq!((run.requests.sent, run.requests.failed, run.connections.opened), (100, 0, 100));
    }
}

#[test]
fn both_addresses_of_a_name_get_load() {
    let mut test = two_addresses();
    assert_eq!(test.run().negotiated.addresses.into_values().collect::<Vec<_>>(), [5, 5]);
}

#[test]
fn an_address_that_never_works_is_skipped() {
    let mut test = two_addresses();
    test.network.refuses = |address| address.is_ipv6();
    let run = test.run();
    assert_eq!((run.requests.failed, run.negotiated.addresses["127.0.0.1:8000"]), (0, 10));

    test.network.refuses = |_| true;
    assert_eq!(test.run().errors_of(ErrorKind::Connect), 2_000);
}

#[test]
fn a_lack_of_descriptors_is_the_generators_error_and_spares_the_other_users() {
    let mut test = Test::new(users(10, 2), ok_after(100 * MS));
    test.sockets = 4;
    let run = test.run();
    assert_eq!((run.errors_of(ErrorKind::Generator), run.requests.ok), (12, 76));
    assert!(run.error_examples[&ErrorKind::Generator].contains("ulimit -n"));
}
