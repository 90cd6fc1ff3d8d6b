//! The labels of a translated scenario's samples, by which Taurus's criteria and reports name them.

use super::config::Config;
use super::value::Value;
use crate::builder::{Scenario, Step};
use crate::remarks::Remarks;

pub(super) struct Label<'s> {
    pub name: &'s str,
    pub place: &'s str,
    pub is_transaction: bool,
}

/// Those of its requests and transactions.
pub(super) fn of(scenario: &Scenario) -> Vec<Label<'_>> {
    fn of_step(step: &Step) -> Vec<Label<'_>> {
        let (name, place, inner) = match step {
            Step::Request(request) => (&request.keys.name, &request.place, [&[][..]; 2]),
            Step::Block(block) => (&block.keys.group, &block.place, [&block.steps[..], &block.otherwise]),
            Step::Comment(_) => return Vec::new(),
        };
        let own =
            name.iter().map(|name| Label { name, place, is_transaction: matches!(step, Step::Block(_)) });
        own.chain(inner.into_iter().flatten().flat_map(of_step)).collect()
    }
    scenario.once.iter().chain(&scenario.steps).flat_map(of_step).collect()
}

/// Taurus sends the requests with these labels, but leaves them out of its results.
pub(super) fn warn_of_ignored(config: &Config, scenarios: &[Scenario], remarks: &mut Remarks) {
    let given = config.module("consolidator").and_then(|module| module.get("ignore-labels"));
    let prefixes: Vec<String> =
        given.map_or(vec!["ignore".to_owned()], |given| given.items().iter().map(Value::to_string).collect());
    for Label { name, place, .. } in scenarios.iter().flat_map(of) {
        if prefixes.iter().any(|prefix| name.starts_with(prefix)) {
            remarks.warn(
                place,
                format!("{name:?} is counted in the results, though Taurus's ignore-labels leaves it out"),
            );
        }
    }
}
