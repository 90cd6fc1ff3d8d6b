//! The items of `requests` that are not requests: conditions, loops, transactions and actions.

use plimsoll_model::Invalid;

use super::Reader;
use super::keys::Section;
use super::value::Value;
use crate::jmeter::tree::{Action, Controller, Element, Kind};

const MOST_STEPS: usize = 200_000;
const MOST_INCLUDING: usize = 10;

impl<'a> Reader<'a> {
    pub(super) fn steps(&mut self, steps: &'a [Value], scenario: &'a Value) -> Result<Vec<Element>, Invalid> {
        let mut elements = Vec::new();
        for step in steps {
            self.steps += 1;
            if self.steps > MOST_STEPS {
                let remedy = "the limit is 200,000, with included scenarios written out";
                return Err(step.refuse("there are too many requests", remedy));
            }
            let blocks = blocks(step, scenario)?;
            if blocks.is_empty() {
                elements.push(self.single(step, scenario)?);
            }
            for (name, controller, inner) in blocks {
                let children = self.steps(inner, scenario)?;
                elements.push(Element::new(&name, &step.place, Kind::Controller(controller), children));
            }
            self.account_for(step, Section::Step);
        }
        Ok(elements)
    }

    fn single(&mut self, step: &'a Value, scenario: &'a Value) -> Result<Element, Invalid> {
        let element = |kind, children| Ok(Element::new("", &step.place, kind, children));
        if let Some(name) = step.get("include-scenario") {
            let children = self.included(name)?;
            Ok(Element::new(&name.to_string(), &step.place, Kind::Controller(Controller::Simple), children))
        } else if step.get("set-variables").is_some() {
            let mut pairs = step.pairs("set-variables");
            // Taurus sets them in the order of their names.
            pairs.sort();
            element(Kind::Assignment(pairs), Vec::new())
        } else if let Some(action) = step.get("action") {
            element(Kind::Action(self.action(step, action)?), Vec::from_iter(super::request::scripts(step)))
        } else if let Some(key) = ["setup", "teardown"].into_iter().find(|key| step.get(key).is_some()) {
            element(
                Kind::Unsupported { cause: format!("the block {key} cannot be run"), samples: false },
                Vec::new(),
            )
        } else {
            self.request(step, scenario)
        }
    }

    fn included(&mut self, name: &Value) -> Result<Vec<Element>, Invalid> {
        if self.including.contains(&name.to_string()) || self.including.len() == MOST_INCLUDING {
            return Err(name.refuse(
                format!("the scenario {name} includes itself, or is included over {MOST_INCLUDING} deep"),
                "break the circle",
            ));
        }
        let scenario = self.scenario_named(name)?;
        self.including.push(name.to_string());
        let mut children = self.scenario(scenario)?;
        self.including.pop();
        // Taurus defines none of them. They come before the including scenario's, which so count for more.
        let variables = Kind::Variables(self.variables(scenario, false));
        children.push(Element::new("", &scenario.place, variables, Vec::new()));
        if let Some(headers) = scenario.get("headers") {
            self.remarks
                .warn(&headers.place, "as in Taurus, a scenario's headers are not sent where it is included");
        }
        self.included.push(scenario);
        Ok(children)
    }

    fn action(&self, step: &Value, action: &Value) -> Result<Action, Invalid> {
        let stopped = match step.text("target").as_deref() {
            None | Some("current-thread") => "user",
            Some("all-threads") => "test",
            Some(other) => {
                return Err(
                    step.refuse(format!("{other:?} is not a target"), "use current-thread or all-threads")
                );
            }
        };
        let pause = step.get("pause-duration").map_or(Ok(String::new()), |time| self.milliseconds(time))?;
        match &action.to_string()[..] {
            "pause" => Ok(Action::Pause(pause)),
            "stop" | "stop-now" => Ok(Action::Stop(stopped)),
            "continue" => Ok(Action::Stop("iteration")),
            other => {
                Err(action
                    .refuse(format!("{other:?} is not an action"), "use pause, stop, stop-now or continue"))
            }
        }
    }
}

/// A controller, with its name and its steps.
type Block<'v> = (String, Controller, &'v [Value]);

/// The controllers that a step stands for. There are none if it holds no steps.
fn blocks<'v>(step: &'v Value, scenario: &Value) -> Result<Vec<Block<'v>>, Invalid> {
    let block =
        |name: &str, controller, key: &str| Ok((name.to_owned(), controller, step.needed(key)?.items()));
    let only: Result<_, Invalid> = if let Some(condition) = step.text("if") {
        let otherwise =
            Controller::If { condition: format!("!({condition})"), is_script: true, before_each: false };
        let then = block("", Controller::If { condition, is_script: true, before_each: false }, "then")?;
        return Ok(vec![then, (String::new(), otherwise, step.list("else"))]);
    } else if step.get("once").is_some() {
        block("", Controller::Once, "once")
    } else if let Some(times) = step.text("loop") {
        block(
            "Loop Controller",
            Controller::Loop(if times == "forever" { "-1".to_owned() } else { times }),
            "do",
        )
    } else if let Some(condition) = step.text("while") {
        // Taurus's manual writes it as a script, though JMeter would not evaluate one.
        let is_script = ["==", "!=", "<", ">"].iter().any(|sign| condition.contains(sign))
            && !condition.trim().starts_with("${__");
        let condition =
            if is_script { format!("${{__jexl3({})}}", condition.replace(',', "\\,")) } else { condition };
        block("While Controller", Controller::While(condition), "do")
    } else if let Some(written) = step.get("foreach") {
        let text = written.to_string();
        let (item, list) = (text.split_once(" in "))
            .ok_or_else(|| written.refuse("this names no list", "write it like: item in items"))?;
        let (list, item) = (list.trim().to_owned(), item.trim().to_owned());
        block(
            "ForEach Controller",
            Controller::ForEach { list, item, separator: true, start: String::new(), end: String::new() },
            "do",
        )
    } else if let Some(name) = step.text("transaction") {
        let includes_timers = step.switch("include-timers") == Some(true);
        let is_parent =
            [step, scenario].iter().find_map(|holder| holder.switch("force-parent-sample")) == Some(true);
        block(&name, Controller::Transaction { includes_timers, is_parent }, "do")
    } else {
        return Ok(Vec::new());
    };
    Ok(vec![only?])
}
