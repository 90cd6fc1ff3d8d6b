//! How much load, in what shape, for how long.

use std::time::Duration;

use clap::{Args, ValueEnum};
use plimsoll_model::plan::{Arrivals, Load, LoadChange, LoadSpec, MAX_CONNECTIONS, StageSpec};
use plimsoll_model::{Invalid, units};

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Load")]
pub struct LoadArgs {
    /// Virtual users, each waiting for its response (closed model) [default: 10]. With a rate: the connection limit [default: 1000]
    #[arg(short, long, visible_alias = "users", value_name = "N", value_parser = |text: &str| units::count_up_to(text, MAX_CONNECTIONS))]
    connections: Option<u64>,

    /// Send at this rate, however slowly the server responds (open model): 500, 0.5, 20k, 30/min
    #[arg(short, long, value_parser = units::positive_rate)]
    rate: Option<f64>,

    /// Stop after this time: 30, 30s, 5m [default: 10s]
    #[arg(short, long, value_name = "TIME", value_parser = units::positive_duration)]
    duration: Option<Duration>,

    /// Stop after exactly this many requests; for a plan or a page, iterations
    #[arg(short = 'n', long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, units::LARGEST_COUNT))]
    requests: Option<u64>,

    /// Send load for this long first, and count it separately
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    warmup: Option<Duration>,

    /// Ramp up from zero to the full load over this time
    #[arg(long, value_name = "TIME", value_parser = units::duration, conflicts_with = "stages")]
    ramp: Option<Duration>,

    /// Ramp linearly to a level: 30s:50 for users, 30s:200/s for a rate; repeatable
    #[arg(long = "stage", value_name = "TIME:LEVEL")]
    stages: Vec<StageSpec>,

    /// With a rate: how requests are spaced in time [default: even]
    #[arg(long, value_enum)]
    arrivals: Option<Spacing>,

    /// The seed for --arrivals poisson, to repeat an earlier run's arrivals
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
    pub fn sets_level(&self) -> bool {
        self.connections.is_some() || self.rate.is_some() || !self.stages.is_empty()
    }

    /// For a load that has a schedule of its own: the limits on connections, time and requests.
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
                Err(Invalid::new("only Poisson arrivals use a seed", "add --arrivals poisson").at("--seed"))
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
        if arrivals.is_some() && self.rate.is_none() && !self.stages.iter().any(|stage| stage.is_rate) {
            return Err(
                Invalid::new("arrivals are scheduled only with a rate", "add --rate").at("--arrivals")
            );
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
