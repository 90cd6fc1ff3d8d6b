//! Keeping, closing, losing and failing to make connections.

use plimsoll_model::result::{EndedBy, ErrorKind, Status, Trust};

use crate::support::{Folder, OK, Port, Response, Server, assert_within, ms, on_each_driver};

/// Answers one request on each connection, then takes the next and closes without a word.
fn drops_every_second_request(by_reset: bool) -> Server {
    Server::scripted(move |peer| {
        peer.request();
        peer.send(OK);
        peer.request();
        if by_reset {
            peer.reset();
        }
    })
}

#[test]
fn connections_are_kept_by_default() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-c 3 -n 60").result();
        ran.assert_all_ok(60);
        assert_eq!((ran.connections.opened, server.finish().connection_count()), (3, 3));
    });
}

#[test]
fn no_keepalive_opens_a_connection_for_each_request() {
    on_each_driver(|io| {
        // One server closes as it is asked to, and the other never does.
        for server in [Server::ok(), Server::scripted(|peer| peer.answer_all(OK))] {
            let ran = io.run(&server.url(), "-c 3 -n 60 --no-keepalive").result();
            ran.assert_all_ok(60);
            let log = server.finish();
            assert_eq!((ran.connections.opened, log.connection_count()), (60, 60));
            assert_eq!((ran.phases_ms.connect.count, ran.connections.closed_by_server), (60, 0));
            assert!(log.requests.iter().all(|request| request.header("connection") == ["close"]));
        }
    });
}

#[test]
fn an_announced_close_is_obeyed_and_counted() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().header("connection", "close"));
        let ran = io.run(&server.url(), "-c 2 -n 20 -b x").result();
        ran.assert_all_ok(20);
        assert_eq!((ran.connections.opened, ran.connections.closed_by_server), (20, 20));
    });
}

#[test]
fn a_connection_closed_while_idle_costs_nothing() {
    on_each_driver(|io| {
        // Some servers say why they are closing, in a response to no request.
        for farewell in ["", "HTTP/1.1 408 Request Timeout\r\nConnection: close\r\n\r\n"] {
            let server = Server::scripted(move |peer| {
                peer.request();
                peer.send(OK);
                std::thread::sleep(ms(10));
                peer.send(farewell);
            });
            let ran = io.run(&server.url(), "-r 2 -n 2 -t 1 -b x").result();
            ran.assert_all_ok(2);
            assert_eq!((ran.connections.opened, ran.requests.retried), (2, 0));
        }
    });
}

#[test]
fn an_idempotent_request_that_meets_a_closing_connection_is_retried() {
    on_each_driver(|io| {
        for (method, by_reset) in [("GET", false), ("GET", true), ("PUT -b x", false)] {
            let server = drops_every_second_request(by_reset);
            let ran = io.run(&server.url(), "-c 1 -n 5 -m").flags(method).result();
            ran.assert_all_ok(5);
            assert_eq!((ran.requests.retried, server.finish().request_count()), (4, 9));
        }
    });
}

#[test]
fn a_post_that_may_have_arrived_is_never_repeated() {
    on_each_driver(|io| {
        for by_reset in [false, true] {
            let server = drops_every_second_request(by_reset);
            let ran = io.run(&server.url(), "-c 1 -n 6 -b x").result();
            assert_eq!((ran.requests.ok, &ran.errors), (3, &[(ErrorKind::Reset, 3)].into()));
            assert_eq!((ran.requests.retried, server.finish().request_count()), (0, 6));
        }
    });
}

#[test]
fn a_request_is_retried_only_once() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while peer.request().is_some_and(|request| request.number == 0) {
                peer.send(OK);
            }
        });
        let ran = io.run(&server.url(), "-c 1 -n 2").result();
        assert_eq!((ran.requests.ok, ran.requests.failed, ran.requests.retried), (1, 1, 1));
        assert_eq!(server.finish().request_count(), 3);
    });
}

#[test]
fn a_pipeline_is_sent_before_any_response() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while (0..5).all(|_| peer.request().is_some()) {
                peer.send(OK.repeat(5));
            }
        });
        io.run(&server.url(), "-c 1 -n 20 --pipeline 5").result().assert_all_ok(20);
    });
}

#[test]
fn a_count_that_does_not_fill_the_last_pipeline_is_exact() {
    on_each_driver(|io| {
        let server = Server::ok();
        io.run(&server.url(), "-c 3 -t 2 -n 101 --pipeline 8 -b hull").result().assert_all_ok(101);
        let log = server.finish();
        assert_eq!(log.request_count(), 101);
        assert!(log.requests.iter().all(|request| request.body == b"hull"));
    });
}

#[test]
fn requests_behind_an_announced_close_are_sent_again() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            for response in [OK, "HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n"] {
                _ = peer.request().is_some() && peer.send(response);
            }
            peer.close_gently();
        });
        io.run(&server.url(), "-c 1 -n 16 --pipeline 8").result().assert_all_ok(16);
        assert_eq!(server.finish().request_count(), 16);
    });
}

#[test]
fn a_response_that_comes_before_the_body_is_sent_is_read() {
    let folder = Folder::new();
    let body = format!("@{}", folder.write("large", vec![b'x'; 16 << 20]));
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            peer.head();
            peer.send("HTTP/1.1 413 Content Too Large\r\nContent-Length: 0\r\nConnection: close\r\n\r\n");
            peer.close_gently();
        });
        let ran = io.run(&server.url(), "-c 1 -n 3").args(["-b", &body]).result();
        assert_eq!(ran.statuses, [(Status(413), 3)].into());
    });
}

#[test]
fn a_refused_connection_is_said_in_words_and_ends_the_run_early() {
    on_each_driver(|io| {
        let port = Port::new();
        let ran = io.run(&port.url(), "-c 2 -d 50s").result();
        assert!(ran.assert_all_failed(ErrorKind::Connect).contains("refused"));
        assert!(ran.exit.stderr.contains("refused"));
        assert_eq!((ran.ended_by, ran.result.verdict.trust), (EndedBy::Unreachable, Trust::Invalid));
        assert_within(ran.seconds, ..5.0);
    });
}

#[test]
fn a_server_that_goes_away_does_not_end_the_run() {
    on_each_driver(|io| {
        let port = Port::reserved();
        let (url, _still_ours) = (port.url(), port.twin());
        let server = Server::on(port).http(|_| Response::ok().header("connection", "close"));
        let running = io.run(&url, "-r 50 -d 2s --json -").start();
        server.wait_for_requests(3);
        drop(server);
        let ran = running.wait().result();
        assert_eq!((ran.ended_by, ran.requests.sent + ran.requests.unsent), (EndedBy::Time, 100));
        assert_within(ran.errors_of(ErrorKind::Connect), 25..);
    });
}

#[test]
fn a_connection_that_is_never_accepted_times_out() {
    on_each_driver(|io| {
        let port = Port::new();
        let url = port.url();
        let _full_after_one = port.listen(0);
        let ran = io.run(&url, "-c 4 -n 4 --timeout 300ms").result();
        ran.assert_all_failed(ErrorKind::Timeout);
        assert_within(ran.latency_ms.max, 300.0..1_000.0);
    });
}
