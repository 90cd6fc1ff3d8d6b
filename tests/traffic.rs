//! End-to-end tests of `plimsoll traffic`, and of `capacity --traffic`.

#[path = "support/mod.rs"]
mod support;

use std::fs::File;

use serde_json::{Value, json};
use support::{Exit, Folder, Nginx, Plimsoll, Server};

fn line(second: u32, path: &str) -> String {
    let (minute, second) = (second / 60, second % 60);
    format!(
        "::1 - - [01/Mar/2026:13:{minute:02}:{second:02} +0100] \"GET {path} HTTP/1.1\" 200 10 \"-\" \"x\"\n"
    )
}

/// Three minutes of a request a second for `/`, and nine for `/a` within one second.
fn log() -> String {
    (0..180).map(|second| line(second, "/")).collect::<String>() + &line(70, "/a?token=hunter2").repeat(9)
}

fn traffic(args: &[&str]) -> Exit {
    Plimsoll::new().flags("traffic").args(args).exit()
}

#[test]
fn the_result_has_the_peak_fits_the_schema_and_holds_no_secret() {
    let folder = Folder::new();
    let log = folder.write("access.log", log() + "torn \x1b[2J /b?key=hunter2\n");
    let exit = traffic(&[&log, "--json", "-", "--plan", &folder.path("plan.yaml")]);
    let (result, found) = (exit.json(), &exit.json()["traffic"]);
    assert_eq!((exit.code, &result["kind"], &result["format"]), (Some(0), &json!("traffic"), &json!(1)));
    assert_eq!(
        result["verdict"],
        json!({"trust": "good", "bottleneck": null, "accounting": null, "findings": []})
    );
    let figures =
        ["requests", "unreadable_lines", "peak_per_second", "peak_per_minute"].map(|name| &found[name]);
    assert_eq!(figures, [189, 1, 10, 69]);

    for words in ["10 requests at 2026-03-01 12:01:10, 9.52 times the mean", "GET /a?token", "access.log:190"]
    {
        assert!(exit.stderr.contains(words), "{words}");
    }
    let everything = [&*exit.stdout, &exit.stderr, &folder.read("plan.yaml")].concat();
    assert!(!everything.contains("hunter2") && !everything.contains('\x1b'));

    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    let schema =
        compiler.compile(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/result.schema.json"), &mut schemas);
    schemas.validate(&result, schema.unwrap()).unwrap();
}

#[test]
fn a_log_can_be_piped_in_and_a_plan_piped_out() {
    let folder = Folder::new();
    let log = File::open(folder.write("access.log", log())).unwrap();
    let exit =
        Plimsoll::new().flags("traffic - --plan - --keep-secrets --base http://[::1]:81").stdin(log).exit();
    assert!(exit.stderr.contains("189 requests in standard input"));
    assert!(exit.stdout.contains("base: http://[::1]:81\n") && exit.stdout.contains("rate: 10/s"));
    assert!(exit.stdout.contains("token=hunter2"));
}

#[test]
fn bad_input_is_refused_and_no_log_is_written_over() {
    let folder = Folder::new();
    let (first, second) = (folder.write("access.log", log()), folder.write("access.log.1", log()));
    for (args, words) in [
        (&[&*first, &folder.path("absent.log")][..], "absent.log: there is no such file"),
        (&[folder.root()], "it is a folder"),
        (&["--plan", &first, &second], "is not a plan"),
        (&[&first, "--from", "noon"], "not a time"),
        (&[&first, "--from", "2026-03-02"], "none of the 189 logged requests"),
        (&[&first, "--from", "2026-03-02", "--until", "2026-03-01"], "not later"),
        (&[&first, "--plan", "-", "--base", "http://a.test/shop"], "more than an origin"),
    ] {
        traffic(args).assert_refused(&[words]);
    }
    assert_eq!(folder.read("access.log"), log());
}

#[test]
fn even_traffic_is_a_flat_line_and_a_copy_does_not_double_it() {
    let folder = Folder::new();
    let hourly = |hour| {
        format!(
            "::1 - - [{:02}/Mar/2026:{:02}:20:00 +0000] \"GET / HTTP/1.1\" 200 1\n",
            1 + hour / 24,
            hour % 24
        )
    };
    let text: String = (0..101).map(hourly).collect();
    let exit = traffic(&[&folder.write("a.log", &text), &folder.write("b.log", &text), "--json", "-"]);
    let shape = exit.stderr.lines().find_map(|line| line.trim().strip_prefix("Over time")).unwrap().trim();
    assert_eq!(shape, "█".repeat(51));
    assert!(exit.stderr.contains("Overlap"));
    let found = &exit.json()["traffic"];
    assert_eq!(
        [&found["requests"], &found["peak_per_second"], &found["files"][1]["overlap"]["requests"]],
        [101, 1, 101]
    );
}

#[test]
fn an_own_format_is_read_by_every_command_that_reads_a_log() {
    let (folder, server) = (Folder::new(), Server::ok());
    let log = folder.write("own.log", "200;1772366400.0;GET;/a\n200;1772366400.1;GET;/b\n");
    let format = ["--log-format", "$status;$msec;$request_method;$request_uri"];
    traffic(&[&log]).assert_refused(&["own.log:1", "--log-format"]);
    traffic(&[&log, "--log-format", "$status $msec"]).assert_refused(&["does not match --log-format"]);
    assert_eq!(traffic(&[&log, format[0], format[1], "--json", "-"]).json()["traffic"]["requests"], 2);

    Plimsoll::new()
        .args(["run", &log, "--replay", "--base", &server.url()])
        .args(format)
        .result()
        .assert_all_ok(2);
    let search = "--rate 10 --max-rate 10 --trial 300ms --watch none --require errors<1% --json -";
    let capacity =
        Plimsoll::new().args(["capacity", &server.url(), "--traffic", &log]).args(format).flags(search);
    assert_eq!(capacity.exit().json()["headroom"]["peak_per_second"], 2);

    let watch = Plimsoll::new().args(["watch", "--target", &server.url(), "--access-log", &log]).args(format);
    let append = format!("echo \"404;$(date +%s).9;GET;/c\" >>{log}");
    let watched = watch.flags("--json - -- sh -c").args([&append]).exit().json();
    assert_eq!(watched["logs"]["access"][0]["statuses"], json!({"404": 1}));
    Plimsoll::new().args([&server.url()]).args(format).exit().assert_refused(&["--access-log"]);
}

#[test]
#[ignore = "needs nginx"]
fn a_real_log_is_read_with_the_directive_that_wrote_it() {
    let directive = "log_format counts '$status $body_bytes_sent $bytes_sent $request_length $connection '
                                       '$ssl_session_reused $ssl_protocol $ssl_cipher';";
    let nginx = Nginx::start("return 200;", None);
    let watching = ["--access-log", &nginx.folder.path("access.log"), "--log-format", directive];
    let ran = Plimsoll::new().args([nginx.url_of("/")]).args(watching).flags("-n 20").result();
    assert_eq!((ran.logs.access[0].requests, ran.logs.access[0].unreadable_lines), (20, 0));
}

#[test]
fn capacity_states_the_headroom_over_the_real_peak() {
    let (folder, server) = (Folder::new(), Server::ok());
    let capacity = |log: &str| {
        let search = "--rate 40 --max-rate 40 --trial 500ms --watch none --require errors<1% --json -";
        Plimsoll::new().args(["capacity", &server.url(), "--traffic", log]).flags(search).exit()
    };
    capacity(&folder.write("empty.log", "")).assert_refused(&["the log is empty"]);

    let exit = capacity(&folder.write("access.log", log()));
    let result = exit.json();
    assert_eq!(result["headroom"]["peak_per_second"], 10);
    // A busy machine may keep the search from settling, and then there is no headroom either.
    let expected = result["capacity"]["per_second"].as_f64().map(|capacity| capacity / 10.0);
    assert_eq!(result["headroom"]["over_peak_second"], Value::from(expected));
    assert!(exit.stderr.contains("the log's busiest second (10 requests)"));
}

#[test]
#[ignore = "needs nginx"]
fn a_load_test_in_a_real_log_is_counted_and_named() {
    let folder = Folder::new();
    let log = folder.path("access.log");
    let nginx = Nginx::start(&format!("access_log {log} combined; return 200;"), None);
    Plimsoll::new().args([nginx.url_of("/é/17?a=\"b")]).flags("-n 300").result().assert_all_ok(300);
    nginx.finish();
    let result = traffic(&[&log, "--json", "-"]).json();
    let route =
        json!({"method": "GET", "pattern": "/%C3%A9/{id}?a", "requests": 300, "uncounted_at_most": 0});
    assert_eq!(result["traffic"]["mix"]["routes"], json!([route]));
    assert_eq!(result["verdict"]["findings"][0]["id"], "log-holds-tests");
}
