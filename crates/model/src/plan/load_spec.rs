//! A load as it is specified, on the command line or in a plan, with the defaults that complete it.

use std::str::FromStr;
use std::time::Duration;

use super::load::{Arrivals, Load, LoadModel, Stage};
use crate::{Invalid, show, units};

pub const MAX_CONNECTIONS: u64 = 1_000_000;
const DEFAULT_USERS: u64 = 10;
const DEFAULT_DURATION: Duration = Duration::from_secs(10);

#[derive(Debug, Clone, Default, PartialEq)]
pub struct LoadSpec {
    /// Virtual users; or, with a rate, the most connections.
    pub connections: Option<u64>,
    pub rate: Option<f64>,
    pub duration: Option<Duration>,
    pub iterations: Option<u64>,
    pub iterations_each: Option<u64>,
    pub warmup: Option<Duration>,
    pub ramp: Option<Duration>,
    pub stages: Vec<StageSpec>,
    pub arrivals: Option<Arrivals>,
    pub rotates_users: bool,
}

/// A linear change from the previous level.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct StageSpec {
    pub duration: Duration,
    pub level: f64,
    pub is_rate: bool,
}

impl FromStr for StageSpec {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let (duration, level) = text
            .split_once(':')
            .ok_or_else(|| Invalid::new("the stage has no level", "write it like 30s:50 or 30s:200/s"))?;
        Ok(Self {
            duration: units::duration(duration)?,
            level: units::rate(level)?,
            is_rate: level.contains('/'),
        })
    }
}

impl LoadSpec {
    pub fn load(&self) -> Result<Load, Invalid> {
        let model = self.model()?;
        if self.rotates_users && (model == LoadModel::Closed || self.connections.is_none()) {
            return Err(Invalid::new(
                "rotate_users needs a rate and a number of users",
                "give both, or drop it",
            ));
        }
        let stages = self.stages(model)?;
        let warmup = self.warmup.unwrap_or_default();
        let duration = self.duration(stages.iter().map(|stage| stage.duration).sum(), warmup)?;
        let Self { iterations, iterations_each, rotates_users, .. } = *self;
        let mut load = Load { model, stages, warmup, duration, iterations, iterations_each, rotates_users };
        if let Some(each) = iterations_each {
            load.iterations = Some(self.for_all_users(each, &load)?);
        }
        if load.peak() == 0.0 {
            return Err(Invalid::new("every stage's level is zero", "give one a level above zero"));
        }
        Ok(load)
    }

    fn for_all_users(&self, each: u64, load: &Load) -> Result<u64, Invalid> {
        let ramps_down = load.stages.iter().any(|stage| stage.to < stage.from);
        let (cause, remedy) = match load.model {
            LoadModel::Open { .. } => ("a rate's iterations belong to no user", "give `iterations` instead"),
            _ if self.iterations.is_some() => ("there are two counts of iterations", "keep one"),
            _ if ramps_down && load.duration.is_none() => {
                ("users that a stage removes would never finish their iterations", "add a duration")
            }
            _ => return Ok(each.saturating_mul(load.max_users().into()).min(units::LARGEST_COUNT)),
        };
        Err(Invalid::new(cause, remedy))
    }

    fn model(&self) -> Result<LoadModel, Invalid> {
        if self.rate.is_some() || self.stages.iter().any(|stage| stage.is_rate) {
            let max_connections = self.connections.map_or(Load::DEFAULT_MAX_CONNECTIONS, |max| max as u32);
            return Ok(LoadModel::Open {
                arrivals: self.arrivals.unwrap_or(Arrivals::Even),
                max_connections,
            });
        }
        match self.arrivals {
            Some(_) => Err(Invalid::new("arrivals are given, but users have no schedule", "add a rate")),
            None => Ok(LoadModel::Closed),
        }
    }

    fn stages(&self, model: LoadModel) -> Result<Vec<Stage>, Invalid> {
        let closed = model == LoadModel::Closed;
        let given = if closed { self.connections.map(|users| users as f64) } else { self.rate };
        if self.stages.is_empty() {
            let to = given.unwrap_or(DEFAULT_USERS as f64);
            let duration = self.ramp.unwrap_or_default();
            return Ok(vec![Stage { duration, from: if duration.is_zero() { to } else { 0.0 }, to }]);
        }
        if self.ramp.is_some() {
            return Err(Invalid::new("there are stages and a ramp too", "make the ramp the first stage"));
        }
        let mut from = given.unwrap_or(0.0);
        let to_stage = |&StageSpec { duration, level, is_rate }| {
            if closed && (level.fract() != 0.0 || level > MAX_CONNECTIONS as f64) {
                let remedy =
                    format!("give a whole number up to {MAX_CONNECTIONS}, or a rate such as {level}/s");
                return Err(Invalid::new(format!("the stage's {level} is not a number of users"), remedy));
            }
            if !closed && !is_rate && self.rate.is_none() && level > 0.0 {
                return Err(Invalid::new("the stages mix users and rates", format!("write {level}/s")));
            }
            Ok(Stage { duration, from: std::mem::replace(&mut from, level), to: level })
        };
        self.stages.iter().map(to_stage).collect()
    }

    /// The measured time. Ramps and stages, `staged` long in all, run from the very start and so span the warm-up.
    fn duration(&self, staged: Duration, warmup: Duration) -> Result<Option<Duration>, Invalid> {
        let after_warmup = staged.saturating_sub(warmup);
        match self.duration {
            _ if staged > units::LONGEST_TIME => {
                Err(Invalid::new("the stages are too long", "the limit is 366 days"))
            }
            Some(duration) if duration < after_warmup => {
                let shortest = show::seconds(after_warmup.as_secs_f64());
                let last = if self.stages.is_empty() { "the ramp" } else { "the last stage" };
                Err(Invalid::new(
                    format!("the run would end before {last} does"),
                    format!("make the duration at least {shortest}, or leave it out"),
                ))
            }
            Some(duration) => Ok(Some(duration)),
            None if self.iterations_each.is_some() => Ok(None),
            None if self.stages.is_empty() => {
                Ok(self.iterations.is_none().then_some(after_warmup + DEFAULT_DURATION))
            }
            None if after_warmup.is_zero() => {
                Err(Invalid::new("the stages leave no time to measure", "lengthen them, or add a duration"))
            }
            None => Ok(Some(after_warmup)),
        }
    }
}
