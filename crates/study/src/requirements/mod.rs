//! Whether a run met its requirements.

mod bound;
mod errors;
pub mod judge;
mod latency;
pub mod monitor;
#[cfg(test)]
mod monitor_tests;
mod outcome;
#[cfg(test)]
mod tests;
mod window;
mod windowed;
