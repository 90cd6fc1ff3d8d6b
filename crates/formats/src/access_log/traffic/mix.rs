//! Counts what was requested.

use std::cmp::Reverse;

use plimsoll_model::result::{Mix, Route, Status};

use super::frequent::Frequent;
use crate::access_log::entry::Entry;
use crate::access_log::target;

const MAX_ROUTES: usize = 100;
/// A route with a smaller share than this is not listed by itself.
const MIN_SHARE_ONE_IN: u64 = 1_000;
const METHODS: [&str; 9] = ["GET", "POST", "HEAD", "PUT", "PATCH", "DELETE", "OPTIONS", "CONNECT", "TRACE"];

#[derive(Default)]
pub struct MixCounter {
    mix: Mix,
    /// Keyed by method and pattern, with a space between.
    routes: Frequent,
    sections: Frequent,
    key: String,
}

impl MixCounter {
    pub fn add(&mut self, entry: &Entry, target: Option<&str>) {
        // Anyone can put any word in a log, so only the standard methods get a count of their own.
        let method = match entry.method.as_deref() {
            Some(method) if METHODS.contains(&method) => method,
            Some(_) => "other",
            None => "none",
        };
        match self.mix.methods.get_mut(method) {
            Some(count) => *count += 1,
            None => _ = self.mix.methods.insert(method.to_owned(), 1),
        }
        *self.mix.statuses.entry(Status(entry.status)).or_default() += 1;
        if let Some(bytes) = entry.bytes {
            self.mix.bytes = Some(bytes.saturating_add(self.mix.bytes.unwrap_or(0)));
        }
        if let Some(target) = target {
            self.mix.assets += u64::from(target::is_asset(target));
            self.key.clear();
            self.key.extend([method, " "]);
            target::write_pattern(target, &mut self.key);
            self.routes.add(&self.key);
            self.sections.add(section_of(&self.key));
        }
    }

    /// The common routes, and what they leave of each section: `/blog/*` for posts that each have a name.
    pub fn finish(self) -> Mix {
        let min_count = (self.mix.methods.values().sum::<u64>() / MIN_SHARE_ONE_IN).max(1);
        let mut routes = self.routes.ranked();
        routes.retain(|(_, count)| count.seen >= min_count);
        routes.truncate(MAX_ROUTES);
        let rests = self.sections.ranked().into_iter().take(MAX_ROUTES).map(|(section, mut rest)| {
            for (_, listed) in routes.iter().filter(|(route, _)| section_of(route) == &*section) {
                rest.seen = rest.seen.saturating_sub(listed.at_most());
                rest.missed_at_most += listed.missed_at_most;
            }
            (format!("{section}*").into(), rest)
        });
        routes.extend(rests.filter(|(_, rest)| rest.seen >= min_count).collect::<Vec<_>>());
        routes.sort_by_key(|(_, count)| Reverse(count.seen));
        let routes = routes.iter().map(|(key, count)| {
            let (method, pattern) = key.split_once(' ').unwrap_or_default();
            Route {
                method: method.to_owned(),
                pattern: pattern.to_owned(),
                requests: count.seen,
                uncounted_at_most: count.missed_at_most,
            }
        });
        Mix { routes: routes.collect(), ..self.mix }
    }
}

/// A route's key up to the end of its first folder, or of its first slash if it has no folder.
fn section_of(key: &str) -> &str {
    key.match_indices('/').take(2).last().map_or(key, |(at, _)| &key[..=at])
}
