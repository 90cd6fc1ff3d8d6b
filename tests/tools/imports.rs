//! JMeter, Taurus, HAR and curl files. Each is run as it is and as it imports, and both must send the same.

use std::time::Duration;

use crate::lines;
use crate::support::{Exit, Folder, Log, Plimsoll, Request, Response, Server};

fn site(request: &Request) -> Response {
    let page = Response::ok().header("content-type", "text/html");
    match &request.target[..] {
        "/page" => {
            page.header("set-cookie", "s=1").body("<link rel=stylesheet href=/a.css><b>id7</b><b>id8</b>")
        }
        "/a.css" => {
            Response::ok().header("cache-control", "max-age=60").body("@import 'b.css'; a{b:url(c.png)}")
        }
        "/moved" => Response::status(302).header("location", "/page"),
        "/bad" => Response::status(500),
        _ => Response::ok(),
    }
}

fn folder_with(name: &str, text: &str, server: &Server) -> (Folder, String) {
    let folder = Folder::new();
    folder.write("users.csv", "ann,1\nbo,2\n");
    let path = folder.write(name, text.replace("PORT", &server.address.port().to_string()));
    (folder, path)
}

fn run(name: &str, text: &str, flags: &str) -> (Exit, Log) {
    let server = Server::http(site);
    let (_folder, path) = folder_with(name, text, &server);
    (Plimsoll::new().args(["run", &path]).flags(flags).exit(), server.finish())
}

#[track_caller]
fn sent(name: &str, text: &str, flags: &str) -> Log {
    let (exit, direct) = run(name, text, flags);
    assert_eq!(exit.code, Some(0));
    let server = Server::http(site);
    let (folder, path) = folder_with(name, text, &server);
    let imported = Plimsoll::new().args(["import", &path]).exit();
    let exit =
        Plimsoll::new().args(["run", &folder.write("plan.yaml", &imported.stdout)]).flags(flags).exit();
    assert_eq!((exit.code, lines(&server.finish())), (Some(0), lines(&direct)), "{}", imported.stdout);
    direct
}

fn element(kind: &str, properties: &[(&str, &str)], inside: &str, below: &str) -> String {
    let property = |(name, value): &(&str, &str)| format!("<stringProp name=\"{name}\">{value}</stringProp>");
    let properties: String = properties.iter().map(property).collect();
    format!(
        "<{kind} testclass=\"{kind}\" testname=\"a {kind}\">{properties}{inside}</{kind}>\n<hashTree>{below}</hashTree>"
    )
}

fn sampler(kind: &str, path: &str, below: &str) -> String {
    let properties =
        [("HTTPSampler.domain", "127.0.0.1"), ("HTTPSampler.path", path), ("HTTPSampler.method", "GET")];
    element(kind, &properties, "<intProp name=\"HTTPSampler.port\">PORT</intProp>", below)
}

fn get(path: &str) -> String {
    sampler("HTTPSamplerProxy", path, "")
}

/// One user who does the steps twice. Its numbers are of each type, and it has no `continue_forever`.
fn jmx(steps: &str) -> String {
    let numbers = "<longProp name=\"ThreadGroup.num_threads\">1</longProp>\
        <elementProp name=\"ThreadGroup.main_controller\" elementType=\"LoopController\">\
        <intProp name=\"LoopController.loops\">2</intProp></elementProp>";
    let group = element("ThreadGroup", &[("ThreadGroup.on_sample_error", "continue")], numbers, steps);
    let plan = element("TestPlan", &[], "", &group);
    format!(
        "<?xml version=\"1.0\"?>\n<jmeterTestPlan version=\"1.2\"><hashTree>{plan}</hashTree></jmeterTestPlan>"
    )
}

#[test]
fn jmeters_data_extractors_and_controllers_shape_the_requests() {
    let regex = [
        ("RegexExtractor.refname", "id"),
        ("RegexExtractor.regex", r"id(\d)"),
        ("RegexExtractor.template", "$1$"),
        ("RegexExtractor.match_number", "-1"),
    ];
    let each = [
        ("ForeachController.inputVal", "id"),
        ("ForeachController.returnVal", "one"),
        ("ForeachController.useSeparator", "true"),
    ];
    let steps = [
        element(
            "CSVDataSet",
            &[("filename", "users.csv"), ("variableNames", "user,n"), ("delimiter", ",")],
            "",
            "",
        ),
        element("OnceOnlyController", &[], "", &get("/login/${__P(realm,home)}")),
        sampler("HTTPSampler", "/page", &element("RegexExtractor", &regex, "", "")),
        element("ForeachController", &each, "", &get("/${user}/${one}")),
        get("/bad"),
        element("ResultCollector", &[], "", ""),
    ];
    let expected = "/login/home /page /ann/7 /ann/8 /bad /page /bo/7 /bo/8 /bad";
    let log = sent("a.jmx", &jmx(&steps.concat()), "");
    assert_eq!(Vec::from_iter(log.requests.iter().map(|request| &request.target[..])).join(" "), expected);
}

#[test]
fn jmeters_misspelt_assertion_is_checked() {
    let strings = "<collectionProp name=\"Asserion.test_strings\"><stringProp name=\"1\">WORD</stringProp></collectionProp>";
    let kind = [("Assertion.test_field", "Assertion.response_data"), ("Assertion.test_type", "16")];
    let plan = jmx(&sampler("HTTPSamplerProxy", "/page", &element("ResponseAssertion", &kind, strings, "")));
    assert_eq!(
        ["id7", "id9"].map(|word| run("a.jmx", &plan.replace("WORD", word), "").0.code),
        [Some(0), Some(1)]
    );
}

