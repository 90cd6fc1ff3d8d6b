//! `--require` and the exit status.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use plimsoll_model::result::{FindingId, Trust};

use crate::support::{IoDriver, OK, Plimsoll, Response, Server, assert_within, ms, on_each_driver};

/// Takes 20 ms over each request, and fails one in ten.
fn imperfect() -> Server {
    Server::http(|request| Response::status(if request.number % 10 == 0 { 500 } else { 200 }).after(ms(20)))
}

#[test]
fn failures_alone_do_not_fail_the_run() {
    on_each_driver(|io| {
        let server = imperfect();
        let ran = io.run(&server.url(), "-c 5 -n 20").result();
        assert_eq!((ran.requests.failed, ran.exit.code), (2, Some(0)));
    });
}

#[test]
fn the_status_is_0_only_when_every_requirement_holds() {
    const HOLD: [&str; 5] = ["p99<10s", "mean>=20ms", "errors<11%", "errors<=2", "rate>1"];
    const FAIL: [&str; 5] = ["p50<20ms", "max<19ms", "errors<10%", "errors=0", "rate>250"];
    on_each_driver(|io| {
        for failing in [&[][..], &FAIL] {
            let server = imperfect();
            let required = HOLD.iter().chain(failing).flat_map(|requirement| ["--require", requirement]);
            let ran = io.run(&server.url(), "-c 5 -n 20").args(required).result();
            let judged = &ran.result.requirements;
            let failed: Vec<_> = judged.iter().filter(|it| !it.passed).map(|it| &it.requirement).collect();
            assert_eq!(failed, failing);
            assert_eq!(judged.len(), HOLD.len() + failing.len());
            assert_eq!(ran.exit.code, Some(if failing.is_empty() { 0 } else { 1 }));
        }
    });
}

#[test]
fn trusted_fails_a_run_of_errors() {
    on_each_driver(|io| {
        let server = Server::http(|request| Response::status(if request.number == 0 { 200 } else { 500 }));
        let ran = io.run(&server.url(), "-c 1 -n 50 --require trusted").result();
        assert_eq!((ran.requests.ok, ran.exit.code), (1, Some(1)));
    });
}

#[test]
fn a_requirement_on_a_figure_that_was_not_measured_fails() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::status(500));
        let ran = io.run(&server.url(), "-n 5 --require p99<10s").result();
        assert_eq!((ran.result.requirements[0].passed, ran.result.requirements[0].value), (false, None));
    });
}

#[test]
fn a_hang_at_the_end_fails_a_latency_requirement() {
    on_each_driver(|io| {
        // Two users' waits are too few to move the p99 of 300 samples, and the hang must fail it all the same.
        for (load, answered) in [("-r 100", 20), ("-c 2", 300)] {
            let server =
                Server::http(
                    move |request| if request.number < answered { Response::ok() } else { Response::never() },
                );
            let running = io.run(&server.url(), "-d 2s --require p99<500ms --json -").flags(load).start();
            let ran = running.wait().result();
            assert_eq!((ran.requests.failed, ran.exit.code), (0, Some(1)));
            assert_within(ran.latency_ms.p99, ..500.0);
            assert_within(ran.latency_at_least_ms.get("max").copied(), 500.0..);
            assert!(ran.finding(FindingId::ServerHung).is_some());
        }
    });
}

/// Every other page fails, and the others have 150 images.
fn gallery() -> Server {
    let pages = AtomicU64::new(0);
    let images: String = (0..150).map(|index| format!("<img src=/{index}.png>")).collect();
    Server::http(move |request| match &request.target[..] {
        "/" if pages.fetch_add(1, Ordering::Relaxed) % 2 == 1 => Response::status(500),
        "/" => Response::ok().header("content-type", "text/html").body(images.clone()),
        _ => Response::ok(),
    })
}

#[test]
fn assets_do_not_dilute_the_failures_of_pages() {
    let server = gallery();
    let ran = IoDriver::Poll.run(&server.url(), "--page -c 1 -n 10 --require errors<1%").result();
    assert_within(ran.requests.failed_share(), ..0.01);
    assert_eq!((&ran.result.requirements[0].observed[..], ran.exit.code), ("50% of the pages", Some(1)));
}

