//! How the generator runs, what is watched, and what a run must meet.

use std::str::FromStr;

use clap::{Args, ValueEnum};
use plimsoll_engine::{Io, Options};
use plimsoll_model::requirement::Requirement;
use plimsoll_model::{Invalid, units};

use super::watch::WatchArgs;
use crate::interrupt;
use crate::measure::Settings;

const MOST_THREADS: u64 = 1_024;

#[derive(Args)]
#[command(next_help_heading = "Generator")]
pub struct SettingsArgs<R: FromStr<Err = Invalid> + Clone + Send + Sync + 'static = Requirement> {
    /// Threads that send the load, on each worker; at most one for each connection [default: from the cores and the load]
    #[arg(short, long, value_name = "N", value_parser = |text: &str| units::count_up_to(text, MOST_THREADS))]
    threads: Option<u64>,

    /// The I/O back end; auto is io_uring where it works
    #[arg(long, value_enum, default_value = "auto")]
    io: IoChoice,

    /// Exit with 1 unless this holds: 'p99<200ms', 'errors<0.1%', 'rate>1000', 'trusted', 'STEP: p95<1s',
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
    pub fn settings(&self) -> Settings {
        self.settings_beside(Vec::new())
    }

    /// With a plan's requirements as well.
    pub fn settings_beside(&self, planned: Vec<Requirement>) -> Settings {
        self.settings_with([planned, self.requirements.clone()].concat())
    }
}

impl<R: FromStr<Err = Invalid> + Clone + Send + Sync + 'static> SettingsArgs<R> {
    pub fn settings_with(&self, requirements: Vec<Requirement>) -> Settings {
        let io = match self.io {
            IoChoice::Auto => Io::Auto,
            IoChoice::Uring => Io::Uring,
            IoChoice::Poll => Io::Poll,
        };
        let engine = Options {
            threads: self.threads.map(|threads| threads as u32),
            io,
            interrupt: interrupt::flag(),
            ..Options::default()
        };
        Settings { engine, watch: self.watch.options(), requirements, controller: None }
    }
}
