//! The facts and tables that several kinds of result share.

pub mod crash;
pub mod host;
pub mod latency;
pub mod logs;
pub mod metrics;
pub mod reproduce;
pub mod requests;
pub mod server;
pub mod steps;
pub mod trials;
pub mod verdict;
pub mod workers;
