//! One thread's part of one load: when iterations may begin. This is all that differs between a closed model and an
//! open one.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use plimsoll_model::plan::{LoadModel, Stage};

use crate::clock::{NEVER, Nanos, nanos};
use crate::pace::{Curve, Mix, Schedule, Share};
use crate::program::{Program, ScenarioLoad};
use crate::record::{Recorder, Tally};

/// A longer backlog has its waits recorded in groups.
const MOST_WAITS_RECORDED_SINGLY: u64 = 200_000;

pub(super) struct Crowd {
    /// Its users, in the order of their ranks.
    pub members: Vec<u32>,
    pub mix: Mix,
    /// How many are in the middle of an iteration.
    pub iterating: u32,
    /// The most that have been, since [`Crowd::take_most_users`].
    most_iterating: u32,
    /// A table has no row left for it.
    pub out_of_rows: bool,
    /// The index of its load.
    pub load: usize,
    /// A rule of the test's own has ended it, or sent some of its users away.
    pub stopped: bool,
    /// Its end has been seen to.
    pub wound_up: bool,
    /// Its end has been told to the loads that wait for it.
    pub announced: bool,
    /// It begins when other loads have ended.
    pub waiting: bool,
    /// How many iterations a user begins with.
    allowance: u64,
    /// For each rank, how many it has left. Empty until any user has a limit.
    allowances: Vec<u64>,
    /// How many users have left for good.
    gone: u64,
    pacer: Pacer,
    share: Share,
    /// How many users the loads before it have, on all threads.
    users_before: u64,
    pipeline: u32,
    seats: u32,
    warmup_ends: Nanos,
    ends: Nanos,
    /// Measured iterations that this thread has yet to begin, when there is a count.
    quota: Option<u64>,
    /// When a run with a count may end, at the earliest.
    quota_ends: Nanos,
}

enum Pacer {
    Closed { curve: Curve, active: u32 },
    Open(Arrivals),
}

struct Arrivals {
    schedule: Schedule,
    /// Users with nothing to do. Those with an open connection are at the back, and are taken first.
    idle: VecDeque<u32>,
    /// Every user is added before any is taken again, and then the one who has been idle longest is.
    rotates: bool,
    /// An arrival is due and no user is free.
    blocked: bool,
    /// Arrivals due before this waited for a user, which is not the generator's lag.
    last_blocked: Nanos,
}

/// An iteration that is to begin now.
pub(super) struct Start {
    pub due: Nanos,
    /// How many of the request it sends together.
    pub batch: u32,
    /// Its place among an open model's arrivals.
    pub number: u64,
}

impl Crowd {
    pub fn new(program: &Program, index: usize, share: Share, users_before: u64) -> Self {
        Self::from(program.loads[index].after.is_empty().then_some(0), program, index, share, users_before)
    }

    /// One that begins no iteration, and never ends.
    pub fn without_load(program: &Program) -> Self {
        Self::from(None, program, 0, Share::new(0, 1, 1), 0)
    }

    /// The loads that it waited for have ended.
    pub fn start(&mut self, program: &Program, now: Nanos) {
        *self = Self::from(Some(now), program, self.load, self.share, self.users_before);
    }

    /// Without a `start`, its level stays at zero.
    fn from(start: Option<Nanos>, program: &Program, index: usize, share: Share, users_before: u64) -> Self {
        let ScenarioLoad { load, scenarios, .. } = &program.loads[index];
        let wait = |start| Stage { duration: Duration::from_nanos(start), from: 0.0, to: 0.0 };
        let stages = start.map_or(Vec::new(), |start| [&[wait(start)], &load.stages[..]].concat());
        let (curve, warmup_ends, pipeline) =
            (Curve::new(&stages), nanos(program.load.warmup), program.pipeline);
        let (pacer, first, quota_ends) = match load.model {
            LoadModel::Closed => (Pacer::Closed { curve, active: 0 }, 0, warmup_ends),
            LoadModel::Open { arrivals, .. } => {
                let schedule = Schedule::new(curve, program.timetable.clone(), arrivals, share, pipeline);
                let first = schedule.arrivals_before(warmup_ends);
                let ends =
                    load.iterations.map_or(NEVER, |iterations| schedule.end_of(iterations, warmup_ends));
                let (idle, rotates) = (VecDeque::new(), load.rotates_users);
                let arrivals = Arrivals { schedule, idle, rotates, blocked: false, last_blocked: 0 };
                (Pacer::Open(arrivals), first, ends)
            }
        };
        Self {
            members: Vec::new(),
            mix: Mix::new(scenarios),
            iterating: 0,
            most_iterating: 0,
            out_of_rows: false,
            load: index,
            stopped: false,
            wound_up: false,
            announced: false,
            waiting: start.is_none(),
            allowance: load.iterations_each.unwrap_or(u64::MAX),
            allowances: Vec::new(),
            gone: 0,
            pacer,
            share,
            users_before,
            pipeline,
            seats: program.seats,
            warmup_ends,
            ends: load
                .duration
                .zip(start)
                .map_or(NEVER, |(duration, start)| warmup_ends.max(start) + nanos(duration)),
            quota: load.iterations.map(|iterations| share.of_batches(iterations, pipeline.into(), first)),
            quota_ends,
        }
    }

