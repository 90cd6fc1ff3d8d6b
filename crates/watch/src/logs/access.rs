//! Adds up the lines of an access log.

use std::collections::BTreeMap;

use plimsoll_formats::access_log::{Entry, Line, Parser};
use plimsoll_model::result::{AccessLog, LogFormat, Status};

use super::clocks::Clocks;
use super::follow::Follower;

/// How far the server's clock may seem to differ from its log's timestamps, which are often cached.
const CLOCK_SLACK_SECONDS: f64 = 0.1;

pub struct AccessTally<'a> {
    parser: Parser,
    marked: Clocks,
    /// The timestamp of the first second that counts.
    first_second: f64,
    /// A timestamp from the far future must not decide the size of the time series.
    max_seconds: f64,
    /// False if the server's clock was set during the run. Then every line after the mark counts, but not in
    /// the time series.
    trusts_timestamps: bool,
    agents: &'a [String],
    format: Option<LogFormat>,
    ours: Count,
    others: Count,
    earlier: u64,
    unreadable: u64,
    other_lines: u64,
    lines: u64,
    line_bytes: u64,
}

#[derive(Default)]
struct Count {
    requests: u64,
    statuses: BTreeMap<Status, u64>,
    bytes: Option<u64>,
    per_second: Vec<u64>,
}

impl Count {
    fn add(&mut self, entry: &Entry, second: Option<usize>) {
        self.requests += 1;
        *self.statuses.entry(Status(entry.status)).or_default() += 1;
        if let Some(bytes) = entry.bytes {
            self.bytes = Some(self.bytes.unwrap_or(0).saturating_add(bytes));
        }
        if let Some(second) = second {
            self.per_second.resize(self.per_second.len().max(second + 1), 0);
            self.per_second[second] += 1;
        }
    }
}

impl<'a> AccessTally<'a> {
    pub fn new(parser: Parser, marked: Clocks, now: Clocks, agents: &'a [String]) -> Self {
        Self {
            parser,
            marked,
            first_second: (marked.servers - CLOCK_SLACK_SECONDS).floor(),
            max_seconds: (now.steady - marked.steady).as_secs_f64() + 60.0,
            trusts_timestamps: !marked.was_stepped(&now),
            agents,
            format: None,
            ours: Count::default(),
            others: Count::default(),
            earlier: 0,
            unreadable: 0,
            other_lines: 0,
            lines: 0,
            line_bytes: 0,
        }
    }

    pub fn add(&mut self, line: &str) {
        self.lines += 1;
        self.line_bytes += line.len() as u64 + 1;
        let entry = match self.parser.parse(line) {
            Line::Request(entry) => entry,
            Line::Other => return self.other_lines += 1,
            Line::Unreadable => return self.unreadable += 1,
        };
        self.format.get_or_insert(entry.format);
        let second = entry
            .time
            .filter(|time| time.zoned && self.trusts_timestamps)
            .map(|time| time.seconds - self.first_second);
        if second.is_some_and(|second| second < 0.0) {
            self.earlier += 1;
            return;
        }
        let agent = entry.agent.as_deref();
        let is_ours =
            agent.is_none_or(|agent| self.agents.iter().any(|ours| agent.starts_with(ours.as_str())));
        let count = if is_ours { &mut self.ours } else { &mut self.others };
        count.add(&entry, second.filter(|second| *second < self.max_seconds).map(|second| second as usize));
    }

    /// The requests so far that count as the generator's.
    pub fn requests(&self) -> u64 {
        if self.ours.requests > 0 { self.ours.requests } else { self.others.requests }
    }

    pub fn finish(mut self, follower: &Follower) -> AccessLog {
        // When no line names our User-Agent, it is not known or a proxy replaced it, and every line counts.
        if self.ours.requests == 0 {
            std::mem::swap(&mut self.ours, &mut self.others);
        }
        let Count { requests, statuses, bytes, mut per_second } = self.ours;
        let idle = per_second.iter().take_while(|requests| **requests == 0).count();
        per_second.drain(..idle);
        let first_second = self.first_second + idle as f64 + (self.marked.ours - self.marked.servers);
        AccessLog {
            host: follower.files.machine.name().to_owned(),
            path: follower.files.log.clone(),
            format: self.format,
            requests,
            statuses,
            bytes,
            other_clients: self.others.requests,
            earlier_lines: self.earlier,
            unreadable_lines: self.unreadable,
            other_lines: self.other_lines,
            line_bytes: (self.lines > 0).then(|| self.line_bytes as f64 / self.lines as f64),
            first_second: (!per_second.is_empty()).then_some(first_second),
            per_second,
            rotation: follower.rotation,
            gap: follower.gap.clone(),
        }
    }
}
