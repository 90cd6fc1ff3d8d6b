//! `--verbose`: prints the `tracing` events of every crate to standard error.

use std::io;

use clap::{Arg, ArgAction, ArgMatches};
use plimsoll_model::secrets;
use tracing::Level;
use tracing_subscriber::fmt::time::Uptime;

use crate::console;

/// The option's id. siege has a `verbose` of its own.
pub const ID: &str = "debug_events";

pub fn option() -> Arg {
    let help = "Log what plimsoll is doing to standard error, and show progress as plain lines";
    Arg::new(ID).long("verbose").action(ArgAction::SetTrue).help(help)
}

/// False for a command that does not have the option.
pub fn is_given(matches: &ArgMatches) -> bool {
    matches!(matches.try_get_one(ID), Ok(Some(true)))
}

pub fn enable() {
    tracing_subscriber::fmt()
        .with_max_level(Level::DEBUG)
        .with_timer(Uptime::default())
        .with_writer(EventLine::default)
        .init();
    tracing::debug!(version = env!("CARGO_PKG_VERSION"), "started");
}

/// Collects one event and prints it when dropped, so that no secret is split between two writes.
#[derive(Default)]
struct EventLine(Vec<u8>);

impl io::Write for EventLine {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for EventLine {
    fn drop(&mut self) {
        // An event may come before a plan's secrets are known, so values are masked by their names as well.
        let line = String::from_utf8_lossy(&self.0);
        console::line(&secrets::mask_fields(&secrets::mask(line.trim())));
    }
}
