//! The command lines of wrk, ab and siege. Each has plimsoll's long options as well as its own.

mod ab;
mod common;
mod siege;
mod wrk;

pub use ab::AbArgs;
pub use siege::SiegeArgs;
pub use wrk::WrkArgs;

pub const NAMES: [&str; 3] = ["wrk", "ab", "siege"];
