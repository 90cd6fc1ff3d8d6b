//! One thread's part of one load: when its iterations may start, and when it has finished.

use std::ops::Range;
use std::time::Duration;

use plimsoll_model::plan::{LoadModel, Stage};

use super::curve::Curve;
use super::mix::Mix;
use super::open::{Arrival, OpenModel};
use super::quota::Quota;
use super::schedule::Schedule;
use crate::clock::{NEVER, Nanos, nanos};
use crate::config::{Config, ScenarioLoad};
use crate::recorder::Recorder;
use crate::shard::Share;
use crate::workload::{Iteration, UserNumber};

pub(super) struct LoadExecutor<'p> {
    config: &'p Config,
    pub load: &'p ScenarioLoad,
    share: Share,
    model: Model,
    mix: Mix,
    quota: Quota,
    /// By rank.
    pub users: Vec<u32>,
    counts: UserCounts,
    ends: Nanos,
    /// No data is left for it.
    pub is_out_of_data: bool,
    /// A rule of the test has ended it, or made some of its users exit.
    pub was_stopped: bool,
}

enum Model {
    /// The users below the rank `active` start one iteration after another.
    Closed {
        curve: Curve,
        active: u32,
    },
    Open(OpenModel),
}

#[derive(Default)]
struct UserCounts {
    /// The most that this thread may have.
    limit: u64,
    iterating: u32,
    /// Since [`LoadExecutor::take_peak_users`].
    peak_iterating: u32,
    exited: u64,
}

impl<'p> LoadExecutor<'p> {
    /// Without a `start`, its level stays at zero.
    pub fn new(config: &'p Config, load: &'p ScenarioLoad, share: Share, start: Option<Nanos>) -> Self {
        let (spec, warmup_ends, pipeline) = (&load.load, config.warmup_ends(), config.pipeline);
        let wait = |start| Stage { duration: Duration::from_nanos(start), from: 0.0, to: 0.0 };
        let curve =
            Curve::new(&start.map_or(Vec::new(), |start| [&[wait(start)], &spec.stages[..]].concat()));
        let (model, first_measured, earliest_end) = match spec.model {
            LoadModel::Closed => (Model::Closed { curve, active: 0 }, 0, warmup_ends),
            LoadModel::Open { arrivals, .. } => {
                let schedule = Schedule::new(curve, config.timetable.clone(), arrivals, share, pipeline);
                let first = schedule.arrivals_before(warmup_ends);
                let end = spec.iterations.map_or(NEVER, |count| schedule.end_of(count, warmup_ends));
                (Model::Open(OpenModel::new(schedule, spec.rotates_users)), first, end)
            }
        };
        let total = spec.iterations.map(|count| share.of_batches(count, pipeline.into(), first_measured));
        Self {
            config,
            load,
            share,
            model,
            mix: Mix::new(&load.scenarios),
            quota: Quota::new(total, spec.iterations_each, warmup_ends, earliest_end),
            users: Vec::new(),
            counts: UserCounts {
                limit: share.own_slots() * u64::from(config.users_per_slot),
                ..UserCounts::default()
            },
            ends: spec
                .duration
                .zip(start)
                .map_or(NEVER, |(time, start)| warmup_ends.max(start) + nanos(time)),
            is_out_of_data: false,
            was_stopped: false,
        }
    }

    /// The loads that it waited for have ended.
    pub fn start(&mut self, now: Nanos) {
        *self = Self::new(self.config, self.load, self.share, Some(now));
    }

    pub fn stop(&mut self, now: Nanos) {
        self.was_stopped |= !self.has_finished(now);
        self.ends = self.ends.min(now);
    }

    /// Returns its rank, its numbers, and the user whose connections it uses.
    pub fn add_user(&mut self, user: u32) -> (u32, UserNumber, u32) {
        let (rank, per_slot) = (self.users.len() as u32, self.config.users_per_slot);
        self.users.push(user);
        let owner = self.users[(rank - rank % per_slot) as usize];
        (rank, self.load.user_number(self.share, rank.into(), per_slot), owner)
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        matches!(self.model, Model::Open(_))
    }

    /// Whether its users are to leave their iterations. An open model's arrivals run to their end.
    #[inline]
    pub fn cancels_iterations(&self, now: Nanos) -> bool {
        now >= self.ends && (self.was_stopped || !self.is_open())
    }

    #[inline]
    pub fn has_finished(&self, now: Nanos) -> bool {
        let UserCounts { iterating, exited, limit, .. } = self.counts;
        iterating == 0
            && (self.is_out_of_data || exited == limit || now >= self.ends || self.quota.is_used_up(now))
    }

