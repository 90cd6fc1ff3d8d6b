//! Taurus's loads and criteria, held against what a server receives.

use plimsoll_model::result::EndedBy;

use crate::support::{Folder, Log, Plimsoll, Ran, Response, Server, assert_within, ms};

/// One user who sends 300 requests.
const SCRIPT: &str = r#"<jmeterTestPlan><hashTree><TestPlan/><hashTree><ThreadGroup>
<stringProp name="ThreadGroup.num_threads">1</stringProp>
<elementProp name="ThreadGroup.main_controller"><intProp name="LoopController.loops">300</intProp></elementProp>
</ThreadGroup><hashTree><HTTPSamplerProxy testname="/ok"><stringProp name="HTTPSampler.domain">127.0.0.1</stringProp>
<stringProp name="HTTPSampler.port">PORT</stringProp><stringProp name="HTTPSampler.path">/ok</stringProp>
</HTTPSamplerProxy><hashTree/></hashTree></hashTree></hashTree></jmeterTestPlan>"#;

/// The scenario `mixed` is a transaction of a 200 and a 502, and `page` a page with a missing image.
fn run(execution: &str, criteria: &str) -> (Ran, Log) {
    let server = Server::http(|request| {
        let response = match &request.target[..] {
            "/bad" => Response::status(502),
            "/page" => Response::ok().header("content-type", "text/html").body("<img src=/gone.png>"),
            "/gone.png" => Response::status(404),
            _ => Response::ok(),
        };
        response.after(ms(25))
    });
    let (folder, url) = (Folder::new(), server.url());
    folder.write("own.jmx", SCRIPT.replace("PORT", &server.address.port().to_string()));
    let scenario = |requests: &str| format!("{{default-address: '{url}', requests: [{requests}]}}");
    let (ok, mixed, page) =
        (scenario("/ok"), scenario("{transaction: both, do: [/ok, /bad]}"), scenario("/page"));
    let text = format!(
        "execution: [{execution}]\nscenarios: {{ok: {ok}, mixed: {mixed}, page: {page}, own: {{script: own.jmx}}}}\n\
         reporting: [{{module: passfail, criteria: [{criteria}]}}]"
    );
    (Plimsoll::new().args(["run", &folder.write("test.yml", text)]).result(), server.finish())
}

#[test]
fn a_ramp_does_not_cut_the_iterations_short() {
    let (_, log) = run("{scenario: ok, concurrency: 4, ramp-up: 200ms, iterations: 20}", "");
    assert_eq!(log.request_count(), 80);
}

#[test]
fn a_concurrency_alone_runs_a_script_once_for_each_user() {
    let (ran, log) = run("{scenario: own, concurrency: 4}", "fail of /ok>0");
    assert_eq!((log.request_count(), ran.exit.code), (4, Some(0)));
}

#[test]
fn hits_are_summed_over_their_window() {
    // A user sends at most 40 requests in a second.
    let (ran, _) = run("{scenario: ok, hold-for: 4s}", "hits<41 over 3s");
    assert_eq!((ran.ended_by, ran.exit.code), (EndedBy::Time, Some(0)));
}

#[test]
fn a_criterion_with_a_time_stops_the_test_unless_it_is_to_continue() {
    for (criterion, code) in [
        ("'rc5??>25% for 2s, stop as failed'", 1),
        ("rc502 of /bad>3 within 9s", 1),
        ("'fail>0 for 1s, stop as non-failed'", 0),
    ] {
        let (ran, _) = run("{scenario: mixed, hold-for: 50s}", criterion);
        assert_eq!((ran.ended_by, ran.exit.code), (EndedBy::Rule, Some(code)), "{criterion}");
        assert_within(ran.seconds, 1.0..20.0);
    }
    let (ran, _) = run(
        "{scenario: mixed, hold-for: 2s}",
        "'rc502>0 for 1s, continue as failed', 'rc502>0, stop as failed'",
    );
    assert_eq!((ran.ended_by, ran.exit.code), (EndedBy::Time, Some(1)));
}

#[test]
fn a_criterion_counts_only_the_samples_of_its_own_execution_and_not_their_assets() {
    let executions = "{scenario: mixed, iterations: 2}, {scenario: page, iterations: 3, criteria: [rc4*>0, rc5*>0 for 1s, hits>3]}";
    let (ran, log) = run(executions, "hits<9, hits>9, avg-rt of /page>9s");
    assert_eq!((log.request_count(), ran.result.requirements.len(), ran.exit.code), (10, 6, Some(0)));
}
