//! Users from one iteration to the next.

use std::rc::Rc;

use plimsoll_client::CapturedResponse;
use plimsoll_model::sample::Sampling;

use super::EventLoop;
use super::crowd::Start;
use super::exchange::{Exchange, Purpose, RawRequest};
use super::timers::Timer;
use crate::clock::Nanos;
use crate::driver::Driver;
use crate::program::Work;
use crate::record::Times;

/// Bounds on one turn of the loop, so that responses and timers are seen to in between.
const CONNECTS_A_TURN: u32 = 64;
const ARRIVALS_A_TURN: u32 = 256;

#[derive(Debug, Clone, Copy)]
pub(super) struct User {
    pub crowd: u32,
    pub rank: u32,
    /// The user whose connections it uses. That is itself, unless several are streams of one HTTP/2 connection.
    pub owner: u32,
    /// The first of the connections that it owns.
    pub connections: Option<u32>,
    pub state: State,
    /// How long it is to wait after this iteration, on account of a failure in it.
    pub pause: u32,
}

impl User {
    pub fn new(crowd: u32, rank: u32, owner: u32) -> Self {
        Self { crowd, rank, owner, connections: None, state: State::Parked, pause: 0 }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// A closed model's user that is above the current level, or has nothing left to send.
    Parked,
    Between,
    /// Between two, after a Lua script's `delay` has been asked.
    Delayed,
    /// In an iteration, until one of its requests ends.
    Waiting,
    /// In an iteration of a script, and thinking or ready to go on.
    Going,
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    /// Starts the users that a closed model's level now calls for. Those above it stop when their iteration ends.
    pub(super) fn follow_ramps(&mut self, now: Nanos) {
        for crowd in 0..self.crowds.len() {
            for rank in self.crowds[crowd].follow_ramp(now) {
                let member = self.crowds[crowd].members.get(rank as usize).copied();
                let user = member.unwrap_or_else(|| self.add_user(crowd));
                if self.users[user as usize].state == State::Parked {
                    self.users[user as usize].state = State::Between;
                    self.ready.push_back(user);
                }
            }
        }
    }

    fn add_user(&mut self, index: usize) -> u32 {
        let (crowd, user) = (&mut self.crowds[index], self.users.len() as u32);
        let rank = crowd.members.len() as u32;
        crowd.members.push(user);
        let owner = crowd.members[(rank - rank % self.program.seats) as usize];
        self.users.push(User::new(index as u32, rank, owner));
        if let Some(visits) = &mut self.books.visits {
            let (number, member) = crowd.numbers_of(rank);
            visits.add_user(number, member);
        }
        user
    }

    /// Begins what can be begun now.
    #[inline]
    pub(super) fn dispatch(&mut self) {
        self.connects = 0;
        // Counted first, because a request that fails at once makes its user ready again.
        for _ in 0..self.ready.len() {
            let now = self.driver.now();
            let Some(user) = self.ready.pop_front_if(|_| self.connects < CONNECTS_A_TURN && now < self.ends)
            else {
                break;
            };
            match self.users[user as usize].state {
                State::Between | State::Delayed => self.begin_again(user, now),
                State::Going => self.visit(user, now),
                // It was woken before its time, when its load ended.
                State::Parked | State::Waiting => {}
            }
        }
        for crowd in 0..self.crowds.len() {
            if self.crowds[crowd].is_open() {
                self.take_arrivals(crowd);
            }
        }
        self.write_listed();
    }

    /// A closed model's user begins its next iteration, or is parked.
    #[inline]
    fn begin_again(&mut self, user: u32, now: Nanos) {
        let User { crowd, rank, state, .. } = self.users[user as usize];
        let Some(start) = self.crowds[crowd as usize].start_again(rank, now) else { return self.park(user) };
        if let (Some(hooks), State::Between) = (&mut self.books.hooks, state)
            && let delay @ 1.. = hooks.delay()
        {
            self.users[user as usize].state = State::Delayed;
            return self.timers.set(now.saturating_add(delay), Timer::Resume(user));
        }
        self.begin_iteration(user, &start, now);
    }

    pub(super) fn park(&mut self, user: u32) {
        self.users[user as usize].state = State::Parked;
        // An idle connection can hold one of the server's workers, which the remaining users may be waiting for.
        self.hang_up(user);
    }

    fn take_arrivals(&mut self, crowd: usize) {
        for _ in 0..ARRIVALS_A_TURN {
            let now = self.driver.now();
            let Some((start, idle)) = self.crowds[crowd].take_arrival(&mut self.books.recorder, now) else {
                return;
            };
            let user = idle.unwrap_or_else(|| self.add_user(crowd));
            self.begin_iteration(user, &start, now);
            if self.connects >= CONNECTS_A_TURN {
                return;
            }
        }
    }

    #[inline]
    fn begin_iteration(&mut self, user: u32, start: &Start, now: Nanos) {
        let User { crowd, rank, .. } = self.users[user as usize];
        let crowd = &mut self.crowds[crowd as usize];
        let purpose = match (&self.program.work, &mut self.books.visits, &mut self.books.hooks) {
            (_, Some(visits), _) => {
                if !visits.begin(user, crowd.mix.next(), start.number, start.due, now) {
                    crowd.out_of_rows = true;
                    return self.park(user);
                }
                crowd.note_begun(rank, start.batch, now);
                return self.visit(user, now);
            }
            (Work::Fixed(message), ..) if self.books.sampling == Sampling::Transcripts => {
                let copy = Rc::new(message.clone());
                Purpose::Raw(Box::new(RawRequest { message: copy, kept: Some(CapturedResponse::new(true)) }))
            }
            (Work::Fixed(message), ..) => Purpose::Fixed(message),
            (.., Some(hooks)) => {
                let Some(message) = hooks.request(crowd.room(now)) else { return self.park(user) };
                let (count, kept) =
                    (message.count(), hooks.wants_responses().then(|| CapturedResponse::new(true)));
                crowd.pass_arrivals(count - 1);
                crowd.note_begun(rank, count, now);
                // The time that the script took is ours, unless that would carry the request out of the warm-up.
                let now = if now < self.warmup_ends { now } else { self.driver.now() };
                let purpose = Purpose::Raw(Box::new(RawRequest { message, kept }));
                let due = if crowd.is_open() { start.due } else { now };
                return self.begin_requests(user, purpose, count, due, now);
            }
            _ => return self.park(user),
        };
        crowd.note_begun(rank, start.batch, now);
        self.begin_requests(user, purpose, start.batch, start.due, now);
    }

    #[inline]
    fn begin_requests(&mut self, user: u32, purpose: Purpose<'p>, count: u32, due: Nanos, now: Nanos) {
        self.users[user as usize].state = State::Waiting;
        let times = Times { due, begun: now, written: now, ..Times::default() };
        self.begin_exchange(Exchange::new(user, purpose, count, times), now);
    }

    /// One of the user's exchanges has ended, on a connection that may still be `connected`.
    #[inline]
    pub(super) fn end_exchange(&mut self, id: u32, connected: bool, pause: Nanos) {
        if self.books.visits.is_none() {
            return self.end_iteration(id, connected, pause);
        }
        let user = &mut self.users[id as usize];
        user.pause = user.pause.max(pause as u32);
        if user.state == State::Waiting {
            user.state = State::Going;
            self.ready.push_back(id);
        }
    }

    /// A closed model's user waits for `pause` before its next iteration, if it is to have one.
    #[inline]
    pub(super) fn end_iteration(&mut self, id: u32, connected: bool, pause: Nanos) {
        let user = &mut self.users[id as usize];
        let crowd = &mut self.crowds[user.crowd as usize];
        user.state = State::Between;
        crowd.iterating -= 1;
        if crowd.is_open() {
            crowd.rest(id, connected);
        } else if pause > 0 {
            self.timers.set(self.driver.now().saturating_add(pause), Timer::Resume(id));
        } else {
            self.ready.push_back(id);
        }
    }
}
