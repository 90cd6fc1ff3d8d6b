//! How to run a plan, as opposed to what it asks for.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use plimsoll_model::sample::Sampling;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default)]
pub struct Options {
    /// In each process. Chosen from the cores, the target and the load when not given. Never more than there are
    /// connections.
    pub threads: Option<u32>,
    pub io: Io,
    /// Setting it ends the run within a few hundredths of a second, with the result so far.
    pub interrupt: Arc<AtomicBool>,
    /// What [`Observer::samples`](crate::Observer::samples) is given.
    pub sampling: Sampling,
}

/// The I/O driver.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Io {
    /// io_uring where it works, else polling.
    #[default]
    Auto,
    Uring,
    Poll,
}
