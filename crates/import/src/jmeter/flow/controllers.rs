//! The walk of a thread group's tree, which passes each controller to its translation.

use plimsoll_formats::plan::schema;

use super::block::Block;
use super::context::Context;
use super::listeners::{Listener, listeners};
use super::{choices, conditionals, loops, samplers};
use crate::builder::Step;
use crate::jmeter::data;
use crate::jmeter::log::Reason;
use crate::jmeter::scope::Scope;
use crate::jmeter::tree::{Controller, Element, Kind};

/// A thread group's `once` steps, and the steps of each iteration. Its `elements` include the test plan's own.
pub(crate) fn iteration(
    cx: &mut Context,
    place: &str,
    elements: &[&Element],
    may_have_once: bool,
) -> (Vec<Step>, Vec<Step>) {
    let scope = Scope::of_thread_group().nested(elements.iter().copied());
    let listeners = listeners(cx, elements.iter().copied());
    let mut children = elements.iter().copied().filter(|child| child.is_step()).peekable();
    let is_once =
        |child: &&Element| may_have_once && matches!(*child.kind, Kind::Controller(Controller::Once));
    let mut once = Vec::new();
    while let Some(element) = children.next_if(is_once) {
        once.extend(Block { element, translate: step }.body(cx, &scope.scaled(0.0)));
    }
    let steps: Vec<Step> = children.flat_map(|child| step(cx, child, &scope)).collect();

    let mut start = std::mem::take(&mut cx.eval.thread.prologue);
    for listener in listeners {
        match listener {
            Listener::Row(row) if once.is_empty() && row.is_implicit(&cx.eval.variables.locals.read) => {}
            listener => start.extend(listener.steps()),
        }
    }
    if once.is_empty() {
        return (once, [start, steps].concat());
    }
    // The first iteration keeps the row and the counter values that its `once` steps had.
    let later_start = Step::only_if(place, "${iteration()} > 1".to_owned(), start.clone());
    ([start, once].concat(), [later_start, steps].concat())
}

fn step(cx: &mut Context, element: &Element, scope: &Scope) -> Vec<Step> {
    cx.eval.log.move_to(&element.place);
    let translated = match &*element.kind {
        Kind::Controller(kind) => controller(cx, Block { element, translate: step }, kind, scope),
        Kind::SetVariables(pairs) => {
            data::set_variables(cx.eval, pairs.iter().map(|(name, value)| (&name[..], &value[..])))
        }
        _ => Ok(samplers::sampler(cx, element, scope)),
    };
    translated.unwrap_or_else(|reason| {
        cx.eval.take_pending();
        vec![cx.eval.log.skip(element, &reason)]
    })
}

fn controller(cx: &mut Context, block: Block, kind: &Controller, scope: &Scope) -> Result<Vec<Step>, Reason> {
    Ok(match kind {
        Controller::Simple => [cx.eval.take_pending(), block.body(cx, scope)].concat(),
        Controller::Transaction { includes_timers, is_parent } => {
            transaction(cx, block, *includes_timers, *is_parent, scope)
        }
        Controller::Loop(times) => loops::repeat(cx, block, times, scope)?,
        Controller::SingleLoop(times) => {
            let steps = loops::repeat(cx, block, times, &conditionals::first_time_scope(cx, scope))?;
            conditionals::first_time_only(cx, block, steps).1
        }
        Controller::While(condition) => loops::while_loop(cx, block, condition, scope)?,
        Controller::Runtime(seconds) => loops::runtime(cx, block, seconds, scope)?,
        Controller::ForEach(settings) => loops::for_each(cx, block, settings, scope)?,
        Controller::If { condition, is_script, evaluate_all } => {
            conditionals::if_controller(cx, block, condition, *is_script, *evaluate_all, scope)?
        }
        Controller::Once => conditionals::once_only(cx, block, scope),
        Controller::Percent { percent, per_user } => {
            conditionals::percent(cx, block, percent, *per_user, scope)?
        }
        Controller::Total { times, per_user } => conditionals::total(cx, block, times, *per_user, scope)?,
        Controller::Random { by_sampler } => choices::random(cx, block, *by_sampler, scope),
        Controller::RandomOrder => choices::random_order(cx, block, scope),
        Controller::Interleave { by_sampler, across_threads } => {
            choices::interleave(cx, block, *by_sampler, *across_threads, scope)
        }
        Controller::Switch(value) => choices::switch(cx, block, value, scope)?,
    })
}

fn transaction(
    cx: &mut Context,
    block: Block,
    includes_timers: bool,
    is_parent: bool,
    scope: &Scope,
) -> Vec<Step> {
    if is_parent && block.element.children.iter().any(|child| matches!(*child.kind, Kind::Assertion(_))) {
        cx.eval
            .log
            .warn("its assertions are applied to its samplers, and not also to the transaction as a whole");
    }
    let keys = schema::Step {
        group: Some(block.element.name.clone()),
        include_think: includes_timers.then_some(true),
        ..schema::Step::default()
    };
    [cx.eval.take_pending(), Step::around(block.place(), keys, block.body(cx, scope))].concat()
}
