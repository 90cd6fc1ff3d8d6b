//! The types that the other crates share: what to run ([`plan`]) and what was measured ([`result`]).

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
