//! The controllers that repeat their children: Loop, While, Runtime and ForEach.
//!
//! As in a plan, a round is one iteration of such a loop.

use plimsoll_formats::plan::schema;
use plimsoll_model::plan::script::Stop;

use super::block::Block;
use super::context::Context;
use crate::builder::{self, Step};
use crate::jmeter::eval::{self, Binding, Condition, Operator, Rendered, Text};
use crate::jmeter::load::ENDLESS;
use crate::jmeter::log::Reason;
use crate::jmeter::scope::{Loop, Scope};
use crate::jmeter::tree::{Action, Controller, Element, ForEach, Kind};

pub(super) fn repeat(
    cx: &mut Context,
    block: Block,
    source: &str,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let times = cx.eval.text(source.trim())?;
    let known = times.known().map(|_| cx.eval.number(source)).transpose()?.map(|times| match times {
        Some(..0.0) => ENDLESS,
        times => ENDLESS.min(times.unwrap_or(0.0) as u64),
    });
    if known == Some(0) {
        return Ok(vec![Step::Comment(format!("{:?} has a loop count of 0.", block.element.name))]);
    }
    cx.iteration.is_estimate |= known.is_none_or(|times| times == ENDLESS);
    let (before, round) = (cx.eval.take_pending(), Round::bind(cx, block));
    let may_end = outer.guard.is_some() || has_stop(block.element, &|_| true);
    let scope = outer.scaled(known.filter(|times| *times < ENDLESS || !may_end).unwrap_or(1) as f64);
    let keys = schema::Step {
        repeat: Some(if known == Some(ENDLESS) { ENDLESS.into() } else { times.template().into() }),
        as_: round.is_read.then(|| round.variable.into()),
        ..schema::Step::default()
    };
    let steps = body(cx, block, &scope.in_loop(Loop::Controller))?;
    Ok([before, once_only_resets(cx, block), Step::around(block.place(), keys, steps)].concat())
}

pub(super) fn while_loop(
    cx: &mut Context,
    block: Block,
    source: &str,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let last_ok = Condition::equals(cx.eval.thread.last_sample_ok(), "true");
    let condition = match source.trim() {
        // A blank condition is not evaluated before the first round.
        "" => Condition::equals(Round::bind(cx, block).number(), "0").or(&last_ok),
        word if word.eq_ignore_ascii_case("last") => last_ok,
        source => eval::while_condition(cx.eval, source)?,
    };
    if !cx.eval.take_pending().is_empty() {
        return Err("a function in its condition cannot store its value in a variable".to_owned());
    }
    if condition.has_side_effects() {
        cx.eval
            .log
            .warn("its condition is evaluated once between two rounds, where JMeter evaluates it twice");
    }
    let keys = match condition.render() {
        Rendered::Source(condition) => while_keys(condition),
        Rendered::Constant(true) => return repeat(cx, block, "-1", outer),
        Rendered::Constant(false) => return Ok(block.never_true()),
    };
    let round = Round::bind(cx, block).read_if(source.trim().is_empty());
    let steps = body(cx, block, &outer.in_loop(Loop::Controller))?;
    Ok([once_only_resets(cx, block), round.count(cx, block, keys, steps)].concat())
}

/// JMeter checks the time before each sampler.
pub(super) fn runtime(
    cx: &mut Context,
    block: Block,
    seconds: &str,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let ms = cx.eval.number(seconds)?.unwrap_or(0.0) * 1e3;
    let deadline = cx.eval.variables.name(format!("until {}", block.element.id()), "until");
    let mut before = cx.eval.take_pending();
    before.push(Step::set(block.place(), &deadline, format!("${{sum(time(ms), {})}}", ms as i64)));
    let keys = while_keys(format!("${{time(ms)}} < ${{{deadline}}}"));
    let (now, deadline) = (Text::expression("time(ms)", true), Text::expression(deadline, true));
    // It repeats as often as it can, so no rate of iterations could limit its samplers.
    let rounds = if ms > 0.0 { ENDLESS as f64 } else { 0.0 };
    let scope = outer.guarded_by(&Condition::compare(now, Operator::Lt, deadline))?;
    let round = Round::bind(cx, block);
    let steps = body(cx, block, &scope.in_loop(Loop::Runtime).scaled(rounds))?;
    Ok([before, round.count(cx, block, keys, steps)].concat())
}

pub(super) fn for_each(
    cx: &mut Context,
    block: Block,
    each: &ForEach,
    outer: &Scope,
) -> Result<Vec<Step>, Reason> {
    let (list, item) = (cx.eval.constant(&each.list)?, cx.eval.constant(&each.item)?);
    let scope = outer.in_loop(Loop::Controller);
    let Some(extracted) =
        cx.eval.variables.list(if each.has_separator { &list } else { list.trim_end_matches('_') })
    else {
        let items = numbered_variables(cx, &list, each)?;
        return unrolled(cx, block, &item, items, &scope);
    };
    let (number, mut in_range) = (Round::bind(cx, block).number(), Condition::constant(true));
    for (operator, bound) in [(Operator::Gt, &each.start), (Operator::Le, &each.end)] {
        let bound = cx.eval.text(bound.trim())?;
        if !bound.is_empty() && (operator, bound.known().as_deref()) != (Operator::Gt, Some("0")) {
            in_range = in_range.and(&Condition::compare(number.clone(), operator, bound))?;
        }
    }
    let keys = schema::Step {
        each: Some(extracted.into()),
        as_: Some(cx.eval.variables.assign(&item, false).into()),
        ..schema::Step::default()
    };
    let before = cx.eval.take_pending();
    let round = Round::bind(cx, block).read_if(matches!(in_range.render(), Rendered::Source(_)));
    let steps = in_range.guard(block.place(), body(cx, block, &scope)?);
    Ok([before, round.count(cx, block, keys, steps)].concat())
}

