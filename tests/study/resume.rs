//! An interrupted study continues where it stopped.

use std::fs;
use std::os::unix::fs::PermissionsExt as _;
use std::path::Path;

use plimsoll_model::result::{CapacityResult, CompareResult, Limit, SweepResult};
use rustix::process::Signal;

use crate::support::{Exit, Folder, Response, Server, SteppedClock, assert_within, ms};
use crate::{plimsoll, pool, read};

#[test]
fn finished_trials_are_not_run_again() {
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let (folder, server) = (Folder::new(), Server::http(|_| Response::ok().after(ms(50))));
        let (a, b) = (server.url_of("/a"), server.url_of("/b"));
        let command = format!("compare {a} {b} -c 1 -n 20 --repeats 2 --cooldown 0 --json -");
        let running = plimsoll(&folder, &command).start();
        server.wait_for_requests(41);
        running.signal(signal);
        assert_eq!(running.wait().code, (signal != Signal::KILL).then_some(130));

        let exit = plimsoll(&folder, &command).flags("--resume").exit();
        let result: CompareResult = read(&exit);
        assert!(result.variants.iter().all(|variant| variant.runs.len() == 2) && !result.interrupted);
        assert_eq!(exit.stderr.matches("(saved)").count(), 2);
        let requests = server.finish().requests;
        assert_eq!(requests.iter().filter(|request| request.target == "/a").count(), 40);
        plimsoll(&folder, &command).flags("--resume").exit().assert_refused(&["no saved trials"]);
    }
}

#[test]
fn an_interrupted_sweep_gives_its_steps_and_only_the_same_command_resumes_it() {
    let (folder, server) = (Folder::new(), Server::http(|_| Response::ok().after(ms(100))));
    let command =
        format!("sweep {} -c 1,2 -n 10 --journal {} --json -", server.url(), folder.path("journal"));
    let running = plimsoll(&folder, &command).start();
    server.wait_for_requests(11);
    running.signal(Signal::INT);
    let exit = running.wait();
    let result: SweepResult = read(&exit);
    assert!(result.interrupted && !result.sweep.steps.is_empty() && exit.stderr.contains("--resume"));
    plimsoll(&folder, &command).flags("--resume --no-keepalive").exit().assert_refused(&["another study"]);
}

