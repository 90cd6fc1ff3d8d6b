//! Decides when each of a thread's virtual users acts.
//!
//! In a closed model a user starts its next iteration when the last has ended. In an [`open`] model iterations arrive
//! on a [`schedule`], whatever the server does, which avoids coordinated omission. The executor knows nothing of
//! connections, or of what an iteration does.

mod curve;
mod load;
mod mix;
mod open;
mod quota;
mod schedule;
mod scheduler;
mod users;

use load::LoadExecutor;
use plimsoll_model::result::EndedBy;
use scheduler::Scheduler;
use users::{State, Users};

use crate::clock::{NEVER, Nanos};
use crate::config::Config;
use crate::recorder::Recorder;
use crate::workload::{Iteration, UserNumber};

pub(crate) struct Executor<'p> {
    loads: Vec<LoadExecutor<'p>>,
    scheduler: Scheduler<'p>,
    users: Users,
}

/// What a user who is ready is to do.
pub(crate) enum Task {
    Start(Iteration),
    /// Go on with its iteration.
    Resume,
    /// It has been parked, and should close its connections.
    Park,
    Nothing,
}

impl<'p> Executor<'p> {
    pub fn new(config: &'p Config, thread: u32, threads: u32) -> Self {
        let (scheduler, loads) = Scheduler::new(config, thread, threads);
        Self { loads, scheduler, users: Users::default() }
    }

    /// One whose users act only when [`Self::start_without_load`] says so.
    pub fn without_loads(config: &'p Config) -> Self {
        Self { loads: Vec::new(), scheduler: Scheduler::without_loads(config), users: Users::default() }
    }

    pub fn start_without_load(&mut self, user: u32) {
        (self.users.count()..=user).for_each(|new| self.users.add(None, new, new));
        self.users.wake(user, State::Running, 0, 0);
    }

    pub fn update_schedule(&mut self, recorder: &Recorder, now: Nanos) {
        self.scheduler.update(&mut self.loads, &mut self.users, recorder, now);
    }

    /// Starts the users that a closed model's level now calls for. Those above it stop when their iteration ends.
    pub fn follow_ramps(&mut self, added: &mut dyn FnMut(UserNumber), now: Nanos) {
        for load in 0..self.loads.len() {
            for rank in self.loads[load].follow_ramp(now) {
                let known = self.loads[load].users.get(rank as usize).copied();
                let user = known.unwrap_or_else(|| self.add_user(load, added));
                if self.users[user].state == State::Parked {
                    self.users.wake(user, State::Idle, 0, now);
                }
            }
        }
    }

    fn add_user(&mut self, load: usize, added: &mut dyn FnMut(UserNumber)) -> u32 {
        let user = self.users.count();
        let (rank, number, owner) = self.loads[load].add_user(user);
        self.users.add(Some(load as u32), rank, owner);
        added(number);
        user
    }

    /// Makes the users whose sleep is over ready, and returns how many are ready.
    #[inline]
    pub fn wake_sleepers(&mut self, now: Nanos) -> usize {
        while let Some(user) = self.users.sleeping.pop_due(now) {
            self.users.ready.push_back(user);
        }
        self.users.ready.len()
    }

    /// The next user who is ready. `delay` is asked before each iteration of a closed model.
    #[inline]
    pub fn take_ready(&mut self, delay: impl FnOnce() -> Nanos, now: Nanos) -> Option<(u32, Task)> {
        let user = self.users.ready.pop_front()?;
        let (state, rank) = (self.users[user].state, self.users[user].rank);
        let task = match (state, self.users[user].load) {
            (State::Idle | State::Delayed, Some(load)) => match &mut self.loads[load as usize] {
                load if !load.wants(rank, now) => Task::Park,
                _ if state == State::Idle
                    && let delay @ 1.. = delay() =>
                {
                    self.users.wake(user, State::Delayed, delay, now);
                    Task::Nothing
                }
                load => Task::Start(load.next_iteration(now, 0, now)),
            },
            (State::Running, _) => Task::Resume,
            // It was woken early when its load ended, and this is its timer.
            _ => Task::Nothing,
        };
        Some((user, task))
    }

    #[inline]
    pub fn load_count(&self) -> usize {
        self.loads.len()
    }

    #[inline]
    pub fn is_open(&self, load: usize) -> bool {
        self.loads[load].is_open()
    }

    /// An open model's next arrival, if it is due and there is a user for it.
    #[inline]
    pub fn take_arrival(
        &mut self,
        load: usize,
        recorder: &mut Recorder,
        added: &mut dyn FnMut(UserNumber),
        now: Nanos,
    ) -> Option<(u32, Iteration)> {
        let arrival = self.loads[load].take_arrival(recorder, now)?;
        let user = arrival.user.unwrap_or_else(|| self.add_user(load, added));
        Some((user, self.loads[load].next_iteration(arrival.due, arrival.number, now)))
    }

