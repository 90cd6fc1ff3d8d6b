//! The summary, the saved result, and streams that misbehave.

use std::fs::File;
use std::io::Read;

use rustix::pty::{self, OpenptFlags};
use serde_json::{Value, json};

use crate::support::{Folder, Identity, Plimsoll, Port, Response, Server, on_each_driver};

fn one_in_five_fails() -> Server {
    Server::http(|request| Response::status(if request.number % 5 == 0 { 503 } else { 200 }))
}

/// Reads the JSON as a script would, so that renaming a field in the model cannot go unnoticed.
#[test]
fn the_result_keeps_its_published_names() {
    on_each_driver(|io| {
        let server = one_in_five_fails();
        let result = io.run(&server.url(), "-c 1 -n 10 --json -").exit().json();
        for (pointer, expected) in [
            ("/format", json!(1)),
            ("/kind", json!("run")),
            ("/interrupted", json!(false)),
            ("/requests/sent", json!(10)),
            ("/requests/ok", json!(8)),
            ("/requests/failed", json!(2)),
            ("/requests/unfinished", json!(0)),
            ("/requests/unsent", json!(0)),
            ("/statuses", json!({"200": 8, "503": 2})),
            ("/errors", json!({"status": 2})),
            ("/connections/opened", json!(1)),
            ("/bytes/body", json!(20)),
        ] {
            assert_eq!(result.pointer(pointer), Some(&expected), "{pointer}");
        }
        let latencies =
            ["p50", "p90", "p95", "p99", "p99.9", "max", "mean"].map(|name| &result["latency_ms"][name]);
        let others = [&result["seconds"], &result["requests"]["ok_per_second"], &result["bytes"]["received"]];
        assert!(latencies.into_iter().chain(others).all(|value| value.as_f64() > Some(0.0)));
        let verdict = &result["verdict"];
        assert!(verdict["trust"].is_string() && verdict["findings"].is_array());
        assert!(verdict.get("bottleneck").is_some());
    });
}

#[test]
fn results_of_every_kind_fit_the_published_schema() {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    let schema = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/result.schema.json");
    let schema = compiler.compile(schema, &mut schemas).unwrap();
    let check = |result: &Value| schemas.validate(result, schema).map_err(|error| format!("{error:#}"));
    on_each_driver(|io| {
        let (plain, refusing) = (one_in_five_fails(), Port::new());
        let secure = Server::tls(Identity::self_signed("a.test").server()).ok();
        for (url, flags) in [
            (plain.url(), "-n 20 -b x -H A:b --require p99<1s --require trusted"),
            (secure.url(), "-k -r 200 --arrivals poisson --ramp 100ms --warmup 100ms -d 200ms"),
            (refusing.url(), "-n 1"),
        ] {
            let mut result = io.run(&url, flags).flags("--json -").exit().json();
            check(&result).unwrap();
            result["requests"]["sent"] = json!("many");
            assert!(check(&result).is_err(), "the schema can refuse a result");
        }
    });
}

#[test]
fn the_saved_histogram_gives_the_printed_metrics() {
    on_each_driver(|io| {
        let server = Server::ok();
        let ran = io.run(&server.url(), "-c 4 -t 2 -n 200").result();
        assert_eq!(ran.histograms.latency.distribution(), ran.latency_ms);
    });
}

#[test]
fn the_summary_is_plain_text_with_the_metrics_that_matter() {
    on_each_driver(|io| {
        let server = one_in_five_fails();
        let exit = io.run(&server.url(), "-c 2 -n 435 --require errors<1%").exit();
        for word in [&server.url(), "348", "87", "503", "p50", "p99", "errors<1%"] {
            assert!(exit.stdout.contains(word), "the summary lacks {word:?}");
        }
        assert!(!exit.stdout.contains('\x1b') && !exit.stderr.contains(['\x1b', '\r']));
        assert_eq!(exit.code, Some(1));
    });
}

#[test]
fn a_result_replaces_the_file_and_leaves_nothing_else() {
    on_each_driver(|io| {
        let (server, folder) = (Server::ok(), Folder::new());
        let file = folder.write(
            "r.json",
            r#"{"format": 1, "kind": "run", "version": "0"}"#.to_owned() + &" ".repeat(100_000),
        );
        let exit = io.run(&server.url(), "-n 3 --json").args([&file]).exit();
        assert!(exit.stdout.contains("p99"));
        assert_eq!(serde_json::from_str::<Value>(&folder.read("r.json")).unwrap()["requests"]["ok"], 3);
        assert_eq!(folder.names(), ["r.json"]);
    });
}

