//! The agent: a copy of plimsoll that samples a remote machine from inside, with the code that samples this one.
//!
//! It answers one request at a time over its standard input and output, listens on no port, and ends when its input
//! does. [`launch`] finds or copies the binary, [`Agent`] is the connection to it, and [`serve`] is the other end.

mod client;
mod copy;
mod launch;
mod link;
mod protocol;
mod server;
#[cfg(all(test, target_os = "linux"))]
mod tests;

pub(crate) use client::Agent;
pub(crate) use launch::{launch, launch_without_shell};
pub(crate) use link::Link;
pub(crate) use protocol::PROCESS_NAME;
pub use server::serve;
