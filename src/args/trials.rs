//! The load of a command that runs many trials, and how each command reads it.

use std::str::FromStr;
use std::time::Duration;

use clap::Args;
use plimsoll_formats::experiment::{MAX_REPEATS, Measure};
use plimsoll_model::plan::MAX_CONNECTIONS;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::Level;
use plimsoll_model::{Invalid, units};
use plimsoll_runner::study::Shape;
use plimsoll_study::sweep::{OverloadSettings, Steps};
use plimsoll_study::{capacity, sweep};

use super::load::Spacing;

const MAX_STEPS: usize = 200;
const STEADY_SECONDS: f64 = 5.0;
const DEFAULT_RECOVERY_TIMEOUT: Duration = Duration::from_secs(60);

/// Each command gives these its own help.
#[derive(Args)]
#[command(next_help_heading = "Load")]
pub struct TrialArgs {
    #[arg(short, long, visible_alias = "users", value_name = "N", value_parser = |text: &str| levels(text, users))]
    connections: Option<Levels>,

    #[arg(short, long, value_parser = |text: &str| levels(text, |rate| units::positive_rate(rate).map(Level::Rate)))]
    rate: Option<Levels>,

    #[arg(long, value_name = "TIME", value_parser = units::positive_duration)]
    trial: Option<Duration>,

    #[arg(short, long, value_name = "TIME", value_parser = units::positive_duration)]
    duration: Option<Duration>,

    /// End each trial after exactly this many requests
    #[arg(short = 'n', long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, units::LARGEST_COUNT))]
    requests: Option<u64>,

    /// Send each trial's load for this long first, and count it separately
    #[arg(long, value_name = "TIME", value_parser = units::duration)]
    pub warmup: Option<Duration>,

    /// With a rate: how requests are spaced in time [default: even]
    #[arg(long, value_enum)]
    arrivals: Option<Spacing>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Capacity")]
pub struct SearchArgs {
    /// Try no rate above this
    #[arg(long, value_name = "RATE", value_parser = units::positive_rate)]
    max_rate: Option<f64>,

    /// For the estimate of pages per day: the peak rate divided by the day's mean rate [default: 4]
    #[arg(long, value_name = "RATIO", value_parser = at_least_one)]
    peak_to_mean: Option<f64>,

    /// For the estimate of visits per month: the pages in one visit [default: 3]
    #[arg(long, value_name = "N", value_parser = at_least_one)]
    pages_per_visit: Option<f64>,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Overload")]
pub struct OverloadArgs {
    /// After the sweep, overload the server for this long, lower the load again, and time the recovery [default: 10s]
    #[arg(long, value_name = "TIME", num_args = 0..=1, default_missing_value = "10s", value_parser = units::positive_duration)]
    overload: Option<Duration>,

    /// How long to wait for the recovery [default: 60s]
    #[arg(long, value_name = "TIME", requires = "overload", value_parser = units::positive_duration)]
    recovery_timeout: Option<Duration>,
}

/// `auto`, or levels in ascending order.
#[derive(Clone, PartialEq)]
enum Levels {
    Auto,
    Given(Vec<Level>),
}

fn users(text: &str) -> Result<Level, Invalid> {
    units::count_up_to(text, MAX_CONNECTIONS).map(|users| Level::Connections(users as u32))
}

fn levels(text: &str, read: fn(&str) -> Result<Level, Invalid>) -> Result<Levels, Invalid> {
    if text.trim().eq_ignore_ascii_case("auto") {
        return Ok(Levels::Auto);
    }
    if text.split(',').skip(1).any(|part| part.len() == 3 && part.starts_with('0') && !part.contains('.')) {
        return Err(Invalid::new("commas separate levels, not thousands", "write 2500 or 2.5k"));
    }
    let mut levels = text.split(',').map(read).collect::<Result<Vec<_>, _>>()?;
    if levels.len() > MAX_STEPS {
        return Err(Invalid::new("there are too many levels", format!("the limit is {MAX_STEPS}")));
    }
    levels.sort_by(|a, b| a.amount().total_cmp(&b.amount()));
    levels.dedup();
    Ok(Levels::Given(levels))
}

fn at_least_one(text: &str) -> Result<f64, Invalid> {
    let number = f64::from_str(text.trim()).ok().filter(|number| (1.0..1e6).contains(number));
    number
        .ok_or_else(|| Invalid::new(format!("{text:?} is not a number from 1 up"), "write it like 4 or 2.5"))
}

pub(super) fn repeats(text: &str) -> Result<u32, Invalid> {
    units::count_up_to(text, MAX_REPEATS).map(|repeats| repeats as u32)
}

/// The one level of an option that was given.
fn single(option: &str, levels: Option<&Levels>) -> Result<Option<Level>, Invalid> {
    match levels {
        None => Ok(None),
        Some(Levels::Given(levels)) if levels.len() == 1 => Ok(Some(levels[0])),
        Some(_) => Err(Invalid::new("only one value is allowed here", "give one number").at(option)),
    }
}

impl TrialArgs {
    pub fn gives_load(&self) -> bool {
        self.connections.is_some() || self.rate.is_some()
    }

