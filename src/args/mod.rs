//! The command line. Each group of options is read raw by clap, and has a method that checks it as a whole.

mod experiment;
mod files;
mod fleet;
mod foreign;
mod load;
mod logs;
mod masked;
mod output;
mod replay;
mod request;
mod settings;
mod study;
mod target;
mod tools;
mod transport;
mod trials;
mod visits;
mod watch;
mod watch_command;

use std::ffi::OsString;

use clap::{Args, CommandFactory, FromArgMatches as _, Parser, Subcommand};
pub use experiment::{typed_options, variant_args};
pub use files::read as read_file;
pub use fleet::FleetArgs;
pub use foreign::{ImportArgs, Source, is_pasted, sources};
pub use load::LoadArgs;
pub use logs::LogArgs;
pub use masked::masked;
pub use output::{LoadOutputArgs, OutputArgs};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Load, Work};
pub use request::RequestArgs;
pub use settings::SettingsArgs;
pub use study::{CapacityArgs, CompareArgs, StudyArgs, SweepArgs, VariantArgs};
pub use target::{Test, TrafficArgs, is_file, with_context};
pub use tools::{AbArgs, SiegeArgs, WrkArgs};
pub use transport::TransportArgs;
pub use trials::{OverloadArgs, SearchArgs};
pub use visits::pairs;

pub use crate::output::Outputs;
pub use watch_command::WatchCommandArgs;

const EXAMPLES: &str = "\
Examples:
  plimsoll http://127.0.0.1:8080/                 a light check
  plimsoll http://127.0.0.1:8080/ -c 50 -d 30s    50 users, each waiting for its response
  plimsoll http://127.0.0.1:8080/ -r 2k -d 1m --require 'p99<200ms' --json result.json
  plimsoll http://127.0.0.1:8080/ --page -c 10    a page and its assets
  plimsoll visitors.yaml                          a plan
  plimsoll test.jmx --base http://127.0.0.1:8080  JMeter's, Taurus's, a HAR or a list of URLs
  plimsoll wrk -t4 -c50 -d60s http://127.0.0.1/   the command line of wrk, ab or siege

Exit status: 0 every requirement held; 1 one failed, or no request succeeded; 2 bad input, nothing sent;
130 interrupted.";

/// An HTTP load tester: how much a stack can take, what limits it, and whether to trust the number
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, arg_required_else_help = true, max_term_width = 120)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Run one load test. The word `run` may be left out
    #[command(after_help = EXAMPLES, allow_negative_numbers = true)]
    Run(Box<RunArgs>),
    /// Find the highest rate that meets the requirements, and what limits it
    #[command(allow_negative_numbers = true)]
    Capacity(Box<CapacityArgs>),
    /// Draw the curve over users or rates: the knee, the onset of failures, overload and recovery
    #[command(allow_negative_numbers = true)]
    Sweep(Box<SweepArgs>),
    /// Tell which variant is faster, by how much, and whether that is noise
    #[command(allow_negative_numbers = true)]
    Compare(Box<CompareArgs>),
    /// Watch the server while another tool sends the load, and give the same verdict
    Watch(Box<WatchCommandArgs>),
    /// Find the real peak and the mix of requests in an access log, and write a plan with that mix
    Traffic(Box<LogArgs>),
    /// Make any output again, from a result that --json saved
    Report(Box<ReportArgs>),
    /// Print another tool's plan as a plimsoll plan. It sends nothing
    Import(Box<ImportArgs>),
    /// Take wrk's options and Lua scripts, and print its report
    Wrk(Box<WrkArgs>),
    /// Take ab's options, and print its report
    Ab(Box<AbArgs>),
    /// Take siege's options, lists and siegerc, and print its report
    Siege(Box<SiegeArgs>),
    /// Find the capacity of a built-in server
    Demo(Box<DemoArgs>),
    /// Print the script that completes commands and options in a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Manual { folder: std::path::PathBuf },
    /// Look after a server that an experiment started
    #[command(hide = true)]
    Keep,
    /// Be the demo's server
    #[command(hide = true)]
    DemoServer,
    /// Send the load that a controller orders on standard input
    #[command(hide = true)]
    Worker,
}

