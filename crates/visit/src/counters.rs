//! Numbers that no two users may both be given.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

/// Shared by all the runs of one command, so that a later trial does not send what an earlier one has used up.
#[derive(Debug, Clone, Default)]
pub struct Counters(Arc<Mutex<HashMap<String, Counter>>>);

impl Counters {
    pub(crate) fn named(&self, name: &str) -> Counter {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(name.to_owned()).or_default().clone()
    }
}

#[derive(Debug, Clone, Default)]
pub(crate) struct Counter(Arc<Alone>);

/// Has its cache lines to itself, or each write would also take away what other threads only read. Processors fetch
/// lines in pairs.
#[derive(Debug, Default)]
#[repr(align(128))]
struct Alone(AtomicU64);

impl Counter {
    /// The next of the numbers from 0.
    pub fn take(&self) -> u64 {
        self.0.0.fetch_add(1, Ordering::Relaxed)
    }

    pub fn taken(&self) -> u64 {
        self.0.0.load(Ordering::Relaxed)
    }
}
