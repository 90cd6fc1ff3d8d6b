//! The common and combined formats, with whatever a server adds before or after them.

use std::borrow::Cow;

use plimsoll_model::result::LogFormat;

use super::line::{Entry, parse_status, split_request};
use super::time::Time;

/// How many quoted fields after the time may be, or come before, the request.
const MAX_QUOTED: usize = 4;

/// A quoted field with a status after it.
struct Request<'a> {
    text: &'a str,
    status: u16,
    size: &'a str,
    rest: &'a str,
}

/// Reads `… [time] … "request" status size "referrer" "agent" …`.
pub fn parse(line: &str) -> Option<Entry<'_>> {
    let (time, Request { text, status, size, rest }) = match timestamp(line) {
        Some((time, rest)) => (Some(time), request_after_time(rest)?),
        None => (None, with_status(next_quoted(line)?)?),
    };
    let agent = quoted(rest).and_then(|(_referrer, rest)| quoted(rest)).map(|(agent, _)| agent);
    let request = split_request(text);
    if time.is_none() && request.is_none() {
        return None;
    }
    Some(Entry {
        format: if agent.is_some() { LogFormat::Combined } else { LogFormat::Common },
        time,
        method: request.map(|(method, _)| Cow::Borrowed(method)),
        target: request.map(|(_, target)| Cow::Borrowed(target)),
        is_cut: false,
        status,
        bytes: size.parse().ok(),
        agent: agent.map(Cow::Borrowed),
    })
}

/// PHP-FPM logs each request that a web server passed on once more, without a protocol.
pub fn is_second_record(entry: &Entry, line: &str) -> bool {
    entry.format == LogFormat::Common && !line.contains(" HTTP/")
}

/// The time in brackets before the request, and what follows it. An IPv6 address or a syslog tag may come first.
fn timestamp(line: &str) -> Option<(Time, &str)> {
    line.match_indices('[').take(8).find_map(|(at, _)| {
        let (inside, rest) = line[at + 1..].split_once(']')?;
        let is_outside_quotes = || line[..at].matches('"').count().is_multiple_of(2);
        Some((Time::parse(inside)?, rest))
            .filter(|_| rest.trim_start().starts_with('"') || is_outside_quotes())
    })
}

/// The request follows the time at once, or after other fields. Then a size must follow the status, to show that
/// the fields are in the usual order.
fn request_after_time(rest: &str) -> Option<Request<'_>> {
    let has_size = |request: &Request| request.size == "-" || request.size.parse::<u64>().is_ok();
    let first = with_status(next_quoted(rest)?);
    let is_adjacent = rest.trim_start().starts_with('"');
    if is_adjacent && first.as_ref().is_some_and(|first| split_request(first.text).is_some()) {
        return first;
    }
    let fields = std::iter::successors(next_quoted(rest), |(_, rest)| next_quoted(rest)).take(MAX_QUOTED);
    let mut requests = fields.filter(|(text, _)| text.contains(" HTTP/")).filter_map(with_status);
    // What was not HTTP is refused by the server.
    let is_refused = |first: &Request| has_size(first) && (is_adjacent || (400..500).contains(&first.status));
    requests.find(has_size).or(first.filter(is_refused))
}

fn with_status<'a>((text, rest): (&'a str, &'a str)) -> Option<Request<'a>> {
    let (status, rest) = word(rest);
    let (size, rest) = word(rest);
    // How Traefik logs a request to which it wrote no response.
    let is_unanswered = ["0", "-"].contains(&status) && text.contains(" HTTP/");
    Some(Request { text, status: if is_unanswered { 0 } else { parse_status(status)? }, size, rest })
}

fn word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_once([' ', '\t']).unwrap_or((text, ""))
}

fn next_quoted(text: &str) -> Option<(&str, &str)> {
    quoted(&text[text.find('"')?..])
}

/// The quoted string at the start of `text`, and what follows it.
fn quoted(text: &str) -> Option<(&str, &str)> {
    let inside = text.trim_start().strip_prefix('"')?;
    let mut escaped = None;
    for at in memchr::memchr2_iter(b'"', b'\\', inside.as_bytes()) {
        match inside.as_bytes()[at] {
            _ if escaped == Some(at) => {}
            b'\\' => escaped = Some(at + 1),
            _ => return Some((&inside[..at], &inside[at + 1..])),
        }
    }
    None
}
