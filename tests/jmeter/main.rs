//! The same plans, run by JMeter and by plimsoll against a server that records their requests.
//!
//! Beside each plan in `cases/` is a record of what JMeter does with it. One test holds plimsoll to the records, and
//! another, which needs Java, holds the records to JMeter. `tests/jmeter/run` does both.

#[path = "../support/mod.rs"]
mod support;

mod record;
mod settings;
mod site;

use std::path::{Path, PathBuf};
use std::process::Command;

use record::{Record, Sample};
use support::{Plimsoll, Server};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn cases() -> Vec<PathBuf> {
    let wanted = std::env::var("CASE").unwrap_or_default();
    let paths =
        Path::new(ROOT).join("tests/jmeter/cases").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let is_wanted = |name: &str| name.ends_with(".jmx") && name.contains(&wanted);
    let mut cases: Vec<_> =
        paths.filter(|path| is_wanted(&path.file_name().unwrap().to_string_lossy())).collect();
    cases.sort();
    assert!(!cases.is_empty());
    cases
}

#[track_caller]
fn assert_as_recorded(records: impl Iterator<Item = Record>) {
    let differences: Vec<String> = records.filter_map(|record| record.difference()).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

fn run_with_plimsoll(case: &Path) -> Record {
    let server = Server::http(site::answer);
    let port = format!("-Jport={}", server.address.port());
    let exit = Plimsoll::new().args(["run", case.to_str().unwrap(), &port]).flags("-t 1 --json -").exit();
    assert_ne!(exit.code, Some(2), "{}", exit.stderr);
    let mut samples = Vec::new();
    for part in exit.json()["steps"].as_array().unwrap() {
        let (label, ms) = (part["name"].as_str().unwrap(), part["latency_ms"]["min"].as_f64().unwrap_or(0.0));
        for (key, passed) in [("ok", true), ("failed", false)] {
            samples.extend((0..part[key].as_u64().unwrap()).map(|_| Sample {
                label: label.to_owned(),
                passed,
                ms,
            }));
        }
    }
    Record::new(case, &server.finish(), &samples)
}

#[test]
fn plimsoll_does_what_jmeter_was_recorded_to_do() {
    assert_as_recorded(cases().iter().map(|case| run_with_plimsoll(case)));
}

#[test]
#[ignore = "needs Java, and JMeter from `tests/jmeter/install target/jmeter`"]
fn jmeter_does_what_it_was_recorded_to_do() {
    let home = format!("{ROOT}/target/jmeter");
    let cases: Vec<_> = cases().into_iter().map(|case| (case, Server::http(site::answer))).collect();
    let mut java = Command::new("java");
    java.args(["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.awt.headless=true"])
        .args(["-Dfile.encoding=UTF-8", "-cp", &format!("{home}/bin/*:{home}/lib/*:{home}/lib/ext/*")])
        .args([&format!("{ROOT}/tests/jmeter/RunPlans.java"), &home]);
    for (case, server) in &cases {
        java.arg(case).arg(server.address.port().to_string());
    }
    let output = java.current_dir(&home).output().expect("java is installed, and so is JMeter");
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success(), "{printed}{}", String::from_utf8_lossy(&output.stderr));
    assert_as_recorded(cases.into_iter().map(|(case, server)| {
        let sample = |line: &str| match line.split('\t').collect::<Vec<_>>()[..] {
            [plan, label, passed, ms] if Path::new(plan) == case => {
                Some(Sample { label: label.to_owned(), passed: passed == "true", ms: ms.parse().unwrap() })
            }
            _ => None,
        };
        let record =
            Record::new(&case, &server.finish(), &Vec::from_iter(printed.lines().filter_map(sample)));
        if std::env::var_os("UPDATE_EXPECTED").is_some() {
            record.save();
        }
        record
    }));
}
