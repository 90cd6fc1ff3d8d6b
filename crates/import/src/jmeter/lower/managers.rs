//! Cookie, Cache and Authorization Managers.

use super::scope::Scope;
use super::text::Text;
use super::{Gap, Lowering};
use crate::draft::{self, Map, Request};
use crate::jmeter::tree::{Clearing, Cookie, Element, Group, Kind};

/// The managers that a thread group's samplers have turned out to be under. A plan's user has one of each.
#[derive(Default)]
pub(super) struct Managers {
    cookies: Vec<Element>,
    caches: Vec<Element>,
    has_uncached: bool,
}

fn note(all: &mut Vec<Element>, one: &Element) {
    all.extend(all.iter().all(|known| known.id() != one.id()).then(|| one.clone()));
}

pub(super) fn clears_cookies(element: &Element, group: &Group) -> bool {
    matches!(*element.kind, Kind::Cookies { clearing, .. } if clears(clearing, group))
}

fn clears(clearing: Clearing, group: &Group) -> bool {
    clearing == Clearing::EachIteration || (clearing == Clearing::ForEachNewUser && !group.same_user)
}

impl Managers {
    pub fn note_cache(&mut self, scope: &Scope) {
        match scope.manager(|kind| matches!(kind, Kind::Cache { .. })) {
            Some(manager) => note(&mut self.caches, manager),
            None => self.has_uncached = true,
        }
    }

    pub fn keeps_cookies(&self) -> bool {
        !self.cookies.is_empty()
    }
}

impl Cookie {
    /// As far as the known start of the URL tells.
    fn goes_to(&self, url: &str, domain: &str, path: &str) -> bool {
        let host = url.split(['/', ':']).nth(3).unwrap_or_default();
        let asked = draft::split_url(url).1;
        let below = asked.strip_prefix(path.trim_end_matches('/'));
        host.is_empty()
            || (format!(".{host}").ends_with(&format!(".{}", domain.trim_start_matches('.')))
                && (!self.is_secure || url.starts_with("https:"))
                && below.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?'])))
    }
}

impl Lowering<'_> {
    pub(super) fn cookies(&mut self, request: &mut Request, url: &Text, scope: &Scope) -> Result<(), Gap> {
        let manager = scope.manager(|kind| matches!(kind, Kind::Cookies { .. }));
        let Some((manager, Kind::Cookies { given, is_off: false, .. })) =
            manager.map(|one| (one, &*one.kind))
        else {
            request.rest.set("cookies", false);
            return Ok(());
        };
        note(&mut self.group.managers.cookies, manager);
        self.place.clone_from(&manager.place);
        let mut cookies = Vec::new();
        for cookie in given {
            let (domain, path) = (self.constant(cookie.domain.trim())?, self.constant(cookie.path.trim())?);
            if cookie.goes_to(&url.beginning(), &domain, &path) {
                cookies
                    .push((path.len(), self.text(&format!("{}={}", cookie.name, cookie.value))?.template()));
            }
        }
        cookies.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
        cookies.iter().for_each(|(_, cookie)| request.add_header("Cookie", cookie));
        Ok(())
    }

    pub(super) fn authorize(&mut self, request: &mut Request, url: &Text, scope: &Scope) -> Result<(), Gap> {
        let manager = scope
            .manager(|kind| matches!(kind, Kind::Logins(_)))
            .filter(|_| request.header("Authorization").is_none());
        let Some((manager, Kind::Logins(logins))) = manager.map(|one| (one, &*one.kind)) else {
            return Ok(());
        };
        self.place.clone_from(&manager.place);
        let bare = |url: &str| format!("{}/", url.trim()).replace(":80/", "/").replace(":443/", "/");
        for login in logins {
            let start = bare(&self.constant(&login.url)?);
            if bare(&url.beginning()).starts_with(&start[..start.len() - 1]) {
                let (user, password) =
                    (self.text(&login.user)?.template(), self.text(&login.password)?.template());
                request.rest.set("auth", Map::default().with("user", user).with("password", password));
                break;
            }
        }
        Ok(())
    }

    /// The thread group's `browser`, once its samplers have been lowered.
    pub(super) fn browser(&mut self, group: &Group) -> Map {
        let Managers { cookies, caches, has_uncached } = &self.group.managers;
        for other in cookies.iter().skip(1).chain(caches.iter().skip(1)) {
            self.remarks.warn(
                &other.place,
                "it is one with its thread group's first manager of this kind, where JMeter keeps them apart",
            );
        }
        if let Some(cache) = caches.first().filter(|_| *has_uncached) {
            self.remarks.warn(
                &cache.place,
                "the cache is used for all of its thread group, and not only for its scope",
            );
        }
        let cache = caches.iter().find_map(|manager| match *manager.kind {
            Kind::Cache { clearing, uses_expiry } => Some((clears(clearing, group), uses_expiry)),
            _ => None,
        });
        let is_new = self.group.has_new_threads;
        let forgets = [
            ("cache", is_new || cache.is_none_or(|(clears, _)| clears)),
            ("cookies", is_new || cookies.first().is_some_and(|manager| clears_cookies(manager, group))),
            ("connections", is_new || !group.same_user),
            ("variables", is_new),
        ];
        let forgets: Vec<&str> =
            forgets.into_iter().filter(|(_, does)| *does).map(|(what, _)| what).collect();
        let caching = match cache {
            Some((_, uses_expiry)) => Some(if uses_expiry { "everything" } else { "bodies" }),
            None => self.group.assets.as_ref().map(|_| "nothing"),
        };
        let mut browser = Map::default()
            .with_any("cookies", cookies.is_empty().then_some(false))
            .with_any("cache", caching)
            .with_any("cache_rules", cache.map(|_| "jmeter"));
        if forgets != ["cache"] {
            browser.set("forget", forgets);
        }
        browser.entries.extend(self.group.assets.iter().flat_map(|assets| assets.entries.clone()));
        browser
    }
}
