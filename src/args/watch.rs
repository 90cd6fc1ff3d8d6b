//! What is watched while the load runs.

use clap::{ArgGroup, Args};
use plimsoll_files::Files;
use plimsoll_formats::access_log::Format;
use plimsoll_watch::{Connections, Options, WatchTarget};

use super::logs::{FORMAT_HELP, LOG_OPTIONS};
use crate::console;

#[derive(Args)]
#[command(next_help_heading = "Watching", group = ArgGroup::new(LOG_OPTIONS).multiple(true))]
pub struct WatchArgs {
    /// Also watch pid:N, a process by name, docker://NAME, ssh://[user@]host[:port] or
    /// kubernetes://NAMESPACE/SELECTOR; repeatable. A server on this machine is watched by default; `none` turns that off
    #[arg(long, value_name = "WHAT")]
    watch: Vec<WatchTarget>,

    /// Read other machines and pods through a shell only, which sees less, and run no copy of plimsoll there
    #[arg(long)]
    no_agent: bool,

    /// Compare the counts in the server's access log with plimsoll's; repeatable. The file is looked for on the other
    /// machines and pods that are watched, then on this one
    #[arg(long, value_name = "FILE", group = LOG_OPTIONS)]
    access_log: Vec<String>,

    #[arg(long, value_name = "FORMAT", help = FORMAT_HELP, allow_hyphen_values = true, requires = LOG_OPTIONS)]
    pub log_format: Option<Format>,

    /// Search this log for limits that the server reached; repeatable [default: the logs that the server has open]
    #[arg(long, value_name = "FILE")]
    error_log: Vec<String>,
}

impl WatchArgs {
    pub fn options(&self, files: &Files) -> Options {
        self.access_log.iter().chain(&self.error_log).for_each(|log| files.add_input(log.as_ref()));
        Options {
            targets: self.watch.clone(),
            access_logs: self.access_log.clone(),
            log_format: self.log_format.clone(),
            error_logs: self.error_log.clone(),
            connections: Connections::new(!self.no_agent, console::note),
        }
    }
}