/// The variables `list_1`, `list_2` and so on, where they are defined one by one.
fn numbered_variables(cx: &mut Context, list: &str, each: &ForEach) -> Result<Vec<(u32, Binding)>, Reason> {
    let (start, end) =
        (cx.eval.number(&each.start)?.unwrap_or(0.0), cx.eval.number(&each.end)?.unwrap_or(f64::MAX));
    let (separator, bindings) =
        (if each.has_separator { "_" } else { "" }, &cx.eval.variables.locals.bindings);
    let item = |number| Some((number, bindings.get(&format!("{list}{separator}{number}"))?.clone()));
    let items: Vec<_> = ((start as u32).saturating_add(1)..=end as u32).map_while(item).collect();
    if items.is_empty() {
        return Err(format!(
            "{list} is not a list: it is neither extracted with a match number of -1 nor numbered from 1"
        ));
    }
    Ok(items)
}

/// Writes out each item's round. They are put in a loop only if something may leave it.
fn unrolled(
    cx: &mut Context,
    block: Block,
    item: &str,
    items: Vec<(u32, Binding)>,
    scope: &Scope,
) -> Result<Vec<Step>, Reason> {
    let (round, count, mut steps) = (Round::bind(cx, block).variable, items.len() as u64, Vec::new());
    let is_loop =
        scope.guard.is_some() || has_stop(block.element, &|stop| matches!(stop, Stop::Round | Stop::Loop));
    for (index, (number, binding)) in items.into_iter().enumerate() {
        cx.eval.variables.bind(item, binding);
        cx.eval.variables.bind_loop_index(&block.element.name, Text::literal(number.to_string()));
        let (own, is_its_round) = (body(cx, block, scope)?, format!("${{{round}}} == {}", index + 1));
        steps.extend(if is_loop { Step::only_if(block.place(), is_its_round, own) } else { own });
    }
    let keys =
        schema::Step { repeat: Some(count.into()), as_: Some(round.into()), ..schema::Step::default() };
    Ok(if is_loop { Step::around(block.place(), keys, steps) } else { steps })
}

/// The plan variable that holds the number of a loop's round, from 1.
struct Round {
    variable: String,
    is_read: bool,
}

impl Round {
    /// Also binds JMeter's index variable for the loop.
    fn bind(cx: &mut Context, block: Block) -> Self {
        let variables = &mut cx.eval.variables;
        let variable = variables.name(format!("round {}", block.element.id()), "round");
        let is_read = variables.bind_loop_index(&block.element.name, Text::expression(&variable, true));
        Self { variable, is_read }
    }

    fn read_if(self, is_read: bool) -> Self {
        Self { is_read: self.is_read || is_read, ..self }
    }

    fn number(&self) -> Text {
        Text::expression(&self.variable, true)
    }

    /// A `while` or `each` loop. Neither numbers its rounds, so steps are added to count them if that is needed.
    fn count(self, cx: &mut Context, block: Block, keys: schema::Step, mut steps: Vec<Step>) -> Vec<Step> {
        cx.iteration.is_estimate = true;
        let set = |value: &str| Step::set(block.place(), &self.variable, value);
        let mut before = Vec::new();
        if self.is_read && builder::does_anything(&steps) {
            before.push(set("0"));
            steps.insert(0, set(&format!("${{sum({}, 1)}}", self.variable)));
        }
        [before, Step::around(block.place(), keys, steps)].concat()
    }
}

fn while_keys(condition: String) -> schema::Step {
    schema::Step { while_: Some(condition.into()), most: Some(ENDLESS.into()), ..schema::Step::default() }
}

/// One round, which leaves the loop if an enclosing controller has ended.
fn body(cx: &mut Context, block: Block, scope: &Scope) -> Result<Vec<Step>, Reason> {
    let mut steps = block.body(cx, scope);
    if let Some(guard) = scope.guard.as_ref().filter(|_| builder::does_anything(&steps)) {
        steps.extend(guard.not()?.guard(block.place(), vec![Step::stop(block.place(), Stop::Loop)]));
    }
    Ok(steps)
}

/// Each time that a Loop or While Controller starts, it resets the Once Only Controllers directly in it.
fn once_only_resets(cx: &Context, block: Block) -> Vec<Step> {
    (block.element.children.iter())
        .filter(|child| matches!(*child.kind, Kind::Controller(Controller::Once)))
        .filter_map(|once| cx.resettable.iter().find(|(id, _)| *id == once.id()))
        .map(|(_, state)| state.reset(block.place()))
        .collect()
}

/// Whether a Flow Control Action of a wanted kind is in the element, at any depth.
fn has_stop(element: &Element, is_wanted: &dyn Fn(Stop) -> bool) -> bool {
    matches!(*element.kind, Kind::Action(Action::Stop(stop)) if is_wanted(stop))
        || element.children.iter().any(|child| has_stop(child, is_wanted))
}
