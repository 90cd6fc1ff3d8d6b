//! The commands, and how the arguments are turned into one.

use std::ffi::OsString;

use clap::{Args, CommandFactory, FromArgMatches as _, Parser, Subcommand};

use super::foreign::ImportArgs;
use super::logs::LogArgs;
use super::output::{LoadOutputArgs, OutputArgs};
use super::run::RunArgs;
use super::settings::SettingsArgs;
use super::study::{CapacityArgs, CompareArgs, SweepArgs};
use super::tools::{self, AbArgs, SiegeArgs, WrkArgs};
use super::watch_command::WatchCommandArgs;
use crate::verbose;

const EXAMPLES: &str = "\
Examples:
  plimsoll http://127.0.0.1:8080/                 a light check
  plimsoll http://127.0.0.1:8080/ -c 50 -d 30s    50 virtual users, each waiting for its response
  plimsoll http://127.0.0.1:8080/ -r 2k -d 1m --require 'p99<200ms' --json result.json
  plimsoll http://127.0.0.1:8080/ --page -c 10    a page and its assets
  plimsoll plan.yaml                              a plan
  plimsoll test.jmx --base http://127.0.0.1:8080  a JMeter or Taurus plan, a HAR or a list of URLs
  plimsoll wrk -t4 -c50 -d60s http://127.0.0.1/   the command line of wrk, ab or siege

Exit status:
  0    every requirement was met
  1    a requirement failed, or the result is invalid or could not be saved
  2    bad input; nothing was sent
  130  interrupted; the result so far was written";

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
    /// Measure a range of users or rates: where throughput stops rising, where errors start, and recovery from overload
    #[command(allow_negative_numbers = true)]
    Sweep(Box<SweepArgs>),
    /// Find which variant is faster, by how much, and whether the difference is noise
    #[command(allow_negative_numbers = true)]
    Compare(Box<CompareArgs>),
    /// Watch the server while another tool sends the load, and find what limits it
    Watch(Box<WatchCommandArgs>),
    /// Find the real peak and the mix of requests in an access log, and write a plan with that mix
    Traffic(Box<LogArgs>),
    /// Make the summary or any report from a result that --json saved
    Report(Box<ReportArgs>),
    /// Convert another tool's plan to a plimsoll plan, and print it. Nothing is sent
    Import(Box<ImportArgs>),
    /// Run as wrk: its options, Lua scripts and report
    Wrk(Box<WrkArgs>),
    /// Run as ab: its options and report
    Ab(Box<AbArgs>),
    /// Run as siege: its options, URL lists, siegerc and report
    Siege(Box<SiegeArgs>),
    /// Find the capacity of a built-in server
    Demo(Box<DemoArgs>),
    /// Print a shell completion script
    Completions { shell: clap_complete::Shell },
    /// Write the man pages into a folder
    Manual { folder: std::path::PathBuf },
    /// Run a command of an experiment, and stop its processes when standard input ends
    #[command(hide = true)]
    Supervise,
    /// Run the demo server
    #[command(hide = true)]
    DemoServer,
    /// Generate load for a controller, which talks to it over standard input and output
    #[command(hide = true, arg = verbose::option())]
    Worker,
    /// Sample this machine for another plimsoll, which talks to it over standard input and output
    #[command(hide = true)]
    WatchAgent {
        /// The build of that plimsoll
        #[arg(long)]
        build: String,
    },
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
pub fn command_line() -> Vec<OsString> {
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

pub struct Invocation {
    pub command: Command,
    pub verbose: bool,
}

pub fn parse(mut words: Vec<OsString>) -> Result<Invocation, clap::Error> {
    if words.get(1).is_some_and(|first| implies_run(&first.to_string_lossy())) {
        words.insert(1, "run".into());
    }
    let matches = Cli::command().try_get_matches_from(words)?;
    let mut command = Cli::from_arg_matches(&matches)?.command;
    let (_, own) = matches.subcommand().expect("clap requires a command");
    if let Command::Ab(args) = &mut command {
        args.apply_order(own);
    }
    Ok(Invocation { command, verbose: verbose::is_given(own) })
}

/// A plain word is read as a command, so that a misspelt one is corrected rather than read as a target.
fn implies_run(first: &str) -> bool {
    let is_word = first.bytes().all(|byte| byte.is_ascii_alphabetic()) && first != "localhost";
    !is_word
        && !["-h", "--help", "-V", "--version"].contains(&first)
        && Cli::command().find_subcommand(first).is_none()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn invocation(line: &str) -> Result<Invocation, clap::Error> {
        parse(["plimsoll"].into_iter().chain(line.split(' ')).map(OsString::from).collect())
    }

    fn plan(line: &str) -> Result<plimsoll_model::plan::Plan, String> {
        let context = plimsoll_runner::Context::new(crate::console::Messages);
        match invocation(line).map(|invocation| invocation.command) {
            Ok(Command::Run(args)) => {
                args.test(&context).map(|test| test.plan).map_err(|invalid| invalid.to_string())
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
    fn verbose_is_ours_except_in_siege() {
        let url = "http://a.test/";
        for command in ["run", "capacity", "sweep", "compare", "traffic", "report", "import", "wrk", "ab"] {
            assert!(invocation(&format!("{command} --verbose {url}")).unwrap().verbose, "{command}");
        }
        for line in [
            "--verbose a.yaml",
            "demo --verbose",
            "watch --verbose -- ab",
            "worker --verbose",
            "siege --log-events",
        ] {
            assert!(invocation(line).unwrap().verbose, "{line}");
        }
        for line in ["a.yaml", "siege -v", "siege --verbose", "ab -v 2 a.test/", "completions bash"] {
            assert!(!invocation(line).unwrap().verbose, "{line}");
        }
        for line in ["wrk -v", "wrk --ver", "wrk --version"] {
            assert_eq!(invocation(line).err().unwrap().kind(), clap::error::ErrorKind::DisplayVersion);
        }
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
