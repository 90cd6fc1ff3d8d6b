//! Logs virtual users in before the load. One thread does it for the whole process, so that one pacer sees every login.
//! It uses an event loop for its connections and timers only: that loop has no load, and no end.

use std::collections::VecDeque;

use plimsoll_scenario::{Login, LoginEnd};

use super::crowd::Crowd;
use super::users::{State, User};
use super::{Assignment, EventLoop, TICK};
use crate::clock::{NEVER, Nanos, SECOND, seconds};
use crate::driver::Driver;
use crate::pace::LoginPacer;
use crate::program::PlannedLogin;
use crate::record::LoggedIn;

/// How long the load waits for users that it may not need.
const TIME_FOR_SPARE_USERS: Nanos = 10 * SECOND;
const MOST_AT_ONCE: u64 = 4_096;
const NEWS_EVERY: Nanos = SECOND / 10;

/// How far the logins before the load have come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LoginProgress {
    pub done: u64,
    /// It may grow, when the first logins prove costly.
    pub wanted: u64,
}

/// The logins still to be made.
struct Queue {
    waiting: VecDeque<PlannedLogin>,
    /// Those that a busy server failed. They go first.
    again: Vec<Login>,
    pacer: LoginPacer,
}

impl Queue {
    /// The login time by which spare users are judged.
    fn login_seconds(&self, now: Nanos) -> f64 {
        if now < TIME_FOR_SPARE_USERS { seconds(self.pacer.login_time()) } else { 0.0 }
    }

    fn next(&mut self, under_way: usize, now: Nanos) -> Option<Login> {
        if !self.pacer.has_room(under_way, now) {
            return None;
        }
        self.again.pop().or_else(|| {
            let login_seconds = self.login_seconds(now);
            let first = self.waiting.iter().position(|planned| planned.is_wanted(login_seconds))?;
            self.waiting.remove(first).map(|planned| planned.login)
        })
    }

    fn wanted(&self, now: Nanos) -> impl Iterator<Item = &Login> {
        let login_seconds = self.login_seconds(now);
        let waiting = self.waiting.iter().filter(move |planned| planned.is_wanted(login_seconds));
        self.again.iter().chain(waiting.map(|planned| &planned.login)).filter(|_| !self.pacer.has_given_up())
    }
}

/// Makes the logins that are wanted, for as long as `go_on` says so. The sessions are left with the program.
pub(crate) fn log_in<'p>(
    driver: impl Driver<'p>,
    assignment: Assignment<'p>,
    planned: Vec<PlannedLogin>,
    go_on: &mut dyn FnMut(LoginProgress) -> bool,
) -> LoggedIn {
    let (program, sockets) = (assignment.program, assignment.socket_budget.sockets);
    let widest = (sockets / program.connections_each()).clamp(1, MOST_AT_ONCE) as usize;
    let mut queue = Queue { waiting: planned.into(), again: Vec::new(), pacer: LoginPacer::new(widest) };
    let mut event_loop = EventLoop::new(driver, assignment);
    (event_loop.crowds, event_loop.ends) = (vec![Crowd::without_load(program)], NEVER);
    let (mut free, mut done, mut news_at) = (Vec::new(), 0, 0);
    loop {
        while let Some(event) = event_loop.driver.next_event() {
            event_loop.on_event(event);
        }
        let now = event_loop.driver.now();
        event_loop.run_timers(now);
        event_loop.dispatch();
        for (user, login, end) in event_loop.books.visits.iter_mut().flat_map(|it| it.take_ended_logins()) {
            free.push(user);
            match end {
                LoginEnd::Succeeded { waited } => queue.pacer.succeeded(login.scenario, waited, now),
                LoginEnd::Failed | LoginEnd::ServerBusy => {
                    queue.pacer.failed(end == LoginEnd::ServerBusy, now)
                }
            }
            if end == LoginEnd::ServerBusy { queue.again.push(login) } else { done += 1 }
        }
        while let Some(login) = queue.next(event_loop.users.len() - free.len(), now) {
            let user = free.pop().unwrap_or_else(|| event_loop.add_user_for_logins());
            if event_loop.books.visits.as_mut().is_some_and(|visits| visits.begin_login(user, login, now)) {
                event_loop.users[user as usize].state = State::Going;
                event_loop.ready.push_back(user);
            } else {
                free.push(user);
            }
        }
        let under_way = (event_loop.users.len() - free.len()) as u64;
        if under_way == 0 && queue.wanted(now).next().is_none() {
            break;
        }
        if now >= news_at {
            news_at = now + NEWS_EVERY;
            if !go_on(LoginProgress { done, wanted: done + under_way + queue.wanted(now).count() as u64 }) {
                break;
            }
        }
        let next = event_loop.timers.next().min(event_loop.lingerers.next()).min(now + TICK);
        // The load meets the same fault, and reports it.
        if event_loop.driver.wait(if event_loop.ready.is_empty() { next } else { now }).is_err() {
            break;
        }
    }
    event_loop.end_logins()
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    /// It stands for one virtual user after another.
    fn add_user_for_logins(&mut self) -> u32 {
        let user = self.users.len() as u32;
        self.users.push(User::new(0, user, user));
        user
    }

    fn end_logins(mut self) -> LoggedIn {
        let at = self.driver.now();
        self.leave_unfinished(at);
        let recorder = &mut self.books.recorder;
        let mut once = std::mem::take(&mut recorder.once);
        for traffic in [&recorder.warmup, &recorder.measured] {
            once.connections += traffic.connections;
            once.bytes += traffic.bytes;
        }
        let metrics = self.books.visits.map(|mut visits| visits.finish_logins(at)).unwrap_or_default();
        LoggedIn { once, metrics }
    }
}
