//! Situations in which it is easy to print a flattering number.

use std::time::Duration;

use plimsoll_model::result::{EndedBy, ErrorKind, FindingId, Status, Trust};

use crate::support::{OK, Response, Server, assert_within, ms, on_each_driver};

/// Holds every request that comes between the two times until the second.
fn frozen(from: Duration, until: Duration) -> Server {
    Server::http(move |request| match request.after {
        at if (from..until).contains(&at) => Response::ok().after(until - at),
        _ => Response::ok(),
    })
}

#[test]
fn a_freeze_delays_every_request_that_was_due_in_it() {
    on_each_driver(|io| {
        // With five connections, all but five of the delayed requests wait inside the generator.
        let server = frozen(ms(300), ms(1_300));
        let ran = io.run(&server.url(), "-r 200 -n 400 -c 5").result();
        ran.assert_all_ok(400);
        assert_within(ran.latency_ms.p75, 450.0..950.0);
        assert_within(ran.latency_ms.max, 900.0..1_600.0);
        assert_within(ran.service_ms.p90, ..200.0);
        assert_within(ran.generator.waited_for_connection, 180..);
    });
}

#[test]
fn a_freeze_opens_more_connections_by_default() {
    on_each_driver(|io| {
        let server = frozen(ms(200), ms(700));
        let ran = io.run(&server.url(), "-r 200 -n 200").result();
        ran.assert_all_ok(200);
        assert_within(ran.latency_ms.p75, 150.0..700.0);
        assert_within(ran.connections.opened, 60..200);
        assert_eq!(ran.generator.waited_for_connection, 0);
    });
}

#[test]
fn late_responses_are_timeouts_and_raise_the_percentiles() {
    on_each_driver(|io| {
        let server =
            Server::http(|request| Response::ok().after(ms(if request.number % 10 == 0 { 900 } else { 0 })));
        let ran = io.run(&server.url(), "-c 10 -n 100 --timeout 600ms").result();
        assert_eq!((ran.requests.ok, &ran.errors), (90, &[(ErrorKind::Timeout, 10)].into()));
        assert_within(ran.latency_ms.p99, 600.0..);
        assert_within(ran.latency_ms.p90, ..600.0);
        assert_eq!(server.finish().request_count(), 100, "a timeout is not retried");
    });
}

#[test]
fn quick_failures_do_not_flatter_the_latency() {
    on_each_driver(|io| {
        let server = Server::http(|request| match request.number % 2 {
            0 => Response::status(403),
            _ => Response::ok().after(ms(50)),
        });
        let ran = io.run(&server.url(), "-c 4 -n 40").result();
        assert_eq!((ran.requests.ok, ran.requests.failed), (20, 20));
        assert_eq!(ran.statuses, [(Status(200), 20), (Status(403), 20)].into());
        assert_within(ran.latency_ms.min, 50.0..);
        assert_within(ran.latency_ms.p50, 50.0..200.0);
        assert_within(ran.failure_ms.min, ..50.0);
        assert_within(ran.requests.ok_per_second.map(|rate| rate * ran.seconds), 19.9..20.1);
    });
}

#[test]
fn a_run_of_error_pages_is_not_trusted() {
    on_each_driver(|io| {
        let server =
            Server::http(|request| Response::status(if request.number % 10 == 0 { 200 } else { 502 }));
        let ran = io.run(&server.url(), "-c 2 -n 200").result();
        assert!(ran.finding(FindingId::MostlyErrors).is_some());
        assert_ne!(ran.result.verdict.trust, Trust::Good);
        assert!(ran.error_examples[&ErrorKind::Status].contains("502"));
    });
}

#[test]
fn requests_in_flight_at_the_end_are_unfinished_and_not_failed() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(400)));
        let ran = io.run(&server.url(), "-c 5 -d 1s").result();
        assert_eq!((ran.requests.unfinished, ran.requests.failed), (5, 0));
        assert_eq!(ran.requests.sent, server.finish().request_count());
        assert_eq!((ran.ended_by, ran.exit.code), (EndedBy::Time, Some(0)));
        assert_within(ran.waiting.oldest_ms, 0.0..1_000.0);
    });
}

#[test]
fn a_low_rate_is_spread_evenly_over_many_threads() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-r 4 -t 8 -d 1.5s").result();
        let log = server.finish();
        assert_eq!((ran.requests.sent, log.request_count()), (6, 6));
        assert_within(log.sorted_gaps()[1], ms(150)..ms(350));
    });
}

