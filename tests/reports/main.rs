//! End-to-end tests of all that people and tools are shown: the files, the live view and the metrics.
//!
//! The results come from real runs of each command, made once for all the tests.

#[path = "../support/mod.rs"]
mod support;

mod accounting;
mod agreement;
mod bad_input;
mod browser;
mod chromium;
mod forms;
mod live;
mod metrics;
mod released;
mod replacing;
mod samples;
