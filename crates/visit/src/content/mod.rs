//! Reading bodies. Nothing here runs unless a step needs what is in one.

pub(crate) mod assets;
mod body;
mod find;
mod html;
mod pattern;

pub(crate) use body::Body;
pub use body::LARGEST_BODY;
pub(crate) use find::{Match, Search};
pub(crate) use pattern::{Pattern, regex};
