//! One user's HTTP cache, by RFC 9111. It stores no bodies: only freshness, validators and the assets that a body links to.

mod headers;
mod jmeter;

use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use headers::{
    VALIDATORS, age, conditions, directive, has_directive, heuristic_lifetime, items, stated_lifetime,
};
use plimsoll_model::plan::Target;

use crate::assets::{Asset, MAX_ASSETS, ParseAs};
use crate::problem::Notice;
use crate::response::Response;
use crate::{Nanos, date, link};

const MAX_ENTRIES: usize = 2 * MAX_ASSETS;
/// A request with one of these does its own revalidation, and bypasses the cache.
const CONDITIONS: [&str; 5] =
    ["if-none-match", "if-modified-since", "if-match", "if-unmodified-since", "range"];

/// Which rules decide what is cached, and for how long.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CachePolicy {
    Browser,
    Jmeter { uses_expiry: bool },
}

/// A request, as it is sent.
pub(crate) struct CacheRequest<'a> {
    pub target: &'a Target,
    pub headers: Vec<(&'a str, &'a [u8])>,
    pub parse_as: ParseAs,
    pub policy: CachePolicy,
}

/// What a response led to.
#[derive(Clone)]
pub(crate) enum Content {
    Assets(Arc<[Asset]>),
    /// The index of an origin, and a URL there.
    Redirect(Box<(usize, Target)>),
}

/// For each URL, an entry for each variant.
#[derive(Default)]
pub struct Cache {
    entries: HashMap<u64, Vec<Entry>>,
    count: usize,
}

pub(crate) struct Entry {
    pub content: Content,
    /// The conditional headers that revalidate it.
    pub conditions: Vec<(&'static str, Vec<u8>)>,
    parse_as: ParseAs,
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
        if self.policy != CachePolicy::Browser {
            return VALIDATORS.iter().any(|(_, name)| self.values(name.as_bytes()).next().is_some());
        }
        ["no-cache", "no-store"].iter().any(|name| self.directive(name).is_some())
            || directive(self.values(b"pragma"), "no-cache").is_some()
            || CONDITIONS.iter().any(|name| self.values(name.as_bytes()).next().is_some())
    }

    /// An explicit Host header is part of the URL, whatever Vary says.
    fn variant(&self, vary: &[u8]) -> u64 {
        let mut hasher = DefaultHasher::new();
        let counts =
            |name: &&[u8]| self.policy == CachePolicy::Browser || !name.eq_ignore_ascii_case(b"cookie");
        for name in items(vary).filter(counts).chain([&b"host"[..]]) {
            self.values(name).for_each(|value| (name, value).hash(&mut hasher));
        }
        hasher.finish()
    }

    fn selects(&self, entry: &Entry) -> bool {
        self.variant(&entry.vary) == entry.variant
    }
}

impl Entry {
    fn age_at(&self, now: Nanos) -> Duration {
        self.age + Duration::from_nanos(now.saturating_sub(self.received))
    }
}

impl Cache {
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Makes `now` the new time zero, for a cache that is carried into another run.
    pub fn restart_clock(&mut self, now: Nanos) {
        for entry in self.entries.values_mut().flatten() {
            entry.age += Duration::from_nanos(now.saturating_sub(std::mem::take(&mut entry.received)));
        }
    }

    pub(crate) fn has(&self, target: &Target) -> bool {
        !self.is_empty() && self.entries.contains_key(&key(target))
    }

    /// The entry that the request may use, fresh or not.
    pub(crate) fn get(&self, request: &CacheRequest) -> Option<&Entry> {
        let was_parsed = |entry: &&Entry| {
            request.policy != CachePolicy::Browser
                || [ParseAs::Nothing, entry.parse_as].contains(&request.parse_as)
        };
        self.selected(request).filter(was_parsed).filter(|_| !request.bypasses_cache())
    }

    fn selected(&self, request: &CacheRequest) -> Option<&Entry> {
        self.entries.get(&key(request.target))?.iter().rfind(|entry| request.selects(entry))
    }

    /// What the request would lead to, if it need not be sent.
    pub(crate) fn fresh(&self, request: &CacheRequest, now: Nanos) -> Option<&Content> {
        if request.policy != CachePolicy::Browser {
            let has_cookies = request.values(b"cookie").next().is_some();
            let entry =
                self.selected(request).filter(|entry| !jmeter::is_hidden(&entry.vary, has_cookies))?;
            return (entry.age_at(now) < entry.lifetime).then_some(&entry.content);
        }
        let entry = self.get(request)?;
        let age = entry.age_at(now);
        let asked = |name| request.directive(name).and_then(date::seconds);
        let is_fresh = age + asked("min-fresh").unwrap_or_default() < entry.lifetime
            && asked("max-age").is_none_or(|max_age| age < max_age);
        is_fresh.then_some(&entry.content)
    }

