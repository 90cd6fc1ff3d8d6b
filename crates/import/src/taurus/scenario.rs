//! Walks a scenario's `requests`, expanding the scenarios that it includes.

use plimsoll_model::Invalid;

use super::config::Config;
use super::keys::{Section, report_unread};
use super::value::Value;
use super::{blocks, request, scenario_settings};
use crate::jmeter::tree::{Controller, Element, Kind};
use crate::remarks::Remarks;

const MAX_STEPS: usize = 200_000;
const MAX_INCLUDE_DEPTH: usize = 10;
/// Each request reads these from its scenario, unless it has its own.
const INHERITED: [&str; 5] = ["follow-redirects", "keepalive", "protocol", "random-source-ip", "think-time"];

#[derive(Default)]
pub(super) struct ScenarioReader<'a> {
    /// The names of the scenarios that are being included, from the outermost.
    include_stack: Vec<String>,
    included: Vec<&'a Value>,
    steps: usize,
}

impl<'a> ScenarioReader<'a> {
    /// All that Taurus puts in a thread group for a scenario. Its variables and headers belong to the test plan.
    pub fn read(
        &mut self,
        config: &Config<'a>,
        remarks: &mut Remarks,
        scenario: &'a Value,
    ) -> Result<Vec<Element>, Invalid> {
        if scenario.get("requests").is_none() {
            return Err(
                scenario.error("the scenario has neither requests nor a script", "give it `requests`")
            );
        }
        let mut elements = scenario_settings::elements(config, remarks, scenario)?;
        elements.extend(self.steps(config, remarks, scenario.list("requests"), scenario)?);
        scenario.mark_read(&INHERITED);
        Ok(elements)
    }

    /// Reports the unread keys of included scenarios. That comes last, since an execution may read more of them.
    pub fn finish(self, remarks: &mut Remarks) {
        self.included.iter().for_each(|scenario| report_unread(scenario, Section::Included, remarks));
    }

    fn steps(
        &mut self,
        config: &Config<'a>,
        remarks: &mut Remarks,
        steps: &[Value],
        scenario: &Value,
    ) -> Result<Vec<Element>, Invalid> {
        let mut elements = Vec::new();
        for step in steps {
            self.steps += 1;
            if self.steps > MAX_STEPS {
                let remedy = "the limit is 200,000, with included scenarios expanded";
                return Err(step.error("there are too many requests", remedy));
            }
            let controllers = blocks::controllers(step, scenario)?;
            if controllers.is_empty() {
                elements.push(match step.get("include-scenario") {
                    Some(name) => self.include(config, remarks, name, &step.place)?,
                    None => simple_step(config, remarks, step, scenario)?,
                });
            }
            for (name, controller, inner) in controllers {
                let children = self.steps(config, remarks, inner, scenario)?;
                elements.push(Element::new(&name, &step.place, Kind::Controller(controller), children));
            }
            report_unread(step, Section::Step, remarks);
        }
        Ok(elements)
    }

    fn include(
        &mut self,
        config: &Config<'a>,
        remarks: &mut Remarks,
        name: &Value,
        place: &str,
    ) -> Result<Element, Invalid> {
        if self.include_stack.contains(&name.to_string()) || self.include_stack.len() == MAX_INCLUDE_DEPTH {
            let cause =
                format!("the scenario {name} includes itself, or is included over {MAX_INCLUDE_DEPTH} deep");
            return Err(name.error(cause, "remove an include-scenario"));
        }
        let scenario = config.scenario_named(name)?;
        self.include_stack.push(name.to_string());
        let mut children = self.read(config, remarks, scenario)?;
        self.include_stack.pop();
        // Taurus defines none of them. They come before the including scenario's, which therefore override them.
        children.push(Element::leaf(&scenario.place, Kind::Variables(config.variables(scenario, false))));
        if let Some(headers) = scenario.get("headers") {
            remarks
                .warn(&headers.place, "as in Taurus, a scenario's headers are not sent where it is included");
        }
        self.included.push(scenario);
        Ok(Element::new(&name.to_string(), place, Kind::Controller(Controller::Simple), children))
    }
}

/// A step that holds no other steps.
fn simple_step(
    config: &Config,
    remarks: &mut Remarks,
    step: &Value,
    scenario: &Value,
) -> Result<Element, Invalid> {
    if step.get("set-variables").is_some() {
        let mut pairs = step.pairs("set-variables");
        // Taurus sets them in the order of their names.
        pairs.sort();
        Ok(Element::leaf(&step.place, Kind::SetVariables(pairs)))
    } else if let Some(action) = step.get("action") {
        let kind = Kind::Action(blocks::action(config, step, action)?);
        Ok(Element::new("", &step.place, kind, Vec::from_iter(request::scripts(step))))
    } else if let Some(key) = ["setup", "teardown"].into_iter().find(|key| step.get(key).is_some()) {
        let cause = format!("the block {key} cannot be run");
        Ok(Element::leaf(&step.place, Kind::Unsupported { cause, is_sampler: false }))
    } else {
        request::read(config, remarks, step, scenario)
    }
}
