//! Finds where the requests in flight are.
//!
//! Each tier's sockets show how many requests it holds, and how many of them await each of its backends. The rest are
//! inside it, and its threads show what they do there.

mod build;
mod counts;
mod graph;
mod replicas;
mod saved;
mod threads;

pub use build::{Sent, build};
pub use graph::{Call, Graph, Node, mean_count, processes};
pub use saved::saved;
pub use threads::Threads;
