//! Lists of steps, with their loops, branches, pauses and assignments.

use plimsoll_model::plan::script::{Condition, Step, Stop, Think};
use plimsoll_model::plan::template::Template;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, units};

use super::expression::{bare_name, list_variable};
use super::request::RequestReader;
use super::scope::Scope;
use super::template::PLAIN;
use super::{condition, step_kind};
use crate::plan::schema::{self, Located, Setting, Steps, Text};

const DEFAULT_WHILE_LIMIT: u32 = 100;
const MAX_LOOP_COUNT: u64 = 1_000_000_000;

/// Reads the steps of one scenario.
pub(super) struct StepReader<'r, 'a> {
    scope: &'r mut Scope<'a>,
    requests: &'r mut RequestReader<'a>,
    /// What precedes a step's name in a requirement.
    prefix: String,
    loop_depth: u32,
    /// Those on the steps that were read.
    pub requirements: Vec<Requirement>,
}

impl<'r, 'a> StepReader<'r, 'a> {
    pub fn new(scope: &'r mut Scope<'a>, requests: &'r mut RequestReader<'a>, prefix: String) -> Self {
        Self { scope, requests, prefix, loop_depth: 0, requirements: Vec::new() }
    }

    pub fn read(&mut self, steps: &[Located<schema::Step>]) -> Result<Vec<Step>, Invalid> {
        let mut out = Vec::new();
        steps.iter().try_for_each(|step| self.step(step, &mut out))?;
        Ok(out)
    }

    fn step(&mut self, step: &Located<schema::Step>, out: &mut Vec<Step>) -> Result<(), Invalid> {
        let source = self.scope.source;
        let kind = source.at(step, step_kind::of)?;
        if let Some(url) = step.request_url() {
            let fetch = self.requests.read(self.scope, step, kind, url)?;
            self.require(&fetch.name, step)?;
            out.push(Step::Fetch(fetch.into()));
        } else if let Some(time) = &step.think {
            out.push(Step::Think(self.constant_or_template(time, think, Think::Filled)?));
        } else if let Some(values) = &step.set {
            for (name, value) in values {
                let template = source.at(value, |text| self.scope.template(text.as_ref(), PLAIN))?;
                out.push(Step::Set(source.at(value, |_| self.scope.symbols.assign(name))?, template));
            }
        } else if let Some(name) = &step.group {
            self.require(name, step)?;
            let includes_think = step.include_think.unwrap_or(false);
            out.push(Step::Group { name: name.clone(), includes_think, steps: self.body(step, kind)? });
        } else if let Some(times) = &step.repeat {
            let constant = |text: &str| loop_count(text).map(|times| Template::literal(&times.to_string()));
            let times = self.constant_or_template(times, constant, |template| template)?;
            let round = step.as_.as_ref().map(|name| self.assign(name)).transpose()?;
            out.push(Step::Repeat { times, round, steps: self.loop_body(step, kind)? });
        } else if let Some(list) = &step.each {
            let list = source.at(list, |name| list_variable(&self.scope.symbols, bare_name(name)))?;
            let item = step
                .as_
                .as_ref()
                .ok_or_else(|| source.error(step, "the value has no name", "add `as: NAME`"))?;
            out.push(Step::Each { list, item: self.assign(item)?, steps: self.loop_body(step, kind)? });
        } else if let Some(condition) = &step.while_ {
            let condition = self.condition(condition)?;
            let most = self.scope.optional_setting(&step.most, loop_count)?.unwrap_or(DEFAULT_WHILE_LIMIT);
            out.push(Step::While { condition, most, steps: self.loop_body(step, kind)? });
        } else if let Some(condition) = &step.if_ {
            let (condition, then) = (self.condition(condition)?, self.body(step, kind)?);
            out.push(Step::If {
                condition,
                then,
                otherwise: self.read(step.else_.as_deref().unwrap_or_default())?,
            });
        } else if let Some(choices) = &step.shuffle {
            let branches = self.branches(step, choices)?;
            out.push(Step::Shuffle { counter: self.scope.symbols.counter(None), branches });
        } else if let Some(choices) = &step.one_of {
            let (order, branches) = (step.order.unwrap_or_default(), self.branches(step, choices)?);
            out.push(Step::OneOf { order, counter: self.scope.symbols.counter(None), branches });
        } else if let Some(table) = &step.next_row {
            let table = source.at(table, |name| self.scope.symbols.table(name))?;
            let then = self.read(step.steps.as_deref().unwrap_or_default())?;
            let otherwise = step.else_.as_ref().map(|steps| self.read(steps)).transpose()?;
            out.push(Step::NextRow { table, then, otherwise });
        } else if let Some(stop) = step.stop {
            if matches!(stop, Stop::Round | Stop::Loop) && self.loop_depth == 0 {
                return Err(source.error(step, "this is not inside a loop", "stop the iteration instead"));
            }
            out.push(Step::Stop(stop));
        } else {
            out.extend(self.body(step, "step")?);
        }
        Ok(())
    }

