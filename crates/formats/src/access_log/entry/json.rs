//! One JSON object per line. Structured logs often contain a server's messages as well as its requests.

use plimsoll_model::result::LogFormat;
use serde_json::Value;

use super::fields::{Field, Fields, nested, role_of};
use super::line::Line;

const MAX_DEPTH: u8 = 4;
/// Objects whose status is not the one that the client got.
const OTHER_EXCHANGES: [&str; 3] = ["upstream", "err", "error"];
const PROBLEM_LEVELS: [&str; 6] = ["warn", "warning", "error", "fatal", "panic", "critical"];

pub fn parse(line: &str) -> Option<Line<'static>> {
    // Apache, and nginx without `escape=json`, write bytes as `\xHH`, which JSON does not allow.
    let object: Value =
        serde_json::from_str(line).or_else(|_| serde_json::from_str(&line.replace("\\x", "%"))).ok()?;
    // Caddy's other loggers repeat the request and a status.
    let logger = object["logger"].as_str().unwrap_or_default();
    if object.get("ts").is_some() && is_caddys_message(logger) {
        return Some(Line::Other);
    }
    let level = ["level", "severity"].iter().find_map(|label| object.get(label));
    let is_message = level.is_some() && ["msg", "message"].iter().any(|label| object.get(label).is_some());
    let is_problem = is_message && level.is_some_and(is_problem);

    // Google's JSON leaves out what is 0, as is the status of a request that its balancer did not answer.
    let omits_zero =
        object["jsonPayload"]["@type"].as_str().is_some_and(|kind| kind.ends_with(".LoadBalancerLogEntry"));

    let mut fields = Fields::default();
    offer(&mut fields, "", Nesting::default(), object);
    if omits_zero && fields.get(Field::Status).is_none() {
        fields.offer((Field::Status, 0), "0");
    }
    let names_a_request = fields.name_a_request();
    match fields.entry(LogFormat::Json) {
        Some(entry) if names_a_request || !is_problem => Some(Line::Request(entry)),
        // A request whose status has an unknown label must not be taken for a message.
        _ => (is_problem || (is_message && !names_a_request)).then_some(Line::Other),
    }
}

/// An object at the end of a line, after a prefix that is not known.
pub fn parse_after_text(line: &str) -> Option<Line<'static>> {
    let start = line.find('"')?.checked_sub(1)?;
    let parsed = parse(line.get(start..).filter(|object| object.starts_with('{'))?)?;
    (!matches!(&parsed, Line::Request(entry) if entry.target.is_none())).then_some(parsed)
}

fn is_caddys_message(logger: &str) -> bool {
    ["http.log.error", "http.handlers.", "http.reverse_proxy", "admin"]
        .iter()
        .any(|name| logger.starts_with(name))
}

/// pino and bunyan number their levels, with 40 for a warning.
fn is_problem(level: &Value) -> bool {
    let is_named = |level: &str| PROBLEM_LEVELS.iter().any(|name| name.eq_ignore_ascii_case(level));
    level.as_str().is_some_and(is_named) || level.as_u64().is_some_and(|level| level >= 40)
}

/// Where in the line's object a value is.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u8,
    /// A size here may be the request's own, so any other wins over it.
    in_request: bool,
}

/// Takes the values of an object and of those inside it, as Caddy nests the request's.
fn offer(fields: &mut Fields, label: &str, nesting: Nesting, value: Value) {
    let Nesting { depth, in_request } = nesting;
    let penalty = |field| if in_request && field == Field::Bytes { MAX_DEPTH } else { 0 };
    let role = || role_of(label).map(|role| nested(role, depth + penalty(role.0)));
    match value {
        Value::String(text) => {
            if let Some(role) = role() {
                fields.offer(role, text);
            }
        }
        Value::Number(number) => role().into_iter().for_each(|role| fields.offer(role, number.to_string())),
        Value::Array(items) => items.into_iter().take(1).for_each(|item| offer(fields, label, nesting, item)),
        Value::Object(object) if depth < MAX_DEPTH && !OTHER_EXCHANGES.contains(&label) => {
            let inside =
                Nesting { depth: depth + 1, in_request: in_request || ["request", "req"].contains(&label) };
            for (key, value) in object {
                // The Elastic Common Schema has an `original` in other objects too.
                let key = if (label, &*key) == ("url", "original") { "url.original" } else { &key };
                offer(fields, key, inside, value);
            }
        }
        _ => {}
    }
}
