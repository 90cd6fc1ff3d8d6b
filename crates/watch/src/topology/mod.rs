//! Finds which programs on one machine make up the stack. It only reads, and connects to nothing.
//!
//! The [`Topology`] holds what is known. [`front`] finds the program behind the target, [`backends`] finds what that
//! program talks to, and [`restarts`] follows programs that are replaced.

pub mod backends;
mod callers;
mod command;
pub mod descriptors;
pub mod edges;
pub mod front;
mod graph;
mod holders;
pub mod main_processes;
mod namespaces;
mod naming;
mod processes;
mod program;
pub mod restarts;
pub mod sockets;

pub use graph::{MAX_PROGRAMS, Topology};
pub use processes::{Identity, Owner, ProcessTable, Refresh, SUPERVISOR_NAME};
pub use program::{Endpoint, Program};