#[test]
fn a_result_is_written_through_a_link() {
    let (server, folder) = (Server::ok(), Folder::new());
    std::os::unix::fs::symlink(folder.write("real.json", ""), folder.path("link.json")).unwrap();
    Plimsoll::new().args([&server.url(), "-n", "1", "--json", &folder.path("link.json")]).exit();
    assert!(folder.read("real.json").starts_with('{'));
}

#[test]
fn a_closed_pipe_affects_neither_the_file_nor_the_status() {
    on_each_driver(|io| {
        let closed = || std::io::pipe().unwrap().1;
        let (server, folder) = (Server::ok(), Folder::new());
        for (flags, code) in [("--json -", 0), ("--require rate>100M", 1)] {
            let exit = io.run(&server.url(), "-q -n 3").flags(flags).stdout(closed()).exit();
            assert_eq!(exit.code, Some(code));
            assert!(!exit.stderr.contains("pipe"));
        }
        let run = io.run(&server.url(), "-n 3 --json").args([folder.path("r.json")]);
        assert_eq!(run.stdout(closed()).stderr(closed()).exit().code, Some(0));
        assert!(folder.read("r.json").starts_with('{'));
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_result_that_could_not_be_written_is_not_a_success() {
    let server = Server::ok();
    let full = File::create("/dev/full").unwrap();
    let exit = Plimsoll::new().args([server.url()]).flags("-n 1 --json -").stdout(full).exit();
    assert_eq!(exit.code, Some(1));
    assert!(exit.stderr.contains("space"));
}

#[test]
fn progress_is_shown_on_a_terminal_unless_quiet() {
    on_each_driver(|io| {
        let server = Server::ok();
        let shown = |flags| on_terminal(io.run(&server.url(), "-r 20 -d 1.3s --json -").flags(flags));
        assert!(shown("").contains("req/s"), "the live view is drawn");
        assert_eq!(shown("--quiet"), "");
    });
}

#[test]
fn verbose_logs_to_standard_error_with_control_characters_escaped() {
    let (server, folder) = (Server::ok(), Folder::new());
    let body = format!("@{}", folder.write("a\x1b[2J\nb", "x"));
    let run = |flags| Plimsoll::new().args([&server.url(), "-n", "3", "-b", &body]).flags(flags).result();
    let ran = run("--verbose --quiet");
    ran.assert_all_ok(3);
    let log = &ran.exit.stderr;
    assert!(log.lines().all(|line| line.contains(" DEBUG plimsoll")) && !log.contains('\x1b'));
    assert!(log.contains(&server.address.to_string()) && log.contains("sent=3") && log.contains("[2J\\nb"));
    assert!(!run("").exit.stderr.contains("DEBUG"));
}

#[test]
fn verbose_includes_the_events_of_workers() {
    let server = Server::ok();
    let ran = Plimsoll::new().args([server.url()]).flags("-n 3 --on local --verbose").result();
    assert!(ran.exit.stderr.lines().any(|line| line.starts_with("local: ") && line.contains("DEBUG")));
}

#[test]
fn verbose_replaces_the_live_view_with_plain_lines() {
    let server = Server::ok();
    let run =
        Plimsoll::new().env("NO_COLOR", "").args([server.url()]).flags("-r 20 -d 2.3s --json - --verbose");
    let shown = on_terminal(run);
    assert!(shown.contains("DEBUG") && shown.contains("0:01") && !shown.contains("\x1b[?1049h"), "{shown}");
}

/// What the run writes to standard error when that is a terminal.
fn on_terminal(run: Plimsoll) -> String {
    let controller = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
    let name = pty::ptsname(&controller, Vec::new()).unwrap().into_string().unwrap();
    let running = run.env("TERM", "xterm").stderr(File::options().write(true).open(name).unwrap()).start();
    let mut shown = Vec::new();
    // A terminal's end of file is an error.
    _ = File::from(controller).read_to_end(&mut shown);
    running.wait().result();
    String::from_utf8(shown).unwrap()
}
