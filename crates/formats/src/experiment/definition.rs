//! An experiment as it will be run.

use std::collections::BTreeMap;
use std::time::Duration;

use super::parameters;
use super::schema::Measure;

#[derive(Debug, Clone, PartialEq)]
pub struct Experiment {
    pub title: Option<String>,
    /// With the matrix expanded. The first is the baseline.
    pub variants: Vec<Variant>,
    /// What runs for the whole experiment, by name.
    pub services: Vec<(String, Commands)>,
    pub repeats: Option<u32>,
    pub cooldown: Option<Duration>,
    pub start_timeout: Option<Duration>,
    pub require: Vec<WithLocation<String>>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Variant {
    pub name: String,
    pub target: WithLocation<String>,
    /// Options of the command line by their long names. A flag has the one value `true` or `false`.
    pub options: Vec<(String, WithLocation<Vec<String>>)>,
    pub measure: Option<Measure>,
    pub commands: Commands,
}

/// Shell commands exactly as they were written. Parameters reach them through the environment and are never
/// spliced into their text, so that no value can become shell syntax.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Commands {
    pub start: Option<String>,
    pub ready: Option<String>,
    pub reset: Option<String>,
    pub stop: Option<String>,
    pub parameters: BTreeMap<String, String>,
}

impl Commands {
    /// The parameters as a result may show them.
    pub fn shown_parameters(&self) -> BTreeMap<String, String> {
        self.parameters.iter().map(|(name, value)| (name.clone(), parameters::shown(name, value))).collect()
    }
}

/// A value and where it was written, as `file:line:column`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WithLocation<T> {
    pub value: T,
    pub place: String,
}
