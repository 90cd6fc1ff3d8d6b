//! wrk's flags and report.

use std::process::Command;

use crate::support::{Folder, Identity, Response, Server, assert_within};
use crate::{aim, value_after};

#[test]
fn the_report_has_wrks_lines_and_the_verdict_is_separate() {
    let server = Server::http(|request| Response::status(if request.number % 2 == 0 { 200 } else { 503 }));
    let exit = aim(&server, "wrk -c4 -d1s -t2 --latency", &[]);
    let log = server.finish();
    assert_eq!(log.connection_count(), 4);
    for words in ["2 threads and 4 connections", "Latency Distribution", "Requests/sec:", "Transfer/sec:"] {
        assert!(exit.stdout.contains(words), "{words}");
    }
    let counted = exit.stdout.lines().find(|line| line.contains(" requests in ")).unwrap();
    let responses: u64 = value_after(counted, "").parse().unwrap();
    assert_within(log.request_count() - responses, 0..=4);
    assert_within(
        value_after(&exit.stdout, "Non-2xx or 3xx responses:").parse::<u64>().unwrap(),
        responses / 2 - 4..responses,
    );
    assert!(exit.stderr.contains("mostly-errors") || exit.stderr.contains("503"));
}

#[test]
fn a_count_may_have_a_suffix_and_any_certificate_is_accepted() {
    let server = Server::tls(Identity::self_signed("other.test").server()).ok();
    let exit = aim(&server, "wrk -c1k -R 10 -d1 -t1 --json -", &[]);
    assert_eq!(exit.code, Some(0));
    assert!(exit.stderr.contains("1 threads and 1000 connections"));
    assert_within(exit.result().requests.sent, 9..=11);
}

#[test]
fn a_link_of_its_name_is_the_tool() {
    let (server, folder) = (Server::ok(), Folder::new());
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_plimsoll"), folder.path("wrk")).unwrap();
    let output =
        Command::new(folder.path("wrk")).args(["-c", "2", "-d", "1", &server.url()]).output().unwrap();
    assert!(output.status.success());
    assert!(output.stdout.starts_with(b"Running 1s test @ http://"));
}

#[test]
fn timing_by_batch_is_refused_with_the_reason() {
    aim(&Server::ok(), "wrk -B", &[]).assert_refused(&["-B", "each request", "leave it out"]);
}

#[test]
fn what_deathstarbenchs_fork_has_and_plimsoll_lacks_is_named() {
    let server = Server::ok();
    aim(&server, "wrk -R5 -D zipf", &[]).assert_refused(&["-D", "zipf", "exp"]);
    aim(&server, "wrk -R5 -P", &[]).assert_refused(&["-P", "--hdr-log"]);
    aim(&server, "wrk -R5 -D exp", &[&server.url()]).assert_refused(&["only one"]);
}