    fn body(&mut self, step: &Located<schema::Step>, kind: &str) -> Result<Vec<Step>, Invalid> {
        match step.steps.as_ref().filter(|steps| !steps.is_empty()) {
            Some(steps) => self.read(steps),
            None => Err(self.scope.source.error(
                step,
                format!("this {kind} has no steps"),
                "list them under `steps`",
            )),
        }
    }

    fn loop_body(&mut self, step: &Located<schema::Step>, kind: &str) -> Result<Vec<Step>, Invalid> {
        self.loop_depth += 1;
        let steps = self.body(step, kind);
        self.loop_depth -= 1;
        steps
    }

    fn branches(&mut self, step: &Located<schema::Step>, choices: &Steps) -> Result<Vec<Vec<Step>>, Invalid> {
        if choices.is_empty() {
            return Err(self.scope.source.error(step, "there is nothing to choose from", "list some steps"));
        }
        choices.chunks(1).map(|choice| self.read(choice)).collect()
    }

    fn require(&mut self, name: &str, step: &schema::Step) -> Result<(), Invalid> {
        for text in step.require.iter().flatten() {
            let requirement =
                self.scope.setting(text, |text| format!("{}{name}: {text}", self.prefix).parse())?;
            self.requirements.push(requirement);
        }
        Ok(())
    }

    fn assign(&mut self, name: &Text) -> Result<usize, Invalid> {
        self.scope.source.at(name, |name| self.scope.symbols.assign(name))
    }

    fn condition(&self, text: &Text) -> Result<Condition, Invalid> {
        self.scope.source.at(text, |text| condition::read(&self.scope.symbols, text))
    }

    /// A setting that is checked now if it is constant, and else filled in each time.
    fn constant_or_template<T>(
        &self,
        setting: &Setting,
        of_constant: impl FnOnce(&str) -> Result<T, Invalid>,
        of_template: impl FnOnce(Template) -> T,
    ) -> Result<T, Invalid> {
        self.scope.source.at(setting, |text| {
            let template = self.scope.template(text.as_ref(), PLAIN)?;
            match template.fixed() {
                Some(fixed) => of_constant(&String::from_utf8_lossy(fixed)),
                None => Ok(of_template(template)),
            }
        })
    }
}

fn loop_count(text: &str) -> Result<u32, Invalid> {
    units::count_up_to(text, MAX_LOOP_COUNT).map(|count| count as u32)
}

fn think(text: &str) -> Result<Think, Invalid> {
    let (folded, call) =
        text.trim().strip_prefix("folded_").map_or((false, text.trim()), |rest| (true, rest));
    if let Some(both) = call.strip_prefix("normal(").and_then(|rest| rest.strip_suffix(')')) {
        let malformed =
            || Invalid::new("normal() takes a mean and a deviation", "write it like normal(2s, 500ms)");
        let (mean, deviation) = both.split_once(',').ok_or_else(malformed)?;
        return Ok(Think::Normal {
            mean: units::duration(mean)?,
            deviation: units::duration(deviation)?,
            folded,
        });
    }
    let (min, max) = text.split_once("..").unwrap_or((text, text));
    // In `100..500ms` the unit is meant for both.
    let unit = max.trim().trim_start_matches(|c: char| c.is_ascii_digit() || c == '.');
    let min = if min.trim().ends_with(char::is_alphabetic) {
        min.to_owned()
    } else {
        format!("{}{unit}", min.trim())
    };
    Some(units::duration(&min)?..=units::duration(max)?)
        .filter(|range| !range.is_empty())
        .map(Think::Uniform)
        .ok_or_else(|| Invalid::new(format!("{text:?} ends before it begins"), "write it like 1s..3s"))
}
