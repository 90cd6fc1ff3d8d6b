//! The controllers that may skip their children: If, Once Only and Throughput.

use super::block::Block;
use super::context::Context;
use crate::builder::{self, Step};
use crate::jmeter::eval::{self, Rendered, State};
use crate::jmeter::log::Reason;
use crate::jmeter::scope::Scope;

pub(super) fn if_controller(
    cx: &mut Context,
    block: Block,
    source: &str,
    is_script: bool,
    evaluate_all: bool,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let (condition, before) = (eval::if_condition(cx.eval, source, is_script)?, cx.eval.take_pending());
    let rendered = match condition.render() {
        Rendered::Source(rendered) => rendered,
        Rendered::Constant(true) => return Ok([before, block.body(cx, outer)].concat()),
        Rendered::Constant(false) => return Ok(block.never_true()),
    };
    if evaluate_all && (condition.has_side_effects() || !before.is_empty()) {
        return Err(
            "IfController.evaluateAll cannot be used with a counter or a random value in the condition"
                .to_owned(),
        );
    }
    cx.iteration.is_estimate = true;
    let mut scope = if evaluate_all { outer.guarded_by(&condition)? } else { outer.clone() };
    scope.is_conditional = true;
    let outside = cx.resettable.len();
    let mut steps = block.body(cx, &scope);
    // Whenever the condition is false, JMeter resets the controllers inside.
    let resets: Vec<Step> =
        cx.resettable[outside..].iter().map(|(_, state)| state.reset(block.place())).collect();
    if evaluate_all {
        steps.extend(condition.not()?.guard(block.place(), resets.clone()));
    }
    let mut steps = Step::only_if(block.place(), rendered, steps);
    if let [Step::Block(block)] = &mut steps[..] {
        block.otherwise = resets;
    }
    Ok([before, steps].concat())
}

pub(super) fn once_only(cx: &mut Context, block: Block, scope: &Scope) -> Vec<Step> {
    let steps = block.body(cx, &first_time_scope(cx, scope));
    let (state, steps) = first_time_only(cx, block, steps);
    cx.resettable.push((block.element.id(), state));
    steps
}

/// What a thread does once counts in every iteration if each is a new thread, and otherwise in almost none.
pub(super) fn first_time_scope<'e>(cx: &Context, scope: &Scope<'e>) -> Scope<'e> {
    scope.scaled(f64::from(cx.eval.thread.is_per_arrival))
}

/// The steps, to be run until the virtual user has reached their end once.
pub(super) fn first_time_only(cx: &mut Context, block: Block, mut steps: Vec<Step>) -> (State, Vec<Step>) {
    let state = cx.eval.variables.state(block.element.id(), "first_time", "true");
    steps.extend(builder::does_anything(&steps).then(|| state.set(block.place(), "false")));
    let steps = Step::only_if(block.place(), format!("${{{}}}", state.name), steps);
    (state, steps)
}

pub(super) fn percent(
    cx: &mut Context,
    block: Block,
    percent: &str,
    per_user: bool,
    scope: &Scope,
) -> Result<Vec<Step>, Reason> {
    let percent = cx.eval.number(percent)?.unwrap_or(100.0).clamp(0.0, 100.0);
    // A thread that has only one iteration rounds its share to all or nothing.
    let share =
        if per_user && cx.eval.thread.is_per_arrival { f64::from(percent > 50.0) } else { percent / 100.0 };
    let (before, mut steps) = (cx.eval.take_pending(), block.body(cx, &scope.scaled(share)));
    if percent < 100.0 {
        let condition = format!("exactly {percent}%{}", if per_user { " per user" } else { "" });
        steps = Step::only_if(block.place(), condition, steps);
    }
    Ok([before, steps].concat())
}

pub(super) fn total(
    cx: &mut Context,
    block: Block,
    times: &str,
    per_user: bool,
    scope: &Scope,
) -> Result<Vec<Step>, Reason> {
    let counter = if per_user { "user_counter" } else { "counter" };
    let condition = format!("${{{counter}()}} <= {}", cx.eval.number(times)?.unwrap_or(1.0));
    let (before, steps) = (cx.eval.take_pending(), block.body(cx, &scope.scaled(0.0)));
    Ok([before, Step::only_if(block.place(), condition, steps)].concat())
}
