//! Decides what is said about a result. Every heading, label and sentence of a report is here.
//!
//! Each kind of result has a module that builds its [`Document`], from the `sections` and `charts` that kinds share.

pub mod accounting;
pub mod capacity;
pub mod capacity_each;
mod charts;
pub mod compare;
mod format;
pub mod heading;
pub mod progress;
pub mod run;
pub mod sections;
pub mod sweep;
pub mod traffic;
pub mod watch;

use plimsoll_model::result::{AnyResult, Provenance};

use crate::document::Document;

pub fn document(result: &AnyResult, provenance: Option<&Provenance>) -> Document {
    let document = match result {
        AnyResult::Run(result) => run::document(result, provenance),
        AnyResult::Capacity(result) => capacity::document(result, provenance),
        AnyResult::CapacityEach(result) => capacity_each::document(result, provenance),
        AnyResult::Sweep(result) => sweep::document(result, provenance),
        AnyResult::Compare(result) => compare::document(result, provenance),
        AnyResult::Traffic(result) => traffic::document(result, provenance),
        AnyResult::Watch(result) => watch::document(result, provenance),
    };
    let saved_at = || format::timestamp(provenance?.ended_at?);
    Document { started_at: document.started_at.or_else(saved_at), ..document }
}
