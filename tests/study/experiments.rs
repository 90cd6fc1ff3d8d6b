//! The commands of an experiment. They imitate a server's start and stop; the load goes to a server in this process.

use std::path::Path;

use plimsoll_model::result::CompareResult;
use rustix::process::{Pid, Signal, test_kill_process};

use crate::support::{Folder, Plimsoll, Server, wait_until};
use crate::{plimsoll, read};

fn experiment(folder: &Folder, server: &Server, rest: &str) -> Plimsoll {
    let head =
        format!("target: {}\noptions: {{rate: 50, trial: 0.3s, warmup: 0}}\ncooldown: 0\n", server.url());
    plimsoll(folder, &format!("compare {} --json -", folder.write("experiment.yaml", head + rest)))
}

fn is_alive(pid: &str) -> bool {
    test_kill_process(Pid::from_raw(pid.parse().unwrap()).unwrap()).is_ok()
}

#[test]
fn commands_run_in_order_for_every_turn_and_parameters_stay_text() {
    let (folder, server) = (Folder::new(), Server::ok());
    let file = r#"
repeats: 2
matrix: {mode: [a, "$(touch spliced)"]}
services:
  db: {start: "echo db >>log; touch db; exec sleep 60", ready: test -e db, stop: echo no db >>log}
start: echo "start $mode" >>log; touch up; exec sleep 60
ready: test -e up
reset: echo reset >>log
stop: echo stop >>log; rm up
"#;
    assert_eq!(experiment(&folder, &server, file).exit().code, Some(0));
    let turns =
        ["a", "$(touch spliced)", "$(touch spliced)", "a"].map(|mode| format!("start {mode}\nreset\nstop\n"));
    assert_eq!(folder.read("log"), format!("db\n{}no db\n", turns.concat()));
    assert!(!Path::new(&folder.path("spliced")).exists());
}

#[test]
fn a_variant_that_fails_to_start_or_dies_is_reported_and_the_others_are_measured() {
    let (folder, server) = (Folder::new(), Server::ok());
    let file = r#"
repeats: 2
start-timeout: 3s
ready: "true"
variants:
  first:
  broken: {start: "echo bad directive >&2; exit 3", ready: "false"}
  late: {start: "echo still loading; exec sleep 60", ready: "false"}
  dies: {start: "until test -e go; do sleep 0.1; done; sleep 0.5; echo out of memory; kill -9 $$", reset: touch go, options: {trial: 3s}}
  last:
"#;
    let exit = experiment(&folder, &server, file).env("TMPDIR", folder.root()).exit();
    let result: CompareResult = read(&exit);
    assert_eq!(result.variants.iter().map(|variant| variant.runs.len()).collect::<Vec<_>>(), [2, 0, 0, 0, 2]);
    let expected =
        [("status 3", "bad directive"), ("start-timeout", "still loading"), ("signal 9", "out of memory")];
    for (variant, (cause, output)) in result.variants[1..].iter().zip(expected) {
        let failure = variant.failure.as_ref().unwrap();
        assert!(failure.cause.contains(cause) && exit.stderr.contains(&failure.output), "{failure:?}");
        let file = failure.output.strip_prefix("the output is in ").unwrap();
        assert!(std::fs::read_to_string(file).unwrap().contains(output));
        assert!(!exit.stderr.contains(output));
    }
    assert!(result.comparisons[3].throughput.ratio.is_some());
    assert_eq!(exit.code, Some(1));
}

#[cfg(target_os = "linux")]
#[test]
fn servers_are_stopped_however_plimsoll_ends() {
    // One is in the foreground, and one has left for a session of its own.
    let file = r#"
matrix: {n: [1, 2]}
start: setsid sh -c 'echo $$ >>pids; touch up; exec sleep 120' & echo $$ >>pids; exec sleep 120
ready: test -e up && test $(wc -l <pids) = 2
stop: touch stopped
"#;
    for signal in [Signal::INT, Signal::TERM, Signal::HUP, Signal::KILL] {
        let (folder, server) = (Folder::new(), Server::ok());
        let running = experiment(&folder, &server, file).flags("--trial 50s").start();
        server.wait_for_requests(1);
        assert_eq!(folder.read("pids").lines().filter(|pid| is_alive(pid)).count(), 2);
        running.signal(signal);
        let exit = running.wait();
        if signal != Signal::KILL {
            assert!(exit.code == Some(130) && read::<CompareResult>(&exit).interrupted);
        }
        wait_until("the servers end", || !folder.read("pids").lines().any(is_alive));
        assert!(Path::new(&folder.path("stopped")).exists(), "{signal:?}");
    }
}

#[test]
fn a_port_that_another_server_holds_is_not_measured() {
    let (folder, server) = (Folder::new(), Server::ok());
    let exit = experiment(&folder, &server, "matrix: {n: [1, 2]}\nstart: sleep 60\n").exit();
    assert!(exit.code != Some(0) && server.finish().requests.is_empty());
    assert!(exit.stderr.contains(if cfg!(target_os = "linux") { "was in use" } else { "ready command" }));
}

#[cfg(target_os = "linux")]
#[test]
fn a_turn_waits_for_a_busy_machine_and_says_when_it_could_not() {
    let (folder, server) = (Folder::new(), Server::ok());
    // Idle is under a quarter of a core, or 5% of them.
    let spinners = std::thread::available_parallelism().unwrap().get().div_ceil(4) + 1;
    let spin = format!("for i in $(seq {spinners}); do (while :; do :; done) & done; wait");
    let file = format!("repeats: 1\nready: 'true'\nvariants:\n  busy: {{start: '{spin}'}}\n  other:\n");
    let exit = experiment(&folder, &server, &file).flags("--cooldown 1s").exit();
    let cooldown = read::<CompareResult>(&exit).variants[0].runs[0].cooldown.clone().unwrap();
    assert!(cooldown.seconds >= 1.0 && cooldown.unrest.is_some(), "{cooldown:?}");
    assert!(exit.stderr.contains("--cooldown allows longer"));
}
