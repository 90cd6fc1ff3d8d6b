//! Indices, each with a time at which it is due.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::clock::{NEVER, Nanos};

#[derive(Debug, Default)]
pub(crate) struct Timers(BinaryHeap<Reverse<(Nanos, u32)>>);

impl Timers {
    pub fn set(&mut self, at: Nanos, index: u32) {
        self.0.push(Reverse((at, index)));
    }

    #[inline]
    pub fn next(&self) -> Nanos {
        self.0.peek().map_or(NEVER, |Reverse((at, _))| *at)
    }

    #[inline]
    pub fn pop_due(&mut self, now: Nanos) -> Option<u32> {
        if self.next() > now { None } else { self.0.pop().map(|Reverse((_, index))| index) }
    }
}
