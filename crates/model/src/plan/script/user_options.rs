//! How a scenario's users behave, whatever their steps: what they keep, and what they do after a failure.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UserOptions {
    /// Whether users keep the cookies that the server sets.
    pub cookies: bool,
    pub cache: Caching,
    #[serde(default)]
    pub cache_rules: CacheRules,
    /// What they discard after each iteration.
    pub forgets: Vec<UserState>,
    pub assets: AssetRules,
    pub on_error: OnError,
}

impl Default for UserOptions {
    fn default() -> Self {
        let (cache, cache_rules, assets, on_error) = Default::default();
        Self { cookies: true, cache, cache_rules, forgets: Visitors::default().forgets(), assets, on_error }
    }
}

/// What a user still has when it begins its next iteration.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::EnumString,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Visitors {
    /// Its connections and cookies, with an empty cache.
    #[default]
    Uncached,
    /// Nothing but what its `once` steps left it.
    New,
    /// Its connections, cookies and cache.
    Returning,
}

impl Visitors {
    pub fn forgets(self) -> Vec<UserState> {
        match self {
            Self::Uncached => vec![UserState::Cache],
            Self::New => vec![UserState::Cache, UserState::Cookies, UserState::Connections],
            Self::Returning => Vec::new(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UserState {
    Cache,
    /// All but those that its `once` steps left it.
    Cookies,
    Connections,
    /// Its variables, its own counters and its position in data files.
    Variables,
}

/// Which requests a user's cache can answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Caching {
    Nothing,
    /// A page's assets. The page itself is always requested.
    #[default]
    Assets,
    /// Any GET.
    Everything,
    /// Only bodies: every GET is sent, as a conditional request if there is a cached copy.
    Bodies,
}

/// Whose rules say what a user's cache keeps, and for how long.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CacheRules {
    /// Those of RFC 9111.
    #[default]
    Browser,
    /// Those of JMeter's Cache Manager.
    Jmeter,
}

/// Which of a page's assets are fetched, and how.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AssetRules {
    /// How many may be in flight to one origin. By default, what a browser allows.
    pub at_once: Option<u32>,
    /// Regular expressions, looked for in the whole URL.
    pub only: Option<String>,
    pub except: Option<String>,
    pub of_css: CssAssets,
}

/// How much of what style sheets name is fetched.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum CssAssets {
    #[default]
    All,
    /// Other style sheets, and no images or fonts.
    Imports,
    None,
}

/// What a user does when a step fails.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum OnError {
    /// It continues with the next step.
    Continue,
    #[default]
    StopIteration,
    StopUser,
    StopTest,
}
