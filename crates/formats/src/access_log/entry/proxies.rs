//! The fixed formats of load balancers, proxies and object stores.

use std::sync::LazyLock;

use plimsoll_model::result::LogFormat;

use super::fields::Field;
use super::line::{Entry, Line};
use super::pattern::{COMMON_TIME, ISO_TIME, Pattern};

static FORMATS: LazyLock<[(LogFormat, Pattern); 5]> = LazyLock::new(|| {
    let (common, iso) = (format!(r"\[(?<time>{COMMON_TIME})\]"), format!("(?<time>{ISO_TIME})"));
    let text = r#"(?:\\.|[^"\\])*"#;
    let (request, agent) = (format!(r#""(?<request>{text})""#), format!(r#""(?<agent>{text})""#));
    [
        // `option httplog` and `option httpslog`: frontend, backend, five timers, status, size, state, request.
        (
            LogFormat::Haproxy,
            format!(
                r#"{common} \S+ \S+ (?:[+-]?\d+/){{4}}[+-]?\d+ (?<status>-1|\d+) \+?(?<bytes>\d+) [^"]*"(?<request>[^"]*)"#
            ),
        ),
        // Application and Classic: name, client, target, three times, both statuses, both sizes, request.
        (
            LogFormat::Elb,
            format!(
                r"{iso} \S+ \S+ \S+ (?:[-\d.]+ ){{3}}(?<status>\d+|-) \S+ \d+ (?<bytes>\d+) {request}(?: {agent})?"
            ),
        ),
        // Client, requester, id, operation, key, request, status, error, size, object size, two times, referrer.
        (
            LogFormat::S3,
            format!(
                r#"{common} \S+ \S+ \S+ [A-Z0-9]+\.\S+ \S+ (?:{request}|-) (?<status>\d+|-) \S+ (?<bytes>\d+|-) (?:\S+ \S+ \S+ (?:"{text}"|-) {agent})?"#
            ),
        ),
        // Request, status, flags, Istio's three details, both sizes, two times, forwarded for.
        (
            LogFormat::Envoy,
            format!(
                r#"\[{iso}\] {request} (?<status>\d+) [A-Z,-]+ (?:\S+ \S+ "{text}" |"{text}" )?\d+ (?<bytes>\d+) (?:\S+ \S+ "{text}" {agent})?"#
            ),
        ),
        // Its `proxy` and `standard` formats. The first has the cache's and the upstream's statuses before its own.
        (
            LogFormat::NginxProxyManager,
            format!(
                r#"{common} [^"]*?(?<status>\d{{3}}) - (?<method>\S*) https? \S* "(?<uri>{text})" \[Client [^\]]*\] \[Length (?<bytes>\d+)\] [^"]*{agent}"#
            ),
        ),
    ]
    // Anything may come first but a quote, after which the text may be a client's.
    .map(|(format, pattern)| (format, Pattern::named(&format!(r#"^[^"]*?{pattern}"#))))
});

pub fn parse(line: &str) -> Option<Line<'_>> {
    let (format, fields) =
        FORMATS.iter().find_map(|(format, pattern)| Some((*format, pattern.fields(line)?)))?;
    let request = fields.get(Field::Request).unwrap_or("-");
    // A TCP connection, or what S3 did by itself.
    if request.starts_with("- - -") || (format == LogFormat::S3 && request == "-") {
        return Some(Line::Other);
    }
    // HAProxy cuts its lines at 1,024 bytes, and the request comes last.
    let is_cut = format == LogFormat::Haproxy && request.contains(' ') && !request.contains(" HTTP/");
    let entry = fields.entry(format)?;
    Some(Line::Request(if is_cut { Entry { target: None, is_cut, ..entry } } else { entry }))
}
