//! What a Taurus file becomes. The loads and bodies that are expected here are those of Taurus 1.17.

use plimsoll_model::Invalid;
use serde_json::{Value, json};

use crate::{Kind, Severity, Sources, Translation, translate};

/// Two thread groups: 3 users with a ramp and 50 loops, and 9 users who begin late and stop after 30 s.
fn script() -> String {
    let text = |name: &str, value: &str| format!("<stringProp name=\"{name}\">{value}</stringProp>");
    let group = |name: &str, users: &str, loops: &str, more: String| {
        let request = text("HTTPSampler.domain", "a.test") + &text("HTTPSampler.path", &format!("/{name}"));
        format!(
            "<ThreadGroup testname=\"{name}\">{}{more}\n<elementProp name=\"ThreadGroup.main_controller\">{}</elementProp>\
             </ThreadGroup>\n<hashTree><HTTPSamplerProxy testname=\"/{name}\">{request}</HTTPSamplerProxy><hashTree/>\n\
             <HTTPSamplerProxy testname=\"off {name}\" enabled=\"false\">{request}</HTTPSamplerProxy><hashTree/></hashTree>\n",
            text("ThreadGroup.num_threads", users),
            text("LoopController.loops", loops),
        )
    };
    let timed = text("ThreadGroup.scheduler", "true")
        + &text("ThreadGroup.duration", "30")
        + &text("ThreadGroup.delay", "2");
    let groups = group("a", "3", "50", text("ThreadGroup.ramp_time", "7")) + &group("b", "9", "9", timed);
    format!("<jmeterTestPlan><hashTree><TestPlan/><hashTree>{groups}</hashTree></hashTree></jmeterTestPlan>")
}

fn translated(text: &str) -> Result<Translation, Invalid> {
    let files = |path: &str, _: u64| match path {
        "own.jmx" => Ok(script().into_bytes()),
        "more.yml" => Ok(b"included-configs: [more.yml]\n$execution: [{iterations: 7}]".to_vec()),
        "rows.csv" => Ok(b"name\n\"ann\"\n".to_vec()),
        "a.json" | "b.txt" => Ok(b"{}".to_vec()),
        _ => Err(Invalid::new(format!("there is no {path}"), "add it")),
    };
    let environment = |name: &str| (name == "MINUTES").then(|| "2".to_owned());
    let (properties, variables, hosts) = (&[], &[], &[]);
    let sources = Sources {
        files: &files,
        environment: &environment,
        properties,
        variables,
        hosts,
        has_base: false,
        page: false,
    };
    translate(Kind::Taurus, "file", text.as_bytes(), sources)
}

fn plan(text: &str) -> Value {
    plimsoll_formats::yaml::read("plan", &translated(text).unwrap().plan).unwrap()
}

fn remarks(text: &str, weight: Severity) -> String {
    let all = translated(text).unwrap().remarks;
    all.iter().filter(|remark| remark.severity == weight).map(|remark| format!("{remark}\n")).collect()
}

fn with_load(load: &str, scenario: &str) -> Value {
    plan(&format!("execution: {{scenario: {scenario}, {load}}}"))
}

fn of_request(keys: &str) -> String {
    format!(
        "execution:\n  scenario:\n    retrieve-resources: false\n    requests:\n    - {{url: 'http://a.test/', {keys}}}"
    )
}

const ONE_REQUEST: &str = "{requests: ['http://a.test/']}";

#[test]
fn the_load_of_requests_is_the_one_that_taurus_gives_jmeter() {
    let stairs = json!([{"duration": "0s", "users": 2}, {"duration": "2s", "users": 2}, {"duration": "0s", "users": 4}]);
    for (load, expected) in [
        ("concurrency: 4", json!({"users": 4, "iterations_each": 1})),
        (
            "concurrency: 4, ramp-up: 1s, iterations: 20",
            json!({"users": 4, "ramp": "1s", "iterations_each": 20}),
        ),
        (
            "concurrency: 4, ramp-up: 4s, steps: 2, iterations: 20",
            json!({"users": 4, "ramp": "4s", "iterations_each": 20}),
        ),
        ("concurrency: 4, ramp-up: 4s, steps: 2", json!({"stages": stairs, "duration": "4s"})),
        ("concurrency: 4, ramp-up: 1s", json!({"users": 4, "ramp": "1s", "duration": "1s"})),
        (
            "ramp-up: 1s, hold-for: 2s, iterations: 3",
            json!({"users": 1, "duration": "3s", "iterations_each": 3}),
        ),
        ("hold-for: '${MINUTES}m', iterations: -1", json!({"users": 1, "duration": "2m"})),
        ("hold-for: 9, throughput: 5", json!({"rate": "5/s", "users": 1, "duration": "9s"})),
    ] {
        assert_eq!(with_load(load, ONE_REQUEST)["load"], expected, "{load}");
    }
    // The schedule of `throughput` ends with the ramp, and ends the test.
    assert_eq!(
        with_load("ramp-up: 4s, iterations: 90, throughput: 5", ONE_REQUEST)["load"]["duration"],
        "4s"
    );
}

