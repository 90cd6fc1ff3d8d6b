//! The command line. clap parses each group of options, and a method of the group then checks it as a whole.
//!
//! The doc comments of the fields are the text of `--help`, the man pages and the completions.

mod browser;
mod cli;
mod experiment;
mod fleet;
mod foreign;
mod load;
mod logs;
mod masked;
mod output;
mod replay;
mod request;
mod run;
mod settings;
mod study;
mod target;
mod tools;
mod transport;
mod trials;
mod watch;
mod watch_command;

pub use browser::pairs;
pub use cli::{Cli, Command, DemoArgs, ReportArgs, command_line, parse};
pub use experiment::{typed_options, variant_args};
pub use foreign::{ImportArgs, Source, is_pasted, sources};
pub use logs::LogArgs;
pub use masked::masked;
pub use output::{LoadOutputArgs, OutputArgs};
pub use run::RunArgs;
pub use study::{CapacityArgs, CompareArgs, SweepArgs, VariantArgs};
pub use target::{Test, is_file, with_context};
pub use tools::{AbArgs, SiegeArgs, WrkArgs};
pub use watch_command::WatchCommandArgs;
