//! One user's HTTP cache, by RFC 9111. It keeps no body: only whether to ask again, and what the body led to.

mod jmeter;

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{CacheRules, Caching, UserOptions};

use super::date;
use crate::content::assets::{Asset, MOST_ASSETS, Reading};
use crate::content::link;
use crate::exchange::Notice;
use crate::{Nanos, Response};

const MOST_COPIES: usize = 2 * MOST_ASSETS;
/// Each validator, and the header that asks whether it still holds.
const VALIDATORS: [(&str, &str); 2] = [("etag", "If-None-Match"), ("last-modified", "If-Modified-Since")];
/// A request with one of these is about a copy that the plan has in mind, and not about ours.
const CONDITIONS: [&str; 5] =
    ["if-none-match", "if-modified-since", "if-match", "if-unmodified-since", "range"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    Browser,
    Jmeter { uses_expiry: bool },
}

impl Rules {
    pub fn of(user_options: &UserOptions) -> Self {
        match user_options.cache_rules {
            CacheRules::Browser => Self::Browser,
            CacheRules::Jmeter => Self::Jmeter { uses_expiry: user_options.cache != Caching::Bodies },
        }
    }
}

/// A request, as it is sent.
pub(crate) struct CacheRequest<'a> {
    pub target: &'a Target,
    pub headers: Vec<(&'a str, &'a [u8])>,
    pub reading: Reading,
    pub rules: Rules,
}

/// What a response led to.
#[derive(Clone)]
pub(crate) enum Content {
    Assets(Arc<[Asset]>),
    /// The index of an origin, and a URL there.
    Redirect(Box<(usize, Target)>),
}

/// For each URL, a copy for each variant.
#[derive(Default)]
pub(crate) struct Cache {
    copies: HashMap<u64, Vec<Held>>,
    count: usize,
}

pub(crate) struct Held {
    pub content: Content,
    /// The headers that ask whether the copy is still good.
    pub conditions: Vec<(&'static str, Vec<u8>)>,
    reading: Reading,
    /// The names in Vary, and a hash of the request's values for them.
    vary: Box<[u8]>,
    variant: u64,
    received: Nanos,
    /// How old it was when it was received.
    age: Duration,
    lifetime: Duration,
}

fn key(target: &Target) -> u64 {
    let url = (target.is_secure(), target.authority(), target.path_and_query());
    BuildHasherDefault::<DefaultHasher>::default().hash_one(url)
}

impl CacheRequest<'_> {
    fn values(&self, name: &[u8]) -> impl Iterator<Item = &[u8]> {
        let named = self.headers.iter().filter(move |(found, _)| found.as_bytes().eq_ignore_ascii_case(name));
        named.map(|(_, value)| *value).filter(|value| !value.is_empty())
    }

    fn directive(&self, name: &str) -> Option<&[u8]> {
        directive(self.values(b"cache-control"), name)
    }

    fn bypasses_cache(&self) -> bool {
        if self.rules != Rules::Browser {
            return VALIDATORS.iter().any(|(_, name)| self.values(name.as_bytes()).next().is_some());
        }
        ["no-cache", "no-store"].iter().any(|name| self.directive(name).is_some())
            || directive(self.values(b"pragma"), "no-cache").is_some()
            || CONDITIONS.iter().any(|name| self.values(name.as_bytes()).next().is_some())
    }

    /// A Host header that was given is part of the URL, whatever Vary says.
    fn variant(&self, vary: &[u8]) -> u64 {
        let mut hasher = DefaultHasher::new();
        let counts = |name: &&[u8]| self.rules == Rules::Browser || !name.eq_ignore_ascii_case(b"cookie");
        for name in items(vary).filter(counts).chain([&b"host"[..]]) {
            self.values(name).for_each(|value| (name, value).hash(&mut hasher));
        }
        hasher.finish()
    }

    fn selects(&self, held: &Held) -> bool {
        self.variant(&held.vary) == held.variant
    }
}

impl Held {
    fn age_at(&self, now: Nanos) -> Duration {
        self.age + Duration::from_nanos(now.saturating_sub(self.received))
    }
}

