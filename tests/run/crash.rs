//! Crash tests, against a store that is down while the command's file is there.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use plimsoll_model::result::{Crash, FindingId};
use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Folder, IoDriver, Plimsoll, Ran, Response, Server, assert_within, on_each_driver};

const RESTART: &str = "touch down crashed; sleep 0.3; rm down # s3cr3t";

/// Unless it `is_durable`, it forgets the first three writes in the crash.
fn store(folder: &Folder, is_durable: bool) -> Server {
    let (down, crashed) = (folder.path("down"), folder.path("crashed"));
    let written = Mutex::new(Vec::new());
    Server::http(move |request| {
        let mut written = written.lock().unwrap();
        let forgotten = if !is_durable && Path::new(&crashed).exists() { 3 } else { 0 };
        match request.target.strip_prefix("/item/") {
            _ if Path::new(&down).exists() => Response::status(503),
            Some(id) if written.iter().skip(forgotten).any(|known| known == id) => {
                Response::ok().body(id.to_owned())
            }
            Some(_) => Response::status(404),
            None => {
                let id = format!("n{}", written.len());
                written.push(id.clone());
                Response::ok().body(id)
            }
        }
    })
}

fn plan(server: &Server, command: &str) -> String {
    let base = server.url();
    format!(
        r#"
base: {base}
load: {{users: 2, duration: 3s}}
crash:
  at: 1s
  run: "{command}"
  patience: 20s
  read_back:
    - get: /item/${{id}}
      expect: {{status: 200, contains: "${{id}}"}}
steps:
  - post: /write
    extract: {{id: {{regex: 'n\d+'}}}}
    remember: [id]
  - think: 10ms
"#
    )
}

fn run(io: IoDriver, folder: &Folder, plan: &str, flags: &str) -> (Ran, Crash) {
    let ran = io.run(&folder.write("plan.yaml", plan), flags).result();
    let crash = ran.crash.clone().unwrap();
    assert_eq!(crash.acknowledged, crash.kept + crash.lost + crash.unverified);
    (ran, crash)
}

#[test]
fn a_durable_server_loses_nothing_and_the_read_back_is_not_counted() {
    on_each_driver(|io| {
        let folder = Folder::new();
        let server = store(&folder, true);
        let (ran, crash) = run(io, &folder, &plan(&server, RESTART), "--require lost=0 --require outage<3s");
        assert_eq!((crash.kept, crash.command_exit, ran.exit.code), (ran.requests.ok, Some(0), Some(0)));
        assert_within(crash.at_seconds, 1.0..3.0);
        assert_within(crash.outage_seconds, 0.2..3.0);
        assert!(!crash.outage_at_least && ran.finding(FindingId::MostlyErrors).is_none());
        assert!(!ran.exit.stdout.contains("s3cr3t") && !ran.exit.stderr.contains("s3cr3t"));
        let requests = server.finish().requests;
        let reads: Vec<_> =
            requests.iter().filter(|one| one.method == "GET").map(|one| &one.target).collect();
        assert_eq!(reads.len() as u64, crash.acknowledged);
        assert_eq!(reads.iter().collect::<HashSet<_>>().len(), reads.len());
    });
}

#[test]
fn lost_writes_are_counted_exactly_and_shown_in_each_report() {
    let folder = Folder::new();
    let (ran, crash) =
        run(IoDriver::Poll, &folder, &plan(&store(&folder, false), RESTART), "--require lost=0");
    assert_eq!((crash.lost, crash.unverified, ran.exit.code), (3, 0, Some(1)));
    let saved = folder.write("result.json", &ran.exit.stdout);
    let (html, markdown) = (folder.path("a.html"), folder.path("a.md"));
    let text = Plimsoll::new().args(["report", &saved, "--html", &html, "--markdown", &markdown]).exit();
    for report in [&text.stdout, &folder.read("a.html"), &folder.read("a.md")] {
        assert!(report.contains("3 lost") && report.contains("with no success"), "{report}");
    }
}

#[test]
fn the_read_back_waits_for_a_late_server_and_not_for_the_commands_children() {
    let folder = Folder::new();
    let command = "touch down; (sleep 4; rm down) & sleep 60 & echo $! >pid";
    let (ran, crash) =
        run(IoDriver::Poll, &folder, &plan(&store(&folder, true), command), "--require outage<1min");
    let child = Pid::from_raw(folder.read("pid").trim().parse().unwrap()).unwrap();
    kill_process(child, Signal::KILL).expect("the child has outlived plimsoll");
    assert!(ran.exit.elapsed < Duration::from_secs(50));
    assert_eq!((crash.kept, crash.outage_at_least), (crash.acknowledged, true));
    assert!(ran.result.requirements[0].observed.starts_with("at least") && ran.exit.code == Some(1));
}

