//! An experiment as it is written. The doc comments here become the published JSON Schema.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::{Deserializer, SeqAccess, Visitor};

use crate::yaml::{Located, Scalar, Setting, Text};

/// Variants of a stack, to be measured in turn and compared with the first.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Experiment")]
pub(super) struct File {
    /// A title, or the question that the experiment answers.
    pub name: Option<String>,
    /// The URL to load, unless a variant has its own. `${name}` stands for a parameter.
    pub target: Option<Text>,
    /// Options of the command line by their long names, such as `connections: 50` or `no-keepalive: true`.
    #[serde(default)]
    pub options: IndexMap<String, Located<OptionValue>>,
    /// How a variant's throughput is measured. Default: `load` if the options give one, or else `capacity`.
    pub measure: Option<Measure>,
    /// A shell command that starts the server, before each run. Parameters are in its environment.
    pub start: Option<String>,
    /// A shell command that is tried until it succeeds. Default: wait until the target's port accepts connections.
    pub ready: Option<String>,
    /// A shell command to run before each run, once the server is ready.
    pub reset: Option<String>,
    /// A shell command that stops the server. Whatever `start` left running is stopped after it in any case.
    pub stop: Option<String>,
    /// Parameters that every variant has, unless it gives them other values.
    #[serde(default)]
    pub parameters: IndexMap<String, Setting>,
    /// Parameters with several values each. Every combination is measured, for every variant.
    #[serde(default)]
    #[schemars(with = "IndexMap<String, Vec<Scalar>>")]
    pub matrix: IndexMap<String, Located<Vec<String>>>,
    /// By name. The first is the baseline.
    #[serde(default)]
    pub variants: IndexMap<String, Option<FileVariant>>,
    /// Servers that run for the whole experiment, such as a database, by name and in the order in which they start.
    #[serde(default)]
    pub services: IndexMap<String, Service>,
    /// How many times each variant is measured. Default: 6.
    #[schemars(with = "Option<u32>")]
    pub repeats: Option<Setting>,
    /// The longest wait before each run for the machine to be idle and cool again, such as `30s`.
    pub cooldown: Option<Setting>,
    /// The longest that a server may take to be ready, and that `reset` may run. Default: `60s`.
    #[serde(rename = "start-timeout")]
    pub start_timeout: Option<Setting>,
    /// Requirements such as `p99<200ms`, `not-slower` or `rate>-5%`.
    #[serde(default)]
    pub require: Vec<Text>,
}

/// What a variant does differently. Each key replaces the experiment's; `options` and `parameters` do so one by one.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "Variant")]
pub(super) struct FileVariant {
    pub target: Option<Text>,
    #[serde(default)]
    pub options: IndexMap<String, Located<OptionValue>>,
    pub measure: Option<Measure>,
    pub start: Option<String>,
    pub ready: Option<String>,
    pub reset: Option<String>,
    pub stop: Option<String>,
    #[serde(default)]
    pub parameters: IndexMap<String, Setting>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Service {
    /// A shell command that starts it.
    pub start: String,
    /// A shell command that is tried until it succeeds.
    pub ready: String,
    /// A shell command that stops it. Whatever `start` left running is stopped after it in any case.
    pub stop: Option<String>,
}

#[derive(JsonSchema)]
#[serde(untagged)]
#[schemars(rename = "OptionValue")]
#[expect(dead_code, reason = "only its schema is used")]
enum OptionSchema {
    One(Scalar),
    Many(Vec<Scalar>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Measure {
    /// The highest rate that meets the requirements.
    Capacity,
    /// The peak of a sweep over `connections` or `rate`.
    Sweep,
    /// Successful requests per second at the `connections` or `rate` given.
    Load,
}

// One value or a list.
#[derive(JsonSchema)]
#[schemars(with = "OptionSchema")]
pub(super) enum OptionValue {
    Texts(Vec<String>),
    /// Its spelling is to be taken from the file: `1.10` must not become `1.1`.
    Number,
}

impl<'de> Deserialize<'de> for OptionValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(OptionVisitor)
    }
}

struct OptionVisitor;

impl<'de> Visitor<'de> for OptionVisitor {
    type Value = OptionValue;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value or a list of values")
    }

    fn visit_str<E>(self, text: &str) -> Result<OptionValue, E> {
        Ok(OptionValue::Texts(vec![text.to_owned()]))
    }

    fn visit_bool<E>(self, flag: bool) -> Result<OptionValue, E> {
        Ok(OptionValue::Texts(vec![flag.to_string()]))
    }

    fn visit_i64<E>(self, _: i64) -> Result<OptionValue, E> {
        Ok(OptionValue::Number)
    }

    fn visit_u64<E>(self, _: u64) -> Result<OptionValue, E> {
        Ok(OptionValue::Number)
    }

    fn visit_f64<E>(self, _: f64) -> Result<OptionValue, E> {
        Ok(OptionValue::Number)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<OptionValue, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose())
            .collect::<Result<_, _>>()
            .map(OptionValue::Texts)
    }
}
