//! What a run did, as lines that do not depend on which tool ran it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::support::{Log, Request};

const HEADERS: [&str; 4] = ["authorization", "content-type", "cookie", "if-none-match"];
/// The cases pause for a second where time is what they are about.
const SLOW_MS: f64 = 950.0;
/// How far a count at a rate may be from the record's. JMeter's threads each send once before they first wait.
const TOLERANCE: f64 = 0.25;

pub struct Sample {
    pub label: String,
    pub passed: bool,
    pub ms: f64,
}

pub struct Record {
    path: PathBuf,
    /// Of a case named `rate-…`, whose requests are only counted.
    is_counted: bool,
    text: String,
}

impl Record {
    pub fn new(case: &Path, log: &Log, samples: &[Sample]) -> Self {
        let is_counted = case.file_name().unwrap().to_string_lossy().starts_with("rate-");
        let mut lines: Vec<String> = log.requests.iter().map(describe).collect();
        if is_counted {
            lines = counted(lines).into_iter().map(|(line, count)| format!("{count} × {line}")).collect();
        }
        // Only a sampler that is not named by its path is there for its outcome.
        let outcomes = samples.iter().filter(|sample| !sample.label.contains('/')).map(|sample| {
            let is_slow = sample.label.starts_with("timed") && sample.ms >= SLOW_MS;
            let outcome = if sample.passed { "passed" } else { "failed" };
            format!("{}: {outcome}{}", sample.label, if is_slow { ", slowly" } else { "" })
        });
        lines.extend(counted(outcomes).into_iter().map(|(line, count)| format!("{count} × {line}")));
        Self { path: case.with_extension("expected"), is_counted, text: lines.join("\n") + "\n" }
    }

    pub fn save(&self) {
        fs::write(&self.path, &self.text).unwrap();
    }

    /// How it differs from the one that was saved.
    pub fn difference(&self) -> Option<String> {
        let saved = fs::read_to_string(&self.path).unwrap();
        let is_near = |ours: &str, theirs: &str| {
            let ((ours, what), (theirs, same)) = ours.split_once(" × ").zip(theirs.split_once(" × "))?;
            let ratio = ours.parse::<f64>().ok()? / theirs.parse::<f64>().ok()?;
            Some(self.is_counted && what == same && (ratio - 1.0).abs() <= TOLERANCE)
        };
        let length = saved.lines().count().max(self.text.lines().count());
        let lines = |text: &'_ str| -> Vec<String> {
            text.lines().chain(std::iter::repeat("nothing")).take(length).map(str::to_owned).collect()
        };
        let pairs = lines(&self.text).into_iter().zip(lines(&saved)).enumerate();
        let unlike =
            pairs.filter(|(_, (ours, theirs))| ours != theirs && is_near(ours, theirs) != Some(true));
        let shown = unlike.take(8).map(|(index, (ours, theirs))| {
            format!("{}:{}\n  recorded: {theirs}\n  this run: {ours}\n", self.path.display(), index + 1)
        });
        Some(shown.collect::<String>()).filter(|shown| !shown.is_empty())
    }
}

fn counted(lines: impl IntoIterator<Item = String>) -> BTreeMap<String, usize> {
    let mut counts = BTreeMap::new();
    lines.into_iter().for_each(|line| *counts.entry(line).or_default() += 1);
    counts
}

fn describe(request: &Request) -> String {
    let mut headers: Vec<String> = (request.headers.iter())
        .filter(|(name, _)| HEADERS.contains(&&name[..]) || name.starts_with("x-"))
        .map(|(name, value)| format!(" [{name}: {value}]"))
        .collect();
    headers.sort();
    let line =
        format!("{} {}{} {}", request.method, request.target, headers.concat(), request.body.escape_ascii());
    // A boundary is chosen at random, a part without a type is plain text, and a form has two ways to write a space.
    let boundary = request.header("content-type").first().and_then(|kind| kind.split_once("boundary="));
    let boundary = boundary.and_then(|(_, rest)| rest.split(';').next());
    let line = boundary.map_or(line.clone(), |boundary| {
        line.replace(boundary, "BOUNDARY")
            .replace(r"Content-Type: text/plain; charset=UTF-8\r\n", "")
            .replace("; charset=UTF-8", "")
            .replace(r"Content-Transfer-Encoding: 8bit\r\n", "")
            .replace(r"Content-Transfer-Encoding: binary\r\n", "")
    });
    line.replace("%20", "+").trim_end().to_owned()
}
