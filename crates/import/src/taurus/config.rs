//! The merged configuration, and the values that its `${…}` stand for before the run.

use std::sync::LazyLock;

use plimsoll_formats::nearest;
use plimsoll_model::Invalid;
use regex::{Captures, Regex};

use super::value::{self, Value};
use crate::jmeter::syntax::{self, Token};
use crate::jmeter::tree::Pairs;
use crate::sources::Sources;

pub(super) const MAX_INCLUDED_BYTES: u64 = 100_000_000;
/// Variables may refer to each other, so their expansion is bounded.
const MAX_EXPANSIONS: usize = 8;
const MAX_EXPANDED_BYTES: usize = 100_000;

#[derive(Clone)]
pub(super) struct Config<'a> {
    pub root: &'a Value,
    pub sources: Sources<'a>,
    /// `settings.env`, whose variables can be used anywhere.
    pub environment: Pairs,
    /// JMeter's properties, which differ for each execution.
    pub properties: Pairs,
}

impl<'a> Config<'a> {
    pub fn new(root: &'a Value, sources: Sources<'a>) -> Self {
        // The values of `settings.env` may name environment variables as a shell does.
        static SHELL_VARIABLE: LazyLock<Regex> = LazyLock::new(|| crate::regexes::pattern(r"\$(\w+)"));
        let braced = |found: &Captures| match (sources.environment)(&found[1]) {
            Some(_) => format!("${{{}}}", &found[1]),
            None => found[0].to_owned(),
        };
        let environment = (root.get("settings").iter().flat_map(|settings| settings.pairs("env")))
            .map(|(name, value)| (name, SHELL_VARIABLE.replace_all(&value, braced).into_owned()))
            .collect();
        Self { root, sources, environment, properties: Pairs::new() }
    }

    pub fn setting(&self, key: &str) -> Option<&'a Value> {
        self.root.get("settings")?.get(key)
    }

    pub fn module(&self, name: &str) -> Option<&'a Value> {
        self.root.get("modules")?.get(name)
    }

    /// The `services` or `reporting` entries that Taurus would start on this machine, each with its module's name.
    pub fn local_modules(&self, key: &str) -> impl Iterator<Item = (String, &'a Value)> {
        let is_local = |entry: &&Value| entry.text("run-at").is_none_or(|place| place == "local");
        let name = |entry: &Value| entry.get_or_self("module").map(Value::to_string).unwrap_or_default();
        self.root.list(key).iter().filter(is_local).map(move |entry| (name(entry), entry))
    }

    /// An execution's scenario with its name. It is written in place, or is named, or is the path of a script.
    pub fn scenario_of(&self, execution: &'a Value) -> Result<(String, &'a Value), Invalid> {
        let written = (execution.get("scenario"))
            .ok_or_else(|| execution.error("the execution has no scenario", "give it one"))?;
        let name = self.expand(written);
        match self.scenario_named(written) {
            _ if written.is_map() => Ok(("main".to_owned(), written)),
            Err(_) if name.contains('.') && (self.sources.files)(&name, MAX_INCLUDED_BYTES).is_ok() => {
                Ok((name, written))
            }
            found => Ok((name, found?)),
        }
    }

    pub fn scenario_named(&self, name: &Value) -> Result<&'a Value, Invalid> {
        let (all, wanted) = (self.root.get("scenarios"), self.expand(name));
        all.and_then(|all| all.get(&wanted)).ok_or_else(|| {
            let known: Vec<&str> =
                all.iter().flat_map(|all| all.entries()).map(|(name, _)| &name[..]).collect();
            let remedy = if known.is_empty() {
                "add it under `scenarios`".to_owned()
            } else {
                nearest(&wanted, &known)
            };
            name.error(format!("no scenario is named {wanted:?}"), remedy)
        })
    }

    /// Taurus expands `settings.env` first, so only a script can see a scenario variable of the same name.
    pub fn variables(&self, scenario: &Value, has_script: bool) -> Pairs {
        let is_shadowed = |name: &str| !has_script && self.environment.iter().any(|(known, _)| known == name);
        scenario.pairs("variables").into_iter().filter(|(name, _)| !is_shadowed(name)).collect()
    }

    /// A time as JMeter takes it.
    pub fn milliseconds(&self, time: &Value) -> Result<String, Invalid> {
        value::milliseconds(&self.expand(time)).map_err(|invalid| invalid.at(&time.place))
    }

    /// A count, time or rate. Where there is one for each provisioning, the local one is taken.
    pub fn amount(
        &self,
        map: &Value,
        key: &str,
        parse: fn(&str) -> Result<f64, Invalid>,
    ) -> Result<Option<f64>, Invalid> {
        let parse = |value: &Value| {
            parse(&self.expand(value)).map_err(|invalid| invalid.at(format_args!("{}: {key}", value.place)))
        };
        map.get(key).and_then(|value| value.get_or_self("local")).map(parse).transpose()
    }

    /// A value with each known `${NAME}` and `${__P(name, default)}` replaced.
    pub fn expand(&self, value: &Value) -> String {
        let mut text = value.to_string();
        for _ in 0..MAX_EXPANSIONS {
            if text.len() <= MAX_EXPANDED_BYTES {
                text = syntax::substitute(&text, |token| self.resolve(token));
            }
        }
        text
    }

    fn resolve(&self, token: Token) -> Option<String> {
        let last = |pairs: &[(String, String)], name: &str| {
            pairs.iter().rev().find(|(known, _)| known == name.trim()).map(|(_, value)| value.clone())
        };
        let (name, default) = match &token {
            Token::Variable(name) => {
                return last(self.sources.variables, name)
                    .or_else(|| (self.sources.environment)(name).filter(|_| !self.overrides(name)))
                    .or_else(|| last(&self.environment, name));
            }
            Token::Call("__P", arguments) => (arguments[0], arguments.get(1).or(Some(&"1"))),
            Token::Call("__property", arguments) => (arguments[0], arguments.get(2)),
            _ => return None,
        };
        let given = last(self.sources.properties, name).or_else(|| last(&self.properties, name));
        given.or_else(|| default.map(|default| default.trim().to_owned()))
    }

    /// Whether `settings.env` gives this environment variable another value.
    fn overrides(&self, name: &str) -> bool {
        self.environment.iter().any(|(known, value)| known == name && *value != format!("${{{name}}}"))
    }
}
