use super::*;
use crate::response::CapturedResponse;

const SECOND: Nanos = 1_000_000_000;
/// Ahead of the clock, so that a response of this date has no age.
const DATE: &str = "Date: Thu, 02 Jan 2200 00:00:00 GMT";

fn with_request<T>(path: &str, headers: &str, ask: impl FnOnce(&CacheRequest) -> T) -> T {
    let target = format!("http://a.test{path}").parse().unwrap();
    let headers = headers.lines().filter_map(|line| line.split_once(": "));
    let headers = headers.map(|(name, value)| (name, value.as_bytes())).collect();
    ask(&CacheRequest { target: &target, headers, parse_as: ParseAs::Nothing, policy: CachePolicy::Browser })
}

fn with_response<T>(status: u16, head: &str, take: impl FnOnce(Response) -> T) -> T {
    take(CapturedResponse::with(head, b"").response(status))
}

fn store(cache: &mut Cache, path: &str, headers: &str, head: &str, now: Nanos) -> Option<Notice> {
    let content = Content::Assets(Arc::default());
    with_request(path, headers, |request| {
        with_response(200, head, |response| cache.store(request, response, content, now))
    })
}

fn is_fresh(cache: &Cache, path: &str, headers: &str, second: u64) -> bool {
    with_request(path, headers, |request| cache.fresh(request, second * SECOND).is_some())
}

/// For how many seconds a response is fresh, and how many headers revalidate it.
fn entry(head: &str) -> Option<(u64, usize)> {
    let mut cache = Cache::default();
    store(&mut cache, "/", "", &format!("{head}\r\n{DATE}"), 0);
    let summary =
        |entry: &Entry| (entry.lifetime.saturating_sub(entry.age).as_secs(), entry.conditions.len());
    with_request("/", "", |request| cache.get(request).map(summary))
}

#[test]
fn freshness_follows_the_headers() {
    const CHANGED: &str = "Last-Modified: Wed, 01 Jan 2200 00:00:00 GMT";
    for (head, expected) in [
        ("Cache-Control: public, Max-Age=60\r\nAge: 20, 5", Some((40, 0))),
        ("Cache-Control: max-age=60\r\nDate: Mon, 01 Jan 2001 00:00:00 GMT", Some((0, 0))),
        ("Cache-Control: private, s-maxage=9\r\nCache-Control: max-age=\"60\"", Some((60, 0))),
        ("Cache-Control: no-cache=\"Set-Cookie, max-age=1\", max-age=60", Some((60, 0))),
        ("Cache-Control: max-age=99999999999999999999", Some((u32::MAX.into(), 0))),
        ("Expires: Thu, 02-Jan-2200 00:01:00 UTC", Some((60, 0))),
        (CHANGED, Some((8_640, 1))),
        (&format!("{CHANGED}\r\nETag: \"a\"\r\nCache-Control: must-revalidate"), Some((0, 2))),
        ("Cache-Control: no-cache, max-age=9\r\nETag: \"a\"", Some((0, 1))),
        ("Cache-Control: max-age=9\r\nVary: *\r\nETag: \"a\"", Some((0, 1))),
        ("Cache-Control: max-age=9\r\nPragma: no-cache", None),
        ("Cache-Control: no-store\r\nETag: \"a\"", None),
        ("Expires: 0", None),
    ] {
        assert_eq!(entry(head), expected, "{head}");
    }
}

#[test]
fn an_entry_serves_only_requests_that_match_its_vary_headers() {
    let (mut cache, head) =
        (Cache::default(), "Cache-Control: max-age=60\r\nVary: Cookie\r\nVary: accept-language");
    store(&mut cache, "/", "Accept-Language: en", head, 0);
    store(&mut cache, "/", "Accept-Language: de", head, 0);
    for (headers, expected) in [
        ("accept-language: en\nX-Other: 1", true),
        ("Accept-Language: de", true),
        ("Accept-Language: fr", false),
        ("Cookie: en", false),
        ("Accept-Language: en\nCookie: s=1", false),
        ("Accept-Language: en\nHost: b.test", false),
    ] {
        assert_eq!(is_fresh(&cache, "/", headers, 1), expected, "{headers}");
    }
}

#[test]
fn a_request_may_ask_for_a_newer_copy_or_for_none() {
    let mut cache = Cache::default();
    store(&mut cache, "/", "", "Cache-Control: max-age=60", 0);
    for (headers, expected) in [
        ("Cache-Control: max-age=30", true),
        ("Cache-Control: max-age=0", false),
        ("Cache-Control: min-fresh=55", false),
        ("Cache-Control: no-cache", false),
        ("Pragma: no-cache", false),
        ("If-None-Match: \"mine\"", false),
        ("Range: bytes=0-9", false),
    ] {
        assert_eq!(is_fresh(&cache, "/", headers, 10), expected, "{headers}");
    }
    store(&mut cache, "/secret", "Cache-Control: no-store", "Cache-Control: max-age=60", 0);
    assert!(!is_fresh(&cache, "/secret", "", 0));
}

#[test]
fn a_successful_write_invalidates_its_url_and_those_that_it_names() {
    let paths = ["/a", "/b", "/c"];
    for (method, status, head, expected) in [
        ("PUT", 204, "", [false, true, true]),
        ("PURGE", 303, "Location: b\r\nContent-Location: /c", [false; 3]),
        ("POST", 201, "Location: http://b.test/b", [false, true, true]),
        ("DELETE", 403, "", [true; 3]),
        ("OPTIONS", 200, "", [true; 3]),
    ] {
        let mut cache = Cache::default();
        paths.iter().for_each(|path| _ = store(&mut cache, path, "", "Cache-Control: max-age=60", 0));
        with_response(status, head, |response| {
            cache.invalidate(method, &"http://a.test/a".parse().unwrap(), response)
        });
        assert_eq!(paths.map(|path| is_fresh(&cache, path, "", 1)), expected, "{method}");
    }
}

#[test]
fn a_304_refreshes_the_entry() {
    let mut cache = Cache::default();
    store(&mut cache, "/", "", "Cache-Control: max-age=5\r\nETag: \"1\"", 0);
    with_request("/", "", |request| {
        with_response(304, "Cache-Control: max-age=60\r\nETag: \"2\"", |response| {
            cache.renew(request, response, 10 * SECOND)
        });
        assert_eq!(cache.get(request).unwrap().conditions, [("If-None-Match", b"\"2\"".to_vec())]);
    });
    assert!(is_fresh(&cache, "/", "", 69) && !is_fresh(&cache, "/", "", 70));
}

#[test]
fn a_full_cache_keeps_its_newest_and_says_so() {
    let mut cache = Cache::default();
    let mut add = |n| store(&mut cache, &format!("/{n}"), "", "Cache-Control: max-age=60", n);
    assert_eq!((0..4_001).filter_map(&mut add).count(), 1);
    assert_eq!(["/0", "/2000", "/4000"].map(|path| is_fresh(&cache, path, "", 1)), [false, true, true]);
}
