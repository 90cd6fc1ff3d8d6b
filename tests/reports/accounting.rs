//! Where the latency goes, in each form of each kind of result.

use plimsoll_model::result::SavedResult;
use serde_json::{Value, json};

use crate::released;
use crate::samples::{self, HOSTILE};

/// A saved result of this kind, with a stack that has replicas, a tier with two callers and odd names.
pub fn with_stack(kind: &str) -> SavedResult {
    let node = |name: &str, group: Option<usize>, kind: &str, requests: f64| {
        let place = json!({"kind": kind, "requests": requests, "is_limit": kind == "connection-pool"});
        json!({"name": name, "is_watched": kind != "unknown", "replica_group": group, "places": [place]})
    };
    let call = |from: usize, to: usize, requests: f64| json!({"from": from, "to": to, "requests": requests, "connections": 3.0, "round_trips_per_request": 81.0});
    let finding = json!({
        "id": "connection-pool", "subject": "java", "confirmed": true,
        "evidence": "All 3 connections were in use.", "advice": "Raise the size of the pool.",
    });
    let accounting = json!({
        "in_flight": 26.0, "per_second": 400.0, "unaccounted": 2.0,
        "nodes": [
            node(HOSTILE, None, "cpu", 0.5),
            node("java", Some(1), "connection-pool", 18.0),
            node("java #2", Some(1), "cpu", 1.0),
            node("java #3", Some(1), "cpu", 1.0),
            node("postgres on ssh://deploy@database-1.eu-west.example.com", None, "lock", 3.0),
            node("[2001:db8::7]:6379", None, "unknown", 0.5),
        ],
        "calls": [call(0, 1, 21.0), call(0, 2, 1.5), call(0, 3, 1.0), call(1, 4, 2.5), call(2, 4, 0.5), call(1, 5, 0.5)],
        "next_limit": {"id": "target-cpu", "subject": "postgres", "per_second": 903.7},
        "limiting_step": {"name": "search", "share": 0.72},
    });
    let verdict = json!({"trust": "good", "bottleneck": "connection-pool", "findings": [finding], "accounting": accounting});
    let mut json: Value = serde_json::from_slice(&std::fs::read(released::path(kind)).unwrap()).unwrap();
    for variant in json.get_mut("variants").and_then(Value::as_array_mut).into_iter().flatten() {
        variant["verdict"] = verdict.clone();
    }
    json["verdict"] = verdict;
    samples::read(&json).unwrap()
}

#[test]
fn every_form_has_the_stack_the_limiting_step_and_the_next_limit() {
    for kind in ["run", "capacity", "sweep", "compare", "watch"] {
        let saved = with_stack(kind);
        let terminal = anstream::adapter::strip_str(&plimsoll_report::text::saved(&saved.result)).to_string();
        for form in [terminal, plimsoll_report::markdown(&saved), plimsoll_report::html(&saved)] {
            for expected in [
                "18 awaiting a connection",
                "2 other replicas",
                "81 round trips/req",
                "takes about 72% of the limiting resource",
                "with this fixed, the CPU of postgres would limit at about 900 req/s",
            ] {
                assert!(form.contains(expected), "{kind}: {expected:?} is not in {form}");
            }
            let names_the_run = form.contains("in the run that showed the bottleneck, at 400 req/s");
            assert_eq!(names_the_run, ["capacity", "sweep"].contains(&kind), "{kind}: {form}");
        }
    }
}