#[test]
fn a_server_that_stays_down_leaves_the_writes_unverified() {
    let folder = Folder::new();
    let server = store(&folder, true);
    let plan = plan(&server, "touch down").replace("20s", "1s");
    let (ran, crash) = run(IoDriver::Poll, &folder, &plan, "--require lost=0");
    assert_eq!((crash.kept, crash.lost, ran.exit.code), (0, 0, Some(1)));
    assert!(crash.unverified > 0 && crash.unverified_example.unwrap().contains("503"));
}

#[test]
fn a_response_that_cannot_be_searched_leaves_its_write_unverified_at_once() {
    let too_deep = format!("{}1{}", "[".repeat(200), "]".repeat(200));
    let server = Server::http(move |request| match request.method == "GET" {
        true => Response::ok().body(too_deep.clone()),
        false => Response::ok().body("n1"),
    });
    let plan = plan(&server, "true").replace(r#"contains: "${id}""#, "finds: [{json: $..id}]");
    let (ran, crash) = run(IoDriver::Poll, &Folder::new(), &plan, "--require lost=0");
    assert_eq!((crash.kept, crash.lost, ran.exit.code), (0, 0, Some(1)));
    assert!(crash.unverified_example.unwrap().contains("JSON cannot be read"));
    let reads = server.finish().requests.iter().filter(|one| one.method == "GET").count();
    assert_eq!(reads as u64, crash.unverified);
}

#[test]
fn a_failed_command_fails_the_run_and_its_output_stays_out_of_the_result() {
    let folder = Folder::new();
    let (ran, crash) =
        run(IoDriver::Poll, &folder, &plan(&store(&folder, true), "echo s3cr3t >&2; exit 7"), "");
    assert_eq!((crash.command_exit, ran.exit.code), (Some(7), Some(1)));
    assert!(!ran.exit.stdout.contains("s3cr3t") && !ran.exit.stderr.contains("s3cr3t"));
    let failure = crash.command_failure.unwrap();
    let output = failure.split_once("exit status 7; the output is in ").unwrap().1;
    assert_eq!(std::fs::read_to_string(output).unwrap(), "s3cr3t\n");
    std::fs::remove_file(output).unwrap();
}

#[test]
fn values_reach_the_command_as_text() {
    let folder = Folder::new();
    let server = store(&folder, true);
    let plan = plan(&server, r#"echo \"${name}\" ${env.DIR} '${name}' > said"#).replace("3s", "1.5s");
    let run = Plimsoll::new().args([&folder.write("plan.yaml", plan), "--var", "name=$(touch y)"]);
    assert_eq!(run.env("DIR", "a;touch  x").exit().code, Some(0));
    assert_eq!(folder.read("said"), "$(touch y) a;touch  x $(touch y)\n");
    assert_eq!(folder.names(), ["plan.yaml", "said"]);
}

#[test]
fn the_command_is_not_run_by_debug_or_after_a_load_that_ends_early() {
    let folder = Folder::new();
    let server = store(&folder, true);
    let plan = plan(&server, RESTART).replace("at: 1s", "at: 50s").replace("duration: 3s", "iterations: 4");
    let (ran, crash) = run(IoDriver::Poll, &folder, &plan, "");
    assert_eq!((crash.at_seconds, crash.unverified, ran.exit.code), (None, 4, Some(1)));
    let ran = IoDriver::Poll.run(&folder.path("plan.yaml"), "--debug").result();
    assert!(ran.crash.is_none() && ran.exit.stderr.contains("leaves the crash test out"));
    assert_eq!(folder.names(), ["plan.yaml"]);
}

#[test]
fn bad_input_is_refused_before_any_load() {
    let (folder, server) = (Folder::new(), Server::ok());
    let good = plan(&server, RESTART);
    let refused = |command: &str, plan: &str, words: &str| {
        Plimsoll::new()
            .flags(command)
            .args([folder.write("plan.yaml", plan)])
            .exit()
            .assert_refused(&[words]);
    };
    for (from, to, words) in [
        ("remember: [id]", "", "no writes to read back"),
        ("remember: [id]", "remember: [idd]", "\"idd\" is not known"),
        ("remember: [id]", "remember: []", "remembers nothing"),
        ("/item/${id}", "/item/${other}", "\"other\" is not known"),
        ("at: 1s", "at: 3s", "the load ends at"),
        ("status: 200,", "within: 1s,", "only looks for writes"),
        ("status: 200,", "matches: '(',", "plan.yaml"),
        ("think: 10ms", "set: {b: 1}\n  - {get: /, remember: b}", "other variables"),
    ] {
        refused("run", &good.replace(from, to), words);
    }
    let (head, tail) = (good.split("crash:").next().unwrap(), good.split("steps:").nth(1).unwrap());
    refused("run", &format!("{head}steps:{tail}"), "only a crash test remembers");
    refused("run", &format!("{head}steps: [get: /]\nrequire: [lost=0]"), "only a crash test measures");
    for command in ["capacity", "sweep", &format!("compare {}", server.url())] {
        refused(command, &good, "a crash test is one run");
    }
    assert!(server.finish().requests.is_empty());
    assert_eq!(folder.names(), ["plan.yaml"]);
}