#[test]
fn a_property_is_given_with_j() {
    let (_, log) = run("a.jmx", &jmx(&get("/${__P(where,here)}")), "-Jwhere=there");
    assert_eq!(lines(&log), ["GET /there"; 2]);
}

#[test]
fn what_cannot_run_stops_the_run_unless_it_is_skipped() {
    let plan = jmx(&(get("/a") + &element("JDBCSampler", &[], "", "")));
    let (exit, log) = run("a.jmx", &plan, "");
    exit.assert_refused(&["a.jmx:5", "JDBC", "--skip-unsupported"]);
    assert_eq!(log.connection_count(), 0);
    assert_eq!(lines(&run("a.jmx", &plan, "--skip-unsupported").1), ["GET /a"; 2]);
    let imported =
        Plimsoll::new().args(["import", &Folder::new().write("a.jmx", plan.replace("PORT", "1"))]).exit();
    assert!(imported.stdout.contains("# LEFT OUT") && imported.stderr.contains("JDBC"));
}

#[test]
fn an_undefined_variable_is_named() {
    run("a.jmx", &jmx(&get("/${nobody}")), "").0.assert_refused(&["nobody", "a.jmx:"]);
}

#[test]
fn an_entity_is_never_fetched() {
    let doctype = "?>\n<!DOCTYPE a [<!ENTITY e SYSTEM \"http://127.0.0.1:PORT/entity\">]>";
    let (exit, log) = run("a.jmx", &jmx(&get("/&e;")).replace("?>", doctype), "");
    exit.assert_refused(&["a.jmx"]);
    assert_eq!(log.connection_count(), 0);
}

const SCENARIO: &str = "scenarios:\n  a:\n    default-address: http://127.0.0.1:PORT\n    requests:";

#[test]
fn taurus_fetches_assets_caches_keeps_cookies_and_follows_by_default() {
    let log =
        sent("a.yml", &format!("execution: {{iterations: 1, scenario: a}}\n{SCENARIO} [/moved, /page]"), "");
    assert_eq!(lines(&log)[..5], ["GET /moved", "GET /page", "GET /a.css", "GET /b.css", "GET /page"]);
    assert_eq!(lines(&log).iter().filter(|line| *line == "GET /a.css").count(), 1);
    assert_eq!(log.requests[4].header("cookie"), ["s=1"]);
}

#[test]
fn taurus_honours_throughput_with_iterations() {
    let plan = format!(
        "execution:\n- {{concurrency: 2, iterations: 3, throughput: 10, scenario: a}}\n{SCENARIO} [/a]"
    );
    let log = sent("a.yml", &plan, "");
    assert_eq!(log.request_count(), 6);
    assert!(log.requests[5].after - log.requests[0].after > Duration::from_millis(250));
}

#[test]
fn a_recording_leaves_third_parties_and_pseudo_headers_out() {
    let entry = |url: &str, kind: &str| {
        let headers =
            serde_json::json!([{"name": ":authority", "value": "x"}, {"name": "X-A", "value": "${b}"}]);
        serde_json::json!({
            "request": {"method": "GET", "url": url, "httpVersion": "h2", "headers": headers},
            "response": {"status": 200, "content": {"mimeType": kind}},
        })
    };
    let entries = [
        entry("http://127.0.0.1:PORT/page", "text/html"),
        entry("http://127.0.0.2:PORT/ad.js", "text/javascript"),
        entry("http://127.0.0.1:PORT/logo.png", "image/png"),
    ];
    let har = format!("\u{feff}{}", serde_json::json!({"log": {"entries": entries}}));
    let log = sent("a.har", &har, "-c1 -n1");
    assert_eq!(lines(&log), ["GET /page", "GET /logo.png"]);
    assert_eq!(log.requests[1].header("x-a"), ["${b}"]);
    assert!(run("a.har", &har, "-c1 -n1").0.stderr.contains("127.0.0.2"));
}

#[test]
fn a_recorded_body_in_base64_is_sent_as_its_bytes() {
    let body = serde_json::json!({"mimeType": "a/b", "encoding": "base64", "text": "AP8K"});
    let request = serde_json::json!({"method": "PUT", "url": "http://127.0.0.1:PORT/", "postData": body});
    let log =
        sent("a.har", &serde_json::json!({"log": {"entries": [{"request": request}]}}).to_string(), "-n1");
    assert_eq!(
        (&log.requests[0].body[..], log.requests[0].header("content-type")),
        (&b"\0\xff\n"[..], vec!["a/b"])
    );
}

#[test]
fn a_pasted_curl_command_is_sent_as_curl_would() {
    let command = "curl 'http://127.0.0.1:PORT/moved' \\\n  -H 'X-A: b c' -H 'X-None:' --data-raw $'it\\'s' --data-urlencode 'q=a&b'";
    let log = sent("command.txt", command, "-c1 -n1");
    assert_eq!(lines(&log), ["POST /moved it's&q=a%26b"]);
    assert_eq!([log.requests[0].header("x-a"), log.requests[0].header("x-none")], [vec!["b c"], vec![]]);
    run("command.txt", "curl http://127.0.0.1:PORT/$(id)", "")
        .0
        .assert_refused(&["command.txt:1", "runs none"]);
}

#[test]
fn a_plan_of_any_kind_runs_from_standard_input() {
    let (server, folder) = (Server::ok(), Folder::new());
    let url = server.url_of("/in");
    for text in [format!("curl {url}"), format!("steps: [{{get: '{url}'}}]")] {
        let input = std::fs::File::open(folder.write("input", text)).unwrap();
        Plimsoll::new().flags("run - -n 1").stdin(input).result().assert_all_ok(1);
    }
    assert_eq!(lines(&server.finish()), ["GET /in"; 2]);
}
