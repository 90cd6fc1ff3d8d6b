//! How much load, in what shape, for how long.

use std::time::Duration;

use clap::{Args, ValueEnum};
pub use plimsoll_model::plan::MOST_CONNECTIONS;
use plimsoll_model::plan::{Arrivals, Load, LoadChange, LoadSpec, StageSpec};
use plimsoll_model::{Invalid, units};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Load")]
pub struct LoadArgs {
    /// Users, each waiting for its response [default: 10]. With a rate: the most connections [default: 1000]
    #[arg(short, long, visible_alias = "users", value_name = "N", value_parser = |text: &str| units::count_up_to(text, MOST_CONNECTIONS))]
    connections: Option<u64>,

    /// Send at this rate whatever the server's pace: 500, 0.5, 20k, 30/min
    #[arg(short, long, value_parser = units::positive_rate)]
    rate: Option<f64>,

    /// Stop after this time: 30, 30s, 5m [default: 10s]
    #[arg(short, long, value_name = "TIME", value_parser = units::positive_duration)]
    duration: Option<Duration>,

    /// Stop after exactly this many requests; for a plan or a page, iterations
    #[arg(short = 'n', long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, units::LARGEST_COUNT))]
    requests: Option<u64>,

    /// Send load for this long first, and count it apart
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    warmup: Option<Duration>,

    /// Rise from nothing to the full load over this time
    #[arg(long, value_name = "TIME", value_parser = units::duration, conflicts_with = "stages")]
    ramp: Option<Duration>,

    /// Move in a straight line to a level: 30s:50 for users, 30s:200/s for a rate; repeatable
    #[arg(long = "stage", value_name = "TIME:LEVEL")]
    stages: Vec<StageSpec>,

    /// How a rate's requests are spaced [default: even]
    #[arg(long, value_enum)]
    arrivals: Option<Spacing>,

    /// Repeat the random arrivals of an earlier run
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Spacing {
    Even,
    Poisson,
}

impl LoadArgs {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Whether they say how much load, and not only for how long.
    pub fn give_a_level(&self) -> bool {
        self.connections.is_some() || self.rate.is_some() || !self.stages.is_empty()
    }

    /// For a load that has a schedule of its own: the most connections, the longest time, and the most requests.
    pub fn limits(&self) -> Option<(Option<u64>, Option<Duration>, Option<u64>)> {
        let Self { connections, duration, requests, .. } = *self;
        (*self == Self { connections, duration, requests, ..Self::default() }).then_some((
            connections,
            duration,
            requests,
        ))
    }

    fn arrivals(&self) -> Result<Option<Arrivals>, Invalid> {
        match (self.arrivals, self.seed) {
            (Some(Spacing::Poisson), seed) => {
                Ok(Some(Arrivals::Poisson { seed: seed.unwrap_or_else(|| fastrand::u32(..).into()) }))
            }
            (_, Some(_)) => {
                Err(Invalid::new("nothing here is random", "add --arrivals poisson").at("--seed"))
            }
            (spacing, None) => Ok(spacing.map(|_| Arrivals::Even)),
        }
    }

    /// For a plan that keeps its own level.
    pub fn change(&self) -> Result<LoadChange, Invalid> {
        let Self { duration, requests: iterations, warmup, ramp, .. } = *self;
        Ok(LoadChange { duration, iterations, warmup, ramp, arrivals: self.arrivals()? })
    }

    pub fn load(&self) -> Result<Load, Invalid> {
        let arrivals = self.arrivals()?;
        if arrivals.is_some() && self.rate.is_none() && !self.stages.iter().any(|stage| stage.says_rate) {
            return Err(Invalid::new("users have no schedule", "add --rate").at("--arrivals"));
        }
        let shape = if self.stages.is_empty() { "--ramp" } else { "--stage" };
        let Self { connections, rate, duration, requests: iterations, warmup, ramp, .. } = *self;
        LoadSpec {
            connections,
            rate,
            duration,
            iterations,
            iterations_each: None,
            warmup,
            ramp,
            stages: self.stages.clone(),
            arrivals,
            rotates_users: false,
        }
        .load()
        .map_err(|invalid| invalid.at(shape))
    }
}

#[cfg(test)]
mod tests {
    use super::super::tests::plan;
    use super::*;

    fn load(options: &str) -> Result<Load, String> {
        plan(format!("http://a.test/ {options}").trim_end()).map(|plan| plan.load)
    }

    fn shape(options: &str) -> (Vec<(u64, f64, f64)>, Option<u64>) {
        let load = load(options).unwrap();
        let stages = load.stages.iter().map(|stage| (stage.duration.as_secs(), stage.from, stage.to));
        (stages.collect(), load.duration.map(|duration| duration.as_secs()))
    }

    #[test]
    fn defaults_fill_in_only_what_is_missing() {
        assert_eq!(load(""), Ok(Load::rate(50.0, 1_000, Duration::from_secs(5))));
        assert_eq!(load("-d 3"), Ok(Load::users(10, Duration::from_secs(3))));
        assert_eq!(load("-r 30/min -c 2"), Ok(Load::rate(0.5, 2, Duration::from_secs(10))));
        assert_eq!(shape("-n 7"), (vec![(0, 10.0, 10.0)], None));
    }

    #[test]
    fn ramps_and_stages_span_the_warmup() {
        assert_eq!(shape("-c 8 --ramp 5 --warmup 2"), (vec![(5, 0.0, 8.0)], Some(13)));
        assert_eq!(
            shape("--stage 4:9/s --stage 6:0 --warmup 1"),
            (vec![(4, 0.0, 9.0), (6, 9.0, 0.0)], Some(9))
        );
        assert_eq!(shape("-c 2 --stage 4:6 -d 20"), (vec![(4, 2.0, 6.0)], Some(20)));
    }

    #[test]
    fn refuses_options_that_would_be_ignored_or_misread() {
        let contradictions =
            ["--arrivals poisson", "-r 5 --seed 1", "--ramp 9 -d 5", "--stage 1:5 --stage 1:5/s"];
        for options in contradictions.into_iter().chain([
            "--stage 1:0",
            "--stage 1:2.5",
            "--stage 1:5 --warmup 1",
            "-c -1",
        ]) {
            assert!(load(options).is_err(), "{options}");
        }
    }
}