    /// When there is next an iteration to start, or a count to end.
    #[inline]
    pub fn next_start(&self, now: Nanos) -> Nanos {
        match &self.model {
            _ if self.next_batch(now) == 0 => {
                Some(self.quota.earliest_end).filter(|end| *end > now).unwrap_or(NEVER)
            }
            Model::Open(open) if !open.is_blocked => open.schedule.due(),
            _ => NEVER,
        }
    }

    /// How many requests an iteration that starts `now` stands for; zero when there are to be no more.
    #[inline]
    fn next_batch(&self, now: Nanos) -> u32 {
        if now >= self.ends || self.is_out_of_data {
            return 0;
        }
        self.quota.left(now).min(self.config.pipeline.into()) as u32
    }

    /// The ranks that a closed model's level has just risen to include.
    pub fn follow_ramp(&mut self, now: Nanos) -> Range<u32> {
        let Model::Closed { curve, active } = &mut self.model else { return 0..0 };
        let slots = self.share.of((curve.level(now + 1) - 1e-12).ceil() as u64) as u32;
        let wanted = slots * self.config.users_per_slot;
        std::mem::replace(active, wanted)..wanted
    }

    /// Whether a closed model's user is to start another iteration.
    #[inline]
    pub fn wants(&self, rank: u32, now: Nanos) -> bool {
        matches!(self.model, Model::Closed { active, .. } if rank < active)
            && self.quota.allows(rank)
            && self.next_batch(now) > 0
    }

    #[inline]
    pub fn take_arrival(&mut self, recorder: &mut Recorder, now: Nanos) -> Option<Arrival> {
        let (batch, may_add_user) = (self.next_batch(now), (self.users.len() as u64) < self.counts.limit);
        match &mut self.model {
            Model::Open(open) if batch > 0 => open.take_arrival(batch, may_add_user, recorder, now),
            _ => None,
        }
    }

    #[inline(always)]
    pub fn next_iteration(&mut self, due: Nanos, arrival: u64, now: Nanos) -> Iteration {
        let (batch, max_requests) = (self.next_batch(now), self.quota.left(now));
        Iteration { due, scenario: self.mix.next(), arrival, batch, max_requests }
    }

    /// An iteration has started with `count` requests. Any beyond its batch take the places of the next arrivals.
    #[inline(always)]
    pub fn iteration_started(&mut self, rank: u32, iteration: &Iteration, count: u32, now: Nanos) {
        self.counts.iterating += 1;
        self.counts.peak_iterating = self.counts.peak_iterating.max(self.counts.iterating);
        self.quota.take(rank, count, now);
        if let (Model::Open(open), extra @ 1..) = (&mut self.model, count.saturating_sub(iteration.batch)) {
            open.schedule.advance(extra.into());
        }
    }

    #[inline]
    pub fn iteration_ended(&mut self, user: u32, is_connected: bool) {
        self.counts.iterating -= 1;
        if let Model::Open(open) = &mut self.model {
            open.release(user, is_connected);
        }
    }

    /// A user's iteration has ended, and it starts no other.
    pub fn user_exited(&mut self, rank: u32) {
        self.counts.iterating -= 1;
        self.counts.exited += 1;
        self.was_stopped |= self.quota.remove_user(rank);
    }

    /// The most users that have been active since the last call. A closed model's are so between iterations too.
    pub fn take_peak_users(&mut self, now: Nanos) -> u64 {
        let looping = match self.model {
            Model::Closed { active, .. } if self.next_batch(now.saturating_sub(1)) > 0 => {
                u64::from(active) - self.quota.users_finished(active)
            }
            _ => 0,
        };
        looping.max(std::mem::replace(&mut self.counts.peak_iterating, self.counts.iterating).into())
    }

    /// The most requests that can be due before `now` and not started.
    fn max_owed(&self, now: Nanos) -> u64 {
        match () {
            () if self.is_out_of_data => 0,
            () if now > self.config.warmup_ends() => self.quota.left(now),
            () => u64::MAX,
        }
    }

    /// Requests due before `now` and not started.
    pub fn backlog(&self, now: Nanos) -> u64 {
        let Model::Open(open) = &self.model else { return 0 };
        (open.schedule.backlog(now.min(self.ends)) * u64::from(self.config.pipeline)).min(self.max_owed(now))
    }

    pub fn record_unsent(&self, recorder: &mut Recorder, now: Nanos) {
        if let (Model::Open(open), end) = (&self.model, now.min(self.ends)) {
            open.record_unsent(self.config.pipeline, self.max_owed(end), recorder, end, now);
        }
    }
}
