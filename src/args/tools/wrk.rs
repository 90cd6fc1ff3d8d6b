//! The options of wrk, of wrk2, and of DeathStarBench's fork of wrk2.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgAction, Args, ValueEnum};
use plimsoll_files::Files;
use plimsoll_model::plan::{
    Arrivals, Header, Load, LoadModel, MAX_CONNECTIONS, Plan, Request, Target, Transport, Work,
};
use plimsoll_model::{Invalid, units};
use plimsoll_report::classic::wrk::Percentiles;

use super::common::{self, OurArgs};
use crate::args::request::lua_script;
use crate::args::settings::MAX_THREADS;
use crate::console;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Distribution {
    Fixed,
    Exp,
    #[value(hide = true)]
    Norm,
    #[value(hide = true)]
    Zipf,
}

#[derive(Args)]
#[command(args_override_self = true, infer_long_args = true, disable_version_flag = true)]
#[command(version = concat!("4.1.0, as plimsoll ", env!("CARGO_PKG_VERSION"), " speaks it"), display_name = "wrk")]
pub struct WrkArgs {
    /// An http:// or https:// URL
    pub url: String,

    /// Arguments for the script's init()
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,

    /// Connections to keep open, in total
    #[arg(short, long, value_name = "N", default_value = "10", value_parser = |text: &str| units::count_up_to(text, MAX_CONNECTIONS))]
    pub connections: u64,

    /// How long to send load: 30, 30s, 5m
    #[arg(short, long, value_name = "TIME", default_value = "10s", value_parser = units::positive_duration)]
    pub duration: Duration,

    /// Threads that send the load
    #[arg(short, long = "threads", value_name = "N", default_value = "2", value_parser = |text: &str| units::count_up_to(text, MAX_THREADS))]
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

    /// The timeout for a request
    #[arg(short = 'T', long, value_name = "TIME", default_value = "2s", value_parser = units::positive_duration)]
    timeout: Duration,

    /// Send this many requests per second in total, as wrk2 does
    #[arg(short = 'R', long, value_parser = units::positive_rate)]
    rate: Option<f64>,

    /// With a rate, the gaps between requests: equal, or exponential (Poisson arrivals)
    #[arg(short = 'D', long = "dist", value_name = "KIND")]
    distribution: Option<Distribution>,

    /// Print how many requests were sent
    #[arg(short = 'r', long = "requests")]
    pub prints_sent: bool,

    #[arg(short = 'S', long, hide = true)]
    separate: bool,

    #[arg(short = 'P', hide = true)]
    each_latency: bool,

    #[arg(short = 'p', hide = true)]
    running_p99: bool,

    /// With a rate, also print percentiles that are not corrected for coordinated omission
    #[arg(short = 'U', long = "u_latency")]
    uncorrected: bool,

    #[arg(short = 'B', long = "batch_latency", hide = true)]
    batch_latency: bool,

    /// Print the version
    // The aliases are abbreviations that wrk accepts, and that `--verbose` would make ambiguous.
    #[arg(short, long, aliases = ["v", "ve", "ver"], action = ArgAction::Version)]
    version: (),

    #[command(flatten)]
    pub ours: OurArgs,
}

impl WrkArgs {
    pub fn plan(&self, files: &Files) -> Result<Plan, Invalid> {
        self.refuse_unsupported()?;
        if self.connections < self.thread_count {
            return Err(Invalid::new(
                "the number of connections must be >= threads",
                "raise -c, or lower -t",
            ));
        }
        let target: Target = self.url.parse()?;
        let mut headers = common::headers(&self.headers)?;
        // wrk keeps headers in a table, so the last one of each name wins.
        let last = |index: &usize| !headers[index + 1..].iter().any(|later| later.is(headers[*index].name()));
        headers = (0..headers.len()).filter(last).map(|index| headers[index].clone()).collect();
        let request = Request { headers, ..Request::get(target) };
        let work = match &self.script {
            Some(path) => Work::Lua(lua_script(files, path, request, &self.url, &self.arguments, true)?),
            None if !self.arguments.is_empty() => {
                return Err(Invalid::new(
                    "there are arguments after the URL, and no script to take them",
                    "give one URL, or add -s",
                ));
            }
            None => Work::Request(bare(request)?),
        };
        let users = self.connections as u32;
        let mut load = self
            .rate
            .map_or(Load::users(users, self.duration), |rate| Load::rate(rate, users, self.duration));
        match (&mut load.model, self.distribution) {
            (LoadModel::Open { arrivals, .. }, Some(Distribution::Exp)) => {
                *arrivals = Arrivals::Poisson { seed: fastrand::u32(..).into() };
            }
            (_, Some(_)) if self.rate.is_none() => {
                console::note("-D has no effect without -R: each connection sends as fast as it is answered");
            }
            _ => {}
        }
        Ok(Plan { work, load, transport: Transport { timeout: self.timeout, ..self.ours.transport() } })
    }

    fn refuse_unsupported(&self) -> Result<(), Invalid> {
        let is_for_fork = self.distribution.is_some() || self.separate;
        let (option, cause, remedy) = if self.batch_latency {
            let cause = "each request of a pipeline is timed, and never a whole batch";
            ("-B", cause, "leave it out; the slowest requests are the batches' last")
        } else if matches!(self.distribution, Some(Distribution::Norm | Distribution::Zipf)) {
            ("-D", "norm and zipf are not supported", "use fixed or exp")
        } else if self.each_latency {
            ("-P", "the latency of each request is not kept", "save the histograms with --hdr-log FILE")
        } else if self.running_p99 {
            ("-p", "no file of the running p99 is written", "save each second's percentiles with --csv FILE")
        } else if is_for_fork && self.arguments.iter().any(|word| word.parse::<Target>().is_ok()) {
            ("the URLs", "only one can be given", "run one command for each, or list them in a plan")
        } else {
            return Ok(());
        };
        Err(Invalid::new(cause, remedy).at(option))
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
