//! The vocabulary that every other crate shares: what to run ([`plan`]) and what came of it ([`result`]).

mod invalid;
pub mod plan;
pub mod requirement;
pub mod result;
pub mod sample;
pub mod secrets;
pub mod show;
pub mod units;
pub mod wrk;

pub use invalid::Invalid;
pub use plimsoll_metrics::{Histogram, histogram};
