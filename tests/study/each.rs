//! `capacity --each`.

use std::sync::Mutex;
use std::time::Instant;

use plimsoll_model::result::{CapacityEachResult, FindingId};
use rustix::process::Signal;

use crate::support::{Folder, Response, Server, assert_within, ms};
use crate::{plimsoll, read, study};

/// Searches that end at `--max-rate` after two short trials.
const QUICK: &str = "--each -r 250 --max-rate 250 --trial 0.3s --cooldown 0 --watch none";

fn plan(folder: &Folder, server: &Server, scenarios: &str) -> String {
    folder.write("plan.yaml", format!("base: {}\nscenarios:\n{scenarios}", server.url()))
}

fn names(result: &CapacityEachResult) -> Vec<&str> {
    result.scenarios.iter().map(|scenario| &*scenario.name).collect()
}

#[test]
fn each_scenario_is_searched_alone_with_its_own_requirements_and_logins() {
    // One worker serves /report, 100 times a second.
    let free_at = Mutex::new(Instant::now());
    let server = Server::http(move |request| match &*request.target {
        "/report" => {
            let (mut free_at, now) = (free_at.lock().unwrap(), Instant::now());
            *free_at = now.max(*free_at) + ms(10);
            Response::ok().after(*free_at - now)
        }
        "/login" => Response::ok().header("set-cookie", "s=1"),
        "/account" if !request.header("cookie").is_empty() => Response::ok(),
        _ => Response::status(404),
    });
    let folder = Folder::new();
    let scenarios = "
  reset: {weight: 0, steps: [{post: /reset}]}
  member: {once: [{post: /login}], steps: [{get: /account, name: account, require: [p50<9s]}]}
  reports: {steps: [{get: /report}, {get: /report}]}
  gone: {steps: [{get: /gone}]}";
    let flags = "--each -r 70 --max-rate 70 --trial 1s -d 1s --cooldown 0";
    let (result, exit): (CapacityEachResult, _) =
        study(&format!("capacity {} {flags}", plan(&folder, &server, scenarios)));
    assert_eq!((names(&result), exit.code), (vec!["gone", "reports", "member"], Some(1)), "{}", exit.stderr);
    let [gone, reports, member] = &result.scenarios[..] else { unreachable!() };
    assert_eq!([gone, reports, member].map(|scenario| scenario.passed()), [false, true, true]);
    assert_within(reports.per_second, 25.0..=52.0);
    assert_within(reports.requests_per_second, 50.0..=104.0);
    let required =
        [reports, member].map(|it| it.search.as_ref().unwrap().requirements[0].requirement.as_str());
    assert_eq!(required, ["p99<1s", "member/account: p50<9s"]);
    for text in ["not run: \"reset\"", "3 of 3  gone", "No capacity was found for \"gone\".", "404"] {
        assert!(exit.stderr.contains(text), "{text} is not in {}", exit.stderr);
    }
    let mut targets = Vec::from_iter(server.finish().requests.into_iter().map(|request| request.target));
    targets.retain(|target| target != "/login");
    targets.dedup();
    assert_eq!(targets, ["/account", "/report", "/gone"]);
}

#[test]
fn a_signal_keeps_the_finished_searches_and_resume_does_not_repeat_them() {
    let folder = Folder::new();
    let (reached, second_began) = std::sync::mpsc::channel();
    let server = Server::http(move |request| {
        _ = (request.target == "/b").then(|| reached.send(()));
        Response::ok()
    });
    let plan = plan(
        &folder,
        &server,
        "  a: {steps: [{get: /a}]}\n  b: {steps: [{get: /b}]}\n  c: {steps: [{get: /c}]}",
    );
    let command = || plimsoll(&folder, &format!("capacity {plan} {QUICK} --json -"));
    let running = command().start();
    second_began.recv_timeout(ms(60_000)).unwrap();
    running.signal(Signal::INT);
    let exit = running.wait();
    let first: CapacityEachResult = read(&exit);
    assert_eq!((exit.code, first.interrupted, names(&first)), (Some(130), true, vec!["a", "b", "c"]));
    assert!(first.scenarios[0].passed() && first.scenarios[2].search.is_none());

    let exit = command().flags("--resume").exit();
    let whole: CapacityEachResult = read(&exit);
    assert_eq!(exit.code, Some(0), "{}", exit.stderr);
    assert!(whole.scenarios.contains(&first.scenarios[0]));
}

#[test]
fn scenarios_that_max_time_leaves_out_are_named_and_fail_the_command() {
    let (folder, server) = (Folder::new(), Server::ok());
    let plan = plan(&folder, &server, "  a: {steps: [{get: /a}]}\n  b: {steps: [{get: /b}]}");
    let (result, exit): (CapacityEachResult, _) = study(&format!("capacity {plan} {QUICK} --max-time 0.8s"));
    assert_eq!((exit.code, result.interrupted, &result.scenarios[1].search), (Some(1), false, &None));
    assert!(result.verdict.findings.iter().any(|finding| finding.id == FindingId::OutOfTime));
    assert!(exit.stderr.contains("not searched"), "{}", exit.stderr);
}

#[test]
fn what_cannot_be_searched_is_refused_before_any_load() {
    let (folder, server) = (Folder::new(), Server::ok());
    let plan = plan(&folder, &server, "  a: {steps: [{get: /a, name: home}]}\n  b: {steps: [{get: /b}]}");
    for (flags, words) in [
        (format!("{} --each", server.url()), &["--each", "only a plan has scenarios"][..]),
        (format!("{plan} --each --require hmoe:p95<1s"), &["hmoe", "home"]),
        (format!("{plan} --each --traffic access.log"), &["--each", "--traffic"]),
        (format!("{plan} --cooldown 1s"), &["--each"]),
    ] {
        plimsoll(&folder, &format!("capacity {flags}")).exit().assert_refused(words);
    }
    assert!(server.finish().requests.is_empty());
}