    /// The numbers of its user of this rank, from 1: among all users, and among those of its load.
    pub fn numbers_of(&self, rank: u32) -> (u64, u64) {
        let seats = u64::from(self.seats);
        let member = self.share.member(rank.into(), seats);
        (self.users_before * seats + member, member)
    }

    pub fn stop(&mut self, now: Nanos) {
        self.stopped |= !self.has_finished(now);
        (self.ends, self.waiting) = (self.ends.min(now), false);
    }

    /// Whether its users are to drop what they are doing. An open load's arrivals are seen through.
    #[inline]
    pub fn is_over(&self, now: Nanos) -> bool {
        now >= self.ends && (self.stopped || !self.is_open())
    }

    fn allowance_of(&mut self, rank: u32) -> &mut u64 {
        self.allowances.resize(self.allowances.len().max(rank as usize + 1), self.allowance);
        &mut self.allowances[rank as usize]
    }

    /// The user begins no other iteration.
    pub fn dismiss(&mut self, rank: u32) {
        let left = std::mem::take(self.allowance_of(rank));
        self.gone += 1;
        self.stopped |= left > 0;
        if self.allowance != u64::MAX {
            self.quota = self.quota.map(|quota| quota.saturating_sub(left));
        }
    }

    pub fn has_finished(&self, now: Nanos) -> bool {
        let is_empty = self.gone == self.share.own_lanes() * u64::from(self.seats);
        self.iterating == 0
            && (self.out_of_rows
                || is_empty
                || now >= self.ends
                || (self.quota == Some(0) && now >= self.quota_ends))
    }

    /// When there is next something to begin, or a count to end.
    #[inline]
    pub fn next_start(&self, now: Nanos) -> Nanos {
        match &self.pacer {
            _ if self.next_batch(now) == 0 => {
                Some(self.quota_ends).filter(|ends| *ends > now).unwrap_or(NEVER)
            }
            Pacer::Open(arrivals) if !arrivals.blocked => arrivals.schedule.due(),
            _ => NEVER,
        }
    }

    /// The size of an iteration begun at `now`; zero when there are to be no more.
    #[inline]
    pub fn next_batch(&self, now: Nanos) -> u32 {
        match self.quota {
            _ if now >= self.ends || self.out_of_rows => 0,
            Some(left) if now >= self.warmup_ends => left.min(self.pipeline.into()) as u32,
            _ => self.pipeline,
        }
    }

    #[inline]
    pub fn note_begun(&mut self, rank: u32, batch: u32, now: Nanos) {
        self.iterating += 1;
        self.most_iterating = self.most_iterating.max(self.iterating);
        if let Some(left) = self.quota.as_mut().filter(|_| now >= self.warmup_ends) {
            *left -= u64::from(batch);
            if self.allowance != u64::MAX {
                *self.allowance_of(rank) -= 1;
            }
        }
    }

    /// The most users that have been active since the last call. A closed model's are so between iterations too.
    pub fn take_most_users(&mut self, now: Nanos) -> u64 {
        let going_on = match self.pacer {
            Pacer::Closed { active, .. } if self.next_batch(now.saturating_sub(1)) > 0 => {
                u64::from(active)
                    - self.allowances.iter().take(active as usize).filter(|left| **left == 0).count() as u64
            }
            _ => 0,
        };
        going_on.max(std::mem::replace(&mut self.most_iterating, self.iterating).into())
    }

    /// The most requests that may yet be begun.
    pub fn room(&self, now: Nanos) -> u64 {
        self.quota.filter(|_| now >= self.warmup_ends).unwrap_or(u64::MAX)
    }

