//! Reading bodies. Nothing here runs unless a step needs what is in one.

pub(crate) mod assets;
mod body;
mod charset;
mod coding;
mod end_tags;
mod find;
mod html;
mod json;
pub(crate) mod link;
mod pattern;

pub(crate) use body::{Body, Sent};
pub use coding::LARGEST_BODY;
pub(crate) use find::{ALL, Match, Search};
pub(crate) use pattern::{Pattern, regex};
