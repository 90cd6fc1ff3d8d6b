//! Taurus's YAML and JSON. Each [`execution`] is a test plan, as Taurus would make it for JMeter: from a [`script`], or
//! from a [`scenario`] of [`blocks`] and [`request`]s. [`keys`] accounts for every key that these do not read.

mod blocks;
mod body;
mod cmdline;
mod config;
mod criteria;
mod execution;
mod keys;
mod request;
mod responses;
mod scenario;
mod script;
#[cfg(test)]
mod tests;
mod value;

use keys::Section;
use plimsoll_formats::nearest;
use plimsoll_model::Invalid;
use value::Value;

use crate::draft::{Draft, Scenario};
use crate::jmeter::tree::{Pairs, TestPlan};
use crate::{Remarks, Sources, jmeter};

/// Variables may name each other, and so could go on for ever.
const DEEPEST_FILLING: usize = 8;
const LONGEST_FILLED: usize = 100_000;

struct Reader<'a> {
    config: &'a Value,
    sources: Sources<'a>,
    remarks: &'a mut Remarks,
    /// `settings.env`, which stands in for variables anywhere.
    environment: Pairs,
    /// JMeter's, for the execution being read.
    properties: Pairs,
    /// The scenarios that the one being read is included in.
    including: Vec<String>,
    /// All that have been included. An execution may yet read more of their keys.
    included: Vec<&'a Value>,
    steps: usize,
}

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<Draft, Invalid> {
    let config = config::read(name, text, sources, remarks)?;
    let executions = config.list("execution");
    if executions.is_empty() {
        return Err(config.refuse("it has no `execution`", "add one that names a scenario"));
    }
    let environment = config::environment(&config, sources);
    let (properties, including, included, steps) = Default::default();
    let mut reader =
        Reader { config: &config, sources, remarks, environment, properties, including, included, steps };
    let criteria = reader.criteria();
    let judged: Vec<String> = criteria.iter().filter_map(criteria::Criterion::label).collect();
    let (mut plans, mut owners) = (Vec::new(), Vec::new());
    for (index, execution) in executions.iter().enumerate() {
        for plan in reader.execution(execution)? {
            plans.push(TestPlan { judged: judged.clone(), ..plan });
            owners.push(index);
        }
    }
    let in_turn = reader.executions_run_in_turn(executions.len())?;
    for scenario in std::mem::take(&mut reader.included) {
        reader.account_for(scenario, Section::Included);
    }
    config::account_for_the_rest(&config, remarks);

    let mut draft = jmeter::lower(&plans, sources, remarks);
    draft.scenarios.iter_mut().for_each(|scenario| scenario.execution = owners[scenario.execution]);
    if in_turn {
        run_in_turn(&mut draft.scenarios);
    }
    let require = criteria::requirements(&criteria, &draft.scenarios, remarks);
    config::warn_of_ignored_labels(&config, &draft.scenarios, remarks);
    Ok(Draft { require, ..draft })
}

/// Each execution waits for all of the one before it. Its own thread groups keep their order.
fn run_in_turn(scenarios: &mut [Scenario]) {
    let mut before: Vec<String> = Vec::new();
    for execution in scenarios.chunk_by_mut(|a, b| a.execution == b.execution) {
        for first in execution.iter_mut().filter(|one| one.settings.get("after").is_none()) {
            first.settings = std::mem::take(&mut first.settings).with_any("after", Some(before.clone()));
        }
        before = execution.iter().map(|one| one.name.clone()).collect();
    }
}

impl<'a> Reader<'a> {
    fn account_for(&mut self, map: &Value, section: Section) {
        keys::account_for(map, section, self.remarks);
    }

    /// A setting with each `${NAME}` and `${__P(name, default)}` filled in, as they must be before the run.
    fn filled(&self, value: &Value) -> String {
        let mut text = value.to_string();
        for _ in 0..DEEPEST_FILLING {
            let fill =
                |found: &regex::Captures| self.value_of(&found[1]).unwrap_or_else(|| found[0].to_owned());
            if text.len() <= LONGEST_FILLED {
                text = config::VARIABLE.replace_all(&text, fill).into_owned();
            }
        }
        text
    }

    fn value_of(&self, inner: &str) -> Option<String> {
        let of = |pairs: &[(String, String)], name: &str| {
            pairs.iter().rev().find(|(known, _)| known == name.trim()).map(|(_, value)| value.clone())
        };
        let Some((function, arguments)) = inner.strip_suffix(')').and_then(|call| call.split_once('('))
        else {
            return of(self.sources.variables, inner)
                .or_else(|| (self.sources.environment)(inner).filter(|_| self.passes_on(inner)))
                .or_else(|| of(&self.environment, inner));
        };
        let arguments: Vec<&str> = arguments.split(',').map(str::trim).collect();
        let default = match function {
            "__P" => Some(*arguments.get(1).unwrap_or(&"1")),
            "__property" => arguments.get(2).copied(),
            _ => return None,
        };
        of(self.sources.properties, arguments[0])
            .or_else(|| of(&self.properties, arguments[0]))
            .or(default.map(str::to_owned))
    }

    /// Whether `settings.env` leaves this variable to the environment.
    fn passes_on(&self, name: &str) -> bool {
        self.environment.iter().all(|(known, value)| known != name || *value == format!("${{{name}}}"))
    }

    fn scenario_named(&self, name: &Value) -> Result<&'a Value, Invalid> {
        let (all, wanted) = (self.config.get("scenarios"), self.filled(name));
        all.and_then(|all| all.get(&wanted)).ok_or_else(|| {
            let known: Vec<&str> =
                all.iter().flat_map(|all| all.entries()).map(|(name, _)| &name[..]).collect();
            name.refuse(
                format!("no scenario is named {wanted:?}"),
                if known.is_empty() {
                    "add it under `scenarios`".to_owned()
                } else {
                    nearest(&wanted, &known)
                },
            )
        })
    }
}
