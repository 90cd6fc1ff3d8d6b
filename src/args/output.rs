//! Where a result goes.

use std::net::SocketAddr;
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Args, Command, FromArgMatches, value_parser};

use crate::exports::{EXPORTS, Export};
use crate::{live, verbose};

#[derive(Args)]
#[command(next_help_heading = "Result", arg = verbose::option())]
pub struct OutputArgs {
    #[command(flatten)]
    pub exports: ExportArgs,

    /// Print no progress and no summary
    #[arg(short, long)]
    pub quiet: bool,
}

#[derive(Args)]
pub struct LoadOutputArgs {
    #[command(flatten)]
    pub result: OutputArgs,

    /// Serve metrics for Prometheus at /metrics while the load runs; on loopback unless an address is given
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = live::endpoint_address, help_heading = "Result")]
    pub prometheus: Option<SocketAddr>,
}

/// Defines an option for each of the [`EXPORTS`], and holds those that were given.
pub struct ExportArgs(pub Vec<(&'static Export, PathBuf)>);

impl Args for ExportArgs {
    fn augment_args(command: Command) -> Command {
        command.args(EXPORTS.iter().map(|&Export { option, help, .. }| {
            Arg::new(option).long(option).value_name("FILE").value_parser(value_parser!(PathBuf)).help(help)
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for ExportArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |export: &'static Export| Some((export, matches.get_one(export.option).cloned()?));
        Ok(Self(EXPORTS.iter().filter_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}
