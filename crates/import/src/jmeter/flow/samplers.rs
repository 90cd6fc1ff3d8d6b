//! A sampler, with the pre-processors and timers that run before it.

use plimsoll_model::plan::script::Stop;

use super::context::Context;
use super::timers;
use crate::builder::Step;
use crate::jmeter::log::Reason;
use crate::jmeter::scope::{Loop, Scope};
use crate::jmeter::tree::{Action, Element, Kind, Timer};
use crate::jmeter::{data, http};

pub(super) fn sampler(cx: &mut Context, element: &Element, outer: &Scope) -> Vec<Step> {
    let scope = outer.nested(&element.children);
    let before = preprocessors_and_timers(cx, &scope);
    cx.eval.log.move_to(&element.place);
    let translated = match &*element.kind {
        Kind::Sampler(own) => http::request(cx.eval, cx.tables, &mut cx.browser, (element, own), &scope)
            .inspect(|_| cx.iteration.samplers += scope.executions),
        Kind::Action(kind) => action(cx, kind, &scope),
        Kind::Unsupported { cause, .. } => Err(cause.clone()),
        _ => Ok(Vec::new()),
    };
    match (cx.eval.take_pending(), translated) {
        (pending, Ok(steps)) => [before, pending, steps].concat(),
        (_, Err(reason)) => [before, vec![cx.eval.log.skip(element, &reason)]].concat(),
    }
}

fn preprocessors_and_timers(cx: &mut Context, scope: &Scope) -> Vec<Step> {
    // Pre-processors run before timers, which may use what they set.
    let (preprocessors, others): (Vec<_>, Vec<_>) =
        scope.outermost_first().partition(|element| matches!(*element.kind, Kind::UserParameters { .. }));
    let mut steps = Vec::new();
    for element in preprocessors.into_iter().chain(others) {
        cx.eval.log.move_to(&element.place);
        let translated = match &*element.kind {
            Kind::UserParameters { values, .. } => cx
                .eval
                .with_shared_counters(element.id().to_string(), |eval| data::user_parameters(eval, values)),
            Kind::Timer(timer) => timers::think(cx.eval, timer),
            Kind::ThroughputTimer(_) => {
                cx.iteration.count_for_timer(element, scope.executions);
                continue;
            }
            _ => continue,
        };
        steps.extend(cx.eval.take_pending());
        steps.extend(translated.unwrap_or_else(|reason| vec![cx.eval.log.skip(element, &reason)]));
    }
    steps
}

fn action(cx: &mut Context, action: &Action, scope: &Scope) -> Result<Vec<Step>, Reason> {
    let stop = match (action, scope.innermost_loop) {
        (Action::Pause(ms), _) => return timers::think(cx.eval, &Timer::constant(ms.clone())),
        (Action::Debug, _) => return Ok(debug_sampler(cx, scope)),
        (Action::Stop(Stop::Round | Stop::Loop), Loop::Runtime) => {
            return Err("a loop cannot be left from within a Runtime Controller".to_owned());
        }
        (Action::Stop(Stop::Round), Loop::ThreadGroup) => Stop::Iteration,
        (Action::Stop(Stop::Loop), Loop::ThreadGroup) | (Action::Stop(Stop::User), _) => {
            cx.eval.thread.stop()
        }
        (Action::Stop(stop), _) => *stop,
    };
    cx.iteration.may_stop_test |= stop == Stop::Test;
    Ok(vec![Step::stop(cx.eval.log.place(), stop)])
}

fn debug_sampler(cx: &mut Context, scope: &Scope) -> Vec<Step> {
    if cx.eval.variables.usage.read.contains("JMeterThread.last_sample_ok") {
        cx.eval.log.warn("a Debug Sampler does not count as the last sample, as it does in JMeter");
    }
    (scope.innermost().iter())
        .filter(|child| matches!(*child.kind, Kind::Extractor(_) | Kind::Assertion(_)))
        .map(|child| cx.eval.log.skip(child, "a Debug Sampler has no response to read"))
        .collect()
}
