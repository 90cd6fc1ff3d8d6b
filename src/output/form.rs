//! The kinds of file that plimsoll writes, and how an earlier one is recognised. Only that may be replaced.

use std::fs::File;
use std::io::{self, BufReader, Read as _, Seek as _};

use plimsoll_model::result::Kind;
use plimsoll_report::classic::siege;
use serde::Deserialize;

/// How much of the start of a file is looked at.
const HEAD_BYTES: u64 = 4_096;

const SERIES_HEADINGS: [&str; 5] = [
    "at_seconds,length_seconds,",
    "purpose,users,rate_per_second,",
    "users,rate_per_second,repeats,",
    "variant,round,throughput_per_second,",
    "from,mean_per_second,peak_per_second",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Json,
    Html,
    Markdown,
    SeriesCsv,
    StepsCsv,
    Junit,
    HdrLog,
    TrafficPlan,
    AbGnuplot,
    AbPercentages,
    SiegeLog,
    ManPage,
    Journal,
}

impl Form {
    pub(super) fn description(self) -> &'static str {
        match self {
            Self::Json => "a result",
            Self::Html => "an HTML report",
            Self::Markdown => "a Markdown report",
            Self::SeriesCsv => "a series in CSV",
            Self::StepsCsv => "a table of steps in CSV",
            Self::Junit => "a JUnit report",
            Self::HdrLog => "an HdrHistogram log",
            Self::TrafficPlan => "a plan",
            Self::AbGnuplot => "a gnuplot file",
            Self::AbPercentages => "a table of percentages",
            Self::SiegeLog => "a siege log",
            Self::ManPage => "a man page",
            Self::Journal => "a journal",
        }
    }

    pub(super) fn is_appended_to(self) -> bool {
        matches!(self, Self::SiegeLog | Self::Journal)
    }

    /// Whether the file is empty or of this kind.
    pub(super) fn may_replace(self, mut file: &File) -> io::Result<bool> {
        let mut head = Vec::new();
        file.take(HEAD_BYTES).read_to_end(&mut head)?;
        let head = String::from_utf8_lossy(&head);
        Ok(match self {
            _ if head.is_empty() => true,
            Self::Json => {
                file.rewind()?;
                is_result(file)
            }
            Self::Html => {
                head.starts_with("<!DOCTYPE html>") && head.contains("\"generator\" content=\"plimsoll ")
            }
            Self::Markdown => {
                // Text is easily added before or after a report, so both ends must be ours.
                let mut text = Vec::new();
                file.rewind().and_then(|()| file.take(64 << 20).read_to_end(&mut text))?;
                let text = String::from_utf8_lossy(&text);
                let version = text.find("\n- **Version**: plimsoll ");
                let details = version.and_then(|at| text[at..].split_once("</details>"));
                text.starts_with("### ") && details.is_some_and(|(_, after)| after.trim().is_empty())
            }
            Self::SeriesCsv => SERIES_HEADINGS.iter().any(|heading| head.starts_with(heading)),
            Self::StepsCsv => head.trim_start_matches("variant,").starts_with("kind,scenario,name,once,"),
            Self::Junit => head.starts_with("<?xml") && head.contains("\n<testsuites name=\"plimsoll\""),
            Self::HdrLog => head.starts_with("#[Logged with plimsoll"),
            Self::TrafficPlan => head.starts_with("# The mix of requests in an access log"),
            Self::AbGnuplot => head.starts_with("starttime\tseconds\tctime\t"),
            Self::AbPercentages => head.starts_with("Percentage served,Time in ms"),
            Self::SiegeLog => {
                // siege writes no heading into a log that was made for it beforehand.
                let commas = |line: &str| line.matches(',').count();
                let first = head.lines().find(|line| !line.starts_with("**** ")).unwrap_or_default();
                let is_dated =
                    first.get(..20).is_some_and(|date| date.ends_with(',') && date.matches(':').count() == 2);
                first.trim_start().starts_with("Date & Time,")
                    || (is_dated && commas(first) == commas(siege::LOG_HEADER))
            }
            Self::ManPage => head.lines().take(5).any(|line| line.starts_with(".TH plimsoll")),
            Self::Journal => head.starts_with("{\"plimsoll_journal\":"),
        })
    }
}

/// Whether the whole of this file is a saved result.
fn is_result(file: &File) -> bool {
    #[derive(Deserialize)]
    #[expect(dead_code, reason = "it is enough that they are there")]
    struct Head {
        format: u32,
        version: String,
        kind: Kind,
    }
    serde_json::from_reader::<_, Head>(BufReader::new(file)).is_ok()
}
