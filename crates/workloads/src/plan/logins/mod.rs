//! Logs virtual users in before the load. The [`planner`] says which, and the [`pacer`] how many at once.

mod pacer;
mod planner;

use std::collections::VecDeque;
use std::ops::ControlFlow;

use pacer::{LoginPacer, SECOND};
use planner::PlannedLogin;
pub(super) use planner::Planner;
use plimsoll_engine::{LoggedIn, LoginProgress, LoginThread};
use plimsoll_proto::Nanos;
use plimsoll_scenario::{Login, LoginEnd};

use super::users::PlanUsers;

/// How long the load waits for users that it may not need.
const TIME_FOR_SPARE_USERS: Nanos = 10 * SECOND;
const MAX_AT_ONCE: u64 = 4_096;
const PROGRESS_INTERVAL: Nanos = SECOND / 10;

/// Makes the logins that are wanted, for as long as `go_on` says so. The sessions are left with the program.
pub(super) fn log_in<'p>(
    thread: LoginThread<'p>,
    users: PlanUsers<'p>,
    planned: Vec<PlannedLogin>,
    go_on: &mut dyn FnMut(LoginProgress) -> bool,
) -> LoggedIn {
    let pacer = LoginPacer::new(thread.max_users().clamp(1, MAX_AT_ONCE) as usize);
    let mut queue = Queue { waiting: planned.into(), again: Vec::new(), pacer, done: 0 };
    // Each of the thread's users stands for one virtual user after another.
    let (mut free, mut running, mut report_at) = (Vec::new(), 0, 0);
    let logged_in = thread.run(users, |PlanUsers { users, .. }, now| {
        for (user, login, end) in users.take_ended_logins() {
            free.push(user);
            running -= 1;
            queue.note_end(login, end, now);
        }
        let mut starting = Vec::new();
        while let Some(login) = queue.next(running, now) {
            let user = free.pop().unwrap_or(running as u32);
            if users.begin_login(user, login, now) {
                running += 1;
                starting.push(user);
            } else {
                free.push(user);
            }
        }
        if running == 0 && queue.wanted(now).next().is_none() {
            return ControlFlow::Break(());
        }
        if now >= report_at {
            report_at = now + PROGRESS_INTERVAL;
            let wanted = queue.done + (running + queue.wanted(now).count()) as u64;
            if !go_on(LoginProgress { done: queue.done, wanted }) {
                return ControlFlow::Break(());
            }
        }
        ControlFlow::Continue(starting)
    });
    tracing::debug!(done = queue.done, gave_up = queue.pacer.has_given_up(), "the logins have ended");
    logged_in
}

/// The logins still to be made.
struct Queue {
    waiting: VecDeque<PlannedLogin>,
    /// Those that a busy server failed. They go first.
    again: Vec<Login>,
    pacer: LoginPacer,
    done: u64,
}

impl Queue {
    /// The login time by which spare users are judged.
    fn login_seconds(&self, now: Nanos) -> f64 {
        if now < TIME_FOR_SPARE_USERS { self.pacer.login_time() as f64 / 1e9 } else { 0.0 }
    }

    fn next(&mut self, running: usize, now: Nanos) -> Option<Login> {
        if !self.pacer.has_room(running, now) {
            return None;
        }
        self.again.pop().or_else(|| {
            let login_seconds = self.login_seconds(now);
            let first = self.waiting.iter().position(|planned| planned.is_wanted(login_seconds))?;
            self.waiting.remove(first).map(|planned| planned.login)
        })
    }

    fn note_end(&mut self, login: Login, end: LoginEnd, now: Nanos) {
        match end {
            LoginEnd::Succeeded { waited } => self.pacer.succeeded(login.scenario, waited, now),
            LoginEnd::Failed | LoginEnd::ServerBusy => self.pacer.failed(end == LoginEnd::ServerBusy, now),
        }
        if end == LoginEnd::ServerBusy { self.again.push(login) } else { self.done += 1 }
    }

    fn wanted(&self, now: Nanos) -> impl Iterator<Item = &Login> {
        let login_seconds = self.login_seconds(now);
        let waiting = self.waiting.iter().filter(move |planned| planned.is_wanted(login_seconds));
        self.again.iter().chain(waiting.map(|planned| &planned.login)).filter(|_| !self.pacer.has_given_up())
    }
}
