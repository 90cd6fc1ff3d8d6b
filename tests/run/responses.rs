//! Every way that a response can be framed, however the network delivers it.

use std::time::Duration;

use plimsoll_model::result::{ErrorKind, Status};

use crate::support::{Identity, IoDriver, Port, Ran, Server, on_each_driver};

/// A response that must be read whole.
#[derive(Clone, Copy)]
struct Sound {
    response: &'static str,
    method: &'static str,
    status: u16,
    body_bytes: u64,
    /// Whether the connection ends with it.
    closes: bool,
}

const fn kept(status: u16, body_bytes: u64, response: &'static str) -> Sound {
    Sound { response, method: "GET", status, body_bytes, closes: false }
}

const fn closing(status: u16, body_bytes: u64, response: &'static str) -> Sound {
    Sound { closes: true, ..kept(status, body_bytes, response) }
}

const fn to_head(response: &'static str) -> Sound {
    Sound { method: "HEAD", ..kept(200, 0, response) }
}

#[rustfmt::skip]
const SOUND: &[Sound] = &[
    // Sized.
    kept(200, 8, "HTTP/1.1 200 OK\r\nContent-Length: 8\r\n\r\nplimsoll"),
    kept(201, 0, "HTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n"),
    kept(301, 4, "HTTP/1.1 301 Moved\r\nLocation: /new\r\nContent-Length: 4\r\n\r\ngone"),
    kept(503, 4, "HTTP/1.1 503 Service Unavailable\r\nContent-Length: 4\r\n\r\nbusy"),
    kept(200, 26, "HTTP/1.1 200 OK\r\nContent-Length: 26\r\n\r\nHTTP/1.1 404 Not Found\r\n\r\n"),
    // Chunked.
    kept(200, 13, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nA\r\n0123456789\r\n003\r\n0\r\n\r\n0\r\n\r\n"),
    kept(200, 4, "HTTP/1.1 200 OK\r\nTransfer-Encoding: Chunked\r\n\r\n4;a=\"b\"\r\nkeel\r\n0;z\r\nA: 1\r\nB: 2\r\n\r\n"),
    kept(200, 4, "HTTP/1.1 200 OK\r\nTransfer-Encoding: gzip, chunked\r\n\r\n4\r\nkeel\r\n0\r\n\r\n"),
    // No body, whatever the head says.
    to_head("HTTP/1.1 200 OK\r\nContent-Length: 512\r\n\r\n"),
    to_head("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"),
    kept(204, 0, "HTTP/1.1 204 No Content\r\nContent-Encoding: gzip\r\n\r\n"),
    kept(304, 0, "HTTP/1.1 304 Not Modified\r\nContent-Length: 512\r\n\r\n"),
    // After interim responses.
    kept(202, 4, "HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 202 Accepted\r\nContent-Length: 4\r\n\r\nkeel"),
    kept(204, 0, "HTTP/1.1 103 Early Hints\r\nLink: </k.js>\r\n\r\nHTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 204 No Content\r\n\r\n"),
    // The connection's fate.
    closing(200, 4, "HTTP/1.1 200 OK\r\n\r\nkeel"),
    closing(200, 0, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n"),
    closing(200, 4, "HTTP/1.1 200 OK\r\nConnection: TE, Close\r\nContent-Length: 4\r\n\r\nkeel"),
    closing(200, 4, "HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\nkeel"),
    kept(200, 4, "HTTP/1.0 200 OK\r\nContent-Length: 4\r\nConnection: Keep-Alive\r\n\r\nkeel"),
    // Untidy, with the framing still certain.
    kept(202, 4, "HTTP/1.1 202\r\nContent-Length: 4\r\n\r\nkeel"),
    kept(200, 4, "HTTP/1.1 200 OK\r\nCONTENT-length:\t 4 \r\n\r\nkeel"),
    kept(200, 4, "HTTP/1.1 200 OK\nContent-Length:4\n\nkeel"),
    kept(200, 4, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\nContent-Length: 4\r\n\r\nkeel"),
    kept(200, 4, "HTTP/1.1 200 Très bien\r\nX-Name: Zoë\r\nX-Empty:\r\nContent-Length: 4\r\n\r\nkeel"),
    kept(200, 4, "HTTP/1.1 200 OK\r\nX-Folded: a\r\n b\r\nX-Spaced : c\r\nContent-Length: 4\r\n\r\nkeel"),
];

/// Responses that must cost one error each. The connection is closed after them.
#[rustfmt::skip]
const BROKEN: &[(ErrorKind, &str)] = &[
    (ErrorKind::Reset, ""),
    (ErrorKind::Truncated, "HTTP/1.1 200 OK\r\nContent-Le"),
    (ErrorKind::Truncated, "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nkeel"),
    (ErrorKind::Truncated, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\nkeel\r\n"),
    (ErrorKind::Protocol, "220 mail.test ESMTP\r\n"),
    (ErrorKind::Protocol, "HTTP/1.1 OK\r\nContent-Length: 0\r\n\r\n"),
    (ErrorKind::Protocol, "HTTP/1.1 200 OK\r\nContent-Length: -4\r\n\r\nkeel"),
    (ErrorKind::Protocol, "HTTP/1.1 200 OK\r\nContent-Length: 99999999999999999999999\r\n\r\nkeel"),
    (ErrorKind::Protocol, "HTTP/1.1 200 OK\r\nContent-Length: 4\r\nContent-Length: 2\r\n\r\nkeel"),
    (ErrorKind::Protocol, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\nkeel\r\n0\r\n\r\n"),
    (ErrorKind::Protocol, "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nkeel\r\n0\r\n\r\n"),
];

#[derive(Clone, Copy, PartialEq)]
enum Delivery {
    Whole,
    ByteByByte,
    OverTls,
}

/// More than one, so that a response which is read wrongly spoils the next.
const REQUESTS: u64 = 3;

fn serve(io: IoDriver, delivery: Delivery, response: &'static str, closes: bool, flags: &str) -> Ran {
    let builder = match delivery {
        Delivery::OverTls => Server::tls(Identity::self_signed("a.test").server()),
        _ => Server::on(Port::new()),
    };
    let server = builder.scripted(move |peer| {
        while peer.request().is_some() {
            match delivery {
                Delivery::ByteByByte => peer.send_in_pieces(response, 1, Duration::from_micros(50)),
                _ => peer.send(response),
            };
            if closes {
                return peer.close_gently();
            }
        }
    });
    // The response rides along in the URL's fragment, which is never sent, to name the case when it fails.
    let url = format!("{}#{response:?}", server.url());
    let insecure = (delivery == Delivery::OverTls).then_some("-k");
    let ran = io.run(&url, &format!("-c 1 -n {REQUESTS} {flags}")).args(insecure).result();
    assert_eq!(server.finish().request_count(), REQUESTS);
    ran
}

fn check_sound(io: IoDriver, delivery: Delivery, case: &Sound, flags: &str) {
    let ran = serve(io, delivery, case.response, case.closes, &format!("-m {} {flags}", case.method));
    if case.status < 400 {
        ran.assert_all_ok(REQUESTS);
    } else {
        ran.assert_all_failed(ErrorKind::Status);
    }
    assert_eq!(ran.statuses, [(Status(case.status), REQUESTS)].into());
    assert_eq!(ran.bytes.body, case.body_bytes * REQUESTS);
    assert_eq!(ran.connections.opened, if case.closes { REQUESTS } else { 1 });
    assert_eq!(ran.requests.retried, 0);
    if delivery != Delivery::OverTls {
        assert_eq!(ran.bytes.received, case.response.len() as u64 * REQUESTS);
    }
}

#[test]
fn sound_responses_are_read_whole() {
    on_each_driver(|io| SOUND.iter().for_each(|case| check_sound(io, Delivery::Whole, case, "")));
}

#[test]
fn sound_responses_are_read_a_byte_at_a_time() {
    on_each_driver(|io| SOUND.iter().for_each(|case| check_sound(io, Delivery::ByteByByte, case, "")));
}

#[test]
fn sound_responses_are_read_over_tls() {
    on_each_driver(|io| SOUND.iter().for_each(|case| check_sound(io, Delivery::OverTls, case, "")));
}

#[test]
fn sound_responses_are_told_apart_in_a_pipeline() {
    on_each_driver(|io| {
        for case in SOUND.iter().filter(|case| !case.closes) {
            check_sound(io, Delivery::Whole, case, "--pipeline 3");
        }
    });
}

#[test]
fn broken_responses_cost_one_named_error_each() {
    on_each_driver(|io| {
        for delivery in [Delivery::Whole, Delivery::ByteByByte, Delivery::OverTls] {
            for &(kind, response) in BROKEN {
                let ran = serve(io, delivery, response, true, "");
                ran.assert_all_failed(kind);
                assert_eq!((ran.requests.failed, ran.bytes.body), (REQUESTS, 0));
                assert!(ran.statuses.is_empty(), "only complete responses have a status");
            }
        }
    });
}

#[test]
fn a_head_with_many_large_headers_is_read() {
    let cookies = format!("Set-Cookie: a={}\r\n", "x".repeat(200)).repeat(200);
    let response: &str = format!("HTTP/1.1 200 OK\r\n{cookies}Content-Length: 4\r\n\r\nkeel").leak();
    on_each_driver(|io| check_sound(io, Delivery::Whole, &kept(200, 4, response), ""));
}

#[test]
fn bodies_far_larger_than_any_buffer_are_counted_exactly() {
    let chunk = format!("1869f\r\n{}\r\n", "x".repeat(99_999));
    let sized = format!("HTTP/1.1 200 OK\r\nContent-Length: 9999900\r\n\r\n{}", "x".repeat(9_999_900));
    let chunked =
        format!("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{}0\r\n\r\n", chunk.repeat(100));
    for response in [sized, chunked] {
        let response: std::sync::Arc<str> = response.into();
        on_each_driver(|io| {
            let served = response.clone();
            let server = Server::scripted(move |peer| peer.answer_all(&*served));
            let ran = io.run(&server.url(), "-c 4 -n 8").result();
            ran.assert_all_ok(8);
            assert_eq!((ran.bytes.body, ran.bytes.received), (8 * 9_999_900, 8 * response.len() as u64));
        });
    }
}
