//! How the generator runs, what is watched, and what a run must meet.

use std::str::FromStr;

use clap::{Args, ValueEnum};
use plimsoll_engine::{Io, Options};
use plimsoll_files::Files;
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, units};
use plimsoll_runner::Settings;

use super::watch::WatchArgs;

pub(super) const MAX_THREADS: u64 = 1_024;

#[derive(Args)]
#[command(next_help_heading = "Load generator")]
pub struct SettingsArgs<R: FromStr<Err = Invalid> + Clone + Send + Sync + 'static = Requirement> {
    /// Threads that send the load, on each worker; at most one for each connection [default: chosen from the cores and the load]
    #[arg(short, long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, MAX_THREADS))]
    threads: Option<u64>,

    /// The I/O driver: uring is io_uring, and poll is epoll on Linux; auto uses io_uring where it works
    #[arg(long, value_enum, default_value = "auto")]
    io: IoChoice,

    /// Exit with 1 unless this requirement is met: 'p99<200ms', 'errors<0.1%', 'rate>1000', 'trusted', 'STEP: p95<1s',
    /// 'status(5xx)<5% over 10s else stop'; repeatable
    #[arg(long = "require", value_name = "CONDITION", help_heading = "Result")]
    pub requirements: Vec<R>,

    #[command(flatten)]
    pub watch: WatchArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum IoChoice {
    Auto,
    Uring,
    Poll,
}

impl SettingsArgs {
    /// The requirements of the command line follow those of the plan.
    pub fn settings(&self, files: &Files, of_plan: Vec<Requirement>) -> Settings {
        self.settings_with_only(files, [of_plan, self.requirements.clone()].concat())
    }
}

impl<R: FromStr<Err = Invalid> + Clone + Send + Sync + 'static> SettingsArgs<R> {
    pub fn settings_with_only(&self, files: &Files, requirements: Vec<Requirement>) -> Settings {
        let io = match self.io {
            IoChoice::Auto => Io::Auto,
            IoChoice::Uring => Io::Uring,
            IoChoice::Poll => Io::Poll,
        };
        let engine =
            Options { threads: self.threads.map(|threads| threads as u32), io, ..Options::default() };
        Settings {
            engine,
            workload: Default::default(),
            watch: self.watch.options(files),
            requirements,
            controller: None,
        }
    }
}