#[test]
fn a_scripts_thread_groups_keep_only_their_ramps_and_their_shares() {
    for (load, a, b) in [
        (
            "concurrency: 4",
            json!({"users": 1, "iterations_each": 1}),
            json!({"users": 3, "iterations_each": 1}),
        ),
        // Python rounds 1.5 up and 4.5 down.
        (
            "concurrency: 6, iterations: 2",
            json!({"users": 2, "ramp": "7s", "iterations_each": 2}),
            json!({"users": 4, "iterations_each": 2}),
        ),
        (
            "hold-for: 10s",
            json!({"users": 3, "ramp": "7s", "duration": "17s"}),
            json!({"users": 9, "duration": "10s"}),
        ),
        (
            "hold-for: 10s, ramp-up: 0s",
            json!({"users": 3, "duration": "10s"}),
            json!({"users": 9, "duration": "10s"}),
        ),
        (
            "concurrency: '${__P(n,2)}', ramp-up: 0s",
            json!({"users": 2, "iterations_each": 1}),
            json!({"users": 2, "iterations_each": 1}),
        ),
    ] {
        let scenarios = &with_load(load, "own.jmx")["scenarios"];
        assert_eq!((&scenarios["a"]["load"], &scenarios["b"]["load"]), (&a, &b), "{load}");
    }
    assert_eq!(with_load("", "own.jmx")["scenarios"]["a"]["load"]["iterations_each"], 50);
    let plain = plan("modules: {jmeter: {force-ctg: false}}\nexecution: {scenario: own.jmx, concurrency: 4}");
    assert_eq!(plain["scenarios"]["a"]["load"]["iterations_each"], 50);
}

#[test]
fn executions_run_sequentially_but_their_thread_groups_do_not() {
    let text = format!(
        "modules: {{local: {{capacity: 1}}}}\nexecution: [{{scenario: own.jmx}}, {{scenario: {ONE_REQUEST}}}]"
    );
    let scenarios = &plan(&text)["scenarios"];
    assert_eq!((&scenarios["b"]["after"], &scenarios["main"]["after"]), (&Value::Null, &json!(["a", "b"])));
}

#[test]
fn each_distributed_server_has_the_whole_load() {
    let scenarios = &with_load("concurrency: 5, distributed: [x, y]", ONE_REQUEST)["scenarios"];
    assert_eq!([&scenarios["main"]["load"]["users"], &scenarios["main 2"]["load"]["users"]], [5, 5]);
}

