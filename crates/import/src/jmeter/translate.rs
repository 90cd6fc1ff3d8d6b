//! The passes over the whole test.
//!
//! An element's translation can depend on what comes after it: a variable that is extracted later cannot be a
//! constant. So the tree is translated repeatedly, until a pass finds no new usage of variables or tables.

use std::collections::HashSet;

use plimsoll_formats::plan::schema;

use super::data::{TableUsage, Tables};
use super::eval::{self, Evaluator, Inputs, Locals, Thread, Usage};
use super::flow::{self, Context};
use super::load::{self, GroupLoad};
use super::scenario;
use super::tree::{Element, Phase, TestPlan, ThreadGroup};
use crate::builder::{self, PlanBuilder, Scenario, Step};
use crate::remarks::Remarks;
use crate::sources::Sources;

const MAX_PASSES: usize = 12;

pub(crate) fn translate(plans: &[TestPlan], sources: Sources, remarks: &mut Remarks) -> PlanBuilder {
    let no_plan = TestPlan::default();
    let mut usage = (vec![Usage::default(); plans.len()], TableUsage::default());
    let mut passes = 0;
    let mut pass = loop {
        let before = usage.clone();
        let mut pass = Pass::new(Inputs { sources, plan: &no_plan }, usage.1);
        for (index, (plan, variables)) in plans.iter().zip(&mut usage.0).enumerate() {
            *variables = pass.test_plan(index, plan, std::mem::take(variables));
        }
        usage.1 = pass.tables.usage.clone();
        passes += 1;
        if usage == before {
            break pass;
        }
        if passes == MAX_PASSES {
            let cause = format!("its variables depend on each other in a chain of more than {MAX_PASSES}");
            pass.eval.log.fatal(cause, "give some of them their values directly");
            break pass;
        }
    };
    tracing::debug!(passes, scenarios = pass.scenarios.len(), "translated the JMeter test plan");
    remarks.0.extend(std::mem::take(&mut pass.eval.log.remarks).0);
    pass.finish(plans.iter().find_map(|plan| plan.title.clone()))
}

struct Pass<'a> {
    eval: Evaluator<'a>,
    tables: Tables,
    scenarios: Vec<Scenario>,
    scenario_names: HashSet<String>,
}

impl<'a> Pass<'a> {
    fn new(inputs: Inputs<'a>, usage: TableUsage) -> Self {
        let (eval, tables) = (Evaluator::new(inputs), Tables::new(usage));
        Self { eval, tables, scenarios: Vec::new(), scenario_names: HashSet::new() }
    }

    /// Adds the test plan's scenarios. Returns `usage` with what this pass has found.
    fn test_plan(&mut self, index: usize, plan: &'a TestPlan, usage: Usage) -> Usage {
        let eval = &mut self.eval;
        eval.inputs.plan = plan;
        (eval.variables.plan_index, eval.variables.usage) = (index, usage);
        eval.variables.locals = Locals::default();
        let definitions = eval::define_variables(eval, &plan.elements);
        let globals = eval.variables.locals.bindings.clone();

        let mut groups: Vec<_> = plan.thread_groups().collect();
        if groups.is_empty() {
            flow::check_listeners(&mut Context::new(eval, &mut self.tables), &plan.elements);
        }
        groups.sort_by_key(|(_, group)| group.phase);
        let (mut scenarios, loads): (Vec<_>, Vec<_>) = (groups.into_iter())
            .filter_map(|(element, group)| {
                self.eval.variables.locals = Locals::new(globals.clone());
                self.thread_group(element, group, &definitions)
            })
            .unzip();

        self.eval.thread = Thread::default();
        self.warn_of_lost_teardown(&scenarios, &loads);
        load::schedule(&mut self.eval, &mut scenarios, &loads);
        self.scenarios.extend(scenarios);
        std::mem::take(&mut self.eval.variables.usage)
    }

    /// `None` if the group is left out.
    fn thread_group(
        &mut self,
        element: &Element,
        group: &ThreadGroup,
        definitions: &[Step],
    ) -> Option<(Scenario, GroupLoad)> {
        let (name, eval) = (self.scenario_name(element), &mut self.eval);
        eval.thread = Thread::new(element, group);
        let context = Context::new(eval, &mut self.tables);
        let (mut scenario, iteration) = scenario::translate(context, element, group, definitions);
        scenario.name = name;

        eval.log.move_to(&element.place);
        match GroupLoad::new(eval, group, iteration) {
            _ if scenario.requests().is_empty() => {
                eval.log.warn(format!("{:?} sends no HTTP request, and is left out", element.name));
            }
            Ok(load) if load.is_idle() => {
                eval.log.warn(format!("{:?} has no users or no time, and is left out", element.name));
            }
            Ok(load) => return Some((scenario, load)),
            Err(reason) => drop(eval.log.skip(element, &reason)),
        }
        None
    }

    fn scenario_name(&mut self, group: &Element) -> String {
        let base = Some(group.name.trim()).filter(|name| !name.is_empty()).unwrap_or("users");
        let base = base.replace([':', '/'], " ");
        let numbered = (2..).map(|number| format!("{base} {number}"));
        let mut candidates = [base.clone()].into_iter().chain(numbered);
        candidates.find(|name| self.scenario_names.insert(name.clone())).unwrap_or_default()
    }

    fn warn_of_lost_teardown(&mut self, scenarios: &[Scenario], loads: &[GroupLoad]) {
        let may_stop = loads.iter().any(|load| load.phase != Phase::TearDown && load.iteration.may_stop_test);
        for (scenario, load) in scenarios.iter().zip(loads) {
            if may_stop && load.phase == Phase::TearDown && self.eval.inputs.plan.always_tears_down {
                let cause =
                    "it does not run if a thread stops the test, though TestPlan.tearDown_on_shutdown is set";
                self.eval.log.remarks.warn(&scenario.place, cause);
            }
        }
    }

    fn finish(mut self, name: Option<String>) -> PlanBuilder {
        let may_use_tls = |request: &mut builder::Request| {
            request.origin.starts_with("https://") || request.origin.starts_with("${")
        };
        let (variables, initial) = self.eval.variables.into_declarations();
        let plan = schema::Plan {
            name,
            variables,
            initial,
            data: self.tables.into_data(),
            // JMeter does not verify certificates.
            insecure: self.scenarios.iter_mut().flat_map(Scenario::requests).any(may_use_tls),
            ..schema::Plan::default()
        };
        PlanBuilder { plan, scenarios: self.scenarios, ..PlanBuilder::default() }
    }
}
