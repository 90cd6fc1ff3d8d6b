//! Things to do at a later time.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::clock::{NEVER, Nanos};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Timer {
    /// Look at this connection's request. A connection's timer is moved on only when it fires,
    /// so a request that ends in time costs nothing here.
    Timeout(u32),
    /// This user's pause is over.
    Resume(u32),
}

#[derive(Debug, Default)]
pub(super) struct Timers(BinaryHeap<Reverse<(Nanos, Timer)>>);

impl Timers {
    pub fn set(&mut self, at: Nanos, timer: Timer) {
        self.0.push(Reverse((at, timer)));
    }

    #[inline]
    pub fn next(&self) -> Nanos {
        self.0.peek().map_or(NEVER, |Reverse((at, _))| *at)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Nanos) -> Option<Timer> {
        if self.next() > now { None } else { self.0.pop().map(|Reverse((_, timer))| timer) }
    }
}
