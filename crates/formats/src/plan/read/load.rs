//! A plan's load, or a scenario's own.

use plimsoll_model::plan::{Arrivals, Load, LoadSpec, MAX_CONNECTIONS, StageSpec};
use plimsoll_model::{Invalid, units};

use super::scope::Scope;
use crate::plan::schema::{self, Located, Stage};

pub(super) fn of_plan(scope: &Scope, load: &Located<schema::Load>) -> Result<Load, Invalid> {
    let spec = spec(scope, load)?;
    scope.source.at(load, |_| spec.load())
}

/// It takes its warm-up from the plan's load, and its duration too unless it has an end of its own.
pub(super) fn of_scenario(
    scope: &Scope,
    load: &Located<schema::Load>,
    plan: Option<&Load>,
) -> Result<Load, Invalid> {
    let mut spec = spec(scope, load)?;
    if spec.warmup.is_some() {
        return Err(scope.source.error(
            load,
            "the warm-up is the same for all scenarios",
            "move it to the plan's load",
        ));
    }
    spec.warmup = plan.map(|plan| plan.warmup);
    if spec.duration.is_none() && spec.iterations.or(spec.iterations_each).is_none() && spec.stages.is_empty()
    {
        spec.duration = plan.and_then(|plan| plan.duration);
    }
    scope.source.at(load, |_| spec.load())
}

fn spec(scope: &Scope, load: &schema::Load) -> Result<LoadSpec, Invalid> {
    let iterations = |text: &str| units::count_up_to(text, units::LARGEST_COUNT);
    Ok(LoadSpec {
        connections: scope.optional_setting(&load.users, |text| units::count_up_to(text, MAX_CONNECTIONS))?,
        rate: scope.optional_setting(&load.rate, units::positive_rate)?,
        duration: scope.optional_setting(&load.duration, units::positive_duration)?,
        iterations: scope.optional_setting(&load.iterations, iterations)?,
        iterations_each: scope.optional_setting(&load.iterations_each, iterations)?,
        warmup: scope.optional_setting(&load.warmup, units::duration)?,
        ramp: scope.optional_setting(&load.ramp, units::duration)?,
        stages: load.stages.iter().map(|one| stage(scope, one)).collect::<Result<_, _>>()?,
        arrivals: load.arrivals.map(|arrivals| match arrivals {
            schema::Arrivals::Even => Arrivals::Even,
            schema::Arrivals::Poisson => Arrivals::Poisson { seed: fastrand::u32(..).into() },
        }),
        rotates_users: load.rotate_users,
    })
}

fn stage(scope: &Scope, stage: &Located<Stage>) -> Result<StageSpec, Invalid> {
    let duration = scope.setting(&stage.duration, units::duration)?;
    match (
        scope.optional_setting(&stage.users, units::count)?,
        scope.optional_setting(&stage.rate, units::rate)?,
    ) {
        (Some(users), None) => Ok(StageSpec { duration, level: users as f64, is_rate: false }),
        (None, Some(level)) => Ok(StageSpec { duration, level, is_rate: true }),
        _ => Err(scope.source.error(stage, "a stage has one level", "give it either users or rate")),
    }
}