impl Cache {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// The time that is `now` will be called zero from here on.
    pub fn restart_clock(&mut self, now: Nanos) {
        for held in self.copies.values_mut().flatten() {
            held.age += Duration::from_nanos(now.saturating_sub(std::mem::take(&mut held.received)));
        }
    }

    pub fn has(&self, target: &Target) -> bool {
        !self.is_empty() && self.copies.contains_key(&key(target))
    }

    /// The copy that the request may use, fresh or not.
    pub fn get(&self, request: &CacheRequest) -> Option<&Held> {
        let was_read = |held: &&Held| {
            request.rules != Rules::Browser || [Reading::Nothing, held.reading].contains(&request.reading)
        };
        self.selected(request).filter(was_read).filter(|_| !request.bypasses_cache())
    }

    fn selected(&self, request: &CacheRequest) -> Option<&Held> {
        self.copies.get(&key(request.target))?.iter().rfind(|held| request.selects(held))
    }

    /// What the request would lead to, if it need not be sent.
    pub fn fresh(&self, request: &CacheRequest, now: Nanos) -> Option<&Content> {
        if request.rules != Rules::Browser {
            let held = self.selected(request).filter(|held| !jmeter::is_hidden_by_cookies(held, request))?;
            return (held.age_at(now) < held.lifetime).then_some(&held.content);
        }
        let held = self.get(request)?;
        let age = held.age_at(now);
        let asked = |name| request.directive(name).and_then(date::seconds);
        let is_fresh = age + asked("min-fresh").unwrap_or_default() < held.lifetime
            && asked("max-age").is_none_or(|most| age < most);
        is_fresh.then_some(&held.content)
    }

    /// Takes note of the response to a GET.
    pub fn store(
        &mut self,
        request: &CacheRequest,
        response: Response,
        content: Content,
        now: Nanos,
    ) -> Option<Notice> {
        let vary = response.values("vary").collect::<Vec<_>>().join(&b',');
        let (lifetime, age, content) = match (request.rules, content) {
            (Rules::Browser, content) => {
                let is_forbidden = says(response, "no-store") || request.directive("no-store").is_some();
                let lifetime =
                    stated_lifetime(response).or_else(|| guessed_lifetime(response)).unwrap_or_default();
                ((!is_forbidden).then_some(lifetime), age(response), content)
            }
            // JMeter keeps no redirect, and replaces only a copy that has a Vary.
            (_, Content::Redirect(_)) => return None,
            _ if vary.is_empty() && self.has(request.target) => return None,
            // Nor does it know the assets of a copy.
            (Rules::Jmeter { uses_expiry }, _) => (
                Some(jmeter::lifetime(response, uses_expiry)?),
                Duration::ZERO,
                Content::Assets(Arc::default()),
            ),
        };
        self.remove(request.target, |held| request.selects(held));
        let conditions =
            if matches!(content, Content::Assets(_)) { conditions(response) } else { Vec::new() };
        let lifetime = lifetime.filter(|lifetime| !(conditions.is_empty() && lifetime.is_zero()))?;
        let notice = (self.count >= MOST_COPIES).then(|| self.evict());
        let (variant, reading) = (request.variant(&vary), request.reading);
        let held =
            Held { content, conditions, reading, vary: vary.into(), variant, received: now, age, lifetime };
        self.copies.entry(key(request.target)).or_insert_with(|| Vec::with_capacity(1)).push(held);
        self.count += 1;
        notice
    }

    /// Takes note of a 304 that answers the cache's own question, and returns the assets of the copy that it confirms.
    pub fn renew(&mut self, request: &CacheRequest, response: Response, now: Nanos) -> Option<Arc<[Asset]>> {
        if request.rules != Rules::Browser {
            // To JMeter it is a response like any other.
            self.store(request, response, Content::Assets(Arc::default()), now);
            return None;
        }
        let held =
            self.copies.get_mut(&key(request.target))?.iter_mut().rfind(|held| request.selects(held))?;
        let Content::Assets(assets) = held.content.clone() else { return None };
        if !items(&held.vary).any(|name| name == b"*") {
            held.lifetime = stated_lifetime(response).unwrap_or(held.lifetime);
        }
        (held.received, held.age) = (now, age(response));
        for (name, value) in conditions(response) {
            held.conditions.retain(|(known, _)| *known != name);
            held.conditions.push((name, value));
        }
        if says(response, "no-store") {
            self.remove(request.target, |held| request.selects(held));
        }
        Some(assets)
    }

