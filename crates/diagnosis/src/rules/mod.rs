//! The rules. Each is a pure function that gives at most one finding. docs/findings.md describes them.

pub mod access_log;
pub mod connections;
pub mod cpu;
pub mod generator;
pub mod host;
pub mod limits;
pub mod logins;
pub mod queueing;
pub mod resources;
pub mod responses;
pub mod samples;
pub mod stalls;
pub mod workers;
