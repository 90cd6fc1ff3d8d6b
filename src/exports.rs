//! The files that a result can be written as. An entry in [`EXPORTS`] gives every command the option for one.

use std::io::Read;

use plimsoll_files::FileKind;
use plimsoll_model::result::{Kind, SavedResult};
use serde::Deserialize;

pub struct Export {
    /// Without its dashes.
    pub option: &'static str,
    pub help: &'static str,
    /// Recognises an earlier file of this export. No other file is replaced.
    pub kind: FileKind,
    pub render: fn(&Saved) -> String,
}

/// What every export is made from. Its secrets are already masked.
pub struct Saved<'a> {
    pub result: &'a SavedResult,
    /// If the result was read from a file. Copying it keeps the fields of a later version.
    pub original_json: Option<&'a str>,
}

impl Saved<'_> {
    pub fn json(&self) -> String {
        let serialise =
            || serde_json::to_string_pretty(self.result).expect("a result has only text for keys") + "\n";
        self.original_json.map_or_else(serialise, str::to_owned)
    }
}

pub const EXPORTS: &[Export] = &[
    JSON,
    HTML,
    Export {
        option: "markdown",
        help: "Write a Markdown report, as for a pull request",
        kind: FileKind::with_contents("a Markdown report", is_markdown_report),
        render: |saved| plimsoll_report::markdown(saved.result),
    },
    Export {
        option: "csv",
        help: "Write the series as CSV: a row for each second, trial, scenario, load level or run, depending on the command",
        kind: FileKind::with_head("a series in CSV", |head| {
            SERIES_HEADINGS.iter().any(|heading| head.starts_with(heading))
        }),
        render: |saved| plimsoll_report::csv::series(saved.result),
    },
    Export {
        option: "steps-csv",
        help: "Write the metrics of each step as CSV",
        kind: FileKind::with_head("a table of steps in CSV", |head| {
            head.trim_start_matches("variant,").starts_with("kind,scenario,name,once,")
        }),
        render: |saved| plimsoll_report::csv::steps(saved.result),
    },
    Export {
        option: "junit",
        help: "Write the requirements as JUnit XML",
        kind: FileKind::with_head("a JUnit report", |head| {
            head.starts_with("<?xml") && head.contains("\n<testsuites name=\"plimsoll\"")
        }),
        render: |saved| plimsoll_report::junit(saved.result),
    },
    Export {
        option: "hdr-log",
        help: "Write the latencies as an HdrHistogram log",
        kind: FileKind::with_head("an HdrHistogram log", |head| head.starts_with("#[Logged with plimsoll")),
        render: |saved| plimsoll_report::hdr_log(saved.result),
    },
];

pub const JSON: Export = Export {
    option: "json",
    help: "Save the result as JSON. For any FILE here, - means standard output; the summary then goes to standard error",
    kind: FileKind::with_contents("a result", is_result),
    render: |saved| saved.json(),
};

pub const HTML: Export = Export {
    option: "html",
    help: "Write a report with charts, as one HTML file",
    kind: FileKind::with_head("an HTML report", |head| {
        head.starts_with("<!DOCTYPE html>") && head.contains("\"generator\" content=\"plimsoll ")
    }),
    render: |saved| plimsoll_report::html(saved.result),
};

const SERIES_HEADINGS: [&str; 6] = [
    "at_seconds,length_seconds,",
    "purpose,users,rate_per_second,",
    "scenario,capacity_per_second,",
    "users,rate_per_second,repeats,",
    "variant,round,throughput_per_second,",
    "from,mean_per_second,peak_per_second",
];

/// People add text before or after a report, so both ends must be ours.
fn is_markdown_report(file: &mut dyn Read) -> bool {
    const MAX_BYTES: u64 = 64 << 20;
    let mut bytes = Vec::new();
    let is_read = file.take(MAX_BYTES).read_to_end(&mut bytes).is_ok();
    let text = String::from_utf8_lossy(&bytes);
    let version = text.find("\n- **Version**: plimsoll ");
    let details = version.and_then(|at| text[at..].split_once("</details>"));
    is_read && text.starts_with("### ") && details.is_some_and(|(_, after)| after.trim().is_empty())
}

/// Whether the whole of this file is a saved result.
fn is_result(file: &mut dyn Read) -> bool {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "it is enough that they are there")]
    struct Head {
        format: u32,
        version: String,
        kind: Kind,
    }
    serde_json::from_reader::<_, Head>(file).is_ok()
}
