//! Servers that never finish, or say more than they should. Each costs a counted error, and the run goes on.

use plimsoll_model::result::{ErrorKind, Status};

use crate::support::{Folder, Identity, OK, Peer, Port, Server, assert_within, ms, on_each_driver};

/// Sends `start` and then `filler` without end on its first connection, and behaves on the others.
fn endless_once(start: &'static str, filler: &'static str) -> Server {
    Server::scripted(move |peer| {
        if peer.number() > 0 {
            return peer.answer_all(OK);
        }
        let filler = filler.repeat(1_000);
        if peer.request().is_some() && peer.send(start) {
            while peer.send(&filler) {
                std::thread::sleep(ms(1));
            }
        }
    })
}

#[test]
fn an_endless_head_is_given_up_without_waiting_for_the_timeout() {
    on_each_driver(|io| {
        for (start, filler) in [
            ("HTTP/1.1 200 OK\r\n", "X-More: and more\r\n"),
            ("HTTP/1.1 200 OK\r\nX-Long: ", "aaaaaaaaaaaaaaaa"),
            ("HTTP/1.1 200 ", "OKOKOKOKOKOKOKOK"),
        ] {
            let server = endless_once(start, filler);
            let ran = io.run(&server.url(), "-c 1 -n 3").result();
            assert_eq!((ran.requests.ok, &ran.errors), (2, &[(ErrorKind::Protocol, 1)].into()));
        }
    });
}

#[test]
fn an_endless_body_times_out_although_bytes_keep_coming() {
    on_each_driver(|io| {
        for (start, filler) in [
            ("HTTP/1.1 200 OK\r\n\r\n", "more"),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", "4\r\nmore\r\n"),
        ] {
            let server = endless_once(start, filler);
            let ran = io.run(&server.url(), "-c 1 -n 3 --timeout 500ms").result();
            assert_eq!((ran.requests.ok, &ran.errors), (2, &[(ErrorKind::Timeout, 1)].into()));
            assert_eq!(ran.bytes.body, 4, "only complete responses count");
        }
    });
}

#[test]
fn endless_framing_costs_one_error() {
    on_each_driver(|io| {
        for (start, filler) in [
            ("", "HTTP/1.1 100 Continue\r\n\r\n"),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4;", "extension"),
            ("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n", "X-Trailer: more\r\n"),
        ] {
            let server = endless_once(start, filler);
            let ran = io.run(&server.url(), "-c 1 -n 3 --timeout 500ms").result();
            assert_eq!((ran.requests.ok, ran.requests.failed), (2, 1));
        }
    });
}

#[test]
fn silence_is_a_timeout_on_a_connection_that_is_not_used_again() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| peer.ignore());
        let ran = io.run(&server.url(), "-c 1 -n 2 --timeout 200ms").result();
        ran.assert_all_failed(ErrorKind::Timeout);
        assert_within(ran.latency_ms.min, 200.0..1_000.0);
        assert_eq!(server.finish().connection_count(), 2);
    });
}

#[test]
fn a_server_that_never_reads_the_body_is_a_timeout() {
    let folder = Folder::new();
    let body = format!("@{}", folder.write("large", vec![0; 32 << 20]));
    on_each_driver(|io| {
        let unread = Port::new();
        let url = unread.url();
        let _listener = unread.listen(8);
        let ran = io.run(&url, "-c 1 -n 1 --timeout 300ms").args(["-b", &body]).result();
        ran.assert_all_failed(ErrorKind::Timeout);
        assert_within(ran.bytes.sent, ..32 << 20);
    });
}

#[test]
fn a_reset_in_the_middle_of_a_body_is_never_a_success() {
    on_each_driver(|io| {
        // This body would end at a proper close, so only the reset shows that it was cut short.
        let server = Server::scripted(|peer| {
            peer.request();
            peer.send("HTTP/1.1 200 OK\r\n\r\nthe first half");
            std::thread::sleep(ms(20));
            peer.reset();
        });
        let ran = io.run(&server.url(), "-c 1 -n 3").result();
        assert_eq!((ran.requests.ok, ran.requests.failed), (0, 3));
    });
}

