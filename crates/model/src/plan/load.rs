//! How much load, in what shape, for how long.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What decides when an iteration begins.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum LoadModel {
    /// Each user begins again as soon as it has its response. A stage's level is a number of users.
    Closed,
    /// Iterations start on a schedule, however slow the server is, which avoids coordinated omission. A stage's level is iterations per second.
    Open { arrivals: Arrivals, max_connections: u32 },
}

/// How an open model spaces its requests.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Arrivals {
    Even,
    Poisson { seed: u64 },
}

/// A part of the run over which the level changes linearly.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub duration: Duration,
    pub from: f64,
    pub to: f64,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Load {
    pub model: LoadModel,
    /// The level from the very start, warm-up included. After the last stage its level holds.
    pub stages: Vec<Stage>,
    /// What begins in this first part of the run is counted separately.
    pub warmup: Duration,
    /// Stop this long after the warm-up.
    pub duration: Option<Duration>,
    /// Stop when this many iterations, all begun after the warm-up, have ended.
    pub iterations: Option<u64>,
    /// How many of those one user of a closed model does.
    pub iterations_each: Option<u64>,
    /// All of an open model's users are used in turn, even if fewer could sustain the rate.
    #[serde(default)]
    pub rotates_users: bool,
}

impl Load {
    /// The default limit on an open model's connections.
    pub const DEFAULT_MAX_CONNECTIONS: u32 = 1_000;

    /// A steady closed load.
    pub fn users(users: u32, duration: Duration) -> Self {
        Self::steady(LoadModel::Closed, f64::from(users), duration)
    }

    /// A steady, evenly spaced open load.
    pub fn rate(per_second: f64, max_connections: u32, duration: Duration) -> Self {
        Self::steady(LoadModel::Open { arrivals: Arrivals::Even, max_connections }, per_second, duration)
    }

    fn steady(model: LoadModel, level: f64, duration: Duration) -> Self {
        let stages = vec![Stage { duration: Duration::ZERO, from: level, to: level }];
        let (warmup, iterations, iterations_each, rotates_users) = Default::default();
        Self { model, stages, warmup, duration: Some(duration), iterations, iterations_each, rotates_users }
    }

    /// One steady load that describes two concurrent ones, at their peaks. It is open only if both are.
    #[must_use]
    pub fn beside(&self, other: &Self) -> Self {
        let both = |of: fn(&Self) -> f64| of(self) + of(other);
        let users = self.max_users().saturating_add(other.max_users());
        let steady = match (self.model, other.model) {
            (LoadModel::Open { .. }, LoadModel::Open { .. }) => {
                Self::rate(both(Self::peak), users, Duration::ZERO)
            }
            (LoadModel::Closed, LoadModel::Closed) => Self::users(users, Duration::ZERO),
            (LoadModel::Closed, _) => Self::users(self.max_users(), Duration::ZERO),
            (_, LoadModel::Closed) => Self::users(other.max_users(), Duration::ZERO),
        };
        Self {
            warmup: self.warmup.max(other.warmup),
            duration: self.duration.zip(other.duration).map(|(ours, theirs)| ours.max(theirs)),
            iterations: self.iterations.zip(other.iterations).map(|(ours, theirs)| ours + theirs),
            ..steady
        }
    }

    /// The highest level reached: users, or iterations per second.
    pub fn peak(&self) -> f64 {
        self.stages.iter().map(|stage| stage.from.max(stage.to)).fold(0.0, f64::max)
    }

    /// The highest level within this time from the start.
    pub fn peak_within(&self, time: Duration) -> f64 {
        let mut left = Some(time);
        let peaks = self.stages.iter().map_while(|stage| {
            let share = Some(left?.div_duration_f64(stage.duration)).filter(|share| *share < 1.0);
            left = left?.checked_sub(stage.duration);
            Some(stage.from.max(stage.from + (stage.to - stage.from) * share.unwrap_or(1.0)))
        });
        peaks.fold(0.0, f64::max)
    }

    /// How many users a rate needs if each iteration takes so many `seconds`: the mean by Little's law, and a margin
    /// for random variation.
    pub fn users_for(per_second: f64, seconds: f64) -> u32 {
        let mean = per_second * seconds;
        if mean < 1.0 { 1 } else { (mean + 2.0 * mean.sqrt()).ceil() as u32 }
    }

    /// The most users that can be active at once.
    pub fn max_users(&self) -> u32 {
        match self.model {
            LoadModel::Closed => self.peak().ceil() as u32,
            LoadModel::Open { max_connections, .. } => max_connections,
        }
    }
}
