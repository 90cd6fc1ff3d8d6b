//! Gives the scenarios of one test plan their loads and their order.

use plimsoll_formats::plan::schema::Load;

use super::group::GroupLoad;
use super::throughput;
use crate::builder::Scenario;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::tree::Phase;

/// `groups` has one entry for each scenario, sorted by phase.
pub(crate) fn schedule(eval: &mut Evaluator, scenarios: &mut [Scenario], groups: &[GroupLoad]) {
    let is_consecutive = eval.inputs.plan.is_consecutive;
    // The groups of a batch run together, after those of the batch before it.
    let batches = groups.chunk_by(|a, b| !is_consecutive && a.phase == b.phase);
    let has_main = groups.iter().any(|group| group.phase == Phase::Main);
    let (mut scenarios, mut previous) = (scenarios.iter_mut(), Vec::new());
    for batch in batches {
        let after = std::mem::take(&mut previous);
        for (group, scenario) in batch.iter().zip(&mut scenarios) {
            eval.log.move_to(&scenario.place);
            scenario.keys.load = Some(load(eval, group, batch, groups).into());
            scenario.keys.after.clone_from(&after);
            // A load from the command line leaves out setUp and tearDown groups.
            scenario.keys.weight = (group.phase != Phase::Main && has_main).then(|| 0.0.into());
            previous.push(scenario.name.clone().into());
        }
    }
}

fn load(eval: &mut Evaluator, group: &GroupLoad, batch: &[GroupLoad], all: &[GroupLoad]) -> Load {
    let profile = throughput::limited(eval, group, &Vec::from_iter(batch), all).unwrap_or_else(|reason| {
        eval.log.unsupported(reason);
        group.profile.clone()
    });
    if profile.seconds.is_none() && profile.iterations_each.is_none() && !group.iteration.runs_out_of_data {
        eval.log.warn("the load has no end of its own, so it lasts a day or until it is interrupted");
    }
    // A timer slows every thread, where a rate alone would leave most of them idle.
    let is_throttled = profile.is_open() && !group.profile.is_open();
    Load {
        rotate_users: is_throttled && profile.max_users() > 1.0 && !group.has_feedback,
        ..profile.to_load()
    }
}