#[test]
fn a_response_that_nobody_asked_for_is_not_credited_to_the_next_request() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| peer.answer_all(format!("{OK}HTTP/1.1 204 No Content\r\n\r\n")));
        let ran = io.run(&server.url(), "-c 1 -n 4").result();
        assert_eq!(ran.statuses, [(Status(200), 4)].into());
        assert_within(ran.connections.stray_bytes, 3..=4);
        assert_eq!(server.finish().request_count(), 4);
    });
}

#[test]
fn a_server_cannot_write_to_the_terminal() {
    on_each_driver(|io| {
        for response in [
            "\x1b]0;title\x07\x1b[2J\r\n\r\n",
            "HTTP/1.1 302 Found\r\nServer: \u{9b}2J\r\nLocation: /\u{9b}2J\r\nContent-Length: 0\r\n\r\n",
        ] {
            let server = Server::scripted(move |peer| peer.answer_all(response));
            let exit = io.run(&server.url(), "-c 1 -n 2").exit();
            assert!(!exit.stdout.is_empty());
            assert!(
                !format!("{}{}", exit.stdout, exit.stderr).contains(|c: char| c.is_control() && c != '\n')
            );
        }
    });
}

#[test]
fn a_reset_at_any_stage_costs_one_error() {
    const HEAD: &str = "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n";
    let stages: [fn(&mut Peer); 5] = [
        |_| (),
        |peer| drop(peer.take(1)),
        |peer| drop(peer.request()),
        |peer| _ = peer.request().is_some() && peer.send(&HEAD[..20]),
        |peer| _ = peer.request().is_some() && peer.send(format!("{HEAD}2\r\nok\r\n0\r\n")),
    ];
    let identity = Identity::self_signed("a.test");
    on_each_driver(|io| {
        for server in [Server::on(Port::new()), Server::tls(identity.server())] {
            let server = server.scripted(move |peer| match stages.get(peer.number()) {
                Some(stage) => {
                    stage(peer);
                    peer.reset();
                }
                None => peer.answer_all(OK),
            });
            let ran = io.run(&server.url(), "-k -c 1 -n 7").result();
            assert_eq!((ran.requests.ok, ran.requests.failed, ran.errors_of(ErrorKind::Timeout)), (2, 5, 0));
        }
    });
}

#[test]
fn a_trickle_does_not_put_off_the_timeout() {
    on_each_driver(|io| {
        for start in ["HTTP/1.1 200 OK\r\nX-Slow: ", "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n"] {
            let server = Server::scripted(move |peer| {
                _ = peer.request().is_some()
                    && peer.send(start)
                    && peer.send_in_pieces([b'a'; 9_999], 1, ms(20));
            });
            io.run(&server.url(), "-c 1 -n 1 --timeout 200ms").result().assert_all_failed(ErrorKind::Timeout);
        }
    });
}

#[test]
fn tls_that_breaks_in_the_middle_of_a_response_costs_one_error() {
    let forged = [&[23, 3, 3, 0, 32][..], &[0; 32]].concat();
    let identity = Identity::self_signed("a.test");
    on_each_driver(|io| {
        for (bytes, kind) in [
            (forged.clone(), ErrorKind::Tls),
            (b"plain text".to_vec(), ErrorKind::Tls),
            (vec![23, 3, 3, 0xff, 0xff], ErrorKind::Tls),
            (forged[..20].to_vec(), ErrorKind::Truncated),
        ] {
            let server = Server::tls(identity.server()).scripted(move |peer| {
                if peer.number() > 0 {
                    return peer.answer_all(OK);
                }
                peer.request();
                peer.send(&OK[..OK.len() - 1]);
                peer.send_raw(&bytes);
                peer.close_gently();
            });
            let ran = io.run(&server.url(), "-k -c 1 -n 2").result();
            assert_eq!((ran.requests.ok, &ran.errors), (1, &[(kind, 1)].into()));
        }
    });
}
