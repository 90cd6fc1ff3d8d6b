//! End-to-end tests of watching: what is found, what is refused, and what is kept when something goes away.
//!
//! They assert what holds on a busy machine. Whether each bottleneck is named needs an idle one, and is scored by
//! `verdicts/run`.
#![cfg(target_os = "linux")]

#[path = "../support/mod.rs"]
mod support;

mod command;
mod containers;
mod local;
mod logging;
mod pods;
mod remote;
mod stacks;
