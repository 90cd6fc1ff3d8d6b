//! Where JMeter's Cache Manager departs from RFC 9111. It heeds nothing that a request says of caching.

use std::time::Duration;

use super::{CacheRequest, Held, date, directive, items};
use crate::Response;

const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// How long a response is fresh, whatever its age. `None` if it is not kept.
pub(super) fn lifetime(response: Response, uses_expiry: bool) -> Option<Duration> {
    let has = |header| response.values(header).next().is_some();
    let says = |name| directive(response.values("cache-control"), name);
    if !["etag", "last-modified", "expires", "cache-control"].into_iter().any(has)
        || response.values("vary").any(|names| names == b"*")
        || (uses_expiry && says("no-store").is_some())
    {
        return None;
    }
    let expires = has("expires").then(|| {
        date(response, "expires")
            .and_then(|time| time.elapsed().err())
            .map_or(Duration::ZERO, |it| it.duration())
    });
    if says("no-cache").is_some() {
        return Some(expires.unwrap_or_default());
    }
    let max_age = says("max-age").map(|seconds| date::seconds(seconds).unwrap_or_default());
    let since_change = date(response, "date").zip(date(response, "last-modified"));
    let guess = since_change.map(|(sent, changed)| sent.duration_since(changed).unwrap_or_default() / 10);
    Some(max_age.or(expires).or(guess).unwrap_or(YEAR))
}

/// A copy is stored as if its request had no cookies. So if it varies by them, it is never fresh for one that has some.
pub(super) fn is_hidden_by_cookies(held: &Held, request: &CacheRequest) -> bool {
    items(&held.vary).any(|name| name == b"Cookie") && request.values(b"cookie").next().is_some()
}
