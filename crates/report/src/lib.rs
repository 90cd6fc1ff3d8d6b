//! Every output, as a pure function of the saved result.
//!
//! `view` decides what a page says about each kind of result, as sentences, tables and `chart`s; [`html()`] and
//! [`markdown()`] only set that in their own form. [`text`] is briefer, for a terminal, and shares `words` and `table`s
//! with the pages. The other outputs are read straight from the result.

mod chart;
pub mod classic;
pub mod csv;
mod hdr_log;
mod html;
mod junit;
mod markdown;
pub mod prometheus;
mod table;
pub mod text;
mod view;
mod words;
pub mod workers;

pub use hdr_log::hdr_log;
pub use html::html;
pub use junit::junit;
pub use markdown::markdown;
use plimsoll_model::result::{AnyResult, Measurement};
pub use words::setup::subject;

/// Writes out the control characters of a finished document, so that none can come in by a way that was overlooked.
fn printable_lines(document: &str) -> String {
    let line =
        |line| plimsoll_model::show::printable(line).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}") + "\n";
    document.split_terminator('\n').map(line).collect()
}

/// The runs that stand for a result, each with the name of its variant if it has one.
fn leading_runs(result: &AnyResult) -> Vec<(&str, &Measurement)> {
    let runs = match result {
        AnyResult::Run(run) => vec![("", Some(run))],
        AnyResult::Capacity(result) => vec![("", result.at_capacity.as_ref())],
        AnyResult::Sweep(result) => vec![("", result.at_peak.as_ref())],
        AnyResult::Watch(_) | AnyResult::Traffic(_) => Vec::new(),
        AnyResult::Compare(result) => {
            result.variants.iter().map(|each| (&*each.name, each.typical.as_ref())).collect()
        }
    };
    runs.into_iter().filter_map(|(name, run)| Some((name, &run?.measurement))).collect()
}
