//! `plimsoll watch -- COMMAND`. The other tool is a second plimsoll, or a shell.

use std::path::Path;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::logging::Logging;
use crate::support::{Folder, Plimsoll, Server, wait_until};

const TOOL: &str = env!("CARGO_BIN_EXE_plimsoll");

fn watch(flags: &str, command: &[&str]) -> Plimsoll {
    Plimsoll::new().args(["watch"]).flags(flags).args(["--"]).args(command)
}

fn has_finding(result: &Value, id: &str) -> bool {
    result["verdict"]["findings"].as_array().unwrap().iter().any(|finding| finding["id"] == id)
}

#[test]
fn the_access_log_is_the_count_and_the_command_gives_the_target() {
    let Logging { server, log, .. } =
        &Logging::start(|number| if number % 10 == 9 { (503, Some(503)) } else { (200, Some(200)) });
    let command = [TOOL, &server.url(), "-c", "2", "-n", "100", "--watch", "none", "-H", "X-Key: s3cr3t"];
    let exit = watch(&format!("--json - --access-log {log} --require errors<5%"), &command).exit();
    let result = exit.json();
    assert_eq!((&result["kind"], &result["format"]), (&json!("watch"), &json!(1)));
    assert_eq!(["sent", "ok", "failed"].map(|name| &result["requests"][name]), [100, 90, 10]);
    assert_eq!(result["statuses"], json!({"200": 90, "503": 10}));
    assert_eq!(result["stack"]["hosts"][0]["tiers"][0]["pid"], std::process::id());
    assert_eq!((&result["requirements"][0]["passed"], exit.code), (&json!(false), Some(1)));
    assert!(exit.stderr.contains("2 users for 100 requests"), "the tool's own output is shown");
    assert!(!exit.stdout.contains("s3cr3t"));
}

#[test]
fn an_invalid_result_exits_1_although_the_tool_exits_0() {
    let Logging { server, log, .. } =
        &Logging::start(|number| if number == 0 { (200, Some(200)) } else { (500, Some(500)) });
    let exit =
        watch(&format!("--json - --access-log {log}"), &[TOOL, "ab", "-n", "100", &server.url()]).exit();
    let result = exit.json();
    assert_eq!((&result["tool"]["exit_status"], &result["verdict"]["trust"]), (&json!(0), &json!("invalid")));
    assert_eq!(exit.code, Some(1));
}

#[test]
fn without_a_log_the_counts_are_null() {
    let server = Server::ok();
    let exit = watch(&format!("--json - --port {}", server.address.port()), &["true"]).exit();
    let result = exit.json();
    assert!(result["requests"].as_object().unwrap().values().all(Value::is_null));
    assert!(result["latency_ms"]["p50"].is_null());
    assert_eq!(result["stack"]["hosts"][0]["tiers"][0]["role"], "front");
    assert_eq!((exit.code, server.finish().connection_count()), (Some(0), 0));
}

#[test]
fn a_tool_that_fails_is_a_finding() {
    let server = Server::ok();
    let exit = watch(&format!("--json - --url {}", server.url()), &["sh", "-c", "exit 7"]).exit();
    let result = exit.json();
    assert_eq!((exit.code, &result["tool"]), (Some(1), &json!({"name": "sh", "exit_status": 7})));
    assert!(has_finding(&result, "tool-failed") && result["verdict"]["trust"] != "good");
}

#[test]
fn a_signal_ends_the_tools_whole_tree_and_keeps_the_result() {
    let (server, folder) = (Server::ok(), Folder::new());
    let script = format!("sleep 50 & echo $! > {0}.new; mv {0}.new {0}; wait", folder.path("pid"));
    let running = watch(&format!("--json - --url {}", server.url()), &["sh", "-c", &script]).start();
    wait_until("the tool runs", || Path::new(&folder.path("pid")).exists());
    running.signal(Signal::TERM);
    let exit = running.wait();
    assert_eq!((exit.code, &exit.json()["interrupted"]), (Some(130), &json!(true)));
    assert!(!has_finding(&exit.json(), "tool-failed"));
    // A zombie has no command line.
    let state = format!("/proc/{}/cmdline", folder.read("pid").trim());
    let left = || std::fs::read(&state).unwrap_or_default();
    wait_until("its child ends", || left().is_empty());
    assert!(exit.elapsed.as_secs() < 40);
}

#[test]
fn bad_input_is_refused_before_the_tool_starts() {
    let (server, folder) = (Server::ok(), Folder::new());
    let target = format!("--url {}", server.url());
    for (flags, words) in [
        (String::new(), &["no URL", "--target"][..]),
        ("--port 70000".to_owned(), &["not a port"]),
        ("--url ftp://a.test/".to_owned(), &["--target"]),
        (format!("{target} --watch none"), &["nothing to do"]),
        (format!("{target} --watch no-such-program"), &["no process is named"]),
        (format!("{target} --access-log {}", folder.path("none")), &["there is no file"]),
        (format!("{target} --require p99<1s"), &["p99<1s", "latencies"]),
        (format!("{target} --require rate>1"), &["--access-log"]),
    ] {
        watch(&flags, &["touch", &folder.path("started")]).exit().assert_refused(words);
    }
    assert!(folder.names().is_empty());
    watch(&target, &["no-such-program"]).exit().assert_refused(&["cannot run \"no-such-program\""]);
}
