//! Formats for other programs, one in each file.

pub mod csv;
pub mod hdr_log;
pub mod junit;
pub mod prometheus;
mod runs;
