//! What happens to the machine during a run: its disk fills, its terminal closes, its clock is set.

use std::fs::File;
use std::path::Path;

use rustix::process::Signal;
use serde_json::Value;

use crate::EARLIER_RESULT;
use crate::namespaced::isolated;
use crate::support::{Exit, Folder, Plimsoll, Server, SteppedClock, assert_within};

/// The result that the message says was saved instead. Its file is removed.
fn rescued(exit: &Exit, folder: &str) -> Value {
    let path = exit.stderr.split_whitespace().find(|word| word.contains("plimsoll-result-")).unwrap();
    let text = std::fs::read_to_string(path).unwrap();
    std::fs::remove_file(path).unwrap();
    assert_eq!(Path::new(path).parent(), Some(Path::new(folder)));
    serde_json::from_str(&text).unwrap()
}

#[test]
fn a_summary_that_cannot_be_written_is_a_failure_and_the_result_is_kept() {
    let (server, folder) = (Server::ok(), Folder::new());
    for command in ["run -n 3", "ab -n 3"] {
        let run = Plimsoll::new().flags(command).args([server.url()]).env("TMPDIR", folder.root());
        let exit = run.stdout(File::create("/dev/full").unwrap()).exit();
        assert!(exit.code == Some(1) && exit.stderr.contains("space"));
        assert_eq!(rescued(&exit, folder.root())["requests"]["ok"], 3);
    }
}

#[test]
fn a_result_goes_to_memory_when_the_temporary_folder_is_no_good_either() {
    let server = Server::ok();
    let run = Plimsoll::new().args([server.url()]).flags("-n 3 --json /dev/full");
    let exit = run.env("TMPDIR", "/nonexistent").exit();
    assert!(exit.code == Some(1) && exit.stdout.contains("p99"));
    assert_eq!(rescued(&exit, "/dev/shm")["requests"]["ok"], 3);
}

#[test]
fn a_limit_on_the_size_of_files_is_named_and_spares_the_earlier_result() {
    let (server, folder) = (Server::ok(), Folder::new());
    let run = Plimsoll::new().args([
        &server.url(),
        "-q",
        "-n",
        "3",
        "--json",
        &folder.write("r.json", EARLIER_RESULT),
    ]);
    let exit = run.after_shell("ulimit -f 2").exit();
    assert!(exit.code == Some(1) && exit.stderr.contains("too large"));
    assert_eq!(
        (folder.names(), folder.read("r.json")),
        (vec!["r.json".to_owned()], EARLIER_RESULT.to_owned())
    );
}

#[test]
#[ignore = "needs root"]
fn a_full_disk_is_refused_before_the_run_and_survived_during_it() {
    isolated("mount -t tmpfs -o size=64k small /mnt", || {
        let (server, folder) = (Server::ok(), Folder::new());
        let run = || {
            let run = Plimsoll::new().args([server.url()]).flags("-r 50 -d 50s --json /mnt/r.json");
            run.env("TMPDIR", folder.root())
        };
        std::fs::write("/mnt/r.json", EARLIER_RESULT).unwrap();
        let running = run().start();
        server.wait_for_requests(3);
        std::fs::write("/mnt/filler", [0; 65_536]).unwrap_err();
        running.signal(Signal::TERM);
        let exit = running.wait();
        assert!(exit.stderr.contains("space") && exit.stdout.contains("p99"));
        assert_within(rescued(&exit, folder.root())["requests"]["sent"].as_u64(), 3..);
        assert_eq!(std::fs::read_to_string("/mnt/r.json").unwrap(), EARLIER_RESULT);
        run().exit().assert_refused(&["/mnt/r.json", "no storage space"]);
    });
}

#[test]
fn a_hang_up_is_ignored_under_nohup() {
    let server = Server::ok();
    let run = Plimsoll::new().args([server.url()]).flags("-r 50 -n 30 --json -");
    let running = run.after_shell("trap '' HUP").start();
    server.wait_for_requests(1);
    running.signal(Signal::HUP);
    running.wait().result().assert_all_ok(30);
}

#[test]
#[ignore = "needs libfaketime"]
fn a_wall_clock_that_is_set_changes_no_duration_and_is_told_of() {
    crate::support::on_each_driver(|io| {
        for (step, direction) in [("-1d", "back"), ("+1y", "forward")] {
            let (server, clock) = (Server::ok(), SteppedClock::new());
            let running = clock.given_to(io.run(&server.url(), "-r 20 -n 30 --json -")).start();
            server.wait_for_requests(3);
            clock.set(step);
            let ran = running.wait().result();
            ran.assert_all_ok(30);
            assert_within(ran.seconds, 1.4..ran.exit.elapsed.as_secs_f64());
            assert!(ran.exit.stderr.contains(&format!("clock jumped {direction}")));
        }
    });
}
