//! What container runtimes, syslog and log viewers put around a server's line.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use super::pattern::{ISO_TIME, compile};
use super::time::Time;
use crate::access_log::lines::MAX_LINE_LENGTH;

/// Docker cuts what is printed into records of this size.
const DOCKER_RECORD: usize = 16 * 1024;

static PREFIX: LazyLock<Regex> = LazyLock::new(|| {
    let prefixes = [
        // syslog and journalctl: RFC 3164, the same with an ISO time, and RFC 5424.
        &format!(r"(?:<\d+>)?(?:[A-Z][a-z]{{2}} [ \d]\d [\d:.]+|{ISO_TIME}) (?:\S+ )?[\w./@\[\]-]+: "),
        &format!(r"<\d+>1 {ISO_TIME} \S+ \S+ \S+ \S+ (?:-|(?:\[[^\]]*\])+) "),
        // `docker logs --timestamps`, and Caddy's console format.
        &format!(r"{ISO_TIME} "),
        r"\d{4}/\d\d/\d\d [\d:.]+\t",
        // Docker Compose, with or without colours, and `kubectl logs --prefix`.
        r"(?:\x1b\[[\d;]*m)?[\w.-]+ +\|(?: ?\x1b\[0m)?(?: |$)",
        r"\[pod/\S+\] ",
    ];
    compile(&format!("^(?:{}) *", prefixes.join("|"))).expect("the pattern is valid")
});

/// The line, and then what is left of it after each prefix in turn.
pub fn without_prefixes(line: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(line), |rest| rest.get(PREFIX.find(rest.as_bytes())?.end()..))
}

/// The time in a prefix, for a server that logs none. That of RFC 3164 has no year, and is of no use.
pub fn time_of(line: &str) -> Option<Time> {
    let prefixes = &line[..line.len() - without_prefixes(line).last()?.len()];
    let mut words = prefixes.split([' ', '>']).filter(|word| word.contains('T'));
    words.find_map(Time::parse).or_else(|| Time::parse(prefixes.split_once('\t')?.0))
}

/// The line in a JSON record of Google Cloud Logging, `journalctl -o json`, Fluent Bit or another collector.
pub fn collected(line: &str) -> Option<String> {
    let mut record: Map<String, Value> = serde_json::from_str(line).ok()?;
    ["textPayload", "MESSAGE", "log", "message"].iter().find_map(|label| match record.remove(*label)? {
        Value::String(text) if !text.is_empty() => Some(text),
        _ => None,
    })
}

/// Takes lines out of Docker's `json-file` records and those of Kubernetes' runtimes (CRI).
#[derive(Debug, Clone, Default)]
pub struct Container {
    /// The beginning of a long line, on standard output and on standard error.
    partial: [String; 2],
}

pub enum Unwrapped<'a> {
    /// The line is not such a record.
    Plain,
    /// The rest is in a later record.
    Partial,
    Whole(Cow<'a, str>, Option<Time>),
}

struct Record<'a> {
    text: Cow<'a, str>,
    time: Option<Time>,
    is_stderr: bool,
    is_partial: bool,
}

impl Container {
    pub fn unwrap<'a>(&mut self, line: &'a str) -> Unwrapped<'a> {
        let Some(record) = docker(line).or_else(|| cri(line)) else { return Unwrapped::Plain };
        let pending = &mut self.partial[usize::from(record.is_stderr)];
        if pending.is_empty() && !record.is_partial {
            return Unwrapped::Whole(record.text, record.time);
        }
        if pending.len() < MAX_LINE_LENGTH {
            pending.push_str(&record.text);
        }
        match record.is_partial {
            true => Unwrapped::Partial,
            false => Unwrapped::Whole(std::mem::take(pending).into(), record.time),
        }
    }
}

fn docker(line: &str) -> Option<Record<'static>> {
    #[derive(Deserialize)]
    struct Json {
        log: String,
        stream: String,
        #[serde(default)]
        time: Value,
    }
    if !line.starts_with('{') || !line.contains("\"stream\"") {
        return None;
    }
    let Json { log, stream, time } = serde_json::from_str(line).ok()?;
    Some(Record {
        is_partial: log.len() >= DOCKER_RECORD && !log.ends_with('\n'),
        text: log.into(),
        time: time.as_str().and_then(Time::parse),
        is_stderr: stream == "stderr",
    })
}

/// `TIME stdout F text`, with `P` for `F` on all but the last part of a line. Other tags may follow a colon.
fn cri(line: &str) -> Option<Record<'_>> {
    let mut words = line.splitn(4, ' ');
    let time = words.next()?;
    let stream = words.next().filter(|stream| ["stdout", "stderr"].contains(stream))?;
    let tag = words.next()?.split(':').next().filter(|tag| ["F", "P"].contains(tag))?;
    Some(Record {
        text: words.next().unwrap_or_default().into(),
        time: Some(Time::parse(time)?),
        is_stderr: stream == "stderr",
        is_partial: tag == "P",
    })
}
