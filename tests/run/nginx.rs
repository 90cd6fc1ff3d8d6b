//! Our counts against the access log of a real nginx.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_model::result::Status;

use crate::support::{Authority, IoDriver, LogLine, Nginx, Ran, assert_within, on_each_driver};

/// Runs against an nginx that serves a page of 7,001 bytes.
fn run(io: IoDriver, secure: bool, directives: &str, flags: &str) -> (Ran, Vec<LogLine>) {
    let authority = Authority::new();
    let identity = secure.then(|| authority.issue("127.0.0.1"));
    let nginx = Nginx::start(directives, identity.as_ref());
    nginx.folder.write("page.html", "x".repeat(7_001));
    let trust = secure.then_some(["--cacert", &authority.file]).into_iter().flatten();
    let ran = io.run(&nginx.url_of("/page.html"), flags).args(trust).result();
    (ran, nginx.finish())
}

/// Asserts that 1,000 requests give the same account on both sides, plain and over TLS.
fn assert_agreement(directives: &str, flags: &str, also: impl Fn(&Ran, &[LogLine]) + Sync) {
    on_each_driver(|io| {
        for secure in [false, true] {
            let (ran, log) = run(io, secure, directives, &format!("-n 1000 {flags}"));
            let mut statuses = BTreeMap::new();
            log.iter().for_each(|line| *statuses.entry(Status(line.status)).or_default() += 1);
            assert_eq!((ran.requests.sent, log.len()), (1_000, 1_000));
            assert_eq!(ran.statuses, statuses);
            let connections = log.iter().map(|line| line.connection).collect::<BTreeSet<_>>();
            assert_eq!(ran.connections.opened, connections.len() as u64);
            if !secure {
                assert_eq!(ran.bytes.received, sum(&log, |line| line.bytes_sent));
            }
            also(&ran, &log);
        }
    });
}

fn sum(log: &[LogLine], field: impl Fn(&LogLine) -> u64) -> u64 {
    log.iter().map(field).sum()
}

fn same_bodies(ran: &Ran, log: &[LogLine]) {
    assert_eq!(ran.bytes.body, sum(log, |line| line.body_bytes));
}

#[test]
#[ignore = "needs nginx"]
fn kept_connections() {
    assert_agreement("keepalive_requests 10000;", "-c 8", |ran, log| {
        same_bodies(ran, log);
        assert_eq!((ran.bytes.body, ran.connections.opened), (7_001_000, 8));
    });
}

#[test]
#[ignore = "needs nginx"]
fn an_open_load() {
    assert_agreement("", "-r 4k -c 20", same_bodies);
}

#[test]
#[ignore = "needs nginx"]
fn a_connection_for_each_request() {
    assert_agreement("", "-c 8 --no-keepalive", |ran, log| {
        same_bodies(ran, log);
        assert_eq!(ran.connections.opened, 1_000);
        assert_eq!(ran.connections.tls_resumed, sum(log, |line| line.resumed.into()));
    });
}

#[test]
#[ignore = "needs nginx"]
fn connections_that_the_server_ends_after_seven_requests() {
    assert_agreement("keepalive_requests 7;", "-c 8", |ran, log| {
        same_bodies(ran, log);
        assert_eq!(ran.requests.retried, 0);
    });
}

#[test]
#[ignore = "needs nginx"]
fn pipelines() {
    assert_agreement("", "-c 4 --pipeline 16", same_bodies);
}

#[test]
#[ignore = "needs nginx"]
fn pipelines_that_the_server_cuts_off() {
    assert_agreement("keepalive_requests 7; lingering_close always;", "-c 4 --pipeline 16", same_bodies);
}

#[test]
#[ignore = "needs nginx"]
fn http_1_0_and_head() {
    assert_agreement("", "-c 4 --http1.0 -m HEAD", same_bodies);
}

#[test]
#[ignore = "needs nginx"]
fn posts_with_mixed_statuses() {
    let directives = "if ($request_id ~ ^[0-3]) { return 503; } return 201 made;";
    assert_agreement(directives, "-c 4 -b cargo", |ran, log| {
        same_bodies(ran, log);
        assert_eq!(ran.requests.failed, sum(log, |line| (line.status == 503).into()));
    });
}

#[test]
#[ignore = "needs nginx"]
fn compressed_chunks() {
    assert_agreement("gzip on;", "-c 4 -H Accept-Encoding:gzip", |ran, log| {
        assert_eq!(
            (ran.responses.encoded, ran.negotiated.content_encoding.as_deref()),
            (1_000, Some("gzip"))
        );
        // nginx counts the framing as body: a size of two digits, its two line ends, and the last chunk.
        assert_eq!(ran.bytes.body, sum(log, |line| line.body_bytes - 11));
    });
}

#[test]
#[ignore = "needs nginx"]
fn the_bytes_sent_are_those_that_nginx_read() {
    on_each_driver(|io| {
        let (ran, log) = run(io, false, "", "-c 4 -n 100");
        assert_eq!(ran.bytes.sent, sum(&log, |line| line.bytes_received));
    });
}

#[test]
#[ignore = "needs nginx"]
fn a_timed_run_differs_only_by_its_unfinished_requests() {
    on_each_driver(|io| {
        let (ran, log) = run(io, false, "", "-c 16 -d 500ms");
        assert_eq!(ran.requests.failed, 0);
        assert_within(log.len() as u64, ran.requests.ok.max(1)..=ran.requests.sent);
    });
}

#[test]
#[ignore = "needs nginx"]
fn the_tls_version_is_the_one_that_openssl_names() {
    on_each_driver(|io| {
        for version in ["1.2", "1.3"] {
            let directives = format!("ssl_protocols TLSv{version};");
            let (ran, log) = run(io, true, &directives, "-c 1 -n 10 --no-keepalive");
            assert!(log[0].tls_version.ends_with(version));
            assert!(ran.negotiated.tls.as_ref().unwrap().version.ends_with(version));
            assert_eq!((ran.connections.tls_resumed, sum(&log, |line| line.resumed.into())), (9, 9));
        }
    });
}
