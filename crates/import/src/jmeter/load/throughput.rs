//! Throughput timers. They limit samples per second, which becomes a rate of iterations.

use super::group::{ENDLESS, GroupLoad};
use super::profile::{Model, Profile, Stage, piecewise};
use super::{schedule_syntax, taurus};
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{Element, Kind, Phase, ThroughputMode, ThroughputTimer};

/// The group's load under its slowest timer. `concurrent` are the groups that run at the same time, itself included.
pub(super) fn limited(
    eval: &mut Evaluator,
    group: &GroupLoad,
    concurrent: &[&GroupLoad],
    all: &[GroupLoad],
) -> Result<Profile, Reason> {
    let (own, mut limits) = (&group.profile, Vec::new());
    if let (Some(rates), Phase::Main) =
        (eval.inputs.plan.taurus_load.and_then(taurus::throughput), group.phase)
    {
        let sharers = all.iter().filter(|other| other.phase == Phase::Main);
        limits.push(share_by_users(rates, own, sharers, finite(group.iteration.samplers)?));
    }
    for (timer, samplers) in group.iteration.timers.iter().filter(|(_, samplers)| *samplers > 0.0) {
        eval.log.move_to(&timer.place);
        if own.is_open() {
            return Err(
                "a throughput timer cannot slow a thread group that has its own arrival rate".to_owned()
            );
        }
        limits.push(limit_of(eval, timer, finite(*samplers)?, group, concurrent)?);
    }
    limits.retain(|limit| limit.peak().is_normal());
    let Some(slowest) = limits.into_iter().min_by(|a, b| a.peak().total_cmp(&b.peak())) else {
        return Ok(own.clone());
    };
    if group.iteration.is_estimate {
        eval.log.warn("how many requests an iteration has depends on its conditions and loops, so its rate is an estimate");
    }
    Ok(Profile {
        model: Model::Open { max_users: Some(own.max_users()) },
        seconds: own.seconds.into_iter().chain(slowest.seconds).reduce(f64::min),
        iterations_each: own.iterations_each,
        ..slowest
    })
}

/// Rejects an endless iteration, whose samplers would be sent as fast as the server responds.
fn finite(samplers: f64) -> Result<f64, Reason> {
    // A controller may let only a fraction of an endless loop's rounds through.
    if samplers < (ENDLESS / 1_000) as f64 {
        return Ok(samplers);
    }
    Err("a throughput limit cannot apply in an endless loop or a Runtime Controller (plimsoll limits iterations, which repeat without such a loop)"
        .to_owned())
}

/// One group's iterations per second, where the `sharers` divide a schedule of samples in proportion to their users.
fn share_by_users<'g>(
    rates: Profile,
    own: &Profile,
    sharers: impl Iterator<Item = &'g GroupLoad>,
    samplers: f64,
) -> Profile {
    let users: f64 = sharers.map(|group| group.profile.max_users()).sum();
    rates.scaled(own.max_users() / users / samplers, own.delay())
}

/// The iterations per second that one timer allows, if an iteration runs so many `samplers` in its scope.
fn limit_of(
    eval: &mut Evaluator,
    timer: &Element,
    samplers: f64,
    group: &GroupLoad,
    concurrent: &[&GroupLoad],
) -> Result<Profile, Reason> {
    if let Kind::ThroughputTimer(ThroughputTimer::Shaping(rows)) = &*timer.kind {
        let has_timer =
            |other: &&GroupLoad| other.iteration.timers.iter().any(|(it, _)| it.id() == timer.id());
        let sharers = concurrent.iter().copied().filter(has_timer);
        return Ok(share_by_users(shaping(eval, rows)?, &group.profile, sharers, samplers));
    }
    let Some(timer) = ConstantRate::of(eval, timer)? else { return Ok(Profile::default()) };
    let sharers = match timer.mode {
        ThroughputMode::ThisThread => {
            return Ok(
                Profile { seconds: None, ..group.profile.clone() }.scaled(timer.per_second / samplers, 0.0)
            );
        }
        ThroughputMode::GroupThreads | ThroughputMode::SharedByGroup => &[group][..],
        ThroughputMode::AllThreads | ThroughputMode::SharedByAll => concurrent,
    };
    let shares_clock = matches!(timer.mode, ThroughputMode::SharedByGroup | ThroughputMode::SharedByAll);
    let rate = if shares_clock { 1.0 / timer.slots(eval, group)?.0 } else { timer.per_second / samplers };
    let mut weights = Vec::new();
    for sharer in sharers {
        // Threads on a shared clock get equal numbers of slots, and each slot is as long as its timer says.
        let (slots, seconds) = if shares_clock { timer.slots(eval, sharer)? } else { (1.0, 1.0) };
        if slots <= 0.0 {
            continue;
        }
        let other = &sharer.profile;
        if !std::ptr::eq(*sharer, group) && (other.iterations_each.is_some() || other.is_open()) {
            eval.log.warn("the rate is shared with a thread group whose active threads cannot be predicted, so it is an estimate");
        }
        weights.extend((!other.is_open()).then_some((other, seconds / slots)));
    }
    let stages = share_by_active_threads(rate, &group.profile, &weights);
    Ok(Profile { stages, has_random_arrivals: timer.is_random, ..Profile::default() })
}

