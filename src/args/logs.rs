//! The arguments of `traffic`.

use std::path::PathBuf;

use clap::Args;
use plimsoll_formats::access_log::{Format, PlanOptions, Time, Window};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Target;

use super::output::OutputArgs;

pub(super) const FORMAT_HELP: &str = "The access log's format, if it is not recognised: the string of nginx's \
                                      log_format or Apache's LogFormat, or the whole directive";
/// The group of the options that name an access log.
pub(super) const LOG_OPTIONS: &str = "log_options";

#[derive(Args)]
pub struct LogArgs {
    /// Access logs of a web server, proxy, load balancer or CDN, plain or gzip. - is standard input
    #[arg(value_name = "LOG", required = true)]
    pub logs: Vec<PathBuf>,
    #[command(flatten)]
    pub window: WindowArgs,

    #[arg(long, value_name = "FORMAT", help = FORMAT_HELP, allow_hyphen_values = true)]
    pub log_format: Option<Format>,

    /// Write a plan with the log's mix of requests. With -, it goes to standard output
    #[arg(long, value_name = "FILE", help_heading = "Plan")]
    pub plan: Option<PathBuf>,

    /// Where the plan sends its load
    #[arg(long, value_name = "URL", requires = "plan", help_heading = "Plan")]
    base: Option<String>,

    /// The maximum number of URLs in the plan; a sample represents the rest
    #[arg(long, value_name = "N", default_value = "100", requires = "plan", help_heading = "Plan")]
    #[arg(value_parser = clap::value_parser!(u16).range(2..=1_000))]
    urls: u16,

    /// Keep query values that look like secrets in the plan
    #[arg(long, requires = "plan", help_heading = "Plan")]
    keep_secrets: bool,

    #[command(flatten)]
    pub output: OutputArgs,
}

/// The part of a log to use.
#[derive(Args)]
pub struct WindowArgs {
    /// Ignore the log before this time, such as '2026-03-01 12:00' (UTC) or 2026-03-01T12:00+01:00
    #[arg(long, value_name = "TIME", value_parser = time)]
    from: Option<Time>,

    /// Ignore the log from this time on
    #[arg(long, value_name = "TIME", value_parser = time)]
    until: Option<Time>,
}

impl WindowArgs {
    pub fn window(&self) -> Result<Window, Invalid> {
        if self.from.zip(self.until).is_some_and(|(from, until)| from.seconds >= until.seconds) {
            return Err(Invalid::new("--until is not later than --from", "give the earlier time to --from"));
        }
        Ok(Window { from: self.from, until: self.until })
    }
}

impl LogArgs {
    pub fn plan_options(&self) -> Result<Option<PlanOptions>, Invalid> {
        let Some(file) = &self.plan else { return Ok(None) };
        Ok(Some(PlanOptions {
            file: file.display().to_string(),
            base: self.base.as_deref().map(origin).transpose().map_err(|invalid| invalid.at("--base"))?,
            max_urls: self.urls.into(),
            keep_secrets: self.keep_secrets,
        }))
    }
}

fn origin(text: &str) -> Result<Target, Invalid> {
    let base: Target = text.parse()?;
    if base.path_and_query() != "/" || base.basic_authorization().is_some() {
        return Err(Invalid::new(
            format!("{base} is more than an origin"),
            "give only the scheme, host and port",
        ));
    }
    Ok(base)
}

fn time(text: &str) -> Result<Time, Invalid> {
    Time::parse(text)
        .ok_or_else(|| Invalid::new("it is not a time", "write it like 2026-03-01 or 2026-03-01T12:00+01:00"))
}
