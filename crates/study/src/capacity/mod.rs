//! Finds the highest arrival rate that meets the requirements.

mod attempt;
mod bracket;
pub mod each;
#[cfg(test)]
mod each_tests;
mod result;
mod search;
mod settings;
mod single;
#[cfg(test)]
mod tests;
mod timing;

pub(crate) use settings::RESOLUTION;
pub use settings::Settings;
pub use single::search;
