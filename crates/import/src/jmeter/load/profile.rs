//! A load profile: users or iterations per second, as a piecewise linear function of time.

use plimsoll_formats::plan::schema::{self, Arrivals, Setting};

use crate::builder;

/// A staircase with more steps than this is treated as a straight ramp.
pub(super) const MAX_STEPS: f64 = 10_000.0;
/// The duration of a load that has no end of its own.
const DAY_SECONDS: f64 = 86_400.0;

/// A duration in seconds, and the level that is reached at its end.
pub(super) type Stage = (f64, f64);

#[derive(Debug, Clone, Copy, Default, PartialEq)]
pub(super) enum Model {
    /// Levels are users.
    #[default]
    Closed,
    /// Levels are iterations per second.
    Open { max_users: Option<f64> },
}

/// It starts at zero, and holds its level after the last stage.
#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Profile {
    pub stages: Vec<Stage>,
    pub model: Model,
    pub has_random_arrivals: bool,
    pub seconds: Option<f64>,
    pub iterations_each: Option<f64>,
}

pub(super) fn staircase(target: f64, ramp: f64, steps: f64) -> Vec<Stage> {
    let steps = steps.floor();
    if !(1.0..=MAX_STEPS).contains(&steps) || ramp <= 0.0 {
        return vec![(ramp, target)];
    }
    (1..=steps as u32)
        .map(|step| target * f64::from(step) / steps)
        .flat_map(|level| [(0.0, level), (ramp / steps, level)])
        .collect()
}

/// The stages of a function that is linear between these breakpoints, and may jump at each.
pub(super) fn piecewise(breakpoints: impl Iterator<Item = f64>, level: impl Fn(f64) -> f64) -> Vec<Stage> {
    const INSTANT: f64 = 1e-9;
    let mut times: Vec<f64> = breakpoints.chain([0.0]).collect();
    times.sort_by(f64::total_cmp);
    times.dedup();
    let stages = times
        .windows(2)
        .flat_map(|pair| [(0.0, level(pair[0] + INSTANT)), (pair[1] - pair[0], level(pair[1] - INSTANT))]);
    stages.chain(times.last().map(|last| (0.0, level(last + INSTANT)))).collect()
}

impl Profile {
    pub fn new(stages: Vec<Stage>, seconds: Option<f64>) -> Self {
        Self { stages, seconds, ..Self::default() }
    }

    /// A profile that ends with its last stage.
    pub fn finite(stages: Vec<Stage>) -> Self {
        let seconds = stages.iter().map(|(seconds, _)| seconds).sum();
        Self::new(stages, Some(seconds))
    }

    /// With its levels multiplied by `factor`, and its start delayed.
    pub fn scaled(mut self, factor: f64, delay: f64) -> Self {
        self.stages.iter_mut().for_each(|(_, level)| *level *= factor);
        self.stages.insert(0, (delay, 0.0));
        Self { seconds: self.seconds.map(|seconds| seconds + delay), ..self }
    }

    pub fn is_open(&self) -> bool {
        self.model != Model::Closed
    }

    pub fn peak(&self) -> f64 {
        self.stages.iter().map(|(_, level)| *level).fold(0.0, f64::max)
    }

    pub fn max_users(&self) -> f64 {
        match self.model {
            Model::Closed => self.peak().round(),
            Model::Open { max_users } => max_users.unwrap_or(1.0),
        }
    }

    pub fn is_idle(&self) -> bool {
        self.peak() <= 0.0
            || self.max_users() < 1.0
            || self.seconds.is_some_and(|seconds| seconds <= 0.0)
            || self.iterations_each == Some(0.0)
    }

    pub fn breakpoints(&self) -> impl Iterator<Item = f64> {
        let ends = self.stages.iter().scan(0.0, |time, (seconds, _)| {
            *time += seconds;
            Some(*time)
        });
        ends.chain(self.seconds)
    }

    pub fn level_at(&self, time: f64) -> f64 {
        if self.seconds.is_some_and(|seconds| time > seconds) {
            return 0.0;
        }
        let (mut left, mut from) = (time, 0.0);
        for &(seconds, level) in &self.stages {
            if left < seconds {
                return from + (level - from) * left / seconds;
            }
            (left, from) = (left - seconds, level);
        }
        from
    }

    /// The time before its first user.
    pub fn delay(&self) -> f64 {
        self.stages.iter().take_while(|(_, level)| *level == 0.0).map(|(seconds, _)| seconds).sum()
    }

    /// Its stages up to its end, rounded as in a plan, without those that change nothing.
    pub fn trimmed(&self) -> Vec<Stage> {
        let (mut stages, mut left, mut from) = (Vec::<Stage>::new(), self.seconds.unwrap_or(f64::MAX), 0.0);
        for &(seconds, level) in &self.stages {
            let reached = if seconds > left { from + (level - from) * left / seconds } else { level };
            let level = if self.is_open() { (reached * 1e6).round() / 1e6 } else { reached.round() };
            let seconds = (seconds.min(left) * 1e3 + 1e-6).floor() / 1e3;
            stages.extend((seconds > 0.0 || level != from).then_some((seconds, level)));
            (left, from) = (left - seconds, level);
            if left < 1e-3 {
                break;
            }
        }
        while matches!(stages[..], [.., (_, before), (_, last)] if before == last) {
            stages.pop();
        }
        stages
    }

    pub fn to_load(&self) -> schema::Load {
        let time = |seconds| Setting::from(builder::time(seconds));
        let users_or_rate = |level: f64| match self.model {
            Model::Closed => (Some(level.to_string().into()), None),
            Model::Open { .. } => (None, Some(format!("{level}/s").into())),
        };
        let (stages, mut load) = (self.trimmed(), schema::Load::default());
        if let [(ramp, peak)] = stages[..] {
            (load.users, load.rate) = users_or_rate(peak);
            load.ramp = (ramp > 0.0).then(|| time(ramp));
        } else {
            for &(seconds, level) in &stages {
                let (users, rate) = users_or_rate(level);
                load.stages.push(schema::Stage { duration: time(seconds), users, rate }.into());
            }
        }
        if let Model::Open { max_users } = self.model {
            load.users = max_users.map(|users| (users as u64).into());
            load.iterations = self.iterations_each.map(|each| ((each * self.max_users()) as u64).into());
        } else {
            load.iterations_each = self.iterations_each.map(|each| (each as u64).into());
        }
        // Without a duration, a rate's last stage would end the load even if iterations are left.
        let ends_by_count = self.iterations_each.is_some() && (!self.is_open() || stages.len() == 1);
        let long = DAY_SECONDS + self.stages.iter().map(|(seconds, _)| seconds).sum::<f64>();
        load.duration = self.seconds.or((!ends_by_count).then_some(long)).map(time);
        load.arrivals = self.has_random_arrivals.then_some(Arrivals::Poisson);
        load
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ramp_that_outlasts_the_load_is_cut_where_it_ends() {
        assert_eq!(Profile::new(vec![(100.0, 50.0)], Some(10.0)).trimmed(), [(10.0, 5.0)]);
    }
}
