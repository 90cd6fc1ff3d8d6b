//! The controllers that choose among their children: Random, Random Order, Interleave and Switch.

use plimsoll_formats::plan::schema;
use plimsoll_model::plan::script::ChoiceOrder;

use super::block::Block;
use super::context::Context;
use crate::builder::{self, Step};
use crate::jmeter::eval::{Condition, Operator, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::scope::Scope;
use crate::jmeter::tree::{Controller, Element, Kind};

/// Each child that a controller may choose, with that child's steps.
type Branches<'e> = Vec<(&'e Element, Vec<Step>)>;

pub(super) fn random(cx: &mut Context, block: Block, by_sampler: bool, outer: &Scope) -> Vec<Step> {
    warn_of_empty_turns(cx, block);
    let (before, branches) = branches(cx, block, by_sampler, outer);
    [before, choice(branches, |choices| Step::one_of(block.place(), None, choices))].concat()
}

pub(super) fn random_order(cx: &mut Context, block: Block, outer: &Scope) -> Vec<Step> {
    let (scope, before) = block.enter(cx, outer);
    let guard = scope.guard.clone().unwrap_or(Condition::constant(true));
    let branches = (block.element.steps().into_iter())
        .map(|child| (child, guard.guard(&child.place, (block.translate)(cx, child, &scope))));
    [before, choice(branches.collect(), |choices| Step::shuffle(block.place(), choices))].concat()
}

pub(super) fn interleave(
    cx: &mut Context,
    block: Block,
    by_sampler: bool,
    across_threads: bool,
    outer: &Scope,
) -> Vec<Step> {
    warn_of_empty_turns(cx, block);
    let (mut steps, branches) = branches(cx, block, by_sampler, outer);
    if branches.is_empty() || !(across_threads || outer.is_conditional) {
        steps.extend(choice(branches, |choices| {
            Step::one_of(block.place(), Some(ChoiceOrder::PerUser), choices)
        }));
        return steps;
    }
    // `one_of` can neither start at the thread's number nor be reset, so the turns are counted in a variable.
    let turns = cx.eval.variables.state(block.element.id(), "turns", "0");
    let first = if across_threads { cx.eval.thread_number() } else { Text::literal("1") };
    let turn = format!("remainder(sum({}, {}, -2), {})", turns.name, first.argument(), branches.len());
    steps.push(turns.set(block.place(), &format!("${{sum({}, 1)}}", turns.name)));
    for (index, (child, own)) in branches.into_iter().enumerate() {
        steps.extend(Step::only_if(&child.place, format!("${{{turn}}} == {index}"), own));
    }
    cx.resettable.push((block.element.id(), turns));
    steps
}

/// A number selects the child with that index from 0, or else the first. A name selects the child of that name, or
/// else the one named `default`, or else none.
pub(super) fn switch(
    cx: &mut Context,
    block: Block,
    source: &str,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let value = cx.eval.text(source.trim())?;
    let chosen = cx.eval.variables.name(format!("switch {}", block.element.id()), "chosen");
    let mut steps = cx.eval.take_pending();
    steps.push(Step::set(block.place(), &chosen, value.template()));
    let (before, branches) = branches(cx, block, false, outer);
    steps.extend(before);

    let is = |operator, word: &str| {
        Condition::compare(Text::expression(&chosen, false), operator, Text::literal(word))
    };
    let is_numeric = |truth: bool| match value.is_always_integer() {
        true => Condition::constant(truth),
        false => {
            Condition::equals(Text::expression(format!("is_digits({chosen})"), true), &truth.to_string())
        }
    };
    let names: Vec<&str> = branches.iter().map(|(child, _)| &child.name[..]).collect();
    let is_selectable =
        |name: &str| !value.is_always_integer() && !name.bytes().all(|byte| byte.is_ascii_digit());
    let default = names.iter().rposition(|name| name.eq_ignore_ascii_case("default"));
    for (index, (child, own)) in branches.into_iter().enumerate() {
        let mut condition = is(Operator::Eq, &index.to_string());
        if is_selectable(names[index]) && !names[..index].contains(&names[index]) {
            condition = condition.or(&is(Operator::Eq, names[index]));
        }
        if index == 0 {
            condition = condition.or(&is_numeric(true).and(&is(Operator::Ge, &names.len().to_string()))?);
            condition = condition.or(&is_numeric(false).and(&is(Operator::Eq, ""))?);
        }
        if default == Some(index) {
            let mut others = names.iter().copied().filter(|name| is_selectable(name)).chain([""]);
            condition = condition
                .or(&others.try_fold(is_numeric(false), |all, name| all.and(&is(Operator::Ne, name)))?);
        }
        steps.extend(condition.guard(&child.place, own));
    }
    Ok(steps)
}

/// The steps that come before a controller chooses one child, and its branches.
fn branches<'e>(
    cx: &mut Context,
    block: Block<'e>,
    by_sampler: bool,
    outer: &Scope,
) -> (Vec<Step>, Branches<'e>) {
    let (children, pending) = (block.element.steps(), cx.eval.take_pending());
    let (scope, start) = block.enter(cx, &outer.scaled(1.0 / children.len().max(1) as f64));
    let branch = |child: &'e Element| {
        match &*child.kind {
            Kind::Controller(Controller::Simple) if by_sampler => {
                return (child, interleave(cx, Block { element: child, ..block }, true, false, &scope));
            }
            Kind::Controller(Controller::Interleave { .. } | Controller::Random { .. }) => {}
            Kind::Controller(_) if by_sampler => {
                let cause = "all of it runs when it is chosen, where InterleaveControl.style makes JMeter run one of its samplers";
                cx.eval.log.remarks.warn(&child.place, cause);
            }
            _ => {}
        }
        (child, (block.translate)(cx, child, &scope))
    };
    ([pending, start].concat(), children.into_iter().map(branch).collect())
}

/// The step that `choose` makes of one step for each branch, unless there are no branches.
fn choice(branches: Branches, choose: impl FnOnce(Vec<Step>) -> Step) -> Vec<Step> {
    let as_one_step = |(child, mut steps): (&Element, Vec<Step>)| {
        // A branch that does nothing still takes its turn.
        if !builder::does_anything(&steps) {
            steps.push(Step::think(&child.place, "0s"));
        }
        if steps.len() == 1 { steps } else { Step::around(&child.place, schema::Step::default(), steps) }
    };
    let choices: Vec<Step> = branches.into_iter().flat_map(as_one_step).collect();
    Vec::from_iter((!choices.is_empty()).then(|| choose(choices)))
}

fn warn_of_empty_turns(cx: &mut Context, block: Block) {
    use Controller::{If, Once, Percent, Total, While};
    for child in &block.element.children {
        if let Kind::Controller(If { .. } | Once | Percent { .. } | Total { .. } | While(_)) = *child.kind {
            let cause = "when it has nothing to send it still takes its turn, where JMeter would choose another child";
            cx.eval.log.remarks.warn(&child.place, cause);
        }
    }
}