    /// A request that may have changed things spoils the copies of its URL, and of those that its response points to.
    pub fn invalidate(&mut self, method: &str, target: &Target, response: Response) {
        if self.is_empty() || response.status >= 400 || ["GET", "HEAD", "OPTIONS", "TRACE"].contains(&method)
        {
            return;
        }
        self.remove(target, |_| true);
        let links = response.values("location").chain(response.values("content-location"));
        let others = links.filter_map(|value| target.join(&link::of_header(value)));
        others
            .filter(|other| other.shares_origin_with(target.url()))
            .for_each(|other| self.remove(&other, |_| true));
    }

    fn remove(&mut self, target: &Target, is_meant: impl Fn(&Held) -> bool) {
        let key = key(target);
        let Some(variants) = self.copies.get_mut(&key) else { return };
        self.count -= variants.extract_if(.., |held| is_meant(held)).count();
        if variants.is_empty() {
            self.copies.remove(&key);
        }
    }

    /// Drops the oldest quarter.
    fn evict(&mut self) -> Notice {
        let mut times: Vec<Nanos> = self.copies.values().flatten().map(|held| held.received).collect();
        let last = *times.select_nth_unstable(MOST_COPIES / 4).1;
        self.copies.retain(|_, variants| {
            variants.retain(|held| held.received > last);
            !variants.is_empty()
        });
        self.count = self.copies.values().map(Vec::len).sum();
        Notice::new("A user's cache reached 4,000 responses, so the oldest were dropped", b"")
    }
}

/// The members of a list. A comma between quotes does not end one.
fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut is_quoted = false;
    let ends = move |byte: &u8| {
        is_quoted ^= *byte == b'"';
        *byte == b',' && !is_quoted
    };
    list.split(ends).map(<[u8]>::trim_ascii)
}

/// The value of a directive; empty if it has none.
fn directive<'a>(lines: impl Iterator<Item = &'a [u8]>, wanted: &str) -> Option<&'a [u8]> {
    let mut pairs = lines.flat_map(items).map(super::set_cookie::name_and_value);
    let value = pairs.find(|(name, _)| name.eq_ignore_ascii_case(wanted.as_bytes()))?.1.unwrap_or_default();
    Some(value.strip_prefix(b"\"").and_then(|rest| rest.strip_suffix(b"\"")).unwrap_or(value))
}

/// With a value, `no-cache` is only about the headers that it names.
fn says(response: Response, wanted: &str) -> bool {
    directive(response.values("cache-control"), wanted).is_some_and(<[u8]>::is_empty)
}

fn date(response: Response, header: &str) -> Option<SystemTime> {
    date::parse(response.values(header).next()?)
}

fn conditions(response: Response) -> Vec<(&'static str, Vec<u8>)> {
    let is_fit = |value: &&[u8]| !value.is_empty() && !value.iter().any(u8::is_ascii_control);
    let condition = |(validator, name)| Some((name, response.values(validator).find(is_fit)?.to_vec()));
    VALIDATORS.into_iter().filter_map(condition).collect()
}

fn age(response: Response) -> Duration {
    let stated = response.values("age").flat_map(items).next().and_then(date::seconds);
    // Date is rounded down to a second, so only whole seconds since then are sure to have passed.
    let apparent = date(response, "date").and_then(|sent| sent.elapsed().ok()).map(|time| time.as_secs());
    stated.max(apparent.map(Duration::from_secs)).unwrap_or_default()
}

fn stated_lifetime(response: Response) -> Option<Duration> {
    if says(response, "no-cache")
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

/// Browsers keep a permanent redirect for good, and a body for a tenth of the time since its last change.
fn guessed_lifetime(response: Response) -> Option<Duration> {
    match response.status {
        _ if says(response, "must-revalidate") => None,
        301 | 308 => Some(Duration::MAX),
        300.. => None,
        _ => {
            let sent = date(response, "date").unwrap_or_else(SystemTime::now);
            Some(sent.duration_since(date(response, "last-modified")?).ok()? / 10)
        }
    }
}

#[cfg(test)]
mod tests;
