//! Input that cannot be used: exit 2, the cause and the remedy, and nothing sent.

use crate::EARLIER_RESULT;
use crate::support::{Folder, Identity, Plimsoll, Server};

/// Asserts that each set of arguments, after `run URL`, is refused with these words before any connection.
#[track_caller]
fn assert_each_refused(scheme: &str, cases: &[(&[&str], &[&str])]) {
    let server = Server::ok();
    for (args, words) in cases {
        let url = format!("{scheme}://{}/", server.address);
        Plimsoll::new().args(["run", &url]).args(*args).exit().assert_refused(words);
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn bad_flags_and_units() {
    assert_each_refused(
        "http",
        &[
            (&["--conections", "5"], &["--conections", "--connections"]),
            (&["-c"], &["--connections"]),
            (&["-c", "0"], &["--connections", "1 to"]),
            (&["-c", "1.5"], &["--connections", "whole number"]),
            (&["-c", "99999999999"], &["--connections", "1 to"]),
            (&["-n", "0"], &["--requests"]),
            (&["-t", "0"], &["--threads"]),
            (&["-t", "1M"], &["--threads"]),
            (&["-d", "10x"], &["--duration", "10x", "30s"]),
            (&["-d", "0"], &["--duration", "zero"]),
            (&["-d", "-5s"], &["-5"]),
            (&["-r", "0"], &["--rate", "zero"]),
            (&["-r", "nan"], &["--rate", "30/min"]),
            (&["--timeout", "0"], &["--timeout"]),
            (&["--warmup", "soon"], &["--warmup"]),
            (&["--pipeline", "0"], &["--pipeline"]),
            (&["--stage", "10s"], &["--stage", ":"]),
            (&["--io", "select"], &["--io", "poll"]),
            (&["--source", "somewhere"], &["--source"]),
            (&["--connect-to", "a.test:80"], &["--connect-to", "HOST:PORT"]),
            (&["--require", "p99<200"], &["--require", "200ms"]),
            (&["--require", "speed>1"], &["--require", "speed"]),
        ],
    );
}

#[test]
fn options_that_would_be_ignored_or_contradict_each_other() {
    assert_each_refused(
        "http",
        &[
            (&["--pipeline", "4", "--no-keepalive"], &["--pipeline", "keep"]),
            (&["--arrivals", "poisson"], &["--arrivals", "--rate"]),
            (&["-r", "5", "--seed", "1"], &["--seed", "poisson"]),
            (&["--stage", "1s:5", "--stage", "1s:5/s"], &["--stage"]),
            (&["--stage", "1s:5", "--ramp", "1s"], &["--stage", "--ramp"]),
            (&["--stage", "1s:0"], &["--stage"]),
            (&["--source", "::1"], &["::1"]),
        ],
    );
}

#[test]
fn requests_that_would_break_their_framing() {
    assert_each_refused(
        "http",
        &[
            (&["-H", "X-A: 1\r\nX-B: 2"], &["line break"]),
            (&["-H", "X-A: 1\n"], &["line break"]),
            (&["-H", "X-A"], &["colon"]),
            (&["-m", "GET /other"], &["method"]),
            (&["-b", "four", "-H", "Content-Length: 5"], &["Content-Length"]),
            (&["-H", "Host: a.test", "-H", "host: b.test"], &["Host"]),
        ],
    );
}

#[test]
fn files_that_cannot_be_read() {
    let folder = Folder::new();
    let (missing, junk) = (folder.path("missing"), folder.write("junk.pem", "not a certificate"));
    let (ours, another) = (Identity::self_signed("a.test"), Identity::self_signed("b.test"));
    assert_each_refused(
        "https",
        &[
            (&["-b", &format!("@{missing}")], &[&missing]),
            (&["-b", &format!("@{}", folder.root())], &[folder.root()]),
            (&["--cacert", &missing], &[&missing]),
            (&["--cacert", &junk], &[&junk, "PEM"]),
            (&["--cacert", &ours.key_file], &[&ours.key_file]),
            (&["-k", "--key", &ours.key_file], &["--cert"]),
            (&["-k", "--cert", &ours.certificate_file], &["key"]),
            (&["-k", "--cert", &ours.certificate_file, "--key", &junk], &[&junk]),
            (&["-k", "--cert", &ours.certificate_file, "--key", &another.key_file], &["key"]),
        ],
    );
}

#[test]
fn an_output_that_cannot_be_written_is_found_before_the_run() {
    let folder = Folder::new();
    let (in_no_folder, in_a_file) = (folder.path("none/r.json"), folder.write("file", "") + "/r.json");
    assert_each_refused(
        "http",
        &[
            (&["--json", &in_no_folder], &[&in_no_folder]),
            (&["--json", &in_a_file], &[&in_a_file]),
            (&["--json", folder.root()], &[folder.root()]),
            (&["--json", &folder.path("none/")], &["none/"]),
            (&["--json", ""], &["--json"]),
        ],
    );
}

#[test]
fn refused_input_leaves_an_earlier_result_as_it_was() {
    let folder = Folder::new();
    let earlier = folder.write("r.json", EARLIER_RESULT);
    let other = Folder::new();
    assert_each_refused("https", &[(&["--json", &earlier, "--cacert", &other.write("ca", "x")], &["PEM"])]);
    assert_eq!((folder.read("r.json"), folder.names()), (EARLIER_RESULT.into(), vec!["r.json".into()]));
}

#[test]
fn bad_urls() {
    let server = Server::ok();
    let address = server.address;
    for (url, word) in [
        (address.to_string(), "http://"),
        (format!("ftp://{address}/"), "https://"),
        (format!("http://{address}/a\r\nX-B: 2"), "line break"),
        ("http://".to_owned(), "host"),
        ("http://127.0.0.1:99999/".to_owned(), "port"),
        ("http://[::1/".to_owned(), "IPv6"),
    ] {
        Plimsoll::new().args(["run", &url]).exit().assert_refused(&[word]);
        Plimsoll::new().args([&url]).exit().assert_refused(&[word]);
    }
    assert_eq!(server.finish().connection_count(), 0);
}

#[test]
fn no_target_or_a_mistyped_command() {
    Plimsoll::new().exit().assert_refused(&["usage"]);
    Plimsoll::new().flags("run").exit().assert_refused(&["usage"]);
    Plimsoll::new().flags("dmeo").exit().assert_refused(&["demo"]);
}
