//! The top level of a plan, its load and its scenarios.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use plimsoll_model::plan::RowOrder;
use plimsoll_model::plan::script::{CacheRules, Caching, CssAssets, OnError, UserState, Visitors};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::fields::Settings;
use super::step::{Auth, Steps};
use crate::yaml::{Located, Setting, Text, Value, is_default};

/// What virtual users do, how many there are, and what the server must achieve.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Plan {
    /// The version of this format, which is 1.
    pub format: Option<Located<u32>>,
    /// A title for reports.
    pub name: Option<String>,
    /// The URL that a step's path is added to, such as `http://127.0.0.1:8080`.
    pub base: Option<Text>,
    /// Other hosts that redirects and assets may lead to, as `host`, `host:port` or a URL.
    pub hosts: Vec<Text>,
    pub load: Option<Located<Load>>,
    /// Constants that templates can use. `--var NAME=VALUE` replaces one.
    pub variables: Settings,
    /// The value that each user's variable has until a step sets or extracts it. `--var` replaces one.
    pub initial: Settings,
    /// Data files by name. `${name.column}` is a cell of the user's current row.
    pub data: IndexMap<String, Located<Data>>,
    /// Sent with every request.
    pub headers: Settings,
    pub auth: Option<Located<Auth>>,
    pub visitors: Option<Visitors>,
    /// Whether users keep the cookies that the server sets. Default: true.
    pub cookies: Option<bool>,
    pub browser: Browser,
    pub on_error: Option<OnError>,
    /// Accept any certificate.
    pub insecure: bool,
    /// The time limit for each request. Default: `10s`.
    pub timeout: Option<Setting>,
    /// Use HTTP/2.
    pub http2: bool,
    /// Scenarios by name.
    pub scenarios: IndexMap<String, Located<Scenario>>,
    /// The `once` steps of a plan that has `steps` instead of `scenarios`.
    pub once: Steps,
    /// The steps of a plan that has only one scenario.
    pub steps: Steps,
    pub crash: Option<Located<Crash>>,
    /// Requirements such as `p95<200ms`, `errors<0.1%`, `trusted` or `login: p99<1s`.
    #[schemars(with = "Vec<String>")]
    pub require: Vec<Located<Value>>,
}

/// With `rate`, iterations start on a schedule. With only `users`, each starts when its user's last one ends.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Load {
    /// The number of virtual users. With a rate, the most that may be active at once. Default: 10, or 1000 with a rate.
    #[serde(alias = "connections")]
    pub users: Option<Setting>,
    /// Iterations per second: `200`, `200/s`, `30/min`.
    pub rate: Option<Setting>,
    /// Default: `10s`.
    pub duration: Option<Setting>,
    /// Stop after exactly this many iterations, of all users together.
    pub iterations: Option<Setting>,
    /// Stop when each user has done this many iterations.
    pub iterations_each: Option<Setting>,
    /// With a rate, use all the users in turn. Otherwise only as many are used as the rate needs.
    pub rotate_users: bool,
    /// Load before the measured time, counted separately.
    pub warmup: Option<Setting>,
    /// Ramp up from zero to the full load over this time.
    pub ramp: Option<Setting>,
    /// Each stage moves linearly from the previous level to its own.
    pub stages: Vec<Located<Stage>>,
    pub arrivals: Option<Arrivals>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    pub duration: Setting,
    #[serde(skip_serializing_if = "is_default")]
    pub users: Option<Setting>,
    #[serde(skip_serializing_if = "is_default")]
    pub rate: Option<Setting>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Arrivals {
    Even,
    Poisson,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Data {
    /// Where in an imported file it came from.
    #[serde(rename = "\0source", skip_deserializing, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// A CSV file, relative to the plan's folder.
    pub file: String,
    #[serde(default, skip_serializing_if = "is_default")]
    pub order: RowOrder,
    /// The file's character encoding, such as `windows-1251` or `shift_jis`. Default: UTF-8, or else a guess.
    #[serde(skip_serializing_if = "is_default")]
    pub encoding: Option<String>,
    /// The names of the columns, for a file that has no header.
    #[serde(default, skip_serializing_if = "is_default")]
    pub columns: Vec<String>,
    /// The character between cells, if it cannot be detected.
    #[serde(skip_serializing_if = "is_default")]
    pub separator: Option<char>,
    /// Rows to skip at the top.
    #[serde(default, skip_serializing_if = "is_default")]
    pub skip: usize,
    /// Quotes and spaces are part of a cell.
    #[serde(default, skip_serializing_if = "is_default")]
    pub plain: bool,
    /// A row may have more cells than there are columns.
    #[serde(default, skip_serializing_if = "is_default")]
    pub spare_cells: bool,
    /// Load may go to the hosts that its cells put into URLs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names_hosts: bool,
}

/// What users keep, and how they fetch a page. A scenario's keys replace the plan's one by one.
#[serde_with::apply(_ => #[serde(skip_serializing_if = "is_default")])]
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Browser {
    /// Whether users keep the cookies that the server sets.
    pub cookies: Option<bool>,
    pub cache: Option<Caching>,
    /// Default: browser.
    pub cache_rules: Option<CacheRules>,
    /// What users discard after each iteration. It overrides `visitors`.
    pub forget: Option<Vec<UserState>>,
    /// How many assets may be in flight to one host. Default: 6, or 100 with HTTP/2.
    pub assets_at_once: Option<NonZeroU32>,
    /// A regular expression that an asset's URL must match.
    pub only_assets: Option<String>,
    /// A regular expression that an asset's URL must not match.
    pub skip_assets: Option<String>,
    /// Default: all.
    pub css_assets: Option<CssAssets>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Scenario {
    /// Where in an imported file it came from.
    #[serde(rename = "\0source", skip_deserializing, skip_serializing_if = "is_default")]
    pub source: Option<String>,
    /// Its share of the plan's iterations. Default: 1.
    #[serde(serialize_with = "whole_if_possible", skip_serializing_if = "is_default")]
    pub weight: Option<Located<f64>>,
    /// A load of its own, instead of a weight.
    #[serde(skip_serializing_if = "is_default")]
    pub load: Option<Located<Load>>,
    /// Scenarios above it that must end before its own load starts.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Vec<Text>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub browser: Browser,
    #[serde(skip_serializing_if = "is_default")]
    pub on_error: Option<OnError>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: Settings,
    #[serde(skip_serializing_if = "is_default")]
    pub auth: Option<Located<Auth>>,
    /// Run by each user before its first iteration, and counted separately.
    #[serde(default, skip_serializing_if = "is_default")]
    pub once: Steps,
    pub steps: Steps,
    /// Requirements on its iterations.
    #[serde(default, skip_serializing_if = "is_default")]
    pub require: Vec<Text>,
}

/// Runs a command during the load. Afterwards, reads back each acknowledged write of a step with `remember`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Crash {
    /// How far into the measured time the command runs.
    pub at: Setting,
    /// The command, for `sh -c` in the plan's folder.
    pub run: Text,
    /// How long the read-back waits for the command to end and the server to return. Default: `30s`.
    #[serde(skip_serializing_if = "is_default")]
    pub patience: Option<Setting>,
    /// Run after the load for each remembered write, with its values as variables.
    pub read_back: Steps,
}

fn whole_if_possible<S: Serializer>(number: &Option<Located<f64>>, serializer: S) -> Result<S::Ok, S::Error> {
    match number.as_deref() {
        Some(number) if number.fract() == 0.0 => serializer.serialize_i64(*number as i64),
        other => other.serialize(serializer),
    }
}
