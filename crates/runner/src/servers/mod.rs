//! Starts the servers of an experiment or of the demo, and stops them whatever happens.
//!
//! Both run the current program again: it must call [`supervise`] for the argument `supervise`, and [`demo::serve`]
//! for `demo-server`.

pub mod demo;
pub(crate) mod descendants;
mod output_log;
pub(crate) mod port;
mod server;
mod shell;
mod supervisor;

pub(crate) use output_log::OutputLog;
pub(crate) use server::{Launcher, Server};
pub use supervisor::supervise;