#[test]
fn assets_do_not_dilute_the_statuses_of_pages() {
    let server = gallery();
    let required = ["--require", "status(5xx)<10%", "--require", "status(5xx)<10% within 9s"];
    let ran = IoDriver::Poll.run(&server.url(), "--page -c 1 -n 10").args(required).result();
    assert_eq!(ran.result.requirements[0].observed, "50% of the pages");
    assert!(ran.result.requirements.iter().all(|judgement| !judgement.passed));
}

#[test]
fn a_step_is_timed_and_judged_with_its_redirects() {
    let server = Server::http(|request| match &request.target[..] {
        "/" => Response::status(302).header("location", "/a").after(ms(100)),
        "/a" => Response::status(302).header("location", "/b").after(ms(100)),
        _ => Response::ok().after(ms(100)),
    });
    let run = || IoDriver::Poll.run(&server.url(), "-L -c 2 -n 4 --require p50<290ms --require rate>10");
    let ran = run().result();
    assert_within(ran.result.requirements[0].value, 300.0..);
    assert!(ran.result.requirements.iter().all(|judgement| !judgement.passed));

    let summary = run().exit();
    let figure = |label: &str| {
        let line = summary.stdout.lines().find(|line| line.trim_start().starts_with(label)).unwrap();
        line.split_once("p50").unwrap().1.split_whitespace().find(|word| word.parse::<f64>().is_ok()).unwrap()
    };
    assert!(summary.stdout.contains(&format!("p50<290ms: {} ", figure("Latency"))));
    assert!(summary.stdout.contains(" steps/s with a p"), "{}", summary.stdout);
}

#[test]
fn an_invalid_result_fails_whatever_is_required_but_not_in_another_tools_mode() {
    let server = Server::http(|request| Response::status(if request.number % 100 == 0 { 200 } else { 500 }));
    for required in ["", "--require errors<99.5%"] {
        let ran = IoDriver::Poll.run(&server.url(), "-c 1 -n 200").flags(required).result();
        assert_eq!((ran.result.verdict.trust, ran.exit.code), (Trust::Invalid, Some(1)));
        assert!(ran.result.requirements.iter().all(|judgement| judgement.passed));
    }
    let junit = IoDriver::Poll.run(&server.url(), "-c 1 -n 200 --junit -").exit();
    assert!(junit.stdout.contains(r#"failures="1""#));
    assert_eq!(Plimsoll::new().flags("ab -n 200").args([server.url()]).exit().code, Some(0));
}

#[test]
fn requests_that_the_server_drops_are_a_doubt_and_are_named_beside_errors() {
    on_each_driver(|io| {
        let server = Server::scripted(|peer| {
            while let Some(request) = peer.request() {
                std::thread::sleep(ms(3));
                if request.number % 10 == 9 {
                    return;
                }
                peer.send(OK);
            }
        });
        let ran = io.run(&server.url(), "-c 1 -n 100 --require errors=0 --require trusted").result();
        assert_eq!((ran.requests.failed, ran.requests.dropped, ran.exit.code), (0, 11, Some(1)));
        assert!(ran.finding(FindingId::RequestsDropped).is_some());
        assert!(ran.result.requirements[0].observed.contains("dropped 11 requests"));
    });
}

#[test]
fn a_server_that_stalls_under_closed_load_is_not_trusted() {
    let began = Instant::now();
    let server = Server::http(move |_| {
        let into_second = ms(began.elapsed().subsec_millis().into());
        Response::ok().after(ms(600).saturating_sub(into_second).max(ms(1)))
    });
    let ran = IoDriver::Poll.run(&server.url(), "-c 4 -d 4 --require trusted").result();
    let finding = ran.finding(FindingId::ServerStalls).unwrap();
    assert!(finding.evidence.contains("coordinated omission") && finding.advice.contains("-r "));
    assert_eq!(ran.exit.code, Some(1));
}
