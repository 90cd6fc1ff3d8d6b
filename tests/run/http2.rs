//! `--http2` through the whole engine. The protocol's own tests, against h2o and nghttpd too, are in its crate.

use std::collections::HashSet;

use plimsoll_model::result::ErrorKind;

use crate::support::{Folder, Identity, Nginx, Server, on_each_driver};

const LOOPBACK: &str = "127.0.0.1";

#[test]
fn a_server_without_http2_is_named_and_not_measured_in_http1() {
    on_each_driver(|io| {
        let secure = Server::tls(Identity::self_signed(LOOPBACK).server()).ok();
        assert!(
            io.run(&secure.url(), "--http2 -k -n 2")
                .result()
                .assert_all_failed(ErrorKind::Tls)
                .contains("--http2")
        );
        assert_eq!(secure.finish().request_count(), 0);
    });
}

#[test]
fn a_silent_server_costs_a_timeout_for_each_stream() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| peer.ignore());
        let ran = io.run(&server.url(), "--http2 -c 1 --streams 4 -n 8 --timeout 200ms").result();
        ran.assert_all_failed(ErrorKind::Timeout);
        assert_eq!(ran.requests.sent, 8);
    });
}

#[test]
#[ignore = "needs nginx"]
fn streams_share_their_connections_by_alpn_and_by_prior_knowledge() {
    on_each_driver(|io| {
        for tls in [None, Some(Identity::self_signed(LOOPBACK))] {
            let nginx = Nginx::start_with("http2", "keepalive_requests 100000;", tls.as_ref());
            nginx.folder.write("a", vec![b'a'; 70_000]);
            let ran = io.run(&nginx.url_of("/a"), "--http2 -k -c 3 --streams 200 -t 2 -n 2000").result();
            ran.assert_all_ok(2_000);
            assert_eq!((ran.bytes.body, ran.negotiated.http.as_deref()), (140_000_000, Some("HTTP/2")));
            assert_eq!(ran.negotiated.stream_limit, Some(128));
            let log = nginx.finish();
            assert_eq!(
                (log.len(), log.iter().map(|line| line.connection).collect::<HashSet<_>>().len()),
                (2_000, 3)
            );
        }
    });
}

#[test]
#[ignore = "needs nginx"]
fn requests_beyond_a_goaway_are_sent_again_and_arrive_once() {
    on_each_driver(|io| {
        for (limit, flags) in [(50, ""), (7, "-m POST -b x")] {
            let nginx =
                Nginx::start_with("http2", &format!("keepalive_requests {limit}; return 200 ok;"), None);
            let ran = io.run(&nginx.url_of("/"), "--http2 -c 2 --streams 32 -n 1000").flags(flags).result();
            ran.assert_all_ok(1_000);
            assert!(ran.requests.retried > 0);
            assert_eq!(nginx.finish().len(), 1_000);
        }
    });
}

#[test]
#[ignore = "needs nginx"]
fn a_small_body_goes_with_every_stream() {
    on_each_driver(|io| {
        let back_end = Server::ok();
        let nginx =
            Nginx::start_with("http2", &format!("location / {{ proxy_pass {}; }}", back_end.url()), None);
        io.run(&nginx.url_of("/"), "--http2 -c 2 --streams 3 -n 20 -b a=1").result().assert_all_ok(20);
        assert!(back_end.finish().requests.iter().all(|request| request.body == b"a=1"));
    });
}

#[test]
#[ignore = "needs nginx"]
fn an_upload_keeps_within_the_servers_window() {
    on_each_driver(|io| {
        let (back_end, folder) = (Server::ok(), Folder::new());
        let directives = format!(
            "client_max_body_size 0; location / {{ proxy_request_buffering off; proxy_pass {}; }}",
            back_end.url()
        );
        let nginx = Nginx::start_with("http2", &directives, None);
        let body: Vec<u8> = (0..3_000_000_u32).map(|n| (n % 251) as u8).collect();
        let file = format!("@{}", folder.write("body", &body));
        io.run(&nginx.url_of("/"), "--http2 -c 1 --streams 3 -n 6 -b").args([file]).result().assert_all_ok(6);
        assert!(back_end.finish().requests.iter().all(|request| request.body == body));
    });
}

#[test]
#[ignore = "needs nginx"]
fn a_compressed_page_and_its_assets_take_one_connection() {
    on_each_driver(|io| {
        let nginx =
            Nginx::start_with("http2", "gzip on; default_type text/html; add_header Set-Cookie a=1;", None);
        nginx.folder.write("page", (0..20).map(|n| format!("<img src=pixel?{n}>")).collect::<String>());
        nginx.folder.write("pixel", "x");
        let ran = io.run(&nginx.url_of("/page"), "--http2 --page -c 1 -n 3").result();
        ran.assert_all_ok(63);
        assert_eq!((ran.connections.opened, ran.negotiated.content_encoding.as_deref()), (1, Some("gzip")));
        assert_eq!(nginx.finish().len(), 63);
    });
}
