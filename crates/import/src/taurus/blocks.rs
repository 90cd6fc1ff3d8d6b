//! The items of `requests` that are not requests: conditions, loops, transactions and actions.

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::Stop;

use super::config::Config;
use super::value::Value;
use crate::jmeter::tree::{Action, Controller, ForEach};

/// A controller, with its name and its steps.
type Block<'v> = (String, Controller, &'v [Value]);

/// The controllers that a step stands for. There are none if it holds no steps.
pub(super) fn controllers<'v>(step: &'v Value, scenario: &Value) -> Result<Vec<Block<'v>>, Invalid> {
    let block =
        |name: &str, controller, key: &str| Ok((name.to_owned(), controller, step.required(key)?.items()));
    let only: Result<_, Invalid> = if let Some(condition) = step.text("if") {
        let otherwise =
            Controller::If { condition: format!("!({condition})"), is_script: true, evaluate_all: false };
        let then = block("", Controller::If { condition, is_script: true, evaluate_all: false }, "then")?;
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
        let is_script = ["==", "!=", "<", ">"].iter().any(|operator| condition.contains(operator))
            && !condition.trim().starts_with("${__");
        let condition =
            if is_script { format!("${{__jexl3({})}}", condition.replace(',', "\\,")) } else { condition };
        block("While Controller", Controller::While(condition), "do")
    } else if let Some(written) = step.get("foreach") {
        let text = written.to_string();
        let (item, list) = (text.split_once(" in "))
            .ok_or_else(|| written.error("this names no list", "write it like: item in items"))?;
        let (list, item) = (list.trim().to_owned(), item.trim().to_owned());
        block(
            "ForEach Controller",
            Controller::ForEach(ForEach { list, item, has_separator: true, ..ForEach::default() }),
            "do",
        )
    } else if let Some(name) = step.text("transaction") {
        let includes_timers = step.flag("include-timers") == Some(true);
        let is_parent =
            [step, scenario].iter().find_map(|holder| holder.flag("force-parent-sample")) == Some(true);
        block(&name, Controller::Transaction { includes_timers, is_parent }, "do")
    } else {
        return Ok(Vec::new());
    };
    Ok(vec![only?])
}

pub(super) fn action(config: &Config, step: &Value, action: &Value) -> Result<Action, Invalid> {
    let stopped = match step.text("target").as_deref() {
        None | Some("current-thread") => Stop::User,
        Some("all-threads") => Stop::Test,
        Some(other) => {
            return Err(step.error(format!("{other:?} is not a target"), "use current-thread or all-threads"));
        }
    };
    let pause = step.get("pause-duration").map_or(Ok(String::new()), |time| config.milliseconds(time))?;
    match &action.to_string()[..] {
        "pause" => Ok(Action::Pause(pause)),
        "stop" | "stop-now" => Ok(Action::Stop(stopped)),
        "continue" => Ok(Action::Stop(Stop::Iteration)),
        other => {
            Err(action.error(format!("{other:?} is not an action"), "use pause, stop, stop-now or continue"))
        }
    }
}
