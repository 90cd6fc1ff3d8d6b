//! The command line.

use std::ffi::OsString;
use std::net::SocketAddrV4;
use std::time::Duration;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Parser, Subcommand, value_parser};

use crate::rows::{ROWS, Row, Schedule};
use crate::sharing::{CASES, Case};

/// Races plimsoll against wrk, ab, h2load, oha and k6, counting at the server.
#[derive(Parser)]
#[command(bin_name = "bench/run", disable_help_subcommand = true)]
pub struct Args {
    /// The rows to measure [default: all]
    #[arg(value_name = "ROW", value_parser = row_by_name())]
    rows: Vec<&'static Row>,

    /// Slices that each contender gets in a race; more give narrower intervals [default: 24; 9 for crowd; 12 against nginx]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(5..=500))]
    cycles: Option<u32>,

    /// Length of a slice in milliseconds [default: 70; 200 for crowd and against nginx]
    #[arg(long, value_name = "MS", value_parser = value_parser!(u64).range(30..=5000))]
    slice: Option<u64>,

    /// Runs that each contender gets in the pacing row
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = value_parser!(u32).range(1..=500))]
    pub rounds: u32,

    /// One more plimsoll contender: another binary, other flags or both, split at spaces. Repeatable
    ///
    /// For example: --also 'old=../old/plimsoll --io uring' --also 'unwatched=--watch none'
    #[arg(long, value_name = "NAME=[BINARY] [FLAGS]")]
    pub also: Vec<String>,

    /// Of the standard contenders, run only these: uring, poll, wrk, ab, h2load, oha, k6, floor, control
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    pub only: Vec<String>,

    #[command(subcommand)]
    pub role: Option<Role>,
}

/// What this program does instead of a race. The hidden roles are those of its own child processes.
#[derive(Subcommand)]
pub enum Role {
    /// List the memory that two of plimsoll's threads share under load; needs valgrind
    Sharing {
        /// The loads to trace [default: all]
        #[arg(value_name = "LOAD", value_parser = case_by_name())]
        cases: Vec<&'static Case>,
    },
    #[command(hide = true)]
    Floor {
        #[arg(value_parser = row_by_name())]
        row: &'static Row,
        address: SocketAddrV4,
    },
    #[command(hide = true)]
    Supervised {
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

impl Args {
    pub fn rows(&self) -> Vec<&'static Row> {
        if self.rows.is_empty() { ROWS.iter().collect() } else { self.rows.clone() }
    }

    /// A row's schedule, with the options applied.
    pub fn schedule(&self, default: Schedule) -> Schedule {
        Schedule {
            cycles: self.cycles.unwrap_or(default.cycles),
            slice: self.slice.map_or(default.slice, Duration::from_millis),
            ..default
        }
    }
}

fn case_by_name() -> impl TypedValueParser<Value = &'static Case> {
    PossibleValuesParser::new(CASES.iter().map(|case| case.name))
        .try_map(|name| CASES.iter().find(|case| case.name == name).ok_or("no such load"))
}

fn row_by_name() -> impl TypedValueParser<Value = &'static Row> {
    PossibleValuesParser::new(ROWS.iter().map(|row| PossibleValue::new(row.name).help(row.title)))
        .try_map(|name| ROWS.iter().find(|row| row.name == name).ok_or("no such row"))
}
