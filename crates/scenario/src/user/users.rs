//! The virtual users of one thread.

use std::mem;

use plimsoll_client::{Nanos, Problem, Request, RequestId, Response};
use plimsoll_metrics::Store;
use plimsoll_model::requirement::Totals;

use super::context::Context;
use super::login::{Login, LoginEnd};
use super::next::Next;
use super::virtual_user::VirtualUser;
use crate::metrics::LOGIN_PHASE;
use crate::program::Program;
use crate::trace;

/// A `user` argument is an index: users are numbered in the order in which they were added.
pub struct VirtualUsers<'p> {
    users: Vec<VirtualUser<'p>>,
    ended_logins: Vec<(u32, Login, LoginEnd)>,
    context: Context<'p>,
}

impl<'p> VirtualUsers<'p> {
    /// With `tracing`, users skip their think time, and [`VirtualUsers::take_trace`] describes all that they do.
    pub fn new(program: &'p Program, warmup_ends: Nanos, tracing: bool) -> Self {
        Self {
            users: Vec::new(),
            ended_logins: Vec::new(),
            context: Context::new(program, warmup_ends, tracing),
        }
    }

    /// Templates know the user by its `number` among all users, and as a `member` of its own load.
    pub fn add_user(&mut self, number: u64, member: u64) {
        self.users.push(VirtualUser::new(&self.context, number, member));
    }

    /// The user leaves its iteration unfinished, once its current step has ended.
    pub fn cut_short(&mut self, user: u32) {
        self.users[user as usize].cut_short();
    }

    /// Begins an iteration, which is number `arrival` in an open model. Returns false if a table has no row left.
    pub fn begin(&mut self, user: u32, scenario: usize, arrival: u64, due: Nanos, now: Nanos) -> bool {
        self.users[user as usize].begin(&mut self.context, scenario, arrival, due, now)
    }

    /// Runs a login before the load as `user`, which may be the first index not yet in use, until [`Next::LoginEnded`].
    /// Returns false if there is nothing to do: it is logged in already, or a table has no row left for it.
    pub fn begin_login(&mut self, user: u32, login: Login, now: Nanos) -> bool {
        self.users.resize_with(self.users.len().max(user as usize + 1), VirtualUser::default);
        let begun = VirtualUser::logging_in(&mut self.context, login, now);
        begun.map(|begun| self.users[user as usize] = begun).is_some()
    }

    pub fn next(&mut self, user: u32, now: Nanos) -> Next {
        let next = self.users[user as usize].next(&mut self.context, now);
        match next {
            Next::LoginEnded => {
                let ended = mem::take(&mut self.users[user as usize]).finish_login(&mut self.context, now);
                self.ended_logins.extend(ended.map(|(login, end)| (user, login, end)));
            }
            Next::Send(id) if self.context.trace.is_on() => {
                let request = self.users[user as usize].request(id, true);
                if !request.is_asset {
                    self.context.trace.add(|| trace::request(&request));
                }
            }
            _ => {}
        }
        next
    }

    pub fn request(&self, user: u32, id: RequestId) -> Request<'_> {
        self.users[user as usize].request(id, self.context.trace.is_on())
    }

    /// Returns what makes the response a failure, if anything does.
    pub fn responded(
        &mut self,
        user: u32,
        id: RequestId,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        let user = &mut self.users[user as usize];
        self.context.trace.add(|| trace::response(&user.request(id, true), response));
        user.on_response(&mut self.context, id, response, now)
    }

    /// The request has ended without a response.
    pub fn failed(&mut self, user: u32, id: RequestId, problem: Problem) {
        self.users[user as usize].on_failure(&mut self.context, id, problem);
    }

    pub fn take_ended_logins(&mut self) -> Vec<(u32, Login, LoginEnd)> {
        mem::take(&mut self.ended_logins)
    }

    pub fn take_trace(&mut self) -> Vec<String> {
        self.context.trace.take()
    }

    /// The totals of the [monitored](Program::monitor) steps, groups and scenarios since the last call.
    pub fn take_monitored(&mut self) -> Vec<Totals> {
        self.context.recorder.monitored.take_second()
    }

    /// Counts what is in progress as unfinished, stores the sessions, and returns the metrics.
    pub fn finish(&mut self, end: Nanos) -> Store {
        self.users.drain(..).for_each(|user| user.finish(&mut self.context, end));
        self.context.recorder.finish()
    }

    /// The same, after the logins before the load, which took until `end`.
    pub fn finish_logins(&mut self, end: Nanos) -> Store {
        self.context.recorder.store.record(&LOGIN_PHASE, &[], end);
        self.finish(end)
    }
}
