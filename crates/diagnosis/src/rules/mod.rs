//! The rules about trust, about rejected load, and about runs without a limit. Each is a pure function that returns
//! at most one finding.

pub mod access_log;
pub mod generator;
pub mod host;
pub mod logins;
pub mod memory;
pub mod no_limit;
pub mod rejections;
pub mod responses;
pub mod samples;
pub mod stalls;
pub mod workers;
