//! A plan as it is written. The doc comments here become the published JSON Schema.

mod crash;
mod step;

use indexmap::IndexMap;
use plimsoll_model::plan::RowOrder;
use plimsoll_model::plan::script::{Belonging, CacheRules, Caching, CssAssets, OnError, Visitors};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_saphyr::Spanned;

pub(super) use crash::Crash;
pub(super) use step::{Assets, Expect, Extract, Step};

use super::value::{Json, Scalar};

pub(super) type Text = Spanned<String>;
pub(super) type Texts = IndexMap<String, Text>;
pub(super) type Steps = Vec<Spanned<Step>>;

/// What visitors do, how many of them there are, and what the server must achieve.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Plan")]
pub(super) struct File {
    /// The version of this format, which is 1.
    #[schemars(with = "Option<u32>")]
    pub format: Option<Spanned<u32>>,
    /// A title for reports.
    pub name: Option<String>,
    /// What a step's path is added to, such as `http://127.0.0.1:8080`.
    #[schemars(with = "Option<String>")]
    pub base: Option<Text>,
    /// Other hosts that redirects and assets may lead to, as `host`, `host:port` or a URL.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub hosts: Vec<Text>,
    #[schemars(with = "Option<Load>")]
    pub load: Option<Spanned<Load>>,
    /// Values that templates can use. `--var NAME=VALUE` replaces one.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub variables: Texts,
    /// The values that each user's variables have until a step sets or extracts them. `--var` replaces one.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub initial: Texts,
    /// Data files by name. `${name.column}` is a cell of the row that the user has taken.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Data>")]
    pub data: IndexMap<String, Spanned<Data>>,
    /// Sent with every request.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: Texts,
    #[schemars(with = "Option<Auth>")]
    pub auth: Option<Spanned<Auth>>,
    pub visitors: Option<Visitors>,
    /// Whether users keep the cookies that the server sets. Default: true.
    pub cookies: Option<bool>,
    #[serde(default)]
    pub browser: Browser,
    pub on_error: Option<OnError>,
    /// Accept any certificate.
    #[serde(default)]
    pub insecure: bool,
    /// The limit for each request. Default: `10s`.
    #[schemars(with = "Option<Scalar>")]
    pub timeout: Option<Text>,
    /// Speak HTTP/2.
    #[serde(default)]
    pub http2: bool,
    /// Scenarios by name.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scenario>")]
    pub scenarios: IndexMap<String, Spanned<Scenario>>,
    /// With `steps`, in place of `scenarios` where there is only one.
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub once: Steps,
    /// In place of `scenarios` where there is only one.
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub steps: Steps,
    #[schemars(with = "Option<Crash>")]
    pub crash: Option<Spanned<Crash>>,
    /// Requirements such as `p95<200ms`, `errors<0.1%`, `trusted` or `login: p99<1s`.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub require: Vec<Spanned<Json>>,
}

/// With `rate`, iterations begin on a schedule. With only `users`, each begins when its user's last has ended.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Load {
    /// With a rate: the most that may be at work at once. Default: 10, or 1000 with a rate.
    #[serde(alias = "connections")]
    #[schemars(with = "Option<Scalar>")]
    pub users: Option<Text>,
    /// Iterations a second: `200`, `200/s`, `30/min`.
    #[schemars(with = "Option<Scalar>")]
    pub rate: Option<Text>,
    /// Default: `10s`.
    #[schemars(with = "Option<Scalar>")]
    pub duration: Option<Text>,
    /// Stop after exactly this many, of all users together.
    #[schemars(with = "Option<Scalar>")]
    pub iterations: Option<Text>,
    /// Stop when each user has done this many.
    #[schemars(with = "Option<Scalar>")]
    pub iterations_each: Option<Text>,
    /// At a rate, all the users take turns. Otherwise only as many are used as the rate needs.
    #[serde(default)]
    pub rotate_users: bool,
    /// Load before the measured time, counted apart.
    #[schemars(with = "Option<Scalar>")]
    pub warmup: Option<Text>,
    /// Rise from nothing to the full load over this time.
    #[schemars(with = "Option<Scalar>")]
    pub ramp: Option<Text>,
    /// Each moves in a straight line from the level before it to its own.
    #[serde(default)]
    #[schemars(with = "Vec<Stage>")]
    pub stages: Vec<Spanned<Stage>>,
    pub arrivals: Option<Spacing>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Stage {
    #[schemars(with = "Scalar")]
    pub duration: Text,
    #[schemars(with = "Option<Scalar>")]
    pub users: Option<Text>,
    #[schemars(with = "Option<Scalar>")]
    pub rate: Option<Text>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Spacing {
    Even,
    Poisson,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Data {
    /// A CSV file, found from the plan's folder.
    pub file: String,
    #[serde(default)]
    pub order: RowOrder,
    /// The file's character encoding, such as `windows-1251` or `shift_jis`. Default: UTF-8, or else a guess.
    pub encoding: Option<String>,
    /// The names of the columns, for a file that has no header.
    #[serde(default)]
    pub columns: Vec<String>,
    /// What stands between cells, where that cannot be told from the file.
    pub separator: Option<char>,
    /// Rows to leave out at the top.
    #[serde(default)]
    pub skip: usize,
    /// Quotes and spaces are part of a cell.
    #[serde(default)]
    pub plain: bool,
    /// A row may have more cells than there are columns.
    #[serde(default)]
    pub spare_cells: bool,
    /// Load may go to the hosts that its cells put into URLs.
    #[serde(default)]
    pub names_hosts: bool,
}

/// What users keep, and how they fetch a page. A scenario's keys replace the plan's one by one.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Browser {
    /// Whether users keep the cookies that the server sets.
    pub cookies: Option<bool>,
    pub cache: Option<Caching>,
    /// Default: browser.
    pub cache_rules: Option<CacheRules>,
    /// What users give up after each iteration, in place of what `visitors` says.
    pub forget: Option<Vec<Belonging>>,
    /// How many assets may be under way to one host. Default: 6, or 100 with HTTP/2.
    pub assets_at_once: Option<std::num::NonZeroU32>,
    /// A regular expression that an asset's URL must match.
    pub only_assets: Option<String>,
    /// One that it must not.
    pub skip_assets: Option<String>,
    /// Default: all.
    pub css_assets: Option<CssAssets>,
}

/// Either `bearer`, or `user` and `password` for Basic authentication.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Auth {
    pub bearer: Option<String>,
    /// `user:password`.
    pub basic: Option<String>,
    pub user: Option<String>,
    pub password: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Scenario {
    /// Its part of the plan's iterations. Default: 1.
    #[schemars(with = "Option<f64>")]
    pub weight: Option<Spanned<f64>>,
    /// A load of its own, in place of a weight.
    #[schemars(with = "Option<Load>")]
    pub load: Option<Spanned<Load>>,
    /// Scenarios above it that must have ended before its own load begins.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub after: Vec<Text>,
    #[serde(default)]
    pub browser: Browser,
    pub on_error: Option<OnError>,
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Scalar>")]
    pub headers: Texts,
    #[schemars(with = "Option<Auth>")]
    pub auth: Option<Spanned<Auth>>,
    /// Done by each user before its first iteration, and counted apart.
    #[serde(default)]
    #[schemars(with = "Vec<Step>")]
    pub once: Steps,
    #[schemars(with = "Vec<Step>")]
    pub steps: Steps,
    /// Requirements on its iterations.
    #[serde(default)]
    #[schemars(with = "Vec<String>")]
    pub require: Vec<Text>,
}
