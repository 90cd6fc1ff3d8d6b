//! The open model: iterations arrive on a schedule, and take whichever user is idle.

use std::collections::VecDeque;

use super::schedule::Schedule;
use crate::clock::Nanos;
use crate::recorder::Recorder;

/// A longer backlog has its waits recorded in groups.
const MAX_WAITS_RECORDED_SINGLY: u64 = 200_000;

pub(super) struct OpenModel {
    pub schedule: Schedule,
    /// Those with an open connection are at the back, and are taken first.
    idle: VecDeque<u32>,
    /// Every user is added before any is taken again, and then the one who has been idle longest is.
    rotates_users: bool,
    /// An arrival is due and no user is free.
    pub is_blocked: bool,
    /// Arrivals due before this waited for a user, which is not the load generator's lag.
    last_blocked: Nanos,
}

pub(super) struct Arrival {
    pub due: Nanos,
    pub number: u64,
    /// `None` if a user is to be added for it.
    pub user: Option<u32>,
}

impl OpenModel {
    pub fn new(schedule: Schedule, rotates_users: bool) -> Self {
        Self { schedule, idle: VecDeque::new(), rotates_users, is_blocked: false, last_blocked: 0 }
    }

    /// The next arrival, of `batch` requests, if it is due and there is a user for it.
    #[inline]
    pub fn take_arrival(
        &mut self,
        batch: u32,
        may_add_user: bool,
        recorder: &mut Recorder,
        now: Nanos,
    ) -> Option<Arrival> {
        let (due, number) = (self.schedule.due(), self.schedule.number());
        if due > now {
            return None;
        }
        let user = if may_add_user && self.rotates_users { None } else { self.idle.pop_back() };
        if self.is_blocked {
            self.last_blocked = now;
        }
        self.is_blocked = user.is_none() && !may_add_user;
        if self.is_blocked {
            return None;
        }
        self.schedule.advance(1);
        recorder.arrival(batch, (due >= self.last_blocked).then(|| now - due), now);
        Some(Arrival { due, number, user })
    }

    #[inline]
    pub fn release(&mut self, user: u32, is_connected: bool) {
        if is_connected && !self.rotates_users {
            self.idle.push_back(user)
        } else {
            self.idle.push_front(user)
        }
    }

    /// Counts the requests, at most `limit`, that were due before the `end` and never started, and how long each had waited.
    pub fn record_unsent(&self, batch: u32, mut limit: u64, recorder: &mut Recorder, end: Nanos, now: Nanos) {
        let mut schedule = self.schedule.clone();
        let stride = schedule.backlog(end) / MAX_WAITS_RECORDED_SINGLY + 1;
        while schedule.due() < end && limit > 0 {
            let group = if stride > 1 { stride.min(schedule.backlog(end)) } else { 1 };
            // The group's youngest stands for it, so that the wait stays a lower bound.
            if group > 1 {
                schedule.advance(group - 1);
            }
            let count = (group * u64::from(batch)).min(limit);
            recorder.unsent(count, end.saturating_sub(schedule.due()), self.is_blocked, now);
            limit -= count;
            schedule.advance(1);
        }
    }
}
