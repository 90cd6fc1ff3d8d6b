//! siege's variables, in a list of URLs or a siegerc: `$NAME`, `${NAME}` and `$(NAME)`.

use std::collections::HashMap;
use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::{Captures, Regex};

use crate::regexes::pattern;
use crate::word;

const MAX_VALUE_LENGTH: usize = 10_000_000;

static VARIABLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\\$|\$\((\w+)\)|\$\{(\w+)\}|\$(\w+)"));

pub(crate) struct Variables<'a> {
    /// The file's own, as [words](crate::word).
    pub own: HashMap<String, String>,
    /// Those of `--var`, which replace the file's.
    pub given: &'a [(String, String)],
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    /// A `$NAME` without brackets may be the environment's, as in siege. Otherwise `$filter` and `$HOME` are text.
    pub as_in_siege: bool,
}

impl<'a> Variables<'a> {
    pub fn of_siege(environment: &'a dyn Fn(&str) -> Option<String>) -> Self {
        Self { own: HashMap::new(), given: &[], environment, as_in_siege: true }
    }

    /// Gives a [word](crate::word). In a body, a `$` that names no variable is always text.
    pub fn fill(&self, text: &str, is_body: bool) -> Result<String, Invalid> {
        let (mut unknown, mut length) = (None, text.len());
        let filled = VARIABLE.replace_all(text, |found: &Captures| {
            let Some(name) = found.iter().skip(1).flatten().next().map(|name| name.as_str()) else {
                return "$".to_owned();
            };
            let is_bare = found.get(3).is_some();
            let value = self.value(name, !is_bare || (self.as_in_siege && !is_body));
            if value.is_none() && !is_body && !is_bare {
                unknown.get_or_insert(name.to_owned());
            }
            length += value.as_ref().map_or(0, String::len);
            value.filter(|_| length <= MAX_VALUE_LENGTH).unwrap_or_else(|| found[0].to_owned())
        });
        match unknown {
            Some(name) => Err(Invalid::new(
                format!("the variable {name} has no value"),
                format!("add a line {name}=VALUE above, or set it in the environment"),
            )),
            None if length > MAX_VALUE_LENGTH => {
                Err(Invalid::new("the line is too long once it is filled in", "the limit is 10 MB"))
            }
            None => Ok(filled.into_owned()),
        }
    }

    fn value(&self, name: &str, allow_environment: bool) -> Option<String> {
        let given = self.given.iter().any(|(known, _)| known == name).then(|| word::variable(name));
        let of_environment = || (self.environment)(name).map(|_| word::environment_variable(name));
        given.or_else(|| self.own.get(name).cloned()).or_else(|| allow_environment.then(of_environment)?)
    }
}
