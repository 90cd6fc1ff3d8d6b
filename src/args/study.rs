//! The arguments of `capacity`, `sweep` and `compare`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Arg, Args};
use plimsoll_model::{Invalid, units};
use plimsoll_study::compare::Gate;

use super::trials::{self, OverloadArgs, SearchArgs, TrialArgs};
use super::{FleetArgs, LoadOutputArgs, SettingsArgs, TrafficArgs};

fn help(text: &'static str) -> impl FnOnce(Arg) -> Arg {
    move |arg| arg.help(text)
}

#[derive(Args)]
#[command(
    mut_arg("connections", help("The most connections open at once [default: 1000]")),
    mut_arg("rate", help("The first rate to try [default: 10]")),
    mut_arg("trial", help("The length of a trial near the limit [default: 3s]")),
    mut_arg("duration", help("The length of the run that confirms the answer [default: three trials]")),
    mut_arg("requests", |arg| arg.hide(true)),
    mut_arg("requirements", help("What a rate must meet; repeatable [default: 'p99<1s' and 'errors<1%']"))
)]
pub struct CapacityArgs {
    /// An http:// or https:// URL, or a plan
    pub target: String,
    #[command(flatten)]
    pub trials: TrialArgs,
    #[command(flatten)]
    pub search: SearchArgs,
    /// State the headroom over the real peak in these access logs; repeatable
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
        help("The users at each step: 1,2,4,8 [default: auto]. With a rate: the most connections")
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
    /// How many times to go through the steps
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
        help("Compare at this many users, not at each one's capacity; a list sweeps each variant")
    ),
    mut_arg("rate", help("Compare at this rate, not at each one's capacity; a list sweeps each variant")),
    mut_arg(
        "trial",
        help("The length of a trial [default: 1s in a search, 2s in a sweep, 5s at a fixed load]")
    ),
    mut_arg("duration", help("The same as --trial; in a search, the length of the run that confirms it")),
    mut_arg("warmup", help("Light load before each variant's turn, not counted [default: 1s]")),
    mut_arg(
        "requirements",
        help("As for run; or against the baseline: 'not-slower', 'rate>-5%', 'p99<+10%'; repeatable")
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
    /// The longest wait before each turn for the machine to be idle and cool again [default: 10s]
    #[arg(long, value_name = "TIME", value_parser = units::duration, help_heading = "Comparison")]
    pub cooldown: Option<Duration>,
    /// For saved results with one run a side: the standard deviation between identical runs [default: 15%]
    #[arg(long, value_name = "PERCENT", value_parser = percent, help_heading = "Comparison")]
    pub noise: Option<f64>,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub study: StudyArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

/// What each variant of a comparison may have its own of.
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

#[derive(Args)]
#[command(next_help_heading = "Study")]
pub struct StudyArgs {
    /// Do not ask before raising the load on an address that is not loopback or private
    #[arg(short, long)]
    pub yes: bool,

    /// End by this time, with what has been found so far
    #[arg(long, value_name = "TIME", value_parser = units::positive_duration)]
    pub max_time: Option<Duration>,

    /// Go on from the saved trials of the same command, which was interrupted
    #[arg(long)]
    pub resume: bool,

    /// Where trials are saved until the end [default: in ~/.local/state/plimsoll]
    #[arg(long, value_name = "FILE")]
    pub journal: Option<PathBuf>,
}

fn percent(text: &str) -> Result<f64, Invalid> {
    let number = text.trim().strip_suffix('%').and_then(|number| number.trim().parse::<f64>().ok());
    let share = number.filter(|number| *number > 0.0 && *number <= 100.0).map(|number| number / 100.0);
    share.ok_or_else(|| Invalid::new(format!("{text:?} is not a percentage above zero"), "write it like 5%"))
}