#[test]
fn a_body_is_a_form_only_if_it_is_flat_and_not_said_to_be_json() {
    for (keys, key, expected) in [
        ("body: {a: b, e: 12e4}", "form", json!({"a": "b", "e": "12e4"})),
        ("body: {a: b}, headers: {Content-Type: text/xml}", "form", json!({"a": "b"})),
        ("body: {a: yes}, headers: {content-type: Application/JSON}", "body", json!(r#"{"a": true}"#)),
        ("body: {a: null}", "body", json!(r#"{"a": null}"#)),
        ("body: {a: [1]}", "body", json!(r#"{"a": [1]}"#)),
        ("body: true", "body", json!("true")),
        ("body-file: a.json", "file", json!("a.json")),
    ] {
        let text = of_request(&format!("method: POST, {keys}"));
        assert_eq!(
            (&plan(&text)["steps"][0][key], &remarks(&text, Severity::Warning)[..]),
            (&expected, ""),
            "{keys}"
        );
    }
    let put = &plan(&of_request("method: PUT, upload-files: [{path: b.txt, param: f}, {path: a.json}]"))["steps"]
        [0];
    assert_eq!([&put["file"], &put["headers"]["Content-Type"]], ["b.txt", "text/plain"]);
}

#[test]
fn json_that_taurus_would_send_as_a_form_is_kept_with_a_warning() {
    for kind in ["application/json; charset=utf-8", "application/vnd.api+json"] {
        let text = of_request(&format!("method: POST, body: {{a: b}}, headers: {{Content-Type: '{kind}'}}"));
        assert_eq!(plan(&text)["steps"][0]["body"], r#"{"a": "b"}"#);
        assert!(remarks(&text, Severity::Warning).contains("Taurus sends it as a form"));
    }
}

#[test]
fn a_script_is_modified_and_gets_the_scenarios_headers() {
    let changes = "{disable: '/[!b]', enable: ['off ?'], set-prop: {'/b>HTTPSampler.path': '/c?d&e', '/b>HTTPSampler.port': 81}}";
    let plan = with_load("", &format!("{{script: own.jmx, headers: {{X-A: b}}, modifications: {changes}}}"));
    let urls = |name: &str| {
        Vec::from_iter(plan["scenarios"][name]["steps"].as_array().unwrap().iter().map(|step| &step["get"]))
    };
    assert_eq!(urls("a"), ["/a"]);
    assert_eq!(urls("b"), ["http://a.test:81/c?d&e", "/b"]);
    assert_eq!(plan["headers"]["X-A"], "b");
}

#[test]
fn files_and_documents_are_merged_as_taurus_merges_them() {
    let text = format!(
        "included-configs: [more.yml, more.yml]\n~execution:\n- scenario: a\nscenarios:\n\ta: {ONE_REQUEST}\n---\n\
         scenarios: {{a: {{~requests: ['http://b.test/']}}}}"
    );
    let plan = plan(&text);
    assert_eq!((&plan["load"]["iterations_each"], &plan["base"]), (&json!(7), &json!("http://b.test")));
}

#[test]
fn an_included_scenario_gives_its_requests_but_not_its_headers() {
    let text = "execution: {scenario: a}\nscenarios:\n  a: {variables: {v: outer}, requests: [{include-scenario: b}]}\n  \
                b: {variables: {v: inner}, headers: {X-B: c}, requests: ['http://a.test/${v}']}";
    let written = translated(text).unwrap().plan;
    assert!(written.contains("outer") && !written.contains("inner") && !written.contains("X-B"), "{written}");
    assert!(remarks(text, Severity::Warning).contains("file:4: as in Taurus, a scenario's headers"));
}

#[test]
fn a_data_sources_quotes_are_data_by_default() {
    let table = |keys: &str| {
        let scenario =
            format!("{{data-sources: [{{path: rows.csv, {keys}}}], requests: ['http://a.test/${{name}}']}}");
        with_load("", &scenario)["data"]["rows"].clone()
    };
    assert_eq!([&table("")["plain"], &table("quoted: true")["plain"]], [&json!(true), &Value::Null]);
}

#[test]
fn what_would_change_the_load_is_refused_by_name_with_its_line() {
    let execution = format!("execution: [{{scenario: {ONE_REQUEST}}}]\n");
    for (text, words) in [
        (format!("{execution}settings:\n  proxy: {{address: 'http://p.test'}}"), "file:3: the key proxy"),
        (
            format!("{execution}modules:\n  jmeter: {{properties: {{httpclient4.retrycount: 1}}}}"),
            "file:3: the property httpclient4.retrycount",
        ),
        (format!("{execution}modules: {{jmeter: {{cmdline: -H proxy}}}}"), "file:2: of JMeter's cmdline"),
        (format!("{execution}services: [shellexec]"), "file:2: the service shellexec"),
        (format!("execution:\n  scenario: {ONE_REQUEST}\n  start-at: '23:00'"), "file:3: the key start-at"),
        (of_request("protocol: grpc"), "file:5: the protocol grpc"),
        (of_request("random-source-ip: true"), "random-source-ip"),
        (of_request("assert-xpath: [{xpath: //a, validate-xml: true}]"), "file:5: the key validate-xml"),
        (
            of_request("extract-boundary: {a: {left: b, right: c, subject: request-headers}}"),
            "file:5: the subject request-headers",
        ),
    ] {
        assert!(remarks(&text, Severity::Unsupported).contains(words), "{text}");
    }
}

#[test]
fn what_has_no_effect_is_silent_and_what_taurus_ignores_gives_a_warning() {
    let quiet = format!(
        "execution: {{scenario: {ONE_REQUEST}, files: [a], env: {{JVM_ARGS: b}}}}\nsettings: {{check-updates: false, proxy: {{}}}}\n\
         modules: {{jmeter: {{path: a, jpgc.repo: b}}, console: {{disable: true}}}}\nreporting: [final-stats]\n\
         services: [monitoring, {{module: shellexec, run-at: cloud}}]"
    );
    assert_eq!(translated(&quiet).unwrap().remarks, []);
    for keys in [
        "heders: {a: b}",
        "assert: [{contains: a, heders: b}]",
        "extract-regexp: {a: {regexp: b, heders: c}}",
    ] {
        assert!(remarks(&of_request(keys), Severity::Warning).contains("file:5: the key heders"), "{keys}");
    }
}

fn with_criterion(criterion: &str) -> String {
    let requests = "[{url: 'http://a.test/', label: log in}, 'http://a.test/b']";
    format!(
        "execution: {{scenario: {{requests: {requests}}}}}\nreporting:\n- module: passfail\n  criteria:\n  - {criterion}"
    )
}

#[test]
fn each_criterion_becomes_the_requirement_that_it_does_not_happen() {
    for (criterion, requirement) in [
        ("p95>500ms, stop as failed", "steps: p95<=500ms with failures"),
        ("avg-rt of log in>=2s500ms for 10s", "log in: mean<2500ms with failures grace 10s else stop"),
        ("stdev-rt>0.5", "steps: stdev<=500ms with failures"),
        ("rc500>20 for 5s, stop as failed", "steps: status(500)<=20 grace 5s else stop"),
        ("rc4??>20% within 1m, continue", "steps: status(4xx)<=20% within 60s"),
        ("rc5*>=1 over 3s, stop as non-failed", "steps: status(5xx)<1 over 3s else stop and warn"),
        ("rc*04=2, continue as non-failed", "steps: status(x04)!=2 else warn"),
        ("hits<30 over 3s", "steps: count>=30 over 3s else stop"),
        ("'Too few: succ<99.9%'", "steps: errors<=0.1%"),
        ("success<10", "steps: successes>=10"),
        ("failures>0.5", "steps: errors<=0"),
        ("bytes>1kB for 2s, continue", "bytes<=1024/s grace 2s"),
        ("avg-lt>1", "first_byte<=1000ms"),
        ("avg-ct>100ms", "connect<=100ms"),
        ("concurrency>${MINUTES}", "users<=2"),
        ("fail of http://a.test/b>1%", "http://a.test/b: errors<=1%"),
        (
            "{subject: p99.9, label: 'http://a.test/b', condition: '>', threshold: 1s, logic: over, timeframe: 5, stop: no}",
            "http://a.test/b: p99.9<=1000ms with failures over 5s",
        ),
    ] {
        let text = with_criterion(criterion);
        assert_eq!(
            (&plan(&text)["require"], translated(&text).unwrap().remarks),
            (&json!([requirement]), Vec::new())
        );
    }
    assert_eq!(plan(&with_criterion("fail of http://a.test/b>1%"))["steps"][1]["name"], "http://a.test/b");
}

#[test]
fn a_criterion_that_cannot_be_evaluated_says_why() {
    for (criterion, words) in [
        ("fail of logon>1%", "labelled \"logon\""),
        ("bytes of log in>1MB", "whole test"),
        ("rcException>1", "no HTTP status"),
        ("speed>1", "none of Taurus's subjects"),
        ("avg-rt>5%", "not a time"),
        ("fail>1%, halt", "not of the form"),
        ("{class: bzt.modules.monitoring.MonitoringCriteria}", "MonitoringCriteria"),
    ] {
        let said = remarks(&with_criterion(criterion), Severity::Unsupported);
        assert!(said.starts_with("file:5:") && said.contains(words), "{criterion}: {said}");
    }
}

#[test]
fn a_criterion_that_taurus_takes_in_spite_of_its_spelling_runs_with_a_warning() {
    for (criterion, requirement, words) in [
        ("rc5xx>1% for 2s", "steps: status(5xx)<=1% grace 2s else stop", "any digit"),
        ("fail>1% for 2s, stop as fail", "steps: errors<=1% grace 2s else stop", "\"as fail\" is ignored"),
        ("fail>1%, continue as non-failed.", "steps: errors<=1% else warn", "\".\" is ignored"),
    ] {
        let text = with_criterion(criterion);
        assert_eq!(plan(&text)["require"], json!([requirement]));
        assert!(remarks(&text, Severity::Warning).contains(words), "{criterion}");
    }
}

#[test]
fn a_criterion_that_cannot_be_evaluated_stops_a_run_only_if_it_could_fail_or_stop_the_test() {
    for (rest, weight) in [
        (" for 2s, continue as non-failed", Severity::Warning),
        (", stop as non-failed", Severity::Warning),
        (" for 2s, stop as non-failed", Severity::Unsupported),
        (" for 2s, continue as failed", Severity::Unsupported),
    ] {
        let said = translated(&with_criterion(&format!("avg-lt of log in>1s{rest}"))).unwrap().remarks;
        assert_eq!(Vec::from_iter(said.iter().map(|remark| remark.severity)), [weight], "{rest}");
    }
}

#[test]
fn jmeters_logs_and_its_own_defaults_are_no_reason_to_refuse_a_file() {
    let text = "modules:\n  jmeter:\n    cmdline: --loglevel DEBUG -Lorg.apache=INFO -e -o report -J users=3 --jmeterproperty=n=4\n    \
                properties: {httpclient4.retrycount: 0, https.use.cached.ssl.context: true, httpsampler.max_buffer_size: 9}\n\
                settings: {ramp-up-exclude: false}\n\
                execution: {concurrency: '${__P(users)}', iterations: '${__P(n)}', scenario: {requests: [{url: 'http://a.test/', jsr223: []}]}}";
    assert_eq!(translated(text).unwrap().remarks, []);
    assert_eq!(plan(text)["load"], json!({"users": 3, "iterations_each": 4}));
    let excluded = text.replace("exclude: false", "exclude: true");
    assert!(remarks(&excluded, Severity::Warning).contains("the ramp counts in the results"));
    let refused = remarks(&text.replace("-e ", "-a hunter2 -e "), Severity::Unsupported);
    assert_eq!(refused, "file:3: of JMeter's cmdline, -a is not supported, so it is left out\n");
}

#[test]
fn throughput_is_refused_where_an_endless_loop_would_run_free_of_it() {
    let refused = |block: &str, last: &str| {
        let requests = format!("[{{{block}, do: ['http://a.test/', {last}]}}]");
        let text = format!("execution: {{throughput: 5, hold-for: 9, scenario: {{requests: {requests}}}}}");
        remarks(&text, Severity::Unsupported).contains("endless loop")
    };
    assert!(refused("loop: forever", "'http://a.test/b'") && refused("while: 'true'", "'http://a.test/b'"));
    assert!(!refused("loop: 3", "'http://a.test/b'") && !refused("loop: forever", "{action: continue}"));
}

#[test]
fn concurrency_is_not_evaluated_under_throughput() {
    let paced = with_criterion("concurrency<5").replace("execution: {", "execution: {throughput: 9, ");
    assert!(remarks(&paced, Severity::Unsupported).contains("under `throughput`"));
}

#[test]
fn transactions_are_among_the_samples() {
    let grouped =
        with_criterion("hits<5").replace("'http://a.test/b'", "{transaction: t, do: ['http://a.test/b']}");
    assert_eq!(plan(&grouped)["require"], json!(["steps+groups: count>=5"]));
}

#[test]
fn the_criteria_of_an_execution_or_its_scenario_are_about_it_alone() {
    let text = "reporting: [passfail]\nexecution: [{scenario: a, criteria: [fail>0]}, {scenario: b}]\nscenarios:\n  \
                a: {requests: ['http://a.test/']}\n  \
                b: {requests: [{transaction: pay, do: ['http://a.test/']}], criteria: {Slow: p90 of pay>1s}}\n  \
                unused: {requests: ['http://a.test/'], criteria: [hits<9]}";
    assert_eq!(plan(text)["require"], json!(["a/steps: errors<=0", "b/pay: p90<=1000ms with failures"]));
}
