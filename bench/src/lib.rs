//! Races plimsoll against other load generators, counting at the server. docs/performance.md explains the method.
//!
//! A [`rows::Row`] names a workload and a target. Each [`contender::Contender`] turns it into a command line, and
//! runs against a [`server`] or an [`nginx`] of its own. [`race`] measures throughput, [`pacing`] evenness and
//! [`memory`] size, and [`report`] prints. [`sharing`] looks at plimsoll alone, for memory that its threads share.

#![cfg(target_os = "linux")]

mod args;
mod contender;
mod floor;
mod host;
mod memory;
mod nginx;
mod pacing;
mod process;
mod race;
mod report;
mod ring;
mod rows;
mod server;
mod sharing;
mod statistics;
mod totals;

use std::io::Write;

use anyhow::{Context, Result};
use clap::Parser;

use crate::args::{Args, Role};
use crate::contender::{Contender, Contenders};
use crate::host::Host;
use crate::rows::Goal;

pub fn main() -> Result<()> {
    let args = Args::parse();
    match &args.role {
        Some(Role::Floor { row, address }) => floor::run(row, *address),
        Some(Role::Supervised { command }) => process::exec_supervised(command),
        Some(Role::Sharing { cases }) if cases.is_empty() => sharing::run(&Vec::from_iter(sharing::CASES)),
        Some(Role::Sharing { cases }) => sharing::run(cases),
        None => benchmark(&args),
    }
}

fn benchmark(args: &Args) -> Result<()> {
    let Contenders { present, absent } = contender::select(&args.also, &args.only)?;
    let host = Host::prepare()?;
    let mut out = std::io::stdout();
    writeln!(out, "{}", host.describe())?;
    for row in args.rows() {
        let entered: Vec<&Contender> = present.iter().filter(|contender| contender.supports(row)).collect();
        let table = match &row.goal {
            Goal::Speed(target, schedule) => race::run(&host, row, &entered, args.schedule(*schedule))
                .map(|results| report::race(target, row.workload.score(), &results)),
            Goal::Pace(target) => pacing::run(&host, row, target.per_second, &entered, args.rounds)
                .map(|results| report::pacing(target, &results)),
            Goal::Memory(target) => {
                memory::run(&host, row, target, &entered).map(|results| report::memory(target, &results))
            }
        };
        let table = table.with_context(|| format!("row {} was not measured", row.name))?;
        write!(out, "\n{}: {}\n{table}", row.name, row.title)?;
        for peer in absent.iter().filter(|peer| peer.supports(row)) {
            writeln!(out, "  * {}: skipped, because it is not on PATH; {}", peer.name, peer.tool.remedy())?;
        }
    }
    Ok(())
}
