//! The search.

use std::sync::atomic::{AtomicU64, Ordering};

use plimsoll_model::result::{CapacityResult, Limit, Purpose, Trust};

use crate::support::{Port, Response, Server, assert_within, ms};
use crate::{pool, study};

#[test]
fn it_finds_a_pools_capacity() {
    let server = pool(4, ms(20));
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {} --trial 1s -r 80", server.url()));
    assert_eq!(exit.code, Some(0));
    assert_within(result.capacity.per_second, 120.0..=202.0);
    assert!(result.capacity.low < result.capacity.per_second);
    assert!(result.trials.iter().any(|trial| trial.purpose == Purpose::Confirm && trial.breaches.is_empty()));
    assert!(exit.stderr.contains("pages a day"));
}

#[test]
fn a_ceiling_gives_at_least_and_the_server_sees_only_the_trials() {
    let server = Server::ok();
    let flags = "--trial 0.5s -r 100 --max-rate 200 --require rate>1000";
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {} {flags}", server.url()));
    assert_eq!((result.capacity.at_least, result.capacity.limit), (true, Limit::Ceiling));
    assert!(exit.stderr.contains("at least"));
    assert_eq!(exit.code, Some(1), "rate>1000 was not met");
    let ordered: f64 = result.trials.iter().map(|trial| trial.load.amount() * trial.seconds).sum();
    assert_within(server.finish().requests.len() as f64, 0.7 * ordered..=1.02 * ordered);
}

#[test]
fn a_refused_connection_is_a_result() {
    let closed = Port::new();
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {}", closed.url()));
    assert_eq!(
        (exit.code, result.capacity.per_second, result.capacity.limit),
        (Some(1), None, Limit::NoAnswer)
    );
    assert!(exit.stderr.contains("refused"));
}

#[test]
fn the_demo_finds_its_servers_capacity() {
    let folder = crate::Folder::new();
    let demo = crate::plimsoll(&folder, "demo --json -").after_shell(&format!("cd {}", folder.root())).exit();
    let result: CapacityResult = crate::read(&demo);
    assert_within(result.capacity.per_second, 300.0..=808.0);
    if cfg!(target_os = "linux") {
        assert_eq!(result.trials[0].figures.tiers[0].name, "demo-server");
    }
}

#[test]
fn the_latency_that_is_shown_is_the_one_required() {
    let (server, folder) = (Server::ok(), crate::Folder::new());
    let flags = "--trial 0.5s -r 100 --max-rate 100 --require p95<3s --markdown -";
    let exit = crate::plimsoll(&folder, &format!("capacity {} {flags}", server.url())).exit();
    assert!(exit.stdout.contains("| p95 latency |") && !exit.stdout.contains("p99 latency"));
    let flags = "--trial 0.5s -d 2s -r 100 --max-rate 100 --require p95<3s --html -";
    let page = crate::plimsoll(&folder, &format!("capacity {} {flags}", server.url())).exit();
    let chart =
        page.stdout.split_once("Second by second").and_then(|(_, rest)| rest.split("</figure>").next());
    assert!(chart.is_some_and(|chart| chart.contains("p95") && !chart.contains("p99")));
    let progress = exit.stderr.lines().find(|line| line.contains("100/s for")).unwrap();
    assert!(progress.contains(" p95 ") && !progress.contains("p99"), "{progress}");
}

#[test]
fn a_trial_fails_when_its_pages_do_however_many_assets_succeed() {
    let (pages, images) =
        (AtomicU64::new(0), String::from_iter((0..60).map(|n| format!("<img src=/{n}.png>"))));
    let server = Server::http(move |request| match &request.target[..] {
        "/" if pages.fetch_add(1, Ordering::Relaxed) % 3 == 0 => Response::status(500),
        "/" => Response::ok().header("content-type", "text/html").body(images.clone()),
        _ => Response::ok(),
    });
    let flags = "--page --trial 1s -r 10 --max-rate 10 --max-time 5s --require errors<5%";
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {} {flags}", server.url()));
    assert!(result.trials[0].breaches[0].observed.contains("of the pages"));
    assert_eq!((result.capacity.per_second, exit.code), (None, Some(1)));
}

#[test]
fn an_invalid_answer_exits_1_although_the_requirements_are_met() {
    let server = Server::http(|request| Response::status(if request.number % 20 == 0 { 200 } else { 500 }));
    let flags = "-r 100 --max-rate 100 --trial 1s -d 1s --require errors<99%";
    let (result, exit): (CapacityResult, _) = study(&format!("capacity {} {flags}", server.url()));
    assert!(result.requirements.iter().all(|judged| judged.passed), "{}", exit.stderr);
    assert_eq!((result.verdict.trust, exit.code), (Trust::Invalid, Some(1)), "{}", exit.stderr);
}
