//! Reads Taurus's YAML and JSON.
//!
//! Each [`execution`] becomes the test plan that Taurus would give JMeter: from a [`script`], or from a [`scenario`] of
//! [`blocks`] and [`request`]s. [`keys`] reports every key that none of these reads.

mod blocks;
mod body;
mod cmdline;
mod config;
mod criteria;
mod execution;
mod keys;
mod labels;
mod modules;
mod parse;
mod request;
mod requirements;
mod responses;
mod scenario;
mod scenario_settings;
mod script;
#[cfg(test)]
mod tests;
mod value;

use config::Config;
use plimsoll_formats::plan::schema::Value;
use plimsoll_model::Invalid;
use scenario::ScenarioReader;

use crate::builder::{PlanBuilder, Scenario};
use crate::jmeter;
use crate::jmeter::tree::TestPlan;
use crate::remarks::Remarks;
use crate::sources::Sources;

pub(crate) fn read(
    name: &str,
    text: &str,
    sources: Sources,
    remarks: &mut Remarks,
) -> Result<PlanBuilder, Invalid> {
    let root = parse::with_includes(name, text, sources, remarks)?;
    let executions = root.list("execution");
    if executions.is_empty() {
        return Err(root.error("it has no `execution`", "add one that names a scenario"));
    }
    let (config, mut scenarios) = (Config::new(&root, sources), ScenarioReader::default());
    let criteria = criteria::read(&config, remarks);
    let labels: Vec<String> = criteria.iter().filter_map(criteria::Criterion::label).collect();
    let (mut plans, mut execution_of_plan) = (Vec::new(), Vec::new());
    for (index, execution) in executions.iter().enumerate() {
        for plan in execution::test_plans(&config, remarks, &mut scenarios, execution)? {
            plans.push(TestPlan { criteria_labels: labels.clone(), ..plan });
            execution_of_plan.push(index);
        }
    }
    let is_sequential = modules::is_sequential(&config, remarks, executions.len())?;
    scenarios.finish(remarks);
    modules::report_the_rest(&config, remarks);

    let mut builder = jmeter::translate(&plans, sources, remarks);
    builder
        .scenarios
        .iter_mut()
        .for_each(|scenario| scenario.execution = execution_of_plan[scenario.execution]);
    if is_sequential {
        run_sequentially(&mut builder.scenarios);
    }
    let requirements = requirements::from_criteria(&criteria, &builder.scenarios, remarks);
    builder.plan.require = requirements.into_iter().map(|text| Value::from(text).into()).collect();
    labels::warn_of_ignored(&config, &builder.scenarios, remarks);
    Ok(builder)
}

/// Each execution waits for all of the one before it. Its own thread groups keep their order.
fn run_sequentially(scenarios: &mut [Scenario]) {
    let mut previous = Vec::new();
    for execution in scenarios.chunk_by_mut(|a, b| a.execution == b.execution) {
        for first in execution.iter_mut().filter(|scenario| scenario.keys.after.is_empty()) {
            first.keys.after.clone_from(&previous);
        }
        previous = execution.iter().map(|scenario| scenario.name.clone().into()).collect();
    }
}