    #[inline]
    fn load_of(&mut self, user: u32) -> Option<&mut LoadExecutor<'p>> {
        self.users[user].load.map(|load| &mut self.loads[load as usize])
    }

    #[inline]
    pub fn owner_of(&self, user: u32) -> u32 {
        self.users[user].owner
    }

    #[inline]
    pub fn is_in_open_model(&mut self, user: u32) -> bool {
        self.load_of(user).is_some_and(|load| load.is_open())
    }

    /// Whether the user is to leave its iteration, because its load has ended.
    #[inline]
    pub fn is_cancelled(&mut self, user: u32, now: Nanos) -> bool {
        self.load_of(user).is_some_and(|load| load.cancels_iterations(now))
    }

    /// The iteration has started, as so many `requests` that are sent together, or else as steps.
    #[inline(always)]
    pub fn started(&mut self, user: u32, iteration: &Iteration, requests: Option<u32>, now: Nanos) {
        self.users[user].state = if requests.is_some() { State::Requesting } else { State::Running };
        let rank = self.users[user].rank;
        if let Some(load) = self.load_of(user) {
            load.iteration_started(rank, iteration, requests.unwrap_or(iteration.batch), now);
        }
    }

    pub fn out_of_data(&mut self, user: u32) {
        self.load_of(user).into_iter().for_each(|load| load.is_out_of_data = true);
    }

    pub fn park(&mut self, user: u32) {
        self.users[user].state = State::Parked;
    }

    #[inline]
    pub fn wait(&mut self, user: u32) {
        self.users[user].state = State::Waiting;
    }

    #[inline]
    pub fn sleep(&mut self, user: u32, time: Nanos, now: Nanos) {
        self.users.wake(user, State::Running, time, now);
    }

    /// One of the user's requests has ended. A closed model's user waits for the `backoff` after its iteration.
    #[inline(always)]
    pub fn request_ended(&mut self, id: u32, is_connected: bool, backoff: Nanos, now: Nanos) {
        let user = &mut self.users[id];
        if user.state == State::Requesting {
            return self.end_iteration(id, is_connected, backoff, now);
        }
        user.backoff = user.backoff.max(backoff as u32);
        if user.state == State::Waiting {
            self.users.wake(id, State::Running, 0, now);
        }
    }

    /// An iteration of steps has ended.
    #[inline]
    pub fn steps_ended(&mut self, user: u32, pause: Nanos, now: Nanos) {
        let backoff = std::mem::take(&mut self.users[user].backoff);
        self.end_iteration(user, true, pause.max(backoff.into()), now);
    }

    #[inline(always)]
    fn end_iteration(&mut self, user: u32, is_connected: bool, pause: Nanos, now: Nanos) {
        let Some(load) = self.load_of(user) else { return self.park(user) };
        load.iteration_ended(user, is_connected);
        if load.is_open() {
            self.users[user].state = State::Idle;
        } else {
            self.users.wake(user, State::Idle, pause, now);
        }
    }

    /// The user's iteration has ended, and it starts no other.
    pub fn exit(&mut self, user: u32) {
        let rank = self.users[user].rank;
        self.load_of(user).into_iter().for_each(|load| load.user_exited(rank));
    }

    /// Ends every load.
    pub fn stop(&mut self, now: Nanos) {
        self.scheduler.stop();
        self.loads.iter_mut().for_each(|load| load.stop(now));
    }

    /// Why its loads have all finished, if they have.
    #[inline]
    pub fn finished(&self, now: Nanos) -> Option<EndedBy> {
        self.loads.iter().all(|load| load.has_finished(now)).then(|| match () {
            () if self.loads.iter().any(|load| load.is_out_of_data) => EndedBy::Data,
            () if self.loads.iter().any(|load| load.was_stopped) => EndedBy::Rule,
            () => EndedBy::Count,
        })
    }

    /// When a user is next to act, if no request ends first.
    #[inline]
    pub fn next_timeout(&self, now: Nanos) -> Nanos {
        let ready = if self.users.ready.is_empty() { NEVER } else { now };
        self.loads
            .iter()
            .map(|load| load.next_start(now))
            .fold(ready.min(self.users.sleeping.next()), Nanos::min)
    }

    pub fn backlog(&self, now: Nanos) -> u64 {
        self.loads.iter().map(|load| load.backlog(now)).sum()
    }

    pub fn take_peak_users(&mut self, now: Nanos) -> u64 {
        self.loads.iter_mut().map(|load| load.take_peak_users(now)).sum()
    }

    /// Counts the requests that were due before the `end` of the run, and never started.
    pub fn record_unsent(&self, recorder: &mut Recorder, end: Nanos) {
        self.loads.iter().for_each(|load| load.record_unsent(recorder, end));
    }
}