#[test]
fn the_rate_is_for_the_run_and_not_for_each_connection() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-r 10 -c 50 -d 1s").result();
        assert_eq!(ran.requests.sent + ran.requests.unsent, 10);
        assert_eq!(server.finish().request_count(), ran.requests.sent);
        assert_within(ran.connections.opened, 1..10);
    });
}

#[test]
fn connections_that_do_not_divide_among_the_threads_are_all_opened() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::never());
        let running = io.run(&server.url(), "-c 400 -t 12 -d 50s --timeout 50s --json -").start();
        server.wait_for_requests(400);
        running.signal(rustix::process::Signal::INT);
        let ran = running.wait().result();
        assert_eq!((ran.connections.opened, ran.generator.threads), (400, 12));
        assert_eq!(server.finish().connection_count(), 400);
    });
}

#[test]
fn each_pipelined_request_is_timed_from_its_own_sending() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while peer.request().is_some() {
                std::thread::sleep(ms(100));
                peer.send(OK);
            }
        });
        let ran = io.run(&server.url(), "-c 1 --pipeline 4 -n 4").result();
        ran.assert_all_ok(4);
        let times = ran.latency_ms;
        for (sample, least) in
            [(times.min, 100.0), (times.p50, 200.0), (times.p75, 300.0), (times.max, 400.0)]
        {
            assert_within(sample, least..least + 500.0);
        }
        assert_within(times.min, ..times.max.unwrap() - 100.0);
    });
}

#[test]
fn errors_that_come_only_at_the_end_are_all_counted() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while let Some(request) = peer.request() {
                peer.send(if request.number < 11_000 {
                    OK
                } else {
                    "HTTP/1.1 500 \r\nContent-Length: 0\r\n\r\n"
                });
            }
        });
        let ran = io.run(&server.url(), "-c 8 -t 2 --pipeline 16 -n 12k").result();
        assert_eq!(ran.statuses, [(Status(200), 11_000), (Status(500), 1_000)].into());
        assert_eq!((ran.requests.failed, server.finish().request_count()), (1_000, 12_000));
    });
}

#[test]
fn one_sample_is_every_percentile() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(20)));
        let ran = io.run(&server.url(), "-n 1").result();
        ran.assert_all_ok(1);
        let times = ran.latency_ms;
        assert_within(times.min, 20.0..);
        assert_eq!([times.p50, times.p99, times.max, times.mean], [times.min; 4]);
        assert_eq!(server.finish().connection_count(), 1, "no connection is opened for nothing");
    });
}

#[test]
fn no_sample_is_nulls_and_exit_1() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::never());
        let ran = io.run(&server.url(), "-c 2 -d 300ms").result();
        assert_eq!((ran.requests.unfinished, ran.requests.failed, ran.exit.code), (2, 0, Some(1)));
        for figure in ["p50", "p90", "p95", "p99", "p99.9", "max", "mean"] {
            assert_eq!(ran.exit.json()["latency_ms"].get(figure), Some(&serde_json::Value::Null));
        }
        assert_eq!(ran.result.verdict.trust, Trust::Invalid);
    });
}

#[test]
fn requests_that_found_no_free_connection_are_unsent_and_reported() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().after(ms(100)));
        let ran = io.run(&server.url(), "-r 100 -c 1 -d 1s").result();
        assert_within(ran.requests.sent, 2..=10);
        assert_eq!(ran.requests.sent + ran.requests.unsent, 100);
        assert!(ran.finding(FindingId::LoadNotDelivered).is_some());
        assert_within(ran.waiting.oldest_ms, 800.0..);
    });
}

#[test]
fn the_time_is_split_into_first_byte_and_transfer() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while peer.request().is_some() {
                std::thread::sleep(ms(100));
                peer.send("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\n");
                std::thread::sleep(ms(300));
                peer.send("ok");
            }
        });
        let ran = io.run(&server.url(), "-c 1 -n 2").result();
        let phases = &ran.phases_ms;
        assert_eq!([phases.connect, phases.tls, phases.first_byte].map(|phase| phase.count), [1, 0, 2]);
        assert_within(phases.first_byte.min, 100.0..300.0);
        assert_within(phases.transfer.max, 200.0..);
        assert_within(ran.latency_ms.min, 400.0..);
    });
}
