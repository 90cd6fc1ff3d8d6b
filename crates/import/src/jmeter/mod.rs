//! A test as JMeter understands it, and what JMeter would do with it.
//!
//! The [`tree`] holds elements whose texts are in JMeter's [`syntax`]. [`lower`] applies its rules of scope and order,
//! and makes a draft.

mod dialects;
mod lower;
pub(crate) mod syntax;
pub(crate) mod tree;

pub(crate) use lower::lower;