    /// Stores the response to a GET.
    pub(crate) fn store(
        &mut self,
        request: &CacheRequest,
        response: Response,
        content: Content,
        now: Nanos,
    ) -> Option<Notice> {
        let vary = response.values("vary").collect::<Vec<_>>().join(&b',');
        let (lifetime, age, content) = match (request.policy, content) {
            (CachePolicy::Browser, content) => {
                let is_forbidden =
                    has_directive(response, "no-store") || request.directive("no-store").is_some();
                let lifetime =
                    stated_lifetime(response).or_else(|| heuristic_lifetime(response)).unwrap_or_default();
                ((!is_forbidden).then_some(lifetime), age(response), content)
            }
            // JMeter keeps no redirect, and replaces only an entry that has a Vary.
            (_, Content::Redirect(_)) => return None,
            _ if vary.is_empty() && self.has(request.target) => return None,
            // Nor does it know the assets of an entry.
            (CachePolicy::Jmeter { uses_expiry }, _) => (
                Some(jmeter::lifetime(response, uses_expiry)?),
                Duration::ZERO,
                Content::Assets(Arc::from([])),
            ),
        };
        self.remove(request.target, |entry| request.selects(entry));
        let conditions =
            if matches!(content, Content::Assets(_)) { conditions(response) } else { Vec::new() };
        let lifetime = lifetime.filter(|lifetime| !(conditions.is_empty() && lifetime.is_zero()))?;
        let notice = (self.count >= MAX_ENTRIES).then(|| self.evict());
        let (variant, parse_as) = (request.variant(&vary), request.parse_as);
        let entry =
            Entry { content, conditions, parse_as, vary: vary.into(), variant, received: now, age, lifetime };
        self.entries.entry(key(request.target)).or_insert_with(|| Vec::with_capacity(1)).push(entry);
        self.count += 1;
        notice
    }

    /// Applies a 304 that answers a revalidation, and returns the assets of the entry that it confirms.
    pub(crate) fn renew(
        &mut self,
        request: &CacheRequest,
        response: Response,
        now: Nanos,
    ) -> Option<Arc<[Asset]>> {
        if request.policy != CachePolicy::Browser {
            // To JMeter it is a response like any other.
            self.store(request, response, Content::Assets(Arc::from([])), now);
            return None;
        }
        let entry =
            self.entries.get_mut(&key(request.target))?.iter_mut().rfind(|entry| request.selects(entry))?;
        let Content::Assets(assets) = entry.content.clone() else { return None };
        if !items(&entry.vary).any(|name| name == b"*") {
            entry.lifetime = stated_lifetime(response).unwrap_or(entry.lifetime);
        }
        (entry.received, entry.age) = (now, age(response));
        for (name, value) in conditions(response) {
            entry.conditions.retain(|(known, _)| *known != name);
            entry.conditions.push((name, value));
        }
        if has_directive(response, "no-store") {
            self.remove(request.target, |entry| request.selects(entry));
        }
        Some(assets)
    }

    /// An unsafe method invalidates its own URL, and those that its response points to.
    pub(crate) fn invalidate(&mut self, method: &str, target: &Target, response: Response) {
        if self.is_empty() || response.status >= 400 || ["GET", "HEAD", "OPTIONS", "TRACE"].contains(&method)
        {
            return;
        }
        self.remove(target, |_| true);
        let links = response.values("location").chain(response.values("content-location"));
        let others = links.filter_map(|value| target.join(&link::from_header(value)));
        others
            .filter(|other| other.shares_origin_with(target.url()))
            .for_each(|other| self.remove(&other, |_| true));
    }

    fn remove(&mut self, target: &Target, matches: impl Fn(&Entry) -> bool) {
        let key = key(target);
        let Some(variants) = self.entries.get_mut(&key) else { return };
        self.count -= variants.extract_if(.., |entry| matches(entry)).count();
        if variants.is_empty() {
            self.entries.remove(&key);
        }
    }

    /// Drops the oldest quarter.
    fn evict(&mut self) -> Notice {
        let mut times: Vec<Nanos> = self.entries.values().flatten().map(|entry| entry.received).collect();
        let last = *times.select_nth_unstable(MAX_ENTRIES / 4).1;
        self.entries.retain(|_, variants| {
            variants.retain(|entry| entry.received > last);
            !variants.is_empty()
        });
        self.count = self.entries.values().map(Vec::len).sum();
        Notice::new("A user's cache reached 4,000 responses, so the oldest were dropped", b"")
    }
}

#[cfg(test)]
mod tests;
