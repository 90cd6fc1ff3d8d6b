//! Stops waiting for remote commands.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Is set by the user's interrupt, or by [`cancel`](Self::cancel) on any clone.
#[derive(Clone)]
pub struct Cancellation {
    interrupted: Arc<AtomicBool>,
    cancelled: Arc<AtomicBool>,
}

impl Cancellation {
    pub fn new(interrupted: Arc<AtomicBool>) -> Self {
        Self { interrupted, cancelled: Arc::default() }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Fails once it is set.
    pub fn check(&self) -> io::Result<()> {
        let is_set = self.interrupted.load(Ordering::Relaxed) || self.cancelled.load(Ordering::Relaxed);
        if is_set { Err(io::Error::other("the launch was interrupted")) } else { Ok(()) }
    }
}
