//! One user's cookies.

use std::cmp::Reverse;

use super::address::Address;
use super::cookie::{self, Cookie, name_and_value};
use crate::problem::Notice;
use crate::response::Response;

/// Chromium's limits. Without them a server that names a new cookie in each response would fill memory.
const MAX_PER_SITE: usize = 180;
const LEFT_AFTER_EVICTION: usize = 150;
/// Of a name and its value, in browsers and curl.
const BROWSER_MAX_BYTES: usize = 4_096;
const MAX_BYTES: usize = 1 << 20;

/// The cookies in the order that they were first set, each with the sequence number of its last update.
#[derive(Debug, Clone, Default)]
pub struct CookieJar(Vec<(Cookie, u64)>);

impl CookieJar {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns notices about cookies that were refused, evicted or oversized.
    pub(crate) fn store(&mut self, response: Response, from: &Address) -> Vec<Notice> {
        let mut notices = Vec::new();
        for line in response.values("set-cookie").filter(|line| !line.is_empty()) {
            match cookie::parse(line, from) {
                Ok(cookie) => self.insert(cookie, from, &mut notices),
                Err(reason) => {
                    // Without a name, the text is a value, which may be a credential.
                    let first = line.split(|byte| *byte == b';').next().map(name_and_value);
                    let name = first.and_then(|(name, value)| value.map(|_| name));
                    notices.push(Notice::new(reason, name.unwrap_or_default()));
                }
            }
        }
        notices
    }

    fn insert(&mut self, cookie: Cookie, from: &Address, notices: &mut Vec<Notice>) {
        if cookie.name.len() + cookie.value.len() > BROWSER_MAX_BYTES {
            let text = "A cookie of over 4,096 bytes was kept and sent, which a browser would not do";
            notices.push(Notice::new(text, &cookie.name));
        }
        let sequence = self.0.iter().map(|(_, sequence)| sequence + 1).max().unwrap_or(0);
        match self.0.iter().position(|(old, _)| cookie.replaces(old)) {
            Some(index) if self.0[index].0.secure && !from.secure => {
                let text =
                    "A cookie was refused because it came over plain HTTP and would replace a Secure one";
                notices.push(Notice::new(text, &cookie.name));
            }
            Some(index) if !cookie.has_expired() => self.0[index] = (cookie, sequence),
            Some(index) => drop(self.0.remove(index)),
            None if cookie.has_expired() => {}
            None => {
                self.0.push((cookie, sequence));
                self.limit_newest_site(notices);
            }
        }
        while self.0.iter().map(|(cookie, _)| cookie.size()).sum::<usize>() > MAX_BYTES {
            self.evict(|_| true, 1, "A user's cookies passed 1 MiB, so the oldest were dropped", notices);
        }
    }

    fn limit_newest_site(&mut self, notices: &mut Vec<Notice>) {
        if self.0.len() <= MAX_PER_SITE {
            return;
        }
        let site = self.0[self.0.len() - 1].0.site().to_vec();
        self.0.retain(|(cookie, _)| !cookie.has_expired());
        let count = self.0.iter().filter(|(cookie, _)| cookie.site() == site).count();
        if count > MAX_PER_SITE {
            let text = "A site set over 180 cookies for one user, so the oldest were dropped, as a browser drops them";
            self.evict(|cookie| cookie.site() == site, count - LEFT_AFTER_EVICTION, text, notices);
        }
    }

    /// Drops the least recently set.
    fn evict(
        &mut self,
        among: impl Fn(&Cookie) -> bool,
        count: usize,
        reason: &'static str,
        notices: &mut Vec<Notice>,
    ) {
        for _ in 0..count {
            let candidates = (0..self.0.len()).filter(|index| among(&self.0[*index].0));
            let oldest = candidates.min_by_key(|index| self.0[*index].1);
            notices.extend(oldest.map(|index| Notice::new(reason, &self.0.remove(index).0.name)));
        }
    }

