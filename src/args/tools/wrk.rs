//! wrk's options, and wrk2's.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args};
use plimsoll_model::plan::{Header, Load, MOST_CONNECTIONS, Plan, Request, Target, Transport, Work};
use plimsoll_model::{Invalid, units};
use plimsoll_report::classic::wrk::Percentiles;

use super::OurArgs;
use crate::args::request::lua_script;

const MOST_THREADS: u64 = 1_024;

#[derive(Args)]
#[command(args_override_self = true, infer_long_args = true, disable_version_flag = true)]
#[command(version = concat!("4.1.0, as plimsoll ", env!("CARGO_PKG_VERSION"), " speaks it"), display_name = "wrk")]
pub struct WrkArgs {
    pub url: String,

    /// For the script's init
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,

    /// Connections to keep open, in all
    #[arg(short, long, value_name = "N", default_value = "10", value_parser = |text: &str| units::count_up_to(text, MOST_CONNECTIONS))]
    pub connections: u64,

    /// How long to send load: 30, 30s, 5m
    #[arg(short, long, value_name = "TIME", default_value = "10s", value_parser = units::positive_duration)]
    pub duration: Duration,

    /// Threads that send it
    #[arg(short, long = "threads", value_name = "N", default_value = "2", value_parser = |text: &str| units::count_up_to(text, MOST_THREADS))]
    pub thread_count: u64,

    /// A Lua script
    #[arg(short, long, value_name = "FILE")]
    script: Option<PathBuf>,

    /// A header, as 'Name: value'; repeatable
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,

    /// Print percentiles
    #[arg(short = 'L', long)]
    latency: bool,

    /// The limit for a request
    #[arg(short = 'T', long, value_name = "TIME", default_value = "2s", value_parser = units::positive_duration)]
    timeout: Duration,

    /// Send this many requests a second in all, as wrk2 does
    #[arg(short = 'R', long, value_parser = units::positive_rate)]
    rate: Option<f64>,

    /// With a rate, also print percentiles from when each request was sent
    #[arg(short = 'U', long = "u_latency")]
    uncorrected: bool,

    #[arg(short = 'B', long = "batch_latency", hide = true)]
    batch_latency: bool,

    /// Print the version
    #[arg(short, long, action = ArgAction::Version)]
    version: (),

    #[command(flatten)]
    pub ours: OurArgs,
}

impl WrkArgs {
    pub fn plan(&self) -> Result<Plan, Invalid> {
        if self.batch_latency {
            let cause = "each request of a pipeline is timed, and never a whole batch";
            return Err(
                Invalid::new(cause, "leave it out; the slowest requests are the batches' last").at("-B")
            );
        }
        if self.connections < self.thread_count {
            return Err(Invalid::new(
                "the number of connections must be >= threads",
                "raise -c, or lower -t",
            ));
        }
        let target: Target = self.url.parse()?;
        let mut headers = super::headers(&self.headers)?;
        // They are a table in wrk, so that the last of a name counts.
        let last = |index: &usize| !headers[index + 1..].iter().any(|later| later.is(headers[*index].name()));
        headers = (0..headers.len()).filter(last).map(|index| headers[index].clone()).collect();
        let request = Request { headers, ..Request::get(target) };
        let work = match &self.script {
            Some(path) => Work::Lua(lua_script(path, request, &self.url, &self.arguments, true)?),
            None if !self.arguments.is_empty() => {
                return Err(Invalid::new(
                    "there are words after the URL, and no script to take them",
                    "give one URL, or add -s",
                ));
            }
            None => Work::Request(bare(request)?),
        };
        let users = self.connections as u32;
        let load = self
            .rate
            .map_or(Load::users(users, self.duration), |rate| Load::rate(rate, users, self.duration));
        Ok(Plan { work, load, transport: Transport { timeout: self.timeout, ..self.ours.transport() } })
    }

    pub fn percentiles(&self) -> Percentiles {
        match (self.latency, self.uncorrected, self.rate) {
            (false, false, _) => Percentiles::None,
            (true, false, None) => Percentiles::Plain,
            (_, uncorrected, _) => Percentiles::Spectrum { uncorrected },
        }
    }
}

/// wrk adds no header but Host.
fn bare(mut request: Request) -> Result<Request, Invalid> {
    let implied = [
        ("Host", Some(request.target.authority().to_owned())),
        ("Authorization", request.target.basic_authorization()),
    ];
    for (name, value) in implied {
        if let Some(value) = value.filter(|_| !request.headers.iter().any(|header| header.is(name))) {
            request.headers.push(Header::new(name, &value)?);
        }
    }
    Ok(Request { verbatim: true, ..request })
}
