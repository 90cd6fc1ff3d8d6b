//! Changes to a plan's own load that leave its level as it is.

use std::time::Duration;

use super::definition::{Plan, Work};
use super::load::{Arrivals, Load, LoadModel, Stage};
use crate::{Invalid, show};

const GIVE_A_LEVEL: &str = "add -c or -r to replace the plan's whole load";

/// What is `None` stays as the plan has it, except that either length replaces both.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub struct LoadChange {
    pub duration: Option<Duration>,
    pub iterations: Option<u64>,
    pub warmup: Option<Duration>,
    pub ramp: Option<Duration>,
    pub arrivals: Option<Arrivals>,
}

impl LoadChange {
    /// Scenarios that only set the test up or tear it down, which have no weight, keep their loads.
    pub fn apply_to(&self, plan: &mut Plan) -> Result<(), Invalid> {
        self.warmup.into_iter().for_each(|warmup| plan.set_warmup(warmup));
        if *self == (Self { warmup: self.warmup, ..Self::default() }) {
            return Ok(());
        }
        let Work::Script(script) = &mut plan.work else { return self.change(&mut plan.load) };
        let is_main: Vec<bool> = script.scenarios.iter().map(|scenario| scenario.weight > 0.0).collect();
        let mut main = script.scenarios.iter().filter(|scenario| scenario.weight > 0.0);
        if let Some(later) = main.find(|one| self.has_length() && one.after.iter().any(|at| is_main[*at])) {
            let cause =
                format!("the scenario {} runs after another, so one length cannot fit both", later.name);
            return Err(Invalid::new(cause, GIVE_A_LEVEL));
        }
        let is_shared = script.scenarios.iter().any(|scenario| scenario.load.is_none());
        let main = script.scenarios.iter_mut().filter(|scenario| scenario.weight > 0.0);
        let mut loads: Vec<&mut Load> = main.filter_map(|scenario| scenario.load.as_mut()).collect();
        loads.extend(is_shared.then_some(&mut plan.load));
        match loads.len() {
            0 => Err(Invalid::new("the plan only has scenarios without a weight", GIVE_A_LEVEL)),
            count @ 2.. if self.iterations.is_some() => Err(Invalid::new(
                format!("the plan has {count} concurrent loads, and one count cannot be shared among them"),
                format!("give -d instead, or {GIVE_A_LEVEL}"),
            )),
            _ => loads.into_iter().try_for_each(|load| self.change(load)),
        }
    }

    fn has_length(&self) -> bool {
        self.duration.is_some() || self.iterations.is_some()
    }

    fn change(&self, load: &mut Load) -> Result<(), Invalid> {
        match (self.arrivals, &mut load.model) {
            (None, _) => {}
            (Some(new), LoadModel::Open { arrivals, .. }) => *arrivals = new,
            (Some(_), LoadModel::Closed) => {
                return Err(Invalid::new(
                    "arrivals are given, but the plan's users have no schedule",
                    "add --rate",
                ));
            }
        }
        if !self.has_length() && self.ramp.is_none() {
            return Ok(());
        }
        let Some((level, ramp)) = level_and_ramp(&load.stages) else {
            return Err(Invalid::new(
                "the plan's load has stages, and each has its own length",
                GIVE_A_LEVEL,
            ));
        };
        let ramp = self.ramp.unwrap_or(ramp);
        load.stages =
            vec![Stage { duration: ramp, from: if ramp.is_zero() { level } else { 0.0 }, to: level }];
        if self.has_length() {
            (load.duration, load.iterations, load.iterations_each) = (self.duration, self.iterations, None);
        }
        match load.duration {
            Some(duration) if load.warmup + duration < ramp => Err(Invalid::new(
                format!("the run would end before its ramp of {} does", show::seconds(ramp.as_secs_f64())),
                "give a longer -d, or a shorter --ramp such as 0",
            )),
            _ => Ok(()),
        }
    }
}

/// For stages that ramp up from zero at most once, and then hold.
fn level_and_ramp(stages: &[Stage]) -> Option<(f64, Duration)> {
    let (first, later) = stages.split_first()?;
    let holds = |stage: &Stage| stage.to == first.to && (stage.from == stage.to || stage.duration.is_zero());
    match later.iter().all(holds) {
        true if holds(first) => Some((first.to, Duration::ZERO)),
        true if first.from == 0.0 => Some((first.to, first.duration)),
        _ => None,
    }
}