    /// What these options ask a comparison to measure.
    pub fn implied_measure(&self) -> Measure {
        match self.rate.as_ref().or(self.connections.as_ref()) {
            None => Measure::Capacity,
            Some(Levels::Given(levels)) if levels.len() == 1 => Measure::Load,
            Some(_) => Measure::Sweep,
        }
    }

    /// `default_seconds` is the default length of a trial.
    pub fn capacity(
        &self,
        search: &SearchArgs,
        requirements: &[Requirement],
        default_seconds: f64,
    ) -> Result<(capacity::Settings, Shape), Invalid> {
        if self.requests.is_some() {
            let invalid = Invalid::new("a search needs trials of a fixed duration", "use --trial");
            return Err(invalid.at("--requests"));
        }
        let default =
            capacity::Settings::new(requirements, self.trial.map_or(default_seconds, |t| t.as_secs_f64()));
        let settings = capacity::Settings {
            from: single("--rate", self.rate.as_ref())?.map_or(default.from, Level::amount),
            ceiling: search.max_rate.unwrap_or(default.ceiling),
            confirm_seconds: self.duration.map_or(default.confirm_seconds, |time| time.as_secs_f64()),
            peak_to_mean: search.peak_to_mean.unwrap_or(default.peak_to_mean),
            pages_per_visit: search.pages_per_visit.unwrap_or(default.pages_per_visit),
            ..default
        };
        if self.rate.is_some() && settings.from > settings.ceiling {
            return Err(
                Invalid::new("the first rate is above --max-rate", "lower it, or leave it out").at("--rate")
            );
        }
        Ok((settings, self.shape(true)?))
    }

    pub fn sweep(
        &self,
        overload: &OverloadArgs,
        requirements: &[Requirement],
        repeats: u32,
    ) -> Result<(sweep::Settings, Shape), Invalid> {
        let steps = match (&self.rate, &self.connections) {
            (Some(Levels::Given(levels)), _) | (None, Some(Levels::Given(levels))) => {
                Steps::Given(levels.clone())
            }
            (Some(Levels::Auto), _) => Steps::From(Level::Rate(capacity::Settings::DEFAULT_FROM)),
            (None, _) => Steps::From(Level::Connections(1)),
        };
        let recovery_timeout_seconds =
            overload.recovery_timeout.unwrap_or(DEFAULT_RECOVERY_TIMEOUT).as_secs_f64();
        let settings = sweep::Settings {
            requirements: requirements.to_vec(),
            steps,
            repeats,
            trial_seconds: self.seconds(2.0)?,
            extend_trials: self.trial.or(self.duration).is_none() && self.requests.is_none(),
            overload: overload
                .overload
                .map(|time| OverloadSettings { seconds: time.as_secs_f64(), recovery_timeout_seconds }),
        };
        Ok((settings, self.shape(self.rate.is_some())?))
    }

    /// One steady load, and the seconds that it lasts. With `think` time, that is a whole number of iterations.
    pub fn steady(&self, think: Duration) -> Result<(Level, f64, Shape), Invalid> {
        let level = match single("--rate", self.rate.as_ref())? {
            None => single("--connections", self.connections.as_ref())?,
            rate => rate,
        };
        let level = level.ok_or_else(|| Invalid::new("no load is given", "add connections or a rate"))?;
        let round = Some(think.as_secs_f64()).filter(|think| *think > 0.0 && level.connections().is_some());
        let default = round.map_or(STEADY_SECONDS, |round| (STEADY_SECONDS / round).ceil().max(2.0) * round);
        Ok((level, self.seconds(default)?, self.shape(self.rate.is_some())?))
    }

    fn seconds(&self, default: f64) -> Result<f64, Invalid> {
        match (self.trial, self.duration) {
            (Some(trial), Some(duration)) if trial != duration => Err(Invalid::new(
                "--trial and --duration both give the length of a trial here",
                "give one of them",
            )),
            (trial, duration) => Ok(trial.or(duration).map_or(default, |time| time.as_secs_f64())),
        }
    }

    fn shape(&self, open: bool) -> Result<Shape, Invalid> {
        if !open && self.arrivals.is_some() {
            return Err(
                Invalid::new("arrivals are scheduled only with a rate", "add --rate").at("--arrivals")
            );
        }
        let limit = single("--connections", self.connections.as_ref().filter(|_| open))?;
        Ok(Shape {
            max_connections: limit.and_then(Level::connections),
            poisson: self.arrivals == Some(Spacing::Poisson),
            warmup: self.warmup.unwrap_or_default(),
            requests: self.requests,
            timed: self.requests.is_none() || self.trial.or(self.duration).is_some(),
        })
    }
}
