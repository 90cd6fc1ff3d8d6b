//! Workers that are lost, stuck, refused or not ours.

use std::os::unix::fs::PermissionsExt as _;

use plimsoll_model::result::{EndedBy, FindingId};
use rustix::process::{Signal, kill_process};

use crate::LOCAL;
use crate::support::{Exit, Folder, Plimsoll, Server, assert_within, ms};

const WORKER: &str = concat!(env!("CARGO_BIN_EXE_plimsoll"), " worker");

#[test]
fn a_killed_worker_is_named_and_the_result_so_far_is_kept() {
    let reason = LOCAL.a_killed_worker_is_named_and_the_result_so_far_is_kept("", || ());
    assert!(reason.contains("SIGKILL"), "{reason}");
}

#[test]
fn all_load_stops_when_the_controller_is_killed() {
    LOCAL.all_load_stops_when_the_controller_is_killed();
}

#[test]
fn all_load_stops_when_the_controller_falls_silent() {
    LOCAL.all_load_stops_when_the_controller_falls_silent();
}

#[test]
fn a_frozen_worker_and_a_terminated_one_are_lost_too() {
    for (signal, words) in [(Signal::STOP, "silent for 3 s"), (Signal::TERM, "by a signal")] {
        let in_progress = LOCAL.start("");
        kill_process(in_progress.workers[0], signal).unwrap();
        assert!(in_progress.ends_incomplete(1).contains(words));
    }
}

#[test]
fn a_worker_that_pauses_is_named_and_an_interruption_loses_nothing() {
    let in_progress = LOCAL.start("");
    kill_process(in_progress.workers[0], Signal::STOP).unwrap();
    std::thread::sleep(ms(1_100));
    kill_process(in_progress.workers[0], Signal::CONT).unwrap();
    in_progress.server.wait_for_requests(600);
    in_progress.running.signal(Signal::INT);
    let ran = in_progress.running.wait().result();
    assert_eq!((ran.exit.code, ran.ended_by, ran.fleet.incomplete), (Some(130), EndedBy::Signal, false));
    assert!((ran.requests.ok..=ran.requests.sent).contains(&in_progress.server.finish().request_count()));
    let named = ran.finding(FindingId::LoadNotDelivered).unwrap().subject.as_ref();
    let paused = ran.fleet.workers.iter().find(|worker| Some(&worker.name) == named).unwrap();
    assert!(paused.stalled_seconds >= 1.0 && paused.health() == "stalled");
}

#[test]
fn a_worker_whose_thread_hangs_is_dropped() {
    let (server, folder) = (Server::ok(), Folder::new());
    let script = "n = 0\nfunction setup(thread) n = n + 1 thread:set('id', n) end\n\
                  function response() if id == 2 then require('socket').sleep(100) end end";
    let ran =
        LOCAL.run(&server.url(), "-r 30 -d 50 --script").args([folder.write("hang.lua", script)]).result();
    assert_eq!(Vec::from_iter(ran.fleet.lost()), [("local (2)", "it sent no metrics for 10 s")]);
}

/// One local worker, and one behind a fake `ssh` that runs this script, whatever it is asked.
fn through(script: &str, server: &Server, flags: &str) -> Exit {
    let folder = Folder::new();
    let ssh = folder.write("ssh", format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(ssh, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", folder.root(), std::env::var("PATH").unwrap());
    let command = Plimsoll::new().args([server.url()]).flags("--on local --on ssh://far.test").flags(flags);
    command.env("PATH", &path).exit()
}

#[test]
#[ignore = "needs root and libfaketime"]
fn a_worker_with_other_clocks_starts_on_time_and_its_offset_is_shown() {
    let server = Server::ok();
    let faked =
        "LD_PRELOAD='/usr/$LIB/faketime/libfaketimeMT.so.1' FAKETIME=-90s FAKETIME_DONT_FAKE_MONOTONIC=1";
    let script = format!("exec unshare --time --monotonic 5000 --fork env {faked} {WORKER}");
    let ran = through(&script, &server, "-r 20 -n 40 --json -").result();
    ran.assert_all_ok(40);
    assert_within(ran.fleet.workers[1].clock_offset_ms, -90_050.0..-89_950.0);
    let gaps = server.finish().sorted_gaps();
    assert_within(gaps[gaps.len() / 2], ms(35)..ms(65));
}

#[test]
fn a_worker_that_cannot_take_part_is_named_before_any_load() {
    let server = Server::ok();
    for (script, words) in [
        ("echo 'plimsoll-worker 0.0.9+1'; cat", &["ssh://far.test is plimsoll 0.0.9+1", "install"][..]),
        (
            "echo 'plimsoll-absent Plan9 mips;plimsoll-worker 0.0.9+1'",
            &["has plimsoll 0.0.9+1", "not Plan9 mips"],
        ),
        ("echo 'Permission denied (publickey).' >&2; exit 255", &["ssh://far.test", "Permission denied"]),
    ] {
        through(script, &server, "-n 20").assert_refused(words);
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn what_a_login_prints_does_no_harm_before_the_frames_and_is_noticed_among_them() {
    let server = Server::ok();
    assert_eq!(through(&format!("echo Welcome; printf motd; exec {WORKER}"), &server, "-n 20").code, Some(0));
    let noisy = format!("{WORKER} | {{ sed -u /^plimsoll-frames/q; echo You have new mail.; cat; }}");
    through(&noisy, &server, "-n 20").assert_refused(&["mixed with other output"]);
    assert_eq!(server.finish().request_count(), 20);
}

#[test]
fn what_cannot_be_divided_or_reached_is_refused() {
    let (server, folder) = (Server::ok(), Folder::new());
    let script = folder.write("needs.lua", "function init() require('not_there') end");
    for (flags, words) in [
        ("--on far.test", &["ssh://"][..]),
        ("--on kubernetes://a?worker=2", &["did you mean workers"]),
        ("--on kubernetes://a?workers=1000 --on local", &["too many workers"]),
        ("--on local --debug", &["--debug"]),
        ("--on local --bring ../x", &["inside the current folder"]),
        ("--on local --source 192.0.2.77", &["on local", "192.0.2.77"]),
        (&format!("--on local --script {script}"), &["on local", "not_there"]),
        ("--on kubernetes://a", &["cannot run kubectl"]),
    ] {
        Plimsoll::new()
            .args([server.url()])
            .flags(flags)
            .env("PATH", folder.root())
            .exit()
            .assert_refused(words);
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn the_form_that_a_remedy_shows_is_not_masked_as_a_login() {
    for (place, remedy) in [("pool:2", "ssh://HOST,"), ("ssh://a:x", "ssh://HOST:PORT, with USER@")] {
        Plimsoll::new().args(["http://127.0.0.1:9/", "--on", place]).exit().assert_refused(&[remedy]);
    }
}
