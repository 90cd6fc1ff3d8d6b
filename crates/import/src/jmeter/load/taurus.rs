//! What the load of a Taurus execution does to JMeter's thread groups.
//!
//! Taurus replaces each group with a new one, and keeps little of the old. A load with a duration and no iteration
//! count becomes a Concurrency Thread Group, and any other a standard one.

use super::profile::{Profile, staircase};
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{GroupType, Phase, TaurusLoad, ThreadGroup};

fn duration(load: TaurusLoad) -> Option<f64> {
    Some(load.ramp.unwrap_or(0.0) + load.hold.unwrap_or(0.0)).filter(|seconds| *seconds > 0.0)
}

/// The samples per second that `throughput` stands for, after the `delay`. The test ends with this schedule.
pub(super) fn throughput(load: TaurusLoad) -> Option<Profile> {
    let (peak, ramp, seconds) = (load.throughput?, load.ramp.unwrap_or(0.0), duration(load));
    let start = seconds.filter(|_| ramp > 0.0 && load.steps.is_none());
    let start = start.map_or(0.0, |seconds| (peak / seconds).max(1.0).min(peak));
    Some(Profile::new(
        [vec![(0.0, start)], staircase(peak, ramp, load.steps.unwrap_or(0.0))].concat(),
        seconds,
    ))
}

/// The group's profile under Taurus, given its `own`.
pub(super) fn apply(
    eval: &mut Evaluator,
    load: TaurusLoad,
    group: &ThreadGroup,
    own: Profile,
) -> Result<Profile, Reason> {
    let is_replaced = load.users.or(load.iterations).or(duration(load)).is_some();
    let profile = if is_replaced { replacement(eval, load, group, &own)? } else { own };
    // A delay would give an idle group a duration.
    Ok(if profile.is_idle() { profile } else { profile.scaled(1.0, load.delay) })
}

fn replacement(
    eval: &mut Evaluator,
    load: TaurusLoad,
    group: &ThreadGroup,
    own: &Profile,
) -> Result<Profile, Reason> {
    let (own_ramp, own_delay) = match &group.kind {
        GroupType::Standard { ramp, delay, .. } => (eval.amount(ramp)?, eval.amount(delay)?),
        GroupType::Dynamic { ramp, .. } => (eval.amount(ramp)?, 0.0),
        _ => (0.0, 0.0),
    };
    let (users, ramp) = (share_of_users(eval, load, group)?, load.ramp.unwrap_or(own_ramp));
    let seconds = ramp + load.hold.unwrap_or(0.0);
    if !load.standard_groups && duration(load).is_some() && load.iterations.is_none() {
        let iterations_each = own.iterations_each.filter(|_| matches!(group.kind, GroupType::Dynamic { .. }));
        let stages = staircase(users, ramp, load.steps.unwrap_or(0.0));
        return Ok(Profile { iterations_each, ..Profile::new(stages, Some(seconds)) });
    }
    if load.steps.is_some() && load.throughput.is_none() {
        eval.log.warn(
            "as in Taurus, `steps` has no effect with `iterations`, without a time, or with `force-ctg` off",
        );
    }
    let iterations_each = match group.kind {
        GroupType::Standard { .. } if load.standard_groups && load.has_script => own.iterations_each,
        _ => load.iterations.or(duration(load).is_none().then_some(1.0)).filter(|count| count.is_finite()),
    };
    // A ramp alone does not cut an iteration count short.
    let is_timed = load.hold.is_some() || (ramp > 0.0 && iterations_each.is_none());
    let delay = if is_timed { own_delay } else { 0.0 };
    let stages = vec![(delay, 0.0), (if users > 1.0 { ramp } else { 0.0 }, users)];
    Ok(Profile { iterations_each, ..Profile::new(stages, is_timed.then_some(delay + seconds)) })
}

/// `concurrency` is shared among the groups in proportion to their own users.
fn share_of_users(eval: &mut Evaluator, load: TaurusLoad, group: &ThreadGroup) -> Result<f64, Reason> {
    let own = own_users(eval, group)?;
    let Some(users) = load.users else { return Ok(own) };
    if load.users_per_group {
        return Ok(users);
    }
    let groups = eval.inputs.plan.thread_groups().filter(|(_, other)| other.phase == Phase::Main);
    let total: f64 = groups.map(|(_, other)| own_users(eval, other).unwrap_or(1.0)).sum();
    Ok(if own > 0.0 { (users * own / total).round_ties_even().max(1.0) } else { 0.0 })
}

/// Taurus counts a group without a single number of users as one user.
fn own_users(eval: &mut Evaluator, group: &ThreadGroup) -> Result<f64, Reason> {
    match &group.kind {
        GroupType::Standard { users, .. }
        | GroupType::Dynamic { target: users, limit: None, .. }
        | GroupType::Stepping([users, ..]) => Ok(eval.amount(users)?.floor()),
        _ => Ok(1.0),
    }
}
