//! The arguments of `plimsoll watch`.

use std::ffi::OsString;

use clap::Args;
use plimsoll_model::Invalid;
use plimsoll_model::requirement::Requirement;
use plimsoll_runner::external::Destination;
use plimsoll_watch::WatchTarget;

use super::output::OutputArgs;
use super::watch::WatchArgs;

#[derive(Args)]
#[command(after_help = "\
Examples:
  plimsoll watch --access-log /var/log/nginx/access.log -- ab -k -c 50 -t 20 http://127.0.0.1/
  plimsoll watch --target 8080 --watch ssh://web1 -- jmeter -n -t plan.jmx")]
pub struct WatchCommandArgs {
    /// Where the load goes [default: the first URL in the command]
    #[arg(long, visible_aliases = ["url", "port"], value_name = "URL|PORT")]
    target: Option<String>,

    /// The tool that sends the load, and its arguments
    #[arg(last = true, required = true, value_name = "COMMAND")]
    pub command: Vec<OsString>,

    #[command(flatten)]
    pub watch: WatchArgs,

    /// Exit with 1 unless this requirement is met: 'trusted' or, with an access log, 'errors<0.1%' or 'rate>1000'; repeatable
    #[arg(long = "require", value_name = "CONDITION", help_heading = "Result")]
    pub requirements: Vec<Requirement>,

    #[command(flatten)]
    pub output: OutputArgs,
}

impl WatchCommandArgs {
    /// None when it is not known, and processes or machines are named instead.
    pub fn target(&self, wanted: &[WatchTarget]) -> Result<Option<Destination>, Invalid> {
        if wanted.contains(&WatchTarget::Nothing) {
            return Err(Invalid::new("--watch none leaves this command nothing to do", "leave it out"));
        }
        if let Some(target) = &self.target {
            return target.parse().map(Some).map_err(|invalid: Invalid| invalid.at("--target"));
        }
        match Destination::in_command(&self.command) {
            None if wanted.is_empty() => Err(Invalid::new(
                "the command holds no URL, so the server to watch is not known",
                "give its URL or port with --target, or name it with --watch",
            )),
            found => Ok(found),
        }
    }
}
