//! What the three modes share.

use clap::{Arg, Args};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{ConnectTo, Header, TlsOptions, Transport};

use crate::args::output::OutputArgs;
use crate::args::settings::SettingsArgs;

// plimsoll's own options. Two of them have names that the tools use for something else.
#[derive(Args)]
#[command(mut_arg("threads", |own| renamed(own, "load-threads")), mut_arg("quiet", |own| renamed(own, "no-summary")))]
pub struct OurArgs {
    /// Connect to another host or port, keeping the URL's Host header and TLS name; repeatable
    #[arg(long, value_name = "HOST:PORT:TO_HOST:TO_PORT", help_heading = "Load generator")]
    connect_to: Vec<ConnectTo>,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

pub(super) fn renamed(option: Arg, long: &'static str) -> Arg {
    option.short(None).long(long)
}

impl OurArgs {
    /// None of the three verifies a certificate, or resumes a session.
    pub(super) fn transport(&self) -> Transport {
        let tls = TlsOptions { verify: false, resume: false, ..TlsOptions::default() };
        Transport { connect_to: self.connect_to.clone(), tls, ..Transport::default() }
    }
}

pub(super) fn headers(written: &[String]) -> Result<Vec<Header>, Invalid> {
    written.iter().map(|header| header.parse().map_err(|invalid: Invalid| invalid.at("-H"))).collect()
}

pub(super) fn basic_auth(pair: &str) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    format!("Basic {}", BASE64_STANDARD.encode(pair.trim_start()))
}
