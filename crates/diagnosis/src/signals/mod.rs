//! Facts about a run that several rules use.

pub mod cpu;
pub mod generator;
pub mod load;
pub mod numbers;
pub mod observation;
pub mod peak;
pub mod queue;
pub mod server;
pub mod spacing;
pub mod steps;
