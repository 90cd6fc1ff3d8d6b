//! The arguments of `plimsoll watch`.

use std::ffi::OsString;
use std::fmt;
use std::net::{SocketAddr, ToSocketAddrs};
use std::str::FromStr;

use clap::Args;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Target;
use plimsoll_model::requirement::{Condition, Metric, Requirement};
use plimsoll_watch::WatchTarget;

use super::OutputArgs;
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

    /// Exit with 1 unless this holds: 'trusted' or, with an access log, 'errors<0.1%' or 'rate>1000'; repeatable
    #[arg(long = "require", value_name = "CONDITION", help_heading = "Result")]
    requirements: Vec<Requirement>,

    #[command(flatten)]
    pub output: OutputArgs,
}

/// Where another tool's load goes.
#[derive(Debug, PartialEq, Eq)]
pub struct Destination {
    host: String,
    port: u16,
}

impl FromStr for Destination {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        if !text.bytes().all(|byte| byte.is_ascii_digit()) {
            return text.parse().map(|url: Target| Self { host: url.host(), port: url.port() });
        }
        match text.parse() {
            Ok(port @ 1..) => Ok(Self { host: "localhost".to_owned(), port }),
            _ => Err(Invalid::new(
                format!("{text:?} is not a port"),
                "give a number from 1 to 65535, or a URL",
            )),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { host, port } = self;
        if host.contains(':') { write!(f, "[{host}]:{port}") } else { write!(f, "{host}:{port}") }
    }
}

impl Destination {
    pub fn addresses(&self) -> Result<Vec<SocketAddr>, Invalid> {
        (self.host.as_str(), self.port).to_socket_addrs().map(Vec::from_iter).map_err(|_| {
            let cause = format!("{:?} has no address", self.host);
            Invalid::new(cause, "check the name, or give the server's address with --target")
        })
    }
}

impl WatchCommandArgs {
    /// None when it is not known, and processes or machines are named instead.
    pub fn target(&self) -> Result<Option<Destination>, Invalid> {
        let wanted = self.watch.options().wanted;
        if wanted.contains(&WatchTarget::Nothing) {
            return Err(Invalid::new("--watch none leaves this command nothing to do", "leave it out"));
        }
        if let Some(target) = &self.target {
            return target.parse().map(Some).map_err(|invalid: Invalid| invalid.at("--target"));
        }
        // The command may be a script given to a shell as one word.
        let words = self
            .command
            .iter()
            .filter_map(|word| word.to_str())
            .flat_map(|word| word.split([' ', '\'', '"']));
        let mut urls = words.filter(|word| word.starts_with("http://") || word.starts_with("https://"));
        match urls.find_map(|url| url.parse().ok()) {
            None if wanted.is_empty() => Err(Invalid::new(
                "the command holds no URL, so the server to watch is not known",
                "give its URL or port with --target, or name it with --watch",
            )),
            found => Ok(found),
        }
    }

    /// Refuses those that nothing here measures.
    pub fn requirements(&self) -> Result<&[Requirement], Invalid> {
        let has_log = !self.watch.options().access_logs.is_empty();
        for requirement in &self.requirements {
            let (cause, remedy) = match requirement.condition {
                _ if requirement.timing.is_monitored() => {
                    ("another tool's run is judged only at its end", "leave out the window and 'else stop'")
                }
                Condition::Bound { metric: Metric::Bytes | Metric::ByteRate | Metric::Users, .. } => {
                    ("only the tool knows this", "leave it out, or send the load with plimsoll run")
                }
                Condition::Bound {
                    metric: Metric::Latency(_) | Metric::Stdev | Metric::FirstByte | Metric::Connect,
                    ..
                } => {
                    ("only the tool knows its latencies", "leave it out, or send the load with plimsoll run")
                }
                Condition::Bound { .. } if !has_log => ("nothing counts the requests", "add --access-log"),
                _ => continue,
            };
            return Err(Invalid::new(cause, remedy).at(format!("--require {requirement}")));
        }
        Ok(&self.requirements)
    }
}
