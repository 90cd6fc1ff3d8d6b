//! An open model's arrivals, for one thread.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_model::plan::Arrivals;

use super::curve::Curve;
use crate::clock::{NEVER, Nanos, nanos};
use crate::shard::Share;

/// A cursor over the arrivals. Those that are late are simply the ones behind the clock, so a backlog of any
/// length takes no memory.
#[derive(Debug, Clone)]
pub(crate) struct Schedule {
    curve: Curve,
    /// A replay's times, which stand in for the curve.
    timetable: Option<Arc<[Duration]>>,
    share: Share,
    /// Iterations in each arrival: a pipeline's requests come together.
    batch: f64,
    /// `None` for even spacing.
    random: Option<fastrand::Rng>,
    /// How many of this thread's arrivals have passed.
    index: u64,
    /// The next arrival's place among all threads' arrivals.
    position: f64,
    due: Nanos,
}

impl Schedule {
    pub fn new(
        curve: Curve,
        timetable: Option<Arc<[Duration]>>,
        arrivals: Arrivals,
        share: Share,
        batch: u32,
    ) -> Self {
        let random = match arrivals {
            Arrivals::Even => None,
            Arrivals::Poisson { seed } => {
                Some(fastrand::Rng::with_seed(seed ^ share.nth(0).wrapping_mul(0x9e37_79b9_7f4a_7c15)))
            }
        };
        let mut schedule =
            Self { curve, timetable, share, batch: batch.into(), random, index: 0, position: 0.0, due: 0 };
        schedule.place_next(1);
        schedule
    }

    /// When the next arrival is due.
    #[inline]
    pub fn due(&self) -> Nanos {
        self.due
    }

    /// The next arrival's number among all threads' arrivals.
    #[inline]
    pub fn number(&self) -> u64 {
        self.position as u64
    }

    /// Passes `count` arrivals. Random ones are drawn only for a count of 1; for more, their mean gap is used.
    #[inline]
    pub fn advance(&mut self, count: u64) {
        self.index += count;
        self.place_next(count);
    }

    fn place_next(&mut self, gaps: u64) {
        self.position = match &mut self.random {
            None => self.share.nth(self.index) as f64,
            Some(random) if gaps == 1 => self.position - (1.0 - random.f64()).ln() / self.share.fraction(),
            Some(_) => self.position + gaps as f64 / self.share.fraction(),
        };
        self.due = match &self.timetable {
            Some(times) => times.get(self.position as usize).map_or(NEVER, |time| nanos(*time)),
            None => self.curve.time_of(self.position * self.batch),
        };
    }

    /// How many arrivals are due before `now` and not passed. For random arrivals it is an estimate.
    pub fn backlog(&self, now: Nanos) -> u64 {
        match self.random {
            _ if self.due >= now => 0,
            None => self.share.of(self.arrivals_before(now)).saturating_sub(self.index).max(1),
            Some(_) => {
                1 + ((self.curve.area(now) / self.batch - self.position) * self.share.fraction()) as u64
            }
        }
    }

    /// How many arrivals, of all threads, even spacing puts before `time`.
    pub fn arrivals_before(&self, time: Nanos) -> u64 {
        match &self.timetable {
            Some(times) => times.partition_point(|due| nanos(*due) < time) as u64,
            None => (self.curve.area(time) / self.batch - 1e-6).ceil() as u64,
        }
    }

    /// Until when a run of `iterations` begun after `start` lasts, at the least. An even arrival owns the gap that
    /// follows it; without the last gap, the rate would come out higher than the one that was sent.
    pub fn end_of(&self, iterations: u64, start: Nanos) -> Nanos {
        let area = self.arrivals_before(start) as f64 * self.batch + iterations as f64;
        if self.random.is_some() || self.timetable.is_some() { start } else { self.curve.time_of(area) }
    }
}
