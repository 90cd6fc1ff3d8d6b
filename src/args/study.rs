//! The arguments of `capacity`, `sweep` and `compare`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args};
use plimsoll_formats::experiment::Measure;
use plimsoll_model::plan::Plan;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, units};
use plimsoll_runner::study::{JournalOptions, Shape, StudyOptions};
use plimsoll_study::compare::{Gate, Method};

use super::fleet::FleetArgs;
use super::output::LoadOutputArgs;
use super::settings::SettingsArgs;
use super::target::TrafficArgs;
use super::trials::{self, OverloadArgs, SearchArgs, TrialArgs};

/// For a capacity search in a comparison. Short, because the repeats do what longer trials do in a single search.
const COMPARED_TRIAL_SECONDS: f64 = 1.0;

fn help(text: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |arg| arg.help(text)
}

#[derive(Args)]
#[command(
    mut_arg("connections", help("The limit on open connections [default: 1000]")),
    mut_arg("rate", help("The first rate to try [default: 10]")),
    mut_arg("trial", help("The length of a trial near the capacity [default: 3s]")),
    mut_arg("duration", help("The length of the trial that confirms the answer [default: 3 × --trial]")),
    mut_arg("requests", |arg| arg.hide(true)),
    mut_arg("requirements", help("A requirement for each tested rate; repeatable [default: 'p99<1s' and 'errors<1%']"))
)]
pub struct CapacityArgs {
    /// An http:// or https:// URL, or a plan
    pub target: String,
    #[command(flatten)]
    pub trials: TrialArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    /// Search each scenario of the plan alone, and give their capacities in one table
    #[arg(long, conflicts_with = "real_traffic", help_heading = "Capacity")]
    pub each: bool,
    /// With --each: the longest wait before each search for the server to be idle again [default: 10s]
    #[arg(long, value_name = "TIME", requires = "each", value_parser = units::duration, help_heading = "Capacity")]
    pub cooldown: Option<Duration>,
    /// Report the headroom over the real peak in these access logs; repeatable
    #[arg(long = "traffic", value_name = "LOG", help_heading = "Capacity", group = super::logs::LOG_OPTIONS)]
    pub real_traffic: Vec<PathBuf>,
    #[command(flatten)]
    pub traffic: TrafficArgs,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub study: StudyArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

#[derive(Args)]
#[command(
    mut_arg(
        "connections",
        help("The virtual users at each level: 1,2,4,8 [default: auto]. With a rate: the connection limit")
    ),
    mut_arg("rate", help("Sweep over rates instead: 100,200,400 or auto")),
    mut_arg("trial", help("The length of each trial [default: 2s, or more where responses are slow]")),
    mut_arg("duration", help("The same as --trial"))
)]
pub struct SweepArgs {
    /// An http:// or https:// URL, or a plan
    pub target: String,
    #[command(flatten)]
    pub trials: TrialArgs,
    /// How many times to measure each level
    #[arg(long, value_name = "N", default_value = "3", value_parser = trials::repeats, help_heading = "Load")]
    pub repeats: u32,
    #[command(flatten)]
    pub overload: OverloadArgs,
    #[command(flatten)]
    pub traffic: TrafficArgs,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub study: StudyArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

#[derive(Args)]
#[command(
    mut_arg(
        "connections",
        help("Compare at this many virtual users, not at each one's capacity; a list sweeps each variant")
    ),
    mut_arg("rate", help("Compare at this rate, not at each one's capacity; a list sweeps each variant")),
    mut_arg(
        "trial",
        help("The length of a trial [default: 1s in a search, 2s in a sweep, 5s at a fixed load]")
    ),
    mut_arg("duration", help("The same as --trial; in a search, the length of the confirming trial")),
    mut_arg("warmup", help("Light load before each run of a variant, not counted [default: 1s]")),
    mut_arg(
        "requirements",
        help(
            "A requirement as for run, or relative to the baseline: 'not-slower', 'rate>-5%', 'p99<+10%'; repeatable"
        )
    )
)]
pub struct CompareArgs {
    /// Two or more URLs or plans; or saved results, or folders of them; or one experiment file. The first is the baseline
    #[arg(required = true, value_name = "VARIANT")]
    pub variants: Vec<String>,
    #[command(flatten)]
    pub each: VariantArgs,
    /// How many times to measure each variant [default: 6]
    #[arg(long, value_name = "N", value_parser = trials::repeats, help_heading = "Comparison")]
    pub repeats: Option<u32>,
    /// The longest wait before each run for the machine to be idle and cool again [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = units::duration, help_heading = "Comparison")]
    pub cooldown: Option<Duration>,
    /// For saved results with one run for each variant: the standard deviation between identical runs [default: 15%]
    #[arg(long, value_name = "PERCENT", value_parser = percent, help_heading = "Comparison")]
    pub noise: Option<f64>,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub study: StudyArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

/// The options that can differ between the variants of a comparison.
#[derive(Args)]
pub struct VariantArgs {
    #[command(flatten)]
    pub trials: TrialArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    #[command(flatten)]
    pub overload: OverloadArgs,
    #[command(flatten)]
    pub traffic: TrafficArgs,
    #[command(flatten)]
    pub settings: SettingsArgs<Gate>,
}

impl VariantArgs {
    /// What each run of the variant does. Without a `measure` from the experiment, the load options decide.
    pub fn method(
        &self,
        measure: Option<Measure>,
        plan: &Plan,
        requirements: &[Requirement],
    ) -> Result<(Method, Shape), Invalid> {
        let measure = measure.unwrap_or(self.trials.implied_measure());
        if measure != Measure::Capacity && self.search != SearchArgs::default() {
            let cause = "--max-rate, --peak-to-mean and --pages-per-visit belong to a capacity search";
            return Err(Invalid::new(cause, "leave them out, or give no load"));
        }
        if measure != Measure::Sweep && self.overload != OverloadArgs::default() {
            return Err(Invalid::new(
                "an overload can only follow a sweep",
                "give a list of users or rates, or auto",
            )
            .at("--overload"));
        }
        match measure {
            Measure::Capacity => {
                let (search, shape) =
                    self.trials.capacity(&self.search, requirements, COMPARED_TRIAL_SECONDS)?;
                Ok((Method::Capacity(search), shape))
            }
            Measure::Sweep => {
                let (sweep, shape) = self.trials.sweep(&self.overload, requirements, 1)?;
                Ok((Method::Sweep(sweep), shape))
            }
            Measure::Load => {
                let (load, seconds, shape) = self.trials.steady(plan.think_time())?;
                Ok((Method::Load { load, seconds }, shape))
            }
        }
    }
}

#[derive(Args)]
#[command(next_help_heading = "Study")]
pub struct StudyArgs {
    /// Do not ask before raising the load on an address that is not loopback or private
    #[arg(short, long)]
    yes: bool,

    /// Stop within this time, and report what has been found so far
    #[arg(long, value_name = "TIME", value_parser = units::positive_duration)]
    max_time: Option<Duration>,

    /// Continue an interrupted study from its saved trials. The rest of the command must be the same
    #[arg(long)]
    pub resume: bool,

    /// Where trials are saved for --resume [default: in ~/.local/state/plimsoll]
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
}

impl StudyArgs {
    pub fn options(&self) -> StudyOptions {
        let journal = JournalOptions { path: self.journal.clone(), resume: self.resume };
        StudyOptions { assume_yes: self.yes, max_time: self.max_time, journal: Some(journal) }
    }
}

fn percent(text: &str) -> Result<f64, Invalid> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let share = number.filter(|number| *number > 0.0 && *number <= 100.0).map(|number| number / 100.0);
    share.ok_or_else(|| Invalid::new(format!("{text:?} is not a percentage above zero"), "write it like 5%"))
}
