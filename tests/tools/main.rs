//! End-to-end tests of other tools' command lines and files, compared with what a server receives.

#[path = "../support/mod.rs"]
mod support;

mod ab;
mod curl;
mod differential;
mod imports;
mod lists;
mod lua;
mod siege;
mod taurus;
mod wrk;

use support::{Exit, Log, Plimsoll, Server};

/// Runs `plimsoll LINE ARGS URL`, with no siegerc of the user's.
fn aim(server: &Server, line: &str, args: &[&str]) -> Exit {
    Plimsoll::new().env("HOME", "/nonexistent").flags(line).args(args).args([server.url_of("/")]).exit()
}

/// The first word after `label` in a tool's report.
#[track_caller]
fn value_after<'a>(report: &'a str, label: &str) -> &'a str {
    let (_, rest) = report.split_once(label).unwrap_or_else(|| panic!("the report lacks {label:?}"));
    rest.split_whitespace().next().unwrap_or_default()
}

/// Each request as `METHOD target body`.
fn lines(log: &Log) -> Vec<String> {
    let line = |request: &support::Request| {
        let body = String::from_utf8_lossy(&request.body);
        format!("{} {} {body}", request.method, request.target).trim_end().to_owned()
    };
    log.requests.iter().map(line).collect()
}
