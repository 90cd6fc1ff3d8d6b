//! One machine, as the monitor sees it.
//!
//! [`InProcess`] samples from a thread of this process, which reads the machine directly or through a remote shell. The
//! agent is the same `InProcess` in a copy of plimsoll on the machine, with a [`Watcher`] here that relays to it.

mod in_process;
mod interface;
mod search;

pub use in_process::InProcess;
pub use interface::{Ending, Report, Watcher};
pub use search::{Search, cannot_watch};
