//! Every output, as a pure function of the saved result.
//!
//! `view` decides what is said about each kind of result, and builds a `document` of facts, tables, findings and
//! `chart`s. `render` draws that document as [`text`], [`html()`] or [`markdown()`], and knows nothing of results. The
//! exports and the [`classic`] reports have formats that others define, and read the result directly.

mod chart;
pub mod classic;
mod document;
mod escape;
mod export;
mod render;
mod series;
pub mod text;
mod view;

pub use export::hdr_log::hdr_log;
pub use export::junit::junit;
pub use export::{csv, prometheus};
use plimsoll_model::result::SavedResult;
pub use view::heading::subject;
pub use view::sections::workers::{clock_offset, unhealthy_first};

/// One HTML file with charts, which loads nothing from the network.
pub fn html(saved: &SavedResult) -> String {
    render::html::page(&view::document(&saved.result, saved.provenance.as_ref()))
}

/// The same report without charts, for a pull request.
pub fn markdown(saved: &SavedResult) -> String {
    render::markdown::page(&view::document(&saved.result, saved.provenance.as_ref()))
}
