//! The rules, each a pure function of the measurement. docs/findings.md explains them.

pub mod access_log;
pub mod connections;
pub mod cpu;
pub mod generator;
pub mod host;
pub mod limits;
pub mod logins;
pub mod resources;
pub mod responses;
pub mod samples;
pub mod stalls;
pub mod waiting;
pub mod workers;
