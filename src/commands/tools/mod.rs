//! `plimsoll wrk`, `plimsoll ab` and `plimsoll siege`. Each prints its tool's report where that tool does, and then
//! our verdict on standard error.

mod ab;
mod common;
mod siege;
mod wrk;

pub use ab::ab;
pub use siege::siege;
pub use wrk::wrk;
