//! The load profile of each type of thread group.

use super::profile::{MAX_STEPS, Model, Profile, piecewise, staircase};
use super::schedule_syntax;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::tree::{GroupType, ThreadGroup};

pub(super) fn profile(eval: &mut Evaluator, group: &ThreadGroup) -> Result<Profile, Reason> {
    let positive = |seconds: f64| Some(seconds).filter(|seconds| *seconds > 0.0);
    let profile = match &group.kind {
        GroupType::Standard { users, ramp, delay, duration } => {
            let (users, delay) = (eval.amount(users)?.floor(), eval.amount(delay)?);
            let stages = vec![(delay, 0.0), (if users > 1.0 { eval.amount(ramp)? } else { 0.0 }, users)];
            Profile::new(stages, positive(eval.amount(duration)?).map(|seconds| seconds + delay))
        }
        GroupType::Dynamic { target, ramp, steps, hold, unit, limit } => {
            let (model, target) = match limit {
                None => (Model::Closed, eval.amount(target)?),
                Some(limit) => {
                    let max_users = eval.number(limit)?.filter(|users| *users >= 1.0);
                    (Model::Open { max_users }, eval.amount(target)? / unit)
                }
            };
            let ramp = eval.amount(ramp)? * unit;
            let seconds = positive(ramp + eval.amount(hold)? * unit);
            Profile { model, ..Profile::new(staircase(target, ramp, eval.amount(steps)?), seconds) }
        }
        GroupType::Ultimate(_) if let Some(schedule) = eval.inputs.property("threads_schedule") => {
            ultimate(&schedule_syntax::ultimate_rows(schedule)?)
        }
        GroupType::Ultimate(rows) if rows.len() > MAX_STEPS as usize => {
            return Err("its schedule has more than 10,000 rows".to_owned());
        }
        GroupType::Ultimate(rows) => {
            ultimate(&rows.iter().map(|row| eval.amounts(row)).collect::<Result<Vec<_>, _>>()?)
        }
        GroupType::Stepping(numbers) => stepping(eval.amounts(numbers)?),
        GroupType::OpenModel(schedule) => {
            let schedule = schedule_syntax::without_comments(&eval.constant(schedule)?);
            if schedule.contains("random_arrivals") && schedule.contains("even_arrivals") {
                eval.log.warn("all its arrivals are random, since one load cannot have even ones too");
            }
            schedule_syntax::open_model(&schedule)?
        }
    };
    // The plugins' groups take 0 loops to mean no limit.
    let min_loops = if matches!(group.kind, GroupType::Standard { .. }) { 0.0 } else { 1.0 };
    let loops = eval.number(&group.loops)?.filter(|loops| *loops >= min_loops && !profile.is_open());
    Ok(Profile { iterations_each: loops.map(f64::floor), ..profile })
}

/// The sum of the rows, each of which is a trapezoid.
fn ultimate(rows: &[[f64; 5]]) -> Profile {
    let corners = |&[_, delay, up, hold, down]: &[f64; 5]| {
        [delay, delay + up, delay + up + hold, delay + up + hold + down]
    };
    let level = |time: f64| -> f64 {
        let progress = |from: f64, to: f64| {
            if to > from { ((time - from) / (to - from)).clamp(0.0, 1.0) } else { f64::from(time > from) }
        };
        let rows = rows.iter().map(|row| (row[0], corners(row)));
        rows.map(|(users, [a, b, c, d])| users * (progress(a, b) - progress(c, d))).sum()
    };
    let times = || rows.iter().flat_map(corners);
    Profile::new(piecewise(times(), level), Some(times().fold(0.0, f64::max)))
}

fn stepping(
    [users, delay, burst, starting, start_period, ramp, hold, stopping, stop_period]: [f64; 9],
) -> Profile {
    let step = |count: f64| if count >= 1.0 { count.max(users / MAX_STEPS) } else { users };
    let mut level = if burst >= 1.0 { burst } else { step(starting) }.min(users);
    let mut stages = vec![(delay, 0.0), (ramp, level)];
    while level < users {
        let next = users.min(level + step(starting));
        stages.extend([(start_period, level), (ramp, next)]);
        level = next;
    }
    stages.push((hold, level));
    while level > step(stopping) {
        level -= step(stopping);
        stages.extend([(0.0, level), (stop_period, level)]);
    }
    Profile::finite(stages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rows_of_an_ultimate_group_add_up() {
        let profile = ultimate(&[[10.0, 0.0, 10.0, 20.0, 0.0], [4.0, 5.0, 0.0, 10.0, 4.0]]);
        let expected = [(5.0, 5.0), (0.0, 9.0), (5.0, 14.0), (5.0, 14.0), (4.0, 10.0)];
        assert_eq!((profile.trimmed(), profile.seconds), (expected.to_vec(), Some(30.0)));
    }

    #[test]
    fn a_stepping_group_rises_in_steps() {
        let profile = stepping([5.0, 1.0, 0.0, 3.0, 10.0, 0.0, 60.0, 5.0, 1.0]);
        assert_eq!(profile.trimmed(), [(1.0, 0.0), (0.0, 3.0), (10.0, 3.0), (0.0, 5.0)]);
    }
}
