//! What no record can show: settings that are refused or warned of, and what is left to chance.

use std::collections::HashSet;

use crate::support::{Exit, Folder, Log, Plimsoll, Server};

/// With each property on a line of its own.
fn element(class: &str, properties: &[(&str, &str)], below: &str) -> String {
    let property =
        |(name, value): &(&str, &str)| format!("\n<stringProp name=\"{name}\">{value}</stringProp>");
    let properties: String = properties.iter().map(property).collect();
    format!("<{class} testname=\"it\">{properties}</{class}><hashTree>{below}</hashTree>")
}

fn get(path: &str, properties: &[(&str, &str)], below: &str) -> String {
    let address = [
        ("HTTPSampler.domain", "127.0.0.1"),
        ("HTTPSampler.port", "${__P(port)}"),
        ("HTTPSampler.path", path),
    ];
    element("HTTPSamplerProxy", &[&address, properties].concat(), below)
}

fn plan(steps: &str) -> String {
    let group = element("ThreadGroup", &[("ThreadGroup.num_threads", "1")], steps);
    format!("<jmeterTestPlan><hashTree>{}</hashTree></jmeterTestPlan>", element("TestPlan", &[], &group))
}

fn run(plan: &str, flags: &str) -> (Exit, Log) {
    let (server, folder) = (Server::ok(), Folder::new());
    folder.write("users.csv", "ann\nbo\n");
    let port = format!("-Jport={}", server.address.port());
    (Plimsoll::new().args(["run", &folder.write("a.jmx", plan), &port]).flags(flags).exit(), server.finish())
}

#[test]
fn a_setting_that_is_not_honoured_is_refused_by_its_name_and_line() {
    for (class, name, value) in [
        ("HTTPSamplerProxy", "HTTPSampler.invented", "1"),
        ("ConstantTimer", "RandomTimer.range", "5"),
        ("PreciseThroughputTimer", "batchSize", "5"),
        ("ConstantThroughputTimer", "calcMode", "9"),
        ("ConstantThroughputTimer", "calcMode", "${mode}"),
        ("CacheManager", "maxSize", "2"),
        ("CookieManager", "CookieManager.policy", "invented"),
        ("XPathExtractor", "XPathExtractor.fragment", "true"),
        ("RegexExtractor", "RegexExtractor.useHeaders", "as_document"),
        ("DurationAssertion", "Assertion.scope", "children"),
        ("SizeAssertion", "SizeAssertion.operator", "7"),
    ] {
        let plan = plan(&(get("/a", &[], "") + &element(class, &[(name, value)], "")));
        let line = plan.lines().position(|line| line.contains(name)).unwrap() + 1;
        let (exit, log) = run(&plan, "");
        exit.assert_refused(&[name, &format!("a.jmx:{line}:"), "--skip-unsupported"]);
        assert_eq!(log.connection_count(), 0);
    }
}

#[test]
fn a_request_runs_without_an_unknown_property_if_that_is_skipped_or_empty() {
    for (value, flags) in [("1", "--skip-unsupported"), ("", ""), ("false", "")] {
        let properties = [("HTTPSampler.invented", value), ("TestPlan.comments", "why")];
        assert_eq!(run(&plan(&get("/a", &properties, "")), flags).1.request_count(), 1);
    }
}

#[test]
fn a_switch_may_come_from_a_property() {
    let plan = plan(&get("/a", &[("HTTPSampler.use_keepalive", "${__P(keep,true)}")], ""));
    let header = |flags| run(&plan, flags).1.requests[0].header("connection").concat();
    assert_eq!([header(""), header("-Jkeep=false")], ["", "close"]);
}

#[test]
fn what_runs_differently_is_warned_of() {
    let cached = element("GenericController", &[], &(element("CacheManager", &[], "") + &get("/b", &[], "")));
    for (steps, words) in [
        (get("/a", &[("HTTPSampler.connect_timeout", "500")], ""), "connect_timeout"),
        (get("/a", &[], &element("PoissonRandomTimer", &[("RandomTimer.range", "2")], "")), "Poisson"),
        (get("/a", &[], "") + &cached, "not only for its scope"),
    ] {
        let (exit, _) = run(&plan(&steps), "");
        assert!(exit.code == Some(0) && exit.stderr.contains(words), "{}", exit.stderr);
    }
}

#[test]
fn a_teardown_that_a_stopped_test_would_lose_is_warned_of() {
    let group = |class, on_error, path| {
        let properties = [("ThreadGroup.num_threads", "1"), ("ThreadGroup.on_sample_error", on_error)];
        element(class, &properties, &get(path, &[], ""))
    };
    for (on_error, is_warned) in [("stoptest", true), ("continue", false)] {
        let groups = group("ThreadGroup", on_error, "/a") + &group("PostThreadGroup", "continue", "/b");
        let plan = element("TestPlan", &[("TestPlan.tearDown_on_shutdown", "true")], &groups);
        let (exit, log) = run(&format!("<jmeterTestPlan><hashTree>{plan}</hashTree></jmeterTestPlan>"), "");
        assert_eq!((exit.stderr.contains("tearDown_on_shutdown"), log.request_count()), (is_warned, 2));
    }
}

#[test]
fn a_throughput_that_a_runtime_controller_would_exceed_is_refused() {
    let steps = element("ConstantThroughputTimer", &[("throughput", "60")], "")
        + &element("RunTime", &[("RunTime.seconds", "1")], &get("/a", &[], ""));
    run(&plan(&steps), "").0.assert_refused(&["throughput", "Runtime Controller"]);
}

#[test]
fn elements_that_share_a_place_in_a_file_must_read_it_alike() {
    let csv = |recycle| {
        element("CSVDataSet", &[("filename", "users.csv"), ("variableNames", "u"), ("recycle", recycle)], "")
    };
    run(&plan(&(csv("true") + &csv("false") + &get("/${u}", &[], ""))), "").0.assert_refused(&[
        "shared with",
        "a.jmx:2",
        "a.jmx:5",
    ]);
}

#[test]
fn a_random_order_has_each_child_once_and_varies() {
    let shuffled =
        element("RandomOrderController", &[], &["/a", "/b", "/c"].map(|path| get(path, &[], "")).concat());
    let (_, log) = run(&plan(&element("LoopController", &[("LoopController.loops", "30")], &shuffled)), "");
    let orders: HashSet<Vec<&str>> = log
        .requests
        .chunks(3)
        .map(|round| round.iter().map(|request| &request.target[..]).collect())
        .collect();
    assert_eq!(log.request_count(), 90);
    assert!(orders.len() > 2 && orders.iter().all(|order| HashSet::<&&str>::from_iter(order).len() == 3));
}

#[test]
fn an_imported_variable_still_comes_from_the_environment() {
    let variable = |name: &str, value: &str| {
        let inner = format!(
            "<stringProp name=\"Argument.name\">{name}</stringProp><stringProp name=\"Argument.value\">{value}</stringProp>"
        );
        format!("<elementProp name=\"{name}\">{inner}</elementProp>")
    };
    let list = variable("pin", "${__env(PIN)}") + &variable("both", "a${pin}");
    let variables = format!(
        "<Arguments><collectionProp name=\"Arguments.arguments\">{list}</collectionProp></Arguments><hashTree/>"
    );
    let folder = Folder::new();
    let path = folder.write("a.jmx", plan(&(variables + &get("/${both}", &[], ""))));
    let imported = &Plimsoll::new().env("PIN", "q7z").args(["import", &path]).exit().stdout;
    assert!(imported.contains("a${env.PIN}") && !imported.contains("q7z"), "{imported}");
}