#[derive(Args)]
pub struct RunArgs {
    /// An http:// or https:// URL; a plan of ours, Taurus's or JMeter's; a .har, a list of URLs or a curl command;
    /// - for any such file on standard input; or an access log to --replay
    pub target: String,
    #[command(flatten)]
    pub load: LoadArgs,
    #[command(flatten)]
    pub traffic: TrafficArgs,
    #[command(flatten)]
    replay: replay::ReplayArgs,
    /// Run one iteration of each scenario, and show each exchange and variable
    #[arg(long, conflicts_with_all = ["replay", "on"], help_heading = "Visitors")]
    pub debug: bool,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub fleet: FleetArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

impl RunArgs {
    /// The target, under the load that the command line or else the target gives.
    pub fn test(&self) -> Result<Test, Invalid> {
        if self.replay.is_asked_for()? {
            let format = self.settings.watch.log_format.as_ref();
            return self.replay.test(&self.target, format, &self.traffic, &self.load);
        }
        let mut test = self.traffic.test_or_trace(&self.target, self.debug)?;
        if self.debug {
            if !self.load.is_empty() {
                crate::console::note("--debug runs each scenario once, whatever the load options say");
            }
            let mut scenarios = 1;
            if let Work::Script(script) = &mut test.plan.work {
                script.scenarios.iter_mut().for_each(|scenario| scenario.weight = 1.0);
                scenarios = script.scenarios.len() as u64;
                if script.crash.take().is_some() {
                    crate::console::note(
                        "--debug leaves the crash test out: no command is run, and nothing is read back",
                    );
                }
            }
            let once =
                Load { iterations: Some(scenarios), duration: None, ..Load::users(1, Default::default()) };
            test.plan = test.plan.with_load(once);
            test.plan.transport.streams = test.plan.transport.streams.map(|_| 1);
        } else if test.gives_load && !self.load.give_a_level() {
            self.load.change()?.apply_to(&mut test.plan).map_err(|invalid| invalid.at(test.plan.title()))?;
        } else if !self.load.is_empty() {
            test.plan = test.plan.with_load(self.load.load()?);
        }
        test.gives_load |= self.debug || !self.load.is_empty();
        Ok(test)
    }
}

#[derive(Args)]
pub struct ReportArgs {
    /// A file that --json wrote, or - for standard input
    #[arg(value_name = "RESULT.json")]
    pub result: std::path::PathBuf,
    #[command(flatten)]
    pub output: OutputArgs,
}

#[derive(Args)]
pub struct DemoArgs {
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub output: LoadOutputArgs,
}

/// The command line. Called through a link that is named after one of the tools, the program is that tool.
pub fn words() -> Vec<OsString> {
    let mut words: Vec<OsString> = std::env::args_os().collect();
    let name = words.first().and_then(|path| std::path::Path::new(path).file_name()?.to_str());
    if let Some(tool) = tools::NAMES
        .into_iter()
        .find(|tool| name.is_some_and(|name| name == *tool || name == format!("{tool}2")))
    {
        words.splice(..1, ["plimsoll".into(), tool.into()]);
    }
    words
}

pub fn parse(mut words: Vec<OsString>) -> Result<Command, clap::Error> {
    if words.get(1).is_some_and(|first| implies_run(&first.to_string_lossy())) {
        words.insert(1, "run".into());
    }
    let matches = Cli::command().try_get_matches_from(words)?;
    let mut command = Cli::from_arg_matches(&matches)?.command;
    if let (Command::Ab(args), Some((_, own))) = (&mut command, matches.subcommand()) {
        args.heed_order(own);
    }
    Ok(command)
}

/// A plain word is taken for a command, so that a misspelt one is corrected rather than read as a target.
fn implies_run(first: &str) -> bool {
    let is_word = first.bytes().all(|byte| byte.is_ascii_alphabetic()) && first != "localhost";
    !is_word
        && !["-h", "--help", "-V", "--version"].contains(&first)
        && Cli::command().find_subcommand(first).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    pub(super) fn plan(line: &str) -> Result<plimsoll_model::plan::Plan, String> {
        match parse(["plimsoll"].into_iter().chain(line.split(' ')).map(OsString::from).collect()) {
            Ok(Command::Run(args)) => {
                args.test().map(|test| test.plan).map_err(|invalid| invalid.to_string())
            }
            Ok(_) => Err("another command".to_owned()),
            Err(error) => Err(error.to_string()),
        }
    }

    #[test]
    fn the_definition_is_consistent() {
        Cli::command().debug_assert();
    }

    #[test]
    fn run_is_implied_except_by_a_plain_word() {
        let explicit = plan("run http://a.test/ -c 3").unwrap();
        assert_eq!(plan("http://a.test/ -c 3").unwrap(), explicit);
        assert_eq!(plan("-c 3 http://a.test/").unwrap(), explicit);
        assert!(plan("dmeo").unwrap_err().contains("'demo'"));
        assert!(plan("a.test").unwrap_err().contains("begin it with http://"));
    }
}
