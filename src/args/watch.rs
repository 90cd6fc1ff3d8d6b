//! What is watched while the load runs.

use clap::{ArgGroup, Args};
use plimsoll_formats::access_log::Format;
use plimsoll_watch::{Options, WatchTarget};

use super::logs::{FORMAT_HELP, LOG_OPTIONS};

#[derive(Args)]
#[command(next_help_heading = "Watching", group = ArgGroup::new(LOG_OPTIONS).multiple(true))]
pub struct WatchArgs {
    /// Also watch pid:N, a process by name, or ssh://[user@]host[:port]; repeatable. A local target is found
    /// without it; none turns that off
    #[arg(long, value_name = "WHAT")]
    watch: Vec<WatchTarget>,

    /// Set the server's own counts beside ours; repeatable. It is looked for on the machines watched over SSH,
    /// then here
    #[arg(long, value_name = "FILE", group = LOG_OPTIONS)]
    access_log: Vec<String>,

    #[arg(long, value_name = "FORMAT", help = FORMAT_HELP, allow_hyphen_values = true, requires = LOG_OPTIONS)]
    pub log_format: Option<Format>,

    /// Look in this log for limits that the server met; repeatable [default: those that it holds open]
    #[arg(long, value_name = "FILE")]
    error_log: Vec<String>,
}

impl WatchArgs {
    pub fn options(&self) -> Options {
        self.access_log.iter().chain(&self.error_log).for_each(|log| crate::inputs::note(log.as_ref()));
        Options {
            wanted: self.watch.clone(),
            access_logs: self.access_log.clone(),
            log_format: self.log_format.clone(),
            error_logs: self.error_log.clone(),
            ..Options::default()
        }
    }
}
