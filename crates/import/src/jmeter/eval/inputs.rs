//! What a test plan gets from outside: properties, `--var` values, the environment and files.

use super::names::sanitized;
use super::text::Text;
use crate::jmeter::tree::TestPlan;
use crate::sources::Sources;

#[derive(Clone, Copy)]
pub(crate) struct Inputs<'a> {
    pub sources: Sources<'a>,
    pub plan: &'a TestPlan,
}

impl<'a> Inputs<'a> {
    /// The command line overrides the test plan, and a later value an earlier one.
    pub fn property(self, name: &str) -> Option<&'a str> {
        let mut all = self.sources.properties.iter().rev().chain(self.plan.properties.iter().rev());
        all.find(|(known, _)| known == name).map(|(_, value)| &value[..])
    }

    /// The value that `--var` gives, under the variable's name in JMeter or in the plan.
    pub fn variable(self, name: &str) -> Option<Text> {
        let mut all = self.sources.variables.iter().rev();
        all.find(|(known, _)| known == name || *known == sanitized(name))
            .map(|(_, value)| Text::literal(value))
    }

    pub fn environment(self, name: &str) -> Option<Text> {
        (self.sources.environment)(name).map(|value| Text::constant(&format!("env.{name}"), &value))
    }

    /// A file's path from the folder of the imported file.
    pub fn path(self, written: &str) -> String {
        let path = written.trim().replace('\\', "/");
        if path.starts_with('/') { path } else { self.plan.folder.clone() + path.trim_start_matches("./") }
    }
}
