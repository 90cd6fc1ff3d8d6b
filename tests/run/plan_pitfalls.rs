//! Plans that could give a wrong figure, or send the wrong thing, without anybody noticing.

use plimsoll_model::result::{FindingId, Trust};

use crate::plans::run;
use crate::support::{Folder, Plimsoll, Response, Server, assert_within, on_each_driver};

#[test]
fn a_link_to_another_host_takes_no_credentials_with_it() {
    on_each_driver(|io| {
        let other = Server::ok();
        let link = other.url();
        let server = Server::http(move |_| Response::ok().body(link.clone()));
        let plan = "auth: {bearer: t}\nsteps: [{get: /, extract: {next: {regex: '.+'}}}, {get: '${next}'}]";
        run(io, &server, plan, &format!("-n 1 --allow-host {}", other.address)).assert_all_ok(2);
        assert_eq!(server.finish().requests[0].header("authorization"), ["Bearer t"]);
        assert!(other.finish().requests[0].header("authorization").is_empty());
    });
}

#[test]
fn values_arrive_as_they_were_spelt_or_not_at_all() {
    on_each_driver(|io| {
        let server = Server::http(|_| Response::ok().body(r#"{"price": 10.0, "up": "..", "token": null}"#));
        let plan = "
scenarios:
  spelling: {steps: [{post: /, json: {é: 1, zip: 01234, v: [1.10]}, expect: {json: {$.price: 10}}}]}
  dots: {steps: [{get: /, extract: {id: {json: up}}}, {delete: '/items/${id}'}]}
  nothing: {steps: [{get: /, extract: {token: {json: token}}}]}";
        let ran = run(io, &server, plan, "-c 1 -n 3");
        assert_eq!(Vec::from_iter(ran.scenarios.iter().map(|scenario| scenario.ok)), [1, 0, 0]);
        let requests = server.finish().requests;
        assert_eq!(str::from_utf8(&requests[0].body), Ok(r#"{"é":1,"zip":"01234","v":[1.10]}"#));
        assert!(requests.iter().all(|request| request.method != "DELETE"));
    });
}

#[test]
fn a_step_that_never_ends_is_not_trusted() {
    on_each_driver(|io| {
        let server =
            Server::http(|request| if request.target == "/b" { Response::never() } else { Response::ok() });
        let ran = run(io, &server, "steps: [{get: /a}, {get: /b, require: [errors=0]}]", "-r 20 -d 1.5s");
        assert_eq!((ran.exit.code, ran.result.verdict.trust), (Some(1), Trust::Doubtful));
        assert!(
            ran.result.verdict.findings.iter().any(|finding| finding.id == FindingId::StarvedConnections)
        );
    });
}

#[test]
fn a_scenario_that_ends_early_keeps_its_rate_and_a_warm_up_keeps_the_load() {
    on_each_driver(|io| {
        let plan = "
scenarios:
  short: {load: {rate: 20, duration: 500ms}, steps: [{get: /}], require: [rate>12]}
  long: {load: {rate: 2, duration: 1500ms}, steps: [{get: /}]}";
        let ran = run(io, &Server::ok(), plan, "--warmup 500ms");
        assert_eq!(ran.exit.code, Some(0));
        assert_within(ran.requests.sent, 8..=23);
    });
}

#[test]
fn slips_in_the_inputs_are_named_before_any_load() {
    let (server, folder) = (Server::ok(), Folder::new());
    let plan = format!("base: {}\ndata: {{d: {{file: d.csv}}}}\nsteps: [{{get: '/${{d.b}}'}}]", server.url());
    let (plan, data) = (folder.write("plan.yaml", plan), folder.write("d.csv", "a,b\n1,2\n"));
    let exit = Plimsoll::new().flags(&format!("{plan} -n 1 --var whoo=x --csv {data}")).exit();
    assert!(exit.code == Some(2) && exit.stderr.contains("inputs"), "{}", exit.stderr);
    assert!(exit.stderr.contains("--var whoo has no effect"));

    folder.write("d.csv", "a,b\n1,\"2\n3,4\n");
    let exit = Plimsoll::new().flags(&format!("{plan} -n 1")).exit();
    assert!(exit.code == Some(2) && exit.stderr.contains("d.csv:2: a quote"), "{}", exit.stderr);
    assert_eq!(server.finish().request_count(), 0);
}

#[test]
fn what_a_user_would_lose_or_run_out_of_is_refused() {
    let (server, folder) = (Server::ok(), Folder::new());
    folder.write("rows.csv", "id\n1\n");
    for (plan, words) in [
        ("browser: {forget: [variables]}\nonce: [{get: /login}]\nsteps: [{get: /}]", "once steps"),
        (
            "data: {rows: {file: rows.csv, order: unique-per-user}}\nsteps: [{get: '/${rows.id}'}]",
            "next_row: rows",
        ),
    ] {
        let path = folder.write("plan.yaml", plan);
        Plimsoll::new().args(["run", &path, "--base", &server.url()]).exit().assert_refused(&[words]);
    }
    assert_eq!(server.finish().connection_count(), 0);
}
