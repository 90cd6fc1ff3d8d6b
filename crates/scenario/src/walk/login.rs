//! A user's `once` steps: before the load, or before its first iteration if it comes later.

use plimsoll_model::plan::script::OnError;
use plimsoll_model::result::ErrorKind;

use super::{Next, Once, Session, Shared, VirtualUser, VirtualUsers};
use crate::{Figures, Nanos, Problem};

/// Statuses by which a server or its proxy says that it has too much to do.
const BUSY: [u16; 4] = [429, 502, 503, 504];

/// One user's `once` steps of one scenario.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Login {
    /// Its number among all users, and among those of its load.
    pub user: u64,
    pub member: u64,
    pub scenario: usize,
}

/// How a login before the load ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LoginEnd {
    /// After this long, less think time.
    Succeeded { waited: Nanos },
    /// The user's first iteration fails for it.
    Failed,
    /// It may be tried again.
    ServerBusy,
}

/// A login under way.
pub(super) struct LoggingIn {
    timing: Timing,
    began: Nanos,
    /// The user's think time up to then.
    thought: Nanos,
    /// Its requests that failed because the server was busy.
    busy: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    BeforeLoad,
    InWarmup,
    Measured,
}

impl VirtualUsers<'_> {
    /// Makes `user` stand for the one who logs in, until [`Next::LoginEnded`]. It may be the first index not yet in use.
    /// Returns false if there is nothing to do: it is logged in already, or a table has no row left for it.
    pub fn begin_login(&mut self, user: u32, login: Login, now: Nanos) -> bool {
        let Login { user: number, member, scenario } = login;
        let (program, shared) = (self.shared.program, &mut self.shared);
        self.users.resize_with(self.users.len().max(user as usize + 1), VirtualUser::default);
        let Some(start) =
            program.routines[scenario].once.filter(|_| !program.sessions.is_logged_in(number, scenario))
        else {
            return false;
        };
        let mut session = program.sessions.take(number, scenario).unwrap_or_default();
        if !shared.take_kept_rows(&mut session, scenario) {
            return false;
        }
        let visitor = &mut self.users[user as usize];
        *visitor = VirtualUser {
            number,
            member,
            iteration: 1,
            scenario,
            session,
            at: start,
            ..VirtualUser::default()
        };
        visitor.begin_once(Timing::BeforeLoad, now);
        true
    }

    pub fn take_ended_logins(&mut self) -> Vec<(u32, Login, LoginEnd)> {
        std::mem::take(&mut self.ended_logins)
    }

    /// The figures of the logins before the load, which took until `end`.
    pub fn finish_logins(&mut self, end: Nanos) -> Figures {
        let mut figures = self.finish(end);
        figures.logins.before_seconds = end as f64 / 1e9;
        figures
    }

    /// Stores the session of a login that has ended.
    pub(super) fn end_login(&mut self, user: u32, now: Nanos) {
        let mut visitor = std::mem::take(&mut self.users[user as usize]);
        let Some(logging_in) = visitor.login.take() else { return };
        // Any other `on_error` says that a failure is not to be followed by a new try.
        let tries_again = visitor.user_options(&self.shared).on_error == OnError::StopIteration;
        let logins = &mut self.shared.figures.logins;
        let end = if logging_in.busy > 0 && tries_again {
            visitor.session.once = Once::Begun;
            logins.repeated_requests += logging_in.busy;
            LoginEnd::ServerBusy
        } else if matches!(visitor.session.once, Once::Done(_)) {
            logins.before += 1;
            LoginEnd::Succeeded { waited: logging_in.waited(&visitor, now) }
        } else {
            LoginEnd::Failed
        };
        let login = Login { user: visitor.number, member: visitor.member, scenario: visitor.scenario };
        self.ended_logins.push((user, login, end));
        visitor.store_sessions(&self.shared, now);
    }
}

impl LoggingIn {
    fn waited(&self, visitor: &VirtualUser, now: Nanos) -> Nanos {
        (now - self.began).saturating_sub(visitor.spans.left_out - self.thought)
    }
}

impl VirtualUser {
    /// Takes up the sessions in which it has logged in already.
    pub(super) fn take_sessions(&mut self, shared: &Shared) {
        if shared.program.keeps_sessions {
            for (scenario, stored) in shared.program.sessions.take_all(self.number) {
                match scenario == self.scenario {
                    true => self.session = stored,
                    false => self.others.push((scenario, stored)),
                }
            }
        }
    }

    pub(super) fn store_sessions(self, shared: &Shared, now: Nanos) {
        let all = self.others.into_iter().chain([(self.scenario, self.session)]);
        let begun = all.filter(|(_, it)| shared.program.keeps_sessions && !matches!(it.once, Once::NotBegun));
        for (scenario, mut session) in begun {
            session.cache.restart_clock(now);
            shared.program.sessions.put(self.number, scenario, session);
        }
    }

    /// Begins the `once` steps of an iteration, unless they have just failed before the load.
    pub(super) fn begin_late_login(&mut self, shared: &mut Shared, now: Nanos) {
        if let Once::Failed(problem) = &self.session.once {
            self.failure = Some(problem.clone());
        }
        let is_measured = self.measuring && self.failure.is_none();
        shared.figures.logins.during += u64::from(is_measured);
        self.begin_once(if is_measured { Timing::Measured } else { Timing::InWarmup }, now);
    }

    fn begin_once(&mut self, timing: Timing, now: Nanos) {
        (self.session.once, self.session.jar, self.in_once) = (Once::Begun, Default::default(), true);
        self.login = Some(Box::new(LoggingIn { timing, began: now, thought: self.spans.left_out, busy: 0 }));
    }

    /// A request has failed, with this `status` if there was a response.
    pub(super) fn note_if_busy(&mut self, problem: &Problem, status: Option<u16>) {
        if let Some(login) = &mut self.login {
            let is_busy = status.map_or(problem.kind != ErrorKind::Check, |status| BUSY.contains(&status));
            login.busy += u64::from(is_busy);
        }
    }

    /// The `once` steps are over, or the run is. Returns the user's next move if no iteration is to follow them.
    pub(super) fn leave_once(
        &mut self,
        shared: &mut Shared,
        failure: Option<&Problem>,
        now: Nanos,
    ) -> Option<Next> {
        let login = self.login.take()?;
        match login.timing {
            Timing::BeforeLoad => {
                if let Some(problem) = failure {
                    self.session.once = Once::Failed(problem.clone());
                }
                self.login = Some(login);
                return Some(Next::LoginEnded);
            }
            Timing::InWarmup => {}
            Timing::Measured => shared.figures.logins.during_seconds += login.waited(self, now) as f64 / 1e9,
        }
        None
    }
}

impl Shared<'_> {
    /// The rows that a user keeps for good are taken once, even if its `once` steps have to be tried again.
    pub(super) fn take_kept_rows(&mut self, session: &mut Session, scenario: usize) -> bool {
        let program = self.program;
        session.rows.resize(program.script.tables.len(), 0);
        !matches!(session.once, Once::NotBegun)
            || program.routines[scenario].kept_tables.iter().all(|table| self.take_row(session, *table, 0))
    }
}
