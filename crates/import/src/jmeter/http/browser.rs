//! A thread group's cookies, cache and embedded resources, as its scenario's `browser`.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use plimsoll_formats::plan::schema;
use plimsoll_model::plan::script::{CacheRules, Caching, CssAssets, UserState};

use crate::jmeter::dialects;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::{Log, Reason};
use crate::jmeter::scope::Scope;
use crate::jmeter::tree::{Clearing, Cookie, Element, Http, Kind, ThreadGroup};

/// JMeter's number of parallel downloads.
const DEFAULT_POOL: f64 = 6.0;

/// The settings that a group's samplers have used so far. A virtual user has only one of each kind.
#[derive(Default)]
pub(crate) struct Browser {
    /// By element id.
    cookie_managers: IndexMap<usize, Element>,
    cache_managers: IndexMap<usize, Element>,
    has_uncached_sampler: bool,
    /// The settings of the first sampler with embedded resources.
    assets: Option<schema::Browser>,
}

pub(crate) fn clears_cookies(element: &Element, group: &ThreadGroup) -> bool {
    matches!(*element.kind, Kind::Cookies { clearing, .. } if clears(clearing, group))
}

fn clears(clearing: Clearing, group: &ThreadGroup) -> bool {
    clearing == Clearing::EachIteration || (clearing == Clearing::ForEachNewUser && !group.same_user)
}

impl Browser {
    /// Records a sampler's managers. Returns its Cookie Manager and that one's user-defined cookies, if it has one.
    pub(super) fn use_managers<'a>(&mut self, scope: &Scope<'a>) -> Option<(&'a Element, &'a [Cookie])> {
        match scope.manager(|kind| matches!(kind, Kind::Cache { .. })) {
            Some(manager) => _ = self.cache_managers.insert(manager.id(), manager.clone()),
            None => self.has_uncached_sampler = true,
        }
        let manager = scope.manager(|kind| matches!(kind, Kind::Cookies { .. }))?;
        let Kind::Cookies { user_defined, is_off: false, .. } = &*manager.kind else { return None };
        self.cookie_managers.insert(manager.id(), manager.clone());
        Some((manager, user_defined))
    }

    pub(super) fn use_embedded_resources(&mut self, eval: &mut Evaluator, http: &Http) -> Result<(), Reason> {
        let mut pattern = |source: &str| {
            let pattern = eval.constant(source.trim())?;
            Ok::<_, Reason>((!pattern.is_empty()).then(|| format!("^(?:{})$", dialects::regex(&pattern))))
        };
        let (only_assets, skip_assets) = (pattern(&http.include)?, pattern(&http.exclude)?);
        let is_parallel = http.is_parallel == Some(true);
        let pool = if is_parallel { eval.number(&http.pool)?.unwrap_or(DEFAULT_POOL) } else { 1.0 };
        let settings = schema::Browser {
            only_assets,
            skip_assets,
            css_assets: Some(CssAssets::Imports),
            assets_at_once: NonZeroU32::new(pool.max(1.0) as u32),
            ..schema::Browser::default()
        };
        if *self.assets.get_or_insert_with(|| settings.clone()) != settings {
            eval.log.warn(
                "its embedded resources are fetched with the settings of its thread group's first page",
            );
        }
        Ok(())
    }

    /// With `is_per_arrival`, each iteration is a new thread.
    pub fn finish(self, log: &mut Log, group: &ThreadGroup, is_per_arrival: bool) -> schema::Browser {
        self.warn_of_differences(log);
        let cache = self.cache_managers.values().find_map(|manager| match *manager.kind {
            Kind::Cache { clearing, uses_expiry } => Some((clears(clearing, group), uses_expiry)),
            _ => None,
        });
        let cookies = self.cookie_managers.values().next();
        let cleared = [
            (UserState::Cache, cache.is_none_or(|(clears, _)| clears)),
            (UserState::Cookies, cookies.is_some_and(|manager| clears_cookies(manager, group))),
            (UserState::Connections, !group.same_user),
            (UserState::Variables, false),
        ];
        let forget = cleared.into_iter().filter(|(_, is_cleared)| *is_cleared || is_per_arrival);
        let forget: Vec<UserState> = forget.map(|(state, _)| state).collect();
        schema::Browser {
            cookies: cookies.is_none().then_some(false),
            cache: match cache {
                Some((_, uses_expiry)) => {
                    Some(if uses_expiry { Caching::Everything } else { Caching::Bodies })
                }
                None => self.assets.as_ref().map(|_| Caching::Nothing),
            },
            cache_rules: cache.map(|_| CacheRules::Jmeter),
            forget: Some(forget).filter(|forget| *forget != [UserState::Cache]),
            ..self.assets.unwrap_or_default()
        }
    }

    fn warn_of_differences(&self, log: &mut Log) {
        for other in self.cookie_managers.values().skip(1).chain(self.cache_managers.values().skip(1)) {
            let cause = "it is merged with its thread group's first manager of this kind, where JMeter keeps them separate";
            log.remarks.warn(&other.place, cause);
        }
        if let Some(cache) = self.cache_managers.values().next().filter(|_| self.has_uncached_sampler) {
            let cause = "the cache is used for all of its thread group, and not only for its scope";
            log.remarks.warn(&cache.place, cause);
        }
    }
}