    /// The Cookie header for `to`: the `explicit` cookies that the server has not replaced, and then the stored ones.
    pub(crate) fn header(&self, to: &Address, explicit: Option<&str>) -> Option<Vec<u8>> {
        let all = self.0.iter().map(|(cookie, _)| cookie);
        let mut stored: Vec<_> =
            all.filter(|cookie| cookie.is_sent_to(to) && !cookie.has_expired()).collect();
        stored.sort_by_key(|cookie| Reverse(cookie.path.len()));
        let replaced = |pair: &[u8]| stored.iter().any(|cookie| name_and_value(pair).0 == &*cookie.name);
        let given = explicit.unwrap_or_default().split(';').map(|pair| pair.trim().as_bytes());
        let mut header = Vec::new();
        let mut add = |pieces: &[&[u8]]| pieces.iter().for_each(|piece| header.extend_from_slice(piece));
        given.filter(|pair| !pair.is_empty() && !replaced(pair)).for_each(|pair| add(&[pair, b"; "]));
        stored.iter().for_each(|cookie| add(&[&cookie.name, b"=", &cookie.value, b"; "]));
        header.truncate(header.len().checked_sub(2)?);
        Some(header)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::response::CapturedResponse;

    /// Returns the notes, as one text.
    fn set(jar: &mut CookieJar, url: &str, cookie: &str) -> String {
        let (captured, target) =
            (CapturedResponse::with(&format!("Set-Cookie: {cookie}"), b""), url.parse().unwrap());
        let notices = jar.store(captured.response(200), &Address::of(&target, None));
        notices.iter().map(|notice| format!("{} ({})", notice.text, notice.example)).collect()
    }

    fn sent(jar: &CookieJar, url: &str, explicit: Option<&str>) -> String {
        String::from_utf8(jar.header(&Address::of(&url.parse().unwrap(), None), explicit).unwrap_or_default())
            .unwrap()
    }

    fn round_trip(from: &str, cookie: &str, to: &str) -> String {
        let mut jar = CookieJar::default();
        set(&mut jar, from, cookie);
        sent(&jar, to, None)
    }

    #[test]
    fn each_host_gets_the_newest_value_of_its_own_cookies() {
        let mut jar = CookieJar::default();
        for (url, cookie) in
            [("a.test", "s=1"), ("b.test", "s=2"), ("a.test", "s=\"3%20\""), ("a.test", "x=1; Domain=b.test")]
        {
            set(&mut jar, &format!("http://{url}/"), cookie);
        }
        assert_eq!(sent(&jar, "http://a.test/", None), "s=\"3%20\"");
        assert_eq!(sent(&jar, "http://b.test/", None), "s=2");
    }

    #[test]
    fn max_age_comes_before_expires_and_an_unreadable_one_is_ignored() {
        for (attributes, lives) in [
            ("Max-Age=0", false),
            ("max-age = -1", false),
            ("Expires=Thu, 01 Jan 1970 00:00:00 UTC", false),
            ("Expires=Mon Jan 1 2001 00:00:00 GMT+0100; Expires=never", false),
            ("Max-Age=0; Expires=1 Jan 2999 0:0:0", false),
            ("Max-Age=soon; Expires=1 Jan 1999 0:0:0", false),
            ("Max-Age=60; Expires=1 Jan 1999 0:0:0", true),
            ("Max-Age=99999999999999999999999", true),
            ("Max-Age=0.0; Max-Age=; Max-Age=-", true),
            ("Expires=0", true),
        ] {
            let mut jar = CookieJar::default();
            set(&mut jar, "http://a.test/", "s=old");
            set(&mut jar, "http://a.test/", &format!("s=new; {attributes}"));
            assert_eq!(sent(&jar, "http://a.test/", None), if lives { "s=new" } else { "" }, "{attributes}");
        }
    }

    #[test]
    fn a_domain_is_shared_only_within_one_site() {
        for (from, domain, to, is_sent) in [
            ("www.shop.test", ".Shop.test", "cdn.shop.test", true),
            ("www.shop.test", "", "a.www.shop.test", false),
            ("shop.test", "shop.test", "myshop.test", false),
            ("example.org", ".org", "example.org", false),
            ("example.co.uk", "co.uk", "example.co.uk", false),
            ("example.github.io", "github.io", "example.github.io", false),
            ("localhost", "localhost", "localhost", true),
            ("intranet", "intranet", "a.intranet", false),
            ("127.0.0.1", "127.0.0.1", "127.0.0.1", true),
            ("127.0.0.1", "0.0.1", "127.0.0.1", false),
        ] {
            let [from, to] = [from, to].map(|host| format!("http://{host}/"));
            assert_eq!(
                round_trip(&from, &format!("s=1; Domain={domain}"), &to) == "s=1",
                is_sent,
                "{from} {domain}"
            );
        }
    }

    #[test]
    fn paths_and_security_are_respected() {
        let mut jar = CookieJar::default();
        for cookie in ["a=1; Path=/", "b=2", "c=3; Secure; Path=/"] {
            set(&mut jar, "https://a.test/in/login", cookie);
        }
        assert!(set(&mut jar, "http://a.test/", "c=4").contains("replace a Secure one (c)"));
        assert_eq!(sent(&jar, "https://a.test/in/x", None), "b=2; a=1; c=3");
        assert_eq!(sent(&jar, "http://a.test/inn", None), "a=1");
        for url in ["http://localhost:81/", "http://app.localhost/", "http://127.0.0.2/", "http://[::1]/"] {
            assert_eq!(round_trip(url, "__Host-s=1; Secure; Path=/", url), "__Host-s=1");
        }
    }

    #[test]
    fn a_refusal_says_why_and_never_shows_a_value() {
        for (cookie, note) in [
            ("s=1; Secure", "plain HTTP (s)"),
            ("s=1; Domain=.test", "public suffix (s)"),
            ("s=1; Domain=b.test", "the host that set it (s)"),
            ("__Secure-s=1", "demands (__Secure-s)"),
            ("value; Path=/", "no name ()"),
            ("=value", "no name ()"),
        ] {
            let mut jar = CookieJar::default();
            assert!(set(&mut jar, "http://a.test/", cookie).ends_with(note) && jar.is_empty(), "{cookie}");
        }
    }

    #[test]
    fn a_host_header_names_the_site() {
        let target = "http://127.0.0.1:8080/".parse().unwrap();
        let host = |header| Address::of(&target, Some(header)).host.into_owned();
        assert_eq!(
            ["Shop.test:8080", "[::1]", "[::1]:80", ""].map(host),
            ["shop.test", "[::1]", "[::1]", "127.0.0.1"]
        );
    }

    #[test]
    fn explicit_cookies_share_the_header_until_the_server_replaces_them() {
        let mut jar = CookieJar::default();
        set(&mut jar, "http://a.test/", "t=2; Max-Age=60");
        assert_eq!(sent(&jar, "http://a.test/", Some("s=1")), "s=1; t=2");
        assert_eq!(sent(&jar, "http://a.test/", Some("t=0; s=1")), "s=1; t=2");
    }

    #[test]
    fn the_oldest_cookies_of_a_site_are_evicted_with_a_notice() {
        let (mut jar, mut notes) = (CookieJar::default(), String::new());
        set(&mut jar, "http://b.test/", "other=1");
        for n in 0..400 {
            notes += &set(&mut jar, "http://a.test/", "session=1");
            notes += &set(&mut jar, "http://a.test/", &format!("c{n}=1"));
            assert_eq!(notes.contains("(c0)"), n + 2 > MAX_PER_SITE);
        }
        let header = sent(&jar, "http://a.test/", None);
        assert!(header.starts_with("session=1") && header.ends_with("c399=1"));
        assert!(header.split(';').count() <= MAX_PER_SITE);
        assert_eq!(sent(&jar, "http://b.test/", None), "other=1");
    }

    #[test]
    fn large_cookies_are_kept_up_to_a_total() {
        let (mut jar, value) = (CookieJar::default(), "x".repeat(100_000));
        let notes: String =
            (0..12).map(|n| set(&mut jar, "http://a.test/", &format!("c{n}={value}"))).collect();
        assert!(notes.contains("a browser would not do (c0)") && notes.contains("were dropped (c1)"));
        assert!(sent(&jar, "http://a.test/", None).starts_with(&format!("c2={value}; ")));
    }

    proptest! {
        #[test]
        fn nothing_that_a_server_sets_can_break_the_header(
            line in "(a|é|=|;| |\r|\0|\\.|/|Path=|Domain=|Max-Age=|-|9|test){0,14}"
        ) {
            let header = round_trip("http://a.test/a", &line, "http://a.test/a");
            prop_assert!(!header.contains([';', '\r', '\0']));
        }
    }
}