    /// The last arrival brought this many requests more than one, and they take the places of those that follow.
    pub fn pass_arrivals(&mut self, more: u32) {
        if let (Pacer::Open(arrivals), 1..) = (&mut self.pacer, more) {
            arrivals.schedule.advance(more.into());
        }
    }

    /// The ranks that a closed model's level has just risen to take in.
    pub fn follow_ramp(&mut self, now: Nanos) -> Range<u32> {
        let Pacer::Closed { curve, active } = &mut self.pacer else { return 0..0 };
        let wanted = self.share.of((curve.level(now + 1) - 1e-12).ceil() as u64) as u32 * self.seats;
        std::mem::replace(active, wanted)..wanted
    }

    /// The next iteration of a closed model's user, unless it is above the level or nothing is left to send.
    #[inline]
    pub fn start_again(&self, rank: u32, now: Nanos) -> Option<Start> {
        let wanted = matches!(self.pacer, Pacer::Closed { active, .. } if rank < active)
            && self.allowances.get(rank as usize) != Some(&0);
        Some(Start { due: now, batch: self.next_batch(now), number: 0 })
            .filter(|start| wanted && start.batch > 0)
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.pacer, Pacer::Open(_))
    }

    /// The next arrival, if it is due and there is a user for it: an idle one, or else one that is to be added.
    #[inline]
    pub fn take_arrival(&mut self, recorder: &mut Recorder, now: Nanos) -> Option<(Start, Option<u32>)> {
        let batch = self.next_batch(now);
        let Pacer::Open(arrivals) = &mut self.pacer else { return None };
        let (due, number) = (arrivals.schedule.due(), arrivals.schedule.number());
        if due > now || batch == 0 {
            return None;
        }
        let is_full = self.members.len() as u64 == self.share.own_lanes() * u64::from(self.seats);
        let idle = if is_full || !arrivals.rotates { arrivals.idle.pop_back() } else { None };
        if arrivals.blocked {
            arrivals.last_blocked = now;
        }
        arrivals.blocked = idle.is_none() && is_full;
        if arrivals.blocked {
            return None;
        }
        arrivals.schedule.advance(1);
        let tally = recorder.tally(now);
        if due < arrivals.last_blocked {
            tally.waited_for_connection += u64::from(batch);
        } else {
            tally.histograms.lag.record(now - due, batch.into());
        }
        Some((Start { due, batch, number }, idle))
    }

    /// An open model's user has nothing to do.
    #[inline]
    pub fn rest(&mut self, user: u32, connected: bool) {
        match &mut self.pacer {
            Pacer::Open(arrivals) if connected && !arrivals.rotates => arrivals.idle.push_back(user),
            Pacer::Open(arrivals) => arrivals.idle.push_front(user),
            Pacer::Closed { .. } => {}
        }
    }

    /// The most that can still be owed at `now`.
    fn most_owed(&self, now: Nanos) -> u64 {
        if self.out_of_rows { 0 } else { self.quota.filter(|_| now > self.warmup_ends).unwrap_or(u64::MAX) }
    }

    /// Requests due before `now` and not begun.
    pub fn backlog(&self, now: Nanos) -> u64 {
        let Pacer::Open(arrivals) = &self.pacer else { return 0 };
        (arrivals.schedule.backlog(now.min(self.ends)) * u64::from(self.pipeline)).min(self.most_owed(now))
    }

    /// Counts the requests that were due before the `end` and never begun, and how long each had waited.
    pub fn record_unsent(&self, tally: &mut Tally, end: Nanos) {
        let Pacer::Open(arrivals) = &self.pacer else { return };
        let (mut schedule, end) = (arrivals.schedule.clone(), end.min(self.ends));
        let stride = schedule.backlog(end) / MOST_WAITS_RECORDED_SINGLY + 1;
        let mut limit = self.most_owed(end);
        while schedule.due() < end && limit > 0 {
            let group = if stride > 1 { stride.min(schedule.backlog(end)) } else { 1 };
            // The group's youngest stands for it, so that the wait stays a lower bound.
            if group > 1 {
                schedule.advance(group - 1);
            }
            let count = (group * u64::from(self.pipeline)).min(limit);
            tally.histograms.waiting.record(end.saturating_sub(schedule.due()), count);
            tally.requests.unsent += count;
            tally.waited_for_connection += if arrivals.blocked { count } else { 0 };
            limit -= count;
            schedule.advance(1);
        }
    }
}
