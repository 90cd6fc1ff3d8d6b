//! Finds which programs on one machine make up the stack. It only reads, and connects to nothing.
//!
//! The [`Topology`] holds what is known. [`front`] finds the program at the target, [`published`] the one behind it if
//! the port is published, [`backends`] what they talk to, and [`restarts`] follows programs that are replaced.

pub mod backends;
mod callers;
mod command;
pub mod copies;
pub mod descriptors;
pub mod docker;
pub mod edges;
pub mod front;
mod graph;
mod holders;
pub mod main_processes;
mod namespaces;
mod naming;
mod owners;
mod processes;
mod program;
pub mod published;
pub mod restarts;
mod route;
mod route_search;
pub mod sockets;
mod target;

pub use graph::{MAX_PROGRAMS, Topology};
pub use processes::{Identity, Owner, ProcessTable, Refresh, SUPERVISOR_NAME};
pub use program::{Endpoint, Program};