/// `rate` times the group's share of the active threads at each time. Each sharer's threads have a weight.
fn share_by_active_threads(rate: f64, own: &Profile, sharers: &[(&Profile, f64)]) -> Vec<Stage> {
    if let [(_, weight)] = sharers {
        return vec![(own.delay(), 0.0), (0.0, rate / weight)];
    }
    piecewise(sharers.iter().flat_map(|(profile, _)| profile.breakpoints()), |time| {
        let all: f64 = sharers.iter().map(|(profile, weight)| profile.level_at(time) * weight).sum();
        if all > 0.0 { rate * own.level_at(time) / all } else { 0.0 }
    })
}

/// A Constant or Precise Throughput Timer, evaluated.
struct ConstantRate {
    per_second: f64,
    mode: ThroughputMode,
    is_random: bool,
}

impl ConstantRate {
    /// `None` for a timer of another kind, or with a rate of zero.
    fn of(eval: &mut Evaluator, timer: &Element) -> Result<Option<Self>, Reason> {
        let Kind::ThroughputTimer(ThroughputTimer::Constant { count, seconds, mode, is_random }) =
            &*timer.kind
        else {
            return Ok(None);
        };
        let per_second = eval.amount(count)? / eval.amount(seconds)?.max(1e-3);
        Ok((per_second > 0.0).then_some(Self { per_second, mode: *mode, is_random: *is_random }))
    }

    /// How many slots an iteration of `group` takes on the clock that this timer shares, and their total seconds.
    fn slots(&self, eval: &mut Evaluator, group: &GroupLoad) -> Result<(f64, f64), Reason> {
        let (mut slots, mut seconds) = (0.0, 0.0);
        for (timer, samplers) in &group.iteration.timers {
            if let Some(other) = Self::of(eval, timer)?
                && (other.mode, other.is_random) == (self.mode, self.is_random)
            {
                (slots, seconds) = (slots + samplers, seconds + samplers / other.per_second);
            }
        }
        Ok((slots, seconds))
    }
}

fn shaping(eval: &mut Evaluator, rows: &[[String; 3]]) -> Result<Profile, Reason> {
    let rows = match eval.inputs.property("load_profile") {
        Some(profile) => schedule_syntax::shaping_rows(profile)?,
        None => rows.iter().map(|row| eval.amounts(row)).collect::<Result<_, _>>()?,
    };
    if rows.is_empty() {
        eval.log.warn("the shaping timer has no schedule, and sets no rate; give one with -Jload_profile='const(10,1m)'");
    }
    Ok(Profile::finite(rows.iter().flat_map(|&[from, to, seconds]| [(0.0, from), (seconds, to)]).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_has_all_of_a_shared_rate_before_and_after_another() {
        let group = |delay, users, end| Profile::new(vec![(delay, 0.0), (0.0, users)], Some(end));
        let (long, short) = (group(0.0, 1.0, 30.0), group(10.0, 3.0, 20.0));
        let rates = Profile::new(share_by_active_threads(8.0, &long, &[(&long, 1.0), (&short, 1.0)]), None);
        assert_eq!([5.0, 15.0, 25.0].map(|time| rates.level_at(time)), [8.0, 2.0, 8.0]);
    }
}
