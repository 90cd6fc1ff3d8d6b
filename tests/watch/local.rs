//! Watching beside plimsoll's own load, on this machine.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use plimsoll_model::result::{FindingId, FoundBy, Role, Trust};

use crate::logging::Logging;
use crate::support::{Folder, Plimsoll, Port, Response, Server, assert_within, ms};

fn run(url: &str, flags: &str) -> Plimsoll {
    Plimsoll::new().args(["run", url]).flags(flags)
}

#[test]
fn a_local_server_is_found_and_sent_nothing_extra() {
    let server = Server::ok();
    let ran = run(&server.url(), "-c 2 -n 200").result();
    ran.assert_all_ok(200);
    let (host, front) = ran.stack.as_ref().unwrap().front().unwrap();
    assert_eq!((front.pid, front.found_by, host.runs_generator), (std::process::id(), FoundBy::Port, true));
    assert_eq!(front.accepted.as_ref().unwrap().per_request, Some(0.01));
    assert_within(front.pss_bytes.unwrap().max, 1e5..);
    assert!(ran.exit.stderr.contains(&front.name), "the summary shows the tier");
    let seen = server.finish();
    assert_eq!((seen.requests.len(), seen.connection_count()), (200, 2));
}

#[test]
fn the_warm_up_is_not_watched() {
    let server = Server::ok();
    let ran = run(&server.url(), "-r 50 --warmup 2s -d 500ms").result();
    assert_within(ran.stack.as_ref().unwrap().hosts[0].seconds, ..2.0);
}

#[test]
fn none_turns_watching_off() {
    let server = Server::ok();
    assert!(run(&server.url(), "-n 3 --watch none --json -").exit().json()["stack"].is_null());
}

#[test]
fn a_port_without_a_server_is_a_blind_spot() {
    let port = Port::new();
    let ran = run(&port.url(), "-n 3").result();
    assert!(ran.stack.as_ref().unwrap().unseen[0].reason.contains("no process was seen to listen"));
}

#[test]
fn what_cannot_be_watched_is_refused_before_any_load() {
    let (server, folder, closed) = (Server::ok(), Folder::new(), Port::new());
    for (flags, words) in [
        ("--watch pid:4194305".to_owned(), &["--watch", "no process has the id 4194305"][..]),
        ("--watch no-such-program".to_owned(), &["no process is named \"no-such-program\""]),
        ("--watch 4711".to_owned(), &["pid:4711"]),
        ("--watch none --watch pid:1".to_owned(), &["one or the other"]),
        (format!("--watch ssh://{}", closed.address), &["cannot watch ssh://127.0.0.1"]),
        (format!("--access-log {}", folder.path("none")), &["--access-log", "there is no file"]),
        (format!("--error-log {}", folder.root()), &["--error-log", "not a regular file"]),
    ] {
        for command in ["run", "capacity", "sweep"] {
            Plimsoll::new().args([command, &server.url()]).flags(&flags).exit().assert_refused(words);
        }
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn a_named_process_that_dies_is_a_finding_and_the_result_is_kept() {
    let server = Server::ok();
    let mut doomed = Command::new("cat").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let running = run(&server.url(), &format!("-r 50 -n 100 --json - --watch pid:{}", doomed.id())).start();
    server.wait_for_requests(1);
    doomed.kill().unwrap();
    doomed.wait().unwrap();
    let ran = running.wait().result();
    ran.assert_all_ok(100);
    let (_, tier) = ran.stack.as_ref().unwrap().tiers().find(|(_, tier)| tier.name == "cat").unwrap();
    assert_eq!((tier.role, tier.events[0].pid), (Role::Other, doomed.id()));
    let finding = ran.finding(FindingId::ProcessDied).or(ran.finding(FindingId::ProcessRestarted));
    assert_eq!(finding.unwrap().subject.as_deref(), Some("cat"));
    assert_eq!(ran.result.verdict.trust, Trust::Doubtful);
}

#[test]
fn the_access_log_is_compared_with_our_counts() {
    let logged = |statuses| {
        let Logging { server, log, .. } = &Logging::start(statuses);
        let ran = run(&server.url(), "-c 2 -n 200").args(["--access-log", log]).result();
        assert!(ran.exit.stderr.contains("Counted by"));
        (ran.logs.access[0].requests, ran.finding(FindingId::LogMismatch).map(|found| found.evidence.clone()))
    };
    assert_eq!(logged(|_| (200, Some(200))), (200, None));
    let (requests, evidence) = logged(|number| (200, (number % 2 == 0).then_some(200)));
    assert!(requests == 100 && evidence.unwrap().contains("100 requests, and plimsoll got 200"));
    assert!(logged(|_| (200, Some(502))).1.unwrap().contains("status 200"));
}

#[test]
fn a_limit_in_the_error_log_is_the_bottleneck() {
    let folder = Folder::new();
    let log = folder.write("errors", "9#9: 16 worker_connections are not enough\n");
    let path = log.clone();
    let server = Server::http(move |_| {
        let line = b"accept4() failed (24: Too many open files), request: \"GET /?token=s3cr3t\"\n";
        File::options().append(true).open(&path).unwrap().write_all(line).unwrap();
        Response::ok()
    });
    let ran = run(&server.url(), "-c 1 -n 5 --watch none").args(["--error-log", &log]).result();
    assert_eq!(ran.result.verdict.bottleneck, Some(FindingId::ServerConnectionLimit));
    assert!(ran.result.verdict.findings[0].evidence.contains("“Too many open files” 5 times"));
    assert!(!ran.exit.stdout.contains("s3cr3t") && !ran.exit.stdout.contains("worker_connections"));
}

#[test]
fn the_trials_of_a_study_are_watched() {
    let (server, folder) = (Server::http(|_| Response::ok().after(ms(2))), Folder::new());
    let exit = Plimsoll::new()
        .args(["sweep", &server.url(), "--journal", &folder.path("journal")])
        .flags("-c 1,2 --trial 300ms --repeats 1 --json -")
        .exit();
    assert_eq!(exit.code, Some(0));
    assert!(exit.stdout.contains("\"cpu_us_per_request\""));
}
