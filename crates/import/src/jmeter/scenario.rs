//! A thread group as a scenario, without its load.

use plimsoll_formats::plan::schema;
use plimsoll_model::plan::script::OnError;

use super::flow::{self, Context};
use super::http;
use super::load::Iteration;
use super::tree::{Element, GroupType, Kind, ThreadGroup};
use crate::builder::{Scenario, Step, requests_in};

/// `definitions` are the steps that set user-defined variables for each thread.
pub(super) fn translate(
    mut cx: Context,
    element: &Element,
    group: &ThreadGroup,
    definitions: &[Step],
) -> (Scenario, Iteration) {
    // JMeter adds the test plan's own elements to each group, after the group's.
    let is_shared = |other: &&Element| !matches!(*other.kind, Kind::ThreadGroup(_)) && !other.is_step();
    let shared = cx.eval.inputs.plan.elements.iter().filter(is_shared);
    let elements: Vec<&Element> = element.children.iter().chain(shared).collect();

    // A virtual user keeps the cookies of its `once` steps, where a Cookie Manager would clear those too. And `once`
    // steps run before the load, which is too early for a group with a startup delay.
    let is_per_arrival = cx.eval.thread.is_per_arrival;
    let may_have_once = !is_per_arrival
        && !elements.iter().any(|element| http::clears_cookies(element, group))
        && !matches!(&group.kind, GroupType::Standard { delay, .. } if cx.eval.amount(delay).is_ok_and(|it| it > 0.0));
    cx.eval.variables.bind_loop_index(&element.name, cx.eval.thread.iteration_number());
    let (mut once, mut steps) = flow::iteration(&mut cx, &element.place, &elements, may_have_once);
    if requests_in(&mut steps).is_empty() && !requests_in(&mut once).is_empty() {
        steps = Step::only_if(&element.place, "${iteration()} == 1".to_owned(), std::mem::take(&mut once));
    }
    if is_per_arrival { &mut steps } else { &mut once }.splice(..0, definitions.iter().cloned());

    let is_default =
        group.on_error == OnError::StopIteration || (group.on_error == OnError::StopUser && is_per_arrival);
    let keys = schema::Scenario {
        browser: cx.browser.finish(&mut cx.eval.log, group, is_per_arrival),
        on_error: Some(group.on_error).filter(|_| !is_default),
        ..schema::Scenario::default()
    };
    let (place, execution) = (element.place.clone(), cx.eval.variables.plan_index);
    let mut scenario = Scenario { name: String::new(), place, execution, keys, once, steps };
    if scenario.keys.browser.cookies == Some(false) {
        scenario.requests().into_iter().for_each(|request| request.keys.cookies = None);
    }
    cx.iteration.may_stop_test |= group.on_error == OnError::StopTest;
    (scenario, cx.iteration)
}
