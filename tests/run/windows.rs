//! Requirements on statuses, in windows, and those that stop the run. Their logic is tested in virtual time, in `study`.

use plimsoll_model::result::{EndedBy, Status};

use crate::support::{Folder, Plimsoll, Ran, Response, Server, assert_within, ms, on_each_driver};

/// Takes 10 ms over each request, and answers 503 after the twentieth.
fn collapsing() -> Server {
    Server::http(|request| Response::status(if request.number < 20 { 200 } else { 503 }).after(ms(10)))
}

fn passed(ran: &Ran) -> Vec<bool> {
    ran.result.requirements.iter().map(|judgement| judgement.passed).collect()
}

#[test]
fn statuses_and_amounts_are_held_to_their_limits() {
    const HOLD: [&str; 9] = [
        "status(503)=5",
        "status(5xx)<=20%",
        "status(404)=0",
        "count=25",
        "successes=20",
        "bytes>500B",
        "stdev<10s",
        "first_byte>=10ms",
        "connect<10s",
    ];
    let server = collapsing();
    let required = HOLD.iter().chain(&["status(x03)<5", "count!=25"]).flat_map(|text| ["--require", text]);
    let ran = Plimsoll::new().args([server.url()]).flags("-c 1 -n 25").args(required).result();
    assert_eq!((passed(&ran), ran.exit.code), ([&[true; 9][..], &[false; 2]].concat(), Some(1)));
}

#[test]
fn a_broken_requirement_stops_the_run_and_the_result_says_so() {
    on_each_driver(|io| {
        let server = collapsing();
        let required = ["--require", "status(5xx)<50% grace 2s else stop", "--require", "users=2 over 1s"];
        let ran = io.run(&server.url(), "-c 2 -t 2 -d 50").args(required).result();
        assert_eq!((ran.ended_by, ran.interrupted, ran.exit.code), (EndedBy::Rule, false, Some(1)));
        assert_within(ran.seconds, 2.0..20.0);
        assert_eq!(passed(&ran), [false, true]);
        assert!(ran.monitored[0].failure.unwrap().stopped_the_run);
        assert!(ran.result.requirements[0].observed.ends_with("this stopped the run"));
    });
}

#[test]
fn a_warning_may_stop_the_run_without_failing_it() {
    let server = Server::http(|_| Response::ok().after(ms(10)));
    let exit = Plimsoll::new()
        .args([&server.url(), "--require", "count<5 else stop and warn"])
        .flags("-c 1 -d 50")
        .exit();
    assert_eq!(exit.code, Some(0));
    assert!(
        exit.stdout.contains("Warning") && exit.stdout.contains("this stopped the run"),
        "{}",
        exit.stdout
    );
}

#[test]
fn a_step_has_the_status_of_its_last_response_and_not_those_of_its_assets() {
    let server = Server::http(|request| match &request.target[..] {
        "/old" => Response::status(302).header("location", "/page"),
        "/page" => Response::ok().header("content-type", "text/html").body("<img src=/gone.png>"),
        "/gone.png" => Response::status(404),
        _ => Response::status(429),
    });
    let plan = format!(
        "base: {}\non_error: continue\nsteps:\n- {{page: /old, name: home}}\n- group: pay\n  steps: [{{get: /busy}}, {{get: /page}}]\n\
         require: ['home: status(200)=100% within 5s', 'steps: status(404)=0 within 5s', 'steps: count=6', \
         'pay: status(429)=2', 'status(404)=0 within 5s']",
        server.url()
    );
    let folder = Folder::new();
    let ran = Plimsoll::new().args([folder.write("plan.yaml", plan)]).flags("-c 1 -n 2").result();
    assert_eq!(passed(&ran), [true, true, true, true, false]);
    assert_eq!(ran.part("home").unwrap().statuses, [(Status(200), 2)].into());
}

#[test]
fn junit_tells_a_warning_and_a_window_that_was_not_judged_from_a_pass() {
    let server = Server::http(|_| Response::ok());
    let required = ["--require", "count<2 else warn", "--require", "errors=0 over 1h"];
    let exit = Plimsoll::new().args([server.url()]).flags("-c 1 -n 5 --junit -").args(required).exit();
    assert_eq!(exit.code, Some(0));
    for words in
        [r#"failures="0" errors="0" skipped="1""#, "Warning, not met: 5", r#"<skipped message="not judged"#]
    {
        assert!(exit.stdout.contains(words), "{}", exit.stdout);
    }
}

#[test]
fn a_report_shows_the_latency_that_is_required_of_all_steps_with_their_failures() {
    let server = Server::http(|request| match &request.target[..] {
        "/slow" => Response::status(500).after(ms(200)),
        _ => Response::ok(),
    });
    let plan = format!(
        "base: {}\non_error: continue\nsteps: [{{get: /}}, {{get: /slow}}]\nrequire: ['steps: p95<1ms with failures']",
        server.url()
    );
    let folder = Folder::new();
    let exit = Plimsoll::new().args([folder.write("plan.yaml", plan)]).flags("-c 1 -n 2 --markdown -").exit();
    let report = &exit.stdout;
    let (_, rest) = report.split_once("with a p95 of ").expect(report);
    let figure = rest.split(' ').next().unwrap();
    assert!(
        report.contains("| p95 latency |")
            && report.contains(&format!("NOT MET**: steps: p95<1ms with failures: {figure} ")),
        "{report}"
    );
}
