//! What the headers of a response say about caching it.

use std::time::{Duration, SystemTime};

use crate::cookies::name_and_value;
use crate::date;
use crate::response::Response;

/// Each validator, and the conditional header that sends it back.
pub(super) const VALIDATORS: [(&str, &str); 2] =
    [("etag", "If-None-Match"), ("last-modified", "If-Modified-Since")];

/// The members of a list. A comma between quotes does not end one.
pub(super) fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    let ends = move |byte: &u8| {
        is_quoted ^= *byte == b'"';
        *byte == b',' && !is_quoted
    };
    list.split(ends).map(<[u8]>::trim_ascii)
}

/// The value of a directive; empty if it has none.
pub(super) fn directive<'a>(lines: impl Iterator<Item = &'a [u8]>, wanted: &str) -> Option<&'a [u8]> {
    let mut pairs = lines.flat_map(items).map(name_and_value);
    let value = pairs.find(|(name, _)| name.eq_ignore_ascii_case(wanted.as_bytes()))?.1.unwrap_or_default();
    Some(value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value))
}

/// With a value, `no-cache` is only about the headers that it names.
pub(super) fn has_directive(response: Response, wanted: &str) -> bool {
    directive(response.values("cache-control"), wanted).is_some_and(<[u8]>::is_empty)
}

pub(super) fn date(response: Response, header: &str) -> Option<SystemTime> {
    date::parse(response.values(header).next()?)
}

pub(super) fn conditions(response: Response) -> Vec<(&'static str, Vec<u8>)> {
    let is_valid = |value: &&[u8]| !value.is_empty() && !value.iter().any(u8::is_ascii_control);
    let condition = |(validator, name)| Some((name, response.values(validator).find(is_valid)?.to_vec()));
    VALIDATORS.into_iter().filter_map(condition).collect()
}

pub(super) fn age(response: Response) -> Duration {
    let stated = response.values("age").flat_map(items).next().and_then(date::seconds);
    // Date is rounded down to a second, so only whole seconds since then are sure to have passed.
    let apparent = date(response, "date").and_then(|sent| sent.elapsed().ok()).map(|time| time.as_secs());
    stated.max(apparent.map(Duration::from_secs)).unwrap_or_default()
}

pub(super) fn stated_lifetime(response: Response) -> Option<Duration> {
    if has_directive(response, "no-cache")
        || directive(response.values("pragma"), "no-cache").is_some()
        || response.values("vary").flat_map(items).any(|name| name == b"*")
    {
        return Some(Duration::ZERO);
    }
    if let Some(seconds) = directive(response.values("cache-control"), "max-age") {
        return Some(date::seconds(seconds).unwrap_or_default());
    }
    response.values("expires").next()?;
    let sent = date(response, "date").unwrap_or_else(SystemTime::now);
    Some(date(response, "expires").and_then(|expires| expires.duration_since(sent).ok()).unwrap_or_default())
}

/// Browsers keep a permanent redirect forever, and a body for a tenth of the time since its last change.
pub(super) fn heuristic_lifetime(response: Response) -> Option<Duration> {
    match response.status {
        _ if has_directive(response, "must-revalidate") => None,
        301 | 308 => Some(Duration::MAX),
        300.. => None,
        _ => {
            let sent = date(response, "date").unwrap_or_else(SystemTime::now);
            Some(sent.duration_since(date(response, "last-modified")?).ok()? / 10)
        }
    }
}
