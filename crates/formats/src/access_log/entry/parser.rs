//! Decides which format reads a line.

use super::envelope::{self, Container, Unwrapped};
use super::format::Format;
use super::line::{Entry, Line};
use super::time::Time;
use super::w3c::Columns;
use super::{fields, json, messages, proxies, text};

/// Reads the lines of one file, in order: a header or a partial line affects those after it.
#[derive(Debug, Clone, Default)]
pub struct Parser {
    /// If there is one, no other format is tried.
    format: Option<Format>,
    columns: Option<Columns>,
    container: Container,
}

impl Parser {
    pub fn new(format: Option<&Format>) -> Self {
        Self { format: format.cloned(), ..Self::default() }
    }

    pub fn parse<'a>(&mut self, line: &'a str) -> Line<'a> {
        match self.container.unwrap(line) {
            Unwrapped::Plain => match self.parse_printed(line, None) {
                request @ Line::Request(_) => request,
                other => self.parse_collected(line).unwrap_or(other),
            },
            Unwrapped::Partial => Line::Other,
            Unwrapped::Whole(printed, time) => self.parse_printed(printed.trim(), time).into_owned(),
        }
    }

    /// A request needs a time of its own here, since an application's message may quote one.
    fn parse_collected(&mut self, line: &str) -> Option<Line<'static>> {
        match self.parse_printed(envelope::collected(line)?.trim(), None) {
            Line::Unreadable | Line::Request(Entry { time: None, .. }) => None,
            parsed => Some(parsed.into_owned()),
        }
    }

    /// Reads what the server printed. `received` is when a container runtime took it.
    fn parse_printed<'a>(&mut self, line: &'a str, received: Option<Time>) -> Line<'a> {
        let body = envelope::without_prefixes(line).last().unwrap_or(line);
        let parsed = match &self.format {
            Some(format) => {
                envelope::without_prefixes(line).find_map(|rest| format.parse(rest)).map(Line::Request)
            }
            None => self.recognise(line, body),
        };
        match parsed {
            Some(Line::Request(entry)) if entry.time.is_none() && !text::is_second_record(&entry, line) => {
                Line::Request(Entry { time: received.or_else(|| envelope::time_of(line)), ..entry })
            }
            Some(parsed) => parsed,
            None => self.other(line, body),
        }
    }

    fn recognise<'a>(&self, line: &'a str, body: &'a str) -> Option<Line<'a>> {
        if body.starts_with('{') {
            return json::parse(body);
        }
        let in_columns =
            |columns: &Columns| envelope::without_prefixes(line).find_map(|rest| columns.parse(rest));
        let labelled = self.columns.as_ref().and_then(in_columns).or_else(|| fields::parse_ltsv(body));
        if let Some(entry) = labelled {
            return Some(Line::Request(entry));
        }
        // Envoy's and S3's lines look like the common format up to the status, but no size follows it.
        match text::parse(line) {
            Some(entry) if entry.time.is_some() && entry.bytes.is_some() => Some(Line::Request(entry)),
            partial => proxies::parse(line)
                .or_else(|| messages::is_message(line).then_some(Line::Other))
                .or(partial.map(Line::Request))
                .or_else(|| json::parse_after_text(line)),
        }
    }

    fn other(&mut self, line: &str, body: &str) -> Line<'static> {
        if let Some(columns) = Columns::from_header(body) {
            self.columns = Some(columns);
            return Line::Other;
        }
        let is_message = messages::is_message(line) || (self.format.is_none() && messages::has_level(line));
        let is_other = body.is_empty() || body.starts_with('#') || is_message;
        if is_other { Line::Other } else { Line::Unreadable }
    }
}

impl<'a> Entry<'a> {
    /// Reads a line in any known format that needs no header. Only a status is required.
    pub fn parse(line: &'a str) -> Option<Self> {
        match Parser::default().parse(line) {
            Line::Request(entry) => Some(entry),
            Line::Other | Line::Unreadable => None,
        }
    }
}
