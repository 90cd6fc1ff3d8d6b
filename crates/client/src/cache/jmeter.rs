//! Where JMeter's Cache Manager departs from RFC 9111. It ignores a request's cache directives.

use std::time::Duration;

use super::headers::{date, directive, items};
use crate::date;
use crate::response::Response;

const YEAR: Duration = Duration::from_secs(365 * 86_400);

/// How long a response is fresh, whatever its age. `None` if it is not stored.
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

/// An entry is stored as if its request had no cookies. So if it varies by them, it never serves a request that has some.
pub(super) fn is_hidden(vary: &[u8], request_has_cookies: bool) -> bool {
    request_has_cookies && items(vary).any(|name| name == b"Cookie")
}
