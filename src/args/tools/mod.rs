//! The command lines of wrk, ab and siege. Each has our long options beside its own.

mod ab;
mod siege;
mod wrk;

pub use ab::AbArgs;
use clap::{Arg, Args};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{ConnectTo, Header, TlsOptions, Transport};
pub use siege::SiegeArgs;
pub use wrk::WrkArgs;

use super::{OutputArgs, SettingsArgs};

pub const NAMES: [&str; 3] = ["wrk", "ab", "siege"];

/// Two of ours have names that the tools use for something else.
#[derive(Args)]
#[command(mut_arg("threads", |own| renamed(own, "load-threads")), mut_arg("quiet", |own| renamed(own, "no-summary")))]
pub struct OurArgs {
    /// Connect elsewhere than the URL says, keeping its Host header and TLS name; repeatable
    #[arg(long, value_name = "HOST:PORT:TO_HOST:TO_PORT", help_heading = "Generator")]
    connect_to: Vec<ConnectTo>,
    #[command(flatten)]
    pub settings: SettingsArgs,
    #[command(flatten)]
    pub output: OutputArgs,
}

fn renamed(option: Arg, long: &'static str) -> Arg {
    option.short(None).long(long)
}

impl OurArgs {
    /// None of the three verifies a certificate, or resumes a session.
    fn transport(&self) -> Transport {
        let tls = TlsOptions { verify: false, resume: false, ..TlsOptions::default() };
        Transport { connect_to: self.connect_to.clone(), tls, ..Transport::default() }
    }
}

fn headers(written: &[String]) -> Result<Vec<Header>, Invalid> {
    written.iter().map(|header| header.parse().map_err(|invalid: Invalid| invalid.at("-H"))).collect()
}

fn basic(pair: &str) -> String {
    use base64::prelude::{BASE64_STANDARD, Engine as _};
    format!("Basic {}", BASE64_STANDARD.encode(pair.trim_start()))
}