#[test]
fn a_study_that_starts_again_keeps_the_old_journal_and_names_it() {
    let (folder, server) = (Folder::new(), Server::http(|_| Response::ok().after(ms(100))));
    let command = format!("sweep {} -c 1,2 -n 10", server.url());
    let running = plimsoll(&folder, &command).start();
    server.wait_for_requests(11);
    running.signal(Signal::INT);
    let named = |exit: &Exit, words: &str| {
        exit.stderr.split_once(words).unwrap().1.split([':', '\n']).next().unwrap().to_owned()
    };
    let journal = named(&running.wait(), "are saved in ");
    let trials = fs::read(&journal).unwrap();
    for private in [Path::new(&journal), Path::new(&journal).parent().unwrap()] {
        assert_eq!(private.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
    plimsoll(&folder, &command).flags("--resume --no-keepalive").exit().assert_refused(&[&journal]);

    let kept = named(&plimsoll(&folder, &command).exit(), "are kept in ");
    assert_eq!(fs::read(&kept).unwrap(), trials);
    fs::write(&kept, [&trials[..], b"\n{\"slot\": \"damaged\"}"].concat()).unwrap();
    let exit = plimsoll(&folder, &command).args(["--resume", "--journal", &kept]).exit();
    assert!(exit.stderr.contains("(saved)") && exit.stderr.contains("1 saved trial cannot be read"));
    assert!(Path::new(&kept).exists());
}

#[test]
#[cfg(target_os = "linux")]
fn the_trials_outlive_a_result_that_could_not_be_saved() {
    let (folder, server) = (Folder::new(), Server::ok());
    let (a, b) = (server.url_of("/a"), server.url_of("/b"));
    for command in [
        format!("sweep {a} -c 1,2 -n 5"),
        format!("compare {a} {b} -c 1 -n 5 --repeats 2 --cooldown 0"),
        format!("capacity {a} --trial 200ms --max-rate 20"),
    ] {
        let study = |flags| plimsoll(&folder, &command).env("TMPDIR", folder.root()).flags(flags).exit();
        let exit = study("--json /dev/full");
        assert!(exit.code == Some(1) && exit.stderr.contains("space") && exit.stderr.contains("--resume"));
        let exit = study("--resume --json -");
        assert!(exit.stderr.contains("(saved)") && exit.json()["interrupted"] == false);
        study("--resume").assert_refused(&["no saved trials"]);
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_study_continues_when_its_journal_is_full_and_resumes_from_what_was_saved() {
    let (folder, server) = (Folder::new(), Server::http(|_| Response::ok().after(ms(100))));
    let journal = folder.path("journal");
    let command = format!("sweep {} -c 1,2,3,4 -n 10 --watch none --journal {journal}", server.url());
    let running = plimsoll(&folder, &command).start();
    server.wait_for_requests(11);
    // The first trial is in the journal, and the next will be cut short.
    let room = std::fs::metadata(&journal).unwrap().len() + 100;
    running.limit_file_size(room);
    server.wait_for_requests(31);
    running.limit_file_size(u64::MAX);
    running.signal(Signal::TERM);
    let exit = running.wait();
    assert_eq!(exit.stderr.matches("can no longer be saved").count(), 1);
    assert!(exit.stderr.contains("the first trials are saved"));

    let exit = plimsoll(&folder, &command).flags("--resume --json -").exit();
    assert_eq!(read::<SweepResult>(&exit).sweep.steps.len(), 4);
    assert!(exit.stderr.contains("(saved)"));
}

#[test]
fn a_closed_pipe_does_not_affect_a_study() {
    let (folder, server, closed) = (Folder::new(), Server::ok(), || std::io::pipe().unwrap().1);
    let command = format!("sweep {} -c 1,2 -n 5 --json {}", server.url(), folder.path("r.json"));
    assert_eq!(plimsoll(&folder, &command).stdout(closed()).stderr(closed()).exit().code, Some(0));
    assert_eq!(serde_json::from_str::<SweepResult>(&folder.read("r.json")).unwrap().sweep.steps.len(), 2);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_wall_clock_that_is_set_back_does_not_delay_a_study() {
    let (folder, server, clock) = (Folder::new(), Server::ok(), SteppedClock::new());
    let command = format!("sweep {} -r 20,40 --trial 500ms --json -", server.url());
    let running = clock.given_to(plimsoll(&folder, &command)).start();
    server.wait_for_requests(3);
    clock.set("-1d");
    let exit = running.wait();
    assert_eq!(read::<SweepResult>(&exit).sweep.steps.len(), 2);
    assert!(exit.stderr.contains("clock jumped back"));
}

#[test]
fn max_time_ends_a_search_with_its_bracket_and_resume_continues() {
    let (server, folder) = (pool(2, ms(20)), Folder::new());
    let search = |more: &str| {
        let flags = format!("capacity {} -r 40 --trial 1s --max-rate 900 --json - {more}", server.url());
        let exit = plimsoll(&folder, &flags).exit();
        (read::<CapacityResult>(&exit), exit)
    };
    let (first, exit) = search("--max-time 3s");
    assert_eq!((first.capacity.limit, first.capacity.per_second, exit.code), (Limit::MaxTime, None, Some(0)));
    assert!(first.seconds <= 3.0 && first.capacity.low >= Some(40.0) && !first.interrupted);
    let (whole, _) = search("--resume");
    assert_eq!(whole.trials[..first.trials.len()], first.trials);
    assert_within(whole.capacity.per_second, 60.0..=103.0);
}
