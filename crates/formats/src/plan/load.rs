//! A plan's load, or a scenario's own.

use plimsoll_model::plan::{Arrivals, Load, LoadSpec, MOST_CONNECTIONS, StageSpec};
use plimsoll_model::{Invalid, units};
use serde_saphyr::Spanned;

use super::Reader;
use super::file::{self, Spacing, Stage};

impl Reader<'_> {
    /// A scenario's load takes its warm-up from the `plan`'s, and its duration too unless it has an end of its own.
    pub(super) fn load(
        &self,
        written: &Spanned<file::Load>,
        plan: Option<Option<&Load>>,
    ) -> Result<Load, Invalid> {
        let load = &written.value;
        let mut spec = LoadSpec {
            connections: self
                .setting(load.users.as_ref(), |text| units::count_up_to(text, MOST_CONNECTIONS))?,
            rate: self.setting(load.rate.as_ref(), units::positive_rate)?,
            duration: self.setting(load.duration.as_ref(), units::positive_duration)?,
            iterations: self
                .setting(load.iterations.as_ref(), |text| units::count_up_to(text, units::LARGEST_COUNT))?,
            iterations_each: self.setting(load.iterations_each.as_ref(), |text| {
                units::count_up_to(text, units::LARGEST_COUNT)
            })?,
            warmup: self.setting(load.warmup.as_ref(), units::duration)?,
            ramp: self.setting(load.ramp.as_ref(), units::duration)?,
            stages: load.stages.iter().map(|stage| self.stage(stage)).collect::<Result<_, _>>()?,
            arrivals: load.arrivals.map(|spacing| match spacing {
                Spacing::Even => Arrivals::Even,
                Spacing::Poisson => Arrivals::Poisson { seed: fastrand::u32(..).into() },
            }),
            rotates_users: load.rotate_users,
        };
        if let Some(plan) = plan {
            if spec.warmup.is_some() {
                let invalid =
                    Invalid::new("the warm-up is the same for all scenarios", "move it to the plan's load");
                return Err(invalid.at(self.place(written)));
            }
            spec.warmup = plan.map(|plan| plan.warmup);
            if spec.duration.is_none()
                && spec.iterations.or(spec.iterations_each).is_none()
                && spec.stages.is_empty()
            {
                spec.duration = plan.and_then(|plan| plan.duration);
            }
        }
        self.at(written, |_| spec.load())
    }

    fn stage(&self, written: &Spanned<Stage>) -> Result<StageSpec, Invalid> {
        let stage = &written.value;
        let duration = self.setting(Some(&stage.duration), units::duration)?.unwrap_or_default();
        match (
            self.setting(stage.users.as_ref(), units::count)?,
            self.setting(stage.rate.as_ref(), units::rate)?,
        ) {
            (Some(users), None) => Ok(StageSpec { duration, level: users as f64, says_rate: false }),
            (None, Some(level)) => Ok(StageSpec { duration, level, says_rate: true }),
            _ => {
                Err(Invalid::new("a stage has one level", "give it either users or rate")
                    .at(self.place(written)))
            }
        }
    }
}
