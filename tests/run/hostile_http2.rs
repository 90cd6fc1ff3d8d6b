//! HTTP/2 servers that break the rules, or stop. Each costs counted errors, and the run goes on on a new connection.

use plimsoll_model::result::ErrorKind::{self, Protocol, Reset, Timeout, Truncated};
use plimsoll_model::result::FindingId;

use crate::support::{Folder, Peer, Server, assert_within, ms, on_each_driver};

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PUSH_PROMISE: u8 = 5;
const PING: u8 = 6;
const GOAWAY: u8 = 7;
const WINDOW_UPDATE: u8 = 8;
const CONTINUATION: u8 = 9;
const END_STREAM: u8 = 1;
const END_HEADERS: u8 = 4;
const REFUSED_STREAM: [u8; 4] = [0, 0, 0, 7];
const STATUS_200: &[u8] = b"\x88";
const STATUS_100: &[u8] = b"\x08\x03100";

fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    [&(payload.len() as u32).to_be_bytes()[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// Reads up to the next request's head, and returns its stream.
fn request(peer: &mut Peer) -> Option<u32> {
    loop {
        let header = peer.take(9)?;
        peer.take(u32::from_be_bytes([0, header[0], header[1], header[2]]) as usize)?;
        if header[3] == HEADERS {
            return Some(u32::from_be_bytes(header[5..].try_into().unwrap()));
        }
    }
}

/// Does this after the first request of its first connection, and behaves on the others.
fn bad_once(misbehave: impl Fn(&mut Peer) + Send + Sync + 'static) -> Server {
    Server::scripted(move |peer| {
        // The client's preface.
        peer.take(24);
        peer.send(frame(SETTINGS, 0, 0, &[]));
        while let Some(stream) = request(peer) {
            if peer.number() == 0 {
                return misbehave(peer);
            }
            peer.send(frame(HEADERS, END_HEADERS | END_STREAM, stream, STATUS_200));
        }
    })
}

#[test]
fn a_frame_that_breaks_the_rules_costs_one_error_of_its_kind() {
    let head = frame(HEADERS, END_HEADERS, 1, STATUS_200);
    let hpack_bomb = [&b"\x88\x40\x01a\x7e"[..], &[b'b'; 126], &[0xbe; 16_000]].concat();
    let cases: [(&str, Vec<u8>, ErrorKind); 12] = [
        ("oversized", frame(HEADERS, END_HEADERS, 1, &[0x88; 20_000]), Protocol),
        ("no such table entry", frame(HEADERS, END_HEADERS, 1, b"\xfe"), Protocol),
        ("a head that unpacks to megabytes", frame(HEADERS, END_HEADERS, 1, &hpack_bomb), Protocol),
        ("no such stream", frame(HEADERS, END_HEADERS, 99, STATUS_200), Protocol),
        ("data before the head", frame(DATA, END_STREAM, 1, b"x"), Protocol),
        ("more padding than frame", [head.clone(), frame(DATA, 8, 1, b"\xffx")].concat(), Protocol),
        ("a push", frame(PUSH_PROMISE, END_HEADERS, 1, &[0, 0, 0, 2]), Protocol),
        ("too wide a window", frame(WINDOW_UPDATE, 0, 0, &[0x7f, 0xff, 0xff, 0xff]), Protocol),
        ("half a setting", frame(SETTINGS, 0, 0, &[0; 3]), Protocol),
        ("a reset", frame(RST_STREAM, 0, 1, &[0, 0, 0, 2]), Reset),
        ("a dismissal", frame(GOAWAY, 0, 0, &[0, 0, 0, 1, 0, 0, 0, 2]), Reset),
        ("half a frame", [&head[..], &frame(DATA, END_STREAM, 1, b"body")[..11]].concat(), Truncated),
    ];
    on_each_driver(|io| {
        for (name, bytes, kind) in cases.clone() {
            let server = bad_once(move |peer| {
                peer.send(&bytes);
                peer.close_gently();
            });
            let ran = io.run(&server.url(), "--http2 -c 1 -n 1 --watch none").result();
            assert_eq!(ran.errors, [(kind, 1)].into(), "{name}");
        }
    });
}

#[test]
fn a_flood_from_a_server_that_does_not_read_costs_one_error() {
    let (head, unfinished_head) = (frame(HEADERS, END_HEADERS, 1, STATUS_200), frame(HEADERS, 0, 1, &[]));
    let cases = [
        (Vec::new(), frame(PING, 0, 0, &[0; 8])),
        (Vec::new(), frame(SETTINGS, 0, 0, &[])),
        (Vec::new(), frame(HEADERS, END_HEADERS, 1, STATUS_100)),
        (unfinished_head.clone(), frame(CONTINUATION, 0, 1, &[])),
        (unfinished_head, frame(CONTINUATION, 0, 1, &[0x88; 100])),
        (head.clone(), frame(DATA, 0, 1, &[])),
        (head, frame(DATA, 0, 1, b"more")),
    ];
    on_each_driver(|io| {
        for (start, filler) in cases.clone() {
            let server = bad_once(move |peer| {
                let filler = filler.repeat(1_000);
                peer.send(&start);
                while peer.send(&filler) {
                    std::thread::sleep(ms(2));
                }
            });
            let ran = io.run(&server.url(), "--http2 -c 1 -n 2 --timeout 500ms --watch none").result();
            assert_eq!((ran.requests.ok, ran.errors_of(Protocol) + ran.errors_of(Timeout)), (1, 1));
        }
    });
}

#[test]
fn a_connection_that_falls_silent_is_replaced_although_it_is_never_idle() {
    on_each_driver(|io| {
        let server = bad_once(|peer| peer.ignore());
        let ran = io.run(&server.url(), "--http2 -c 1 --streams 100 -r 20 -n 40 --timeout 300ms").result();
        assert_within(ran.errors_of(Timeout), 1..);
        assert_within(ran.requests.ok, 1..);
        assert_within(ran.connections.opened, 2..);
    });
}

#[test]
fn a_stream_that_is_refused_or_cut_off_without_notice_is_sent_again_and_counted_as_dropped() {
    on_each_driver(|io| {
        for (notice, dropped) in [(Some(RST_STREAM), 3), (None, 3), (Some(GOAWAY), 0)] {
            // It answers nine requests on each connection, or since the last refusal, and not the tenth.
            let server = Server::scripted(move |peer| {
                peer.take(24);
                peer.send(frame(SETTINGS, 0, 0, &[]));
                for number in 1.. {
                    let Some(stream) = request(peer) else { return };
                    std::thread::sleep(ms(3));
                    let bytes = match notice {
                        _ if number % 10 != 0 => frame(HEADERS, END_HEADERS | END_STREAM, stream, STATUS_200),
                        Some(RST_STREAM) => frame(RST_STREAM, 0, stream, &REFUSED_STREAM),
                        Some(_) => frame(GOAWAY, 0, 0, &[(stream - 2).to_be_bytes(), [0; 4]].concat()),
                        None => return,
                    };
                    peer.send(bytes);
                }
            });
            let ran = io.run(&server.url(), "--http2 -c 1 -n 30 --watch none").result();
            ran.assert_all_ok(30);
            assert_eq!((ran.requests.retried, ran.requests.dropped), (3, dropped), "{notice:?}");
            assert_eq!(ran.finding(FindingId::RequestsDropped).is_some(), dropped > 0, "{notice:?}");
        }
    });
}

#[test]
fn streams_sent_before_the_servers_limit_was_known_are_not_dropped() {
    const ONE_STREAM: [u8; 6] = [0, 3, 0, 0, 0, 1];
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            peer.take(24);
            let early: Vec<u32> = (0..4).filter_map(|_| request(peer)).collect();
            peer.send(frame(SETTINGS, 0, 0, &ONE_STREAM));
            peer.send(frame(HEADERS, END_HEADERS | END_STREAM, early[0], STATUS_200));
            // The refusals come after a response, and in a read of their own.
            std::thread::sleep(ms(50));
            for stream in &early[1..] {
                peer.send(frame(RST_STREAM, 0, *stream, &REFUSED_STREAM));
            }
            while let Some(stream) = request(peer) {
                peer.send(frame(HEADERS, END_HEADERS | END_STREAM, stream, STATUS_200));
            }
        });
        let ran = io.run(&server.url(), "--http2 -c 1 --streams 4 -n 4 --watch none").result();
        ran.assert_all_ok(4);
        assert_eq!((ran.requests.retried, ran.requests.dropped), (3, 0));
    });
}

#[test]
fn an_upload_for_which_no_window_opens_is_a_timeout() {
    let folder = Folder::new();
    let body = format!("@{}", folder.write("large", vec![0; 1 << 20]));
    on_each_driver(|io| {
        let server = bad_once(|peer| peer.ignore());
        let ran = io.run(&server.url(), "--http2 -c 1 -n 1 --timeout 300ms -b").args([&body]).result();
        ran.assert_all_failed(Timeout);
        assert_within(ran.bytes.sent, ..70_000);
    });
}
