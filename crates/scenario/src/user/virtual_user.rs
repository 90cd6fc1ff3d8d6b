//! The lifecycle of one virtual user: its logins, its iterations, and what a failure does to them.

use plimsoll_client::{Nanos, Problem, Request, RequestId, Response};
use plimsoll_model::plan::script::{CacheRules, OnError, Stop, UserState};
use plimsoll_model::result::ErrorKind;

use super::context::Context;
use super::cursor::{Action, Cursor};
use super::data::UserData;
use super::login::{ActiveLogin, Login, LoginEnd, Phase};
use super::next::Next;
use super::render;
use super::step::{ActiveStep, Failure};
use crate::metrics::{LOGIN_RETRIES, LOGIN_WAIT_DURING, LOGINS_BEFORE, LOGINS_DURING, RequestCount};
use crate::program::RequestStep;
use crate::session::LoginState;
use crate::template::Identity;

/// After this many operations with no request among them, a user yields to the others.
const OPERATIONS_BEFORE_YIELD: u32 = 1_000;
/// So that a login which keeps failing does not become the load.
const PAUSE_AFTER_FAILED_LOGIN: Nanos = 100_000_000;
/// So that a user whose cache answers every step does not spin.
const PAUSE_AFTER_CACHED_STEP: Nanos = 1_000_000;

#[derive(Default)]
pub(super) struct VirtualUser<'p> {
    data: UserData,
    cursor: Cursor,
    iteration: Iteration,
    step: Option<Box<ActiveStep<'p>>>,
    login: Option<Box<ActiveLogin>>,
    /// Its load's time is up.
    is_cut_short: bool,
}

#[derive(Default)]
struct Iteration {
    /// It began after the warm-up.
    is_measured: bool,
    /// It is still in its `once` steps.
    in_once: bool,
    /// How long after it was due it began. Its first request carries that, to avoid coordinated omission.
    delay: Option<Nanos>,
    /// What ends it, once its requests in flight have ended.
    failure: Option<Problem>,
}

impl Iteration {
    /// When what begins now should have begun.
    fn due(&self, now: Nanos) -> Nanos {
        now.saturating_sub(self.delay.filter(|_| !self.in_once).unwrap_or(0))
    }
}

impl<'p> VirtualUser<'p> {
    pub fn new(context: &Context, number: u64, member: u64) -> Self {
        let mut user = Self::default();
        user.data.identity = Identity { number, member, iteration: 0 };
        context.program.sessions.iter().for_each(|sessions| user.data.load_sessions(sessions));
        user
    }

    /// A user that only logs in, before the load. `None` if there is nothing for it to do.
    pub fn logging_in(context: &mut Context, login: Login, now: Nanos) -> Option<Self> {
        let Login { user: number, member, scenario } = login;
        let sessions = context.program.sessions.as_ref()?;
        let start =
            context.program.scenarios[scenario].once.filter(|_| !sessions.is_logged_in(number, scenario))?;
        let session = sessions.take(number, scenario).unwrap_or_default();
        let data = UserData::new(Identity { number, member, iteration: 1 }, scenario, session);
        let mut user = Self { data, ..Self::default() };
        user.data.take_user_rows(context).then(|| {
            user.begin_login(Phase::BeforeLoad, start, now);
            user
        })
    }

    pub fn cut_short(&mut self) {
        self.is_cut_short = true;
    }

    pub fn begin(
        &mut self,
        context: &mut Context,
        scenario: usize,
        arrival: u64,
        due: Nanos,
        now: Nanos,
    ) -> bool {
        let (program, data) = (context.program, &mut self.data);
        let compiled = &program.scenarios[scenario];
        data.enter(scenario);
        context.trace.add(|| [format!("scenario {}", program.script.scenarios[scenario].name)]);
        if !data.take_user_rows(context)
            || !compiled.tables.iter().all(|table| data.take_row(context, *table, arrival))
        {
            return false;
        }
        data.identity.iteration += 1;
        let is_measured = context.recorder.is_measured(now);
        self.iteration = Iteration { is_measured, delay: Some(now - due), ..Iteration::default() };
        match &data.session.login {
            LoginState::Done(cookies) if data.options(context).forgets.contains(&UserState::Cookies) => {
                data.session.browser.cookies = cookies.clone();
            }
            LoginState::Failed(problem) => self.iteration.failure = Some(problem.clone()),
            _ => {}
        }
        match compiled.once.filter(|_| !data.session.is_logged_in()) {
            Some(start) if is_measured && self.iteration.failure.is_none() => {
                context.recorder.store.add(&LOGINS_DURING, &[], 1);
                self.begin_login(Phase::Measured, start, now);
            }
            Some(start) => self.begin_login(Phase::Warmup, start, now),
            None => self.begin_steps(context, now),
        }
        true
    }

    fn begin_login(&mut self, phase: Phase, start: usize, now: Nanos) {
        self.cursor.jump(start);
        self.iteration.in_once = true;
        self.data.session.login = LoginState::Begun;
        self.data.session.browser.cookies = Default::default();
        self.login = Some(Box::new(ActiveLogin::new(phase, &self.data.spans, now)));
    }

    /// The `once` steps are over, or there are none.
    fn begin_steps(&mut self, context: &mut Context, now: Nanos) {
        let compiled = &context.program.scenarios[self.data.scenario];
        self.cursor.jump(compiled.start);
        self.iteration.in_once = false;
        let (due, is_measured) = (self.iteration.due(now), self.iteration.is_measured);
        self.data.spans.open(&mut context.recorder, compiled.part, due, is_measured);
    }

    pub fn next(&mut self, context: &mut Context<'p>, now: Nanos) -> Next {
        for _ in 0..OPERATIONS_BEFORE_YIELD {
            if let Some(step) = &mut self.step {
                match step.start_next(&mut self.data) {
                    Some(id) => return Next::Send(id),
                    None if step.is_waiting() => return Next::Wait,
                    None => self.step = None,
                }
                self.data.spans.close(&mut context.recorder, now);
            }
            if let Some(problem) = self.iteration.failure.take() {
                return self.abort_iteration(context, &problem, now);
            }
            if self.is_cut_short {
                self.data.spans.leave_unfinished(&mut context.recorder, now);
                return self.end_iteration(context, 0, Stop::Iteration, now);
            }
            match self.run_operation(context, now) {
                Ok(Some(next)) => return next,
                Ok(None) => {}
                Err(problem) => {
                    self.fail_spans(context, &problem);
                    self.iteration.failure = Some(problem.clone());
                    context
                        .program
                        .observer
                        .iter()
                        .for_each(|it| it.failed(&self.data.session.rows, &problem));
                    return Next::Failed { problem, once: self.iteration.in_once };
                }
            }
        }
        Next::Think(0)
    }

    /// Returns `None` if the user can continue with the next operation.
    fn run_operation(&mut self, context: &mut Context<'p>, now: Nanos) -> Result<Option<Next>, Problem> {
        let Some(action) = self.cursor.advance(context, &mut self.data)? else { return Ok(None) };
        Ok(match action {
            Action::Request(step) => self.begin_step(context, step, now),
            Action::Think(think) => {
                let time = self.data.think_time(context, think)?;
                self.data.spans.think(time);
                Some(Next::Think(time))
            }
            Action::OpenGroup { part, includes_think } => {
                let is_measured = context.recorder.is_measured(now);
                self.data.spans.open(&mut context.recorder, part, self.iteration.due(now), is_measured);
                includes_think.then(|| self.data.spans.include_think());
                None
            }
            Action::CloseGroup => {
                self.data.spans.close(&mut context.recorder, now);
                None
            }
            Action::OutOfRows => Some(self.end_iteration(context, 0, Stop::User, now)),
            Action::Stop(stop) => {
                if self.iteration.in_once {
                    self.complete_login(context, now);
                }
                Some(self.complete_iteration(context, 0, stop, now))
            }
            Action::EndLogin => self.complete_login(context, now),
            Action::EndIteration { pause } => {
                let add = |sum: Nanos, think| {
                    self.data.think_time(context, think).map(|time| sum.saturating_add(time))
                };
                let pause = pause.iter().try_fold(0, add)?;
                Some(self.complete_iteration(context, pause, Stop::Iteration, now))
            }
        })
    }

    fn begin_step(&mut self, context: &mut Context<'p>, step: &'p RequestStep, now: Nanos) -> Option<Next> {
        context.trace.add(|| [format!("step {}", step.fetch.name)]);
        let (data, due) = (&mut self.data, self.iteration.due(now));
        let mut fetch = render::fetch(context, data, step, due);
        data.session.last_failed = false;
        if fetch.as_mut().is_ok_and(|fetch| fetch.is_cached(&data.session.browser, now)) {
            context.trace.add(|| ["  not sent: the user's cache has it".to_owned()]);
            data.spans.count(RequestCount::ServedFromCache);
            data.spans.think(PAUSE_AFTER_CACHED_STEP);
            return Some(Next::Think(PAUSE_AFTER_CACHED_STEP));
        }
        self.iteration.delay.take_if(|_| !self.iteration.in_once);
        let is_measured = context.recorder.is_measured(now);
        data.spans.open(&mut context.recorder, step.part, due, is_measured);
        match fetch {
            Ok(fetch) => {
                self.step = Some(Box::new(ActiveStep::new(step, fetch, now)));
                None
            }
            Err(problem) => {
                let failure = Failure { problem: problem.at(&step.fetch.name), is_asset: false };
                self.fail_request(context, &failure);
                self.data.spans.close(&mut context.recorder, now);
                Some(Next::Failed { problem: failure.problem, once: self.iteration.in_once })
            }
        }
    }

    pub fn request(&self, id: RequestId, is_traced: bool) -> Request<'_> {
        let step = self.step.as_ref().expect("a request belongs to a step in progress");
        step.request(id, self.data.identity.number, self.iteration.in_once, is_traced)
    }

    pub fn on_response(
        &mut self,
        context: &mut Context,
        id: RequestId,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        let Some(step) = &mut self.step else { return Ok(()) };
        step.on_response(context, &mut self.data, id, response, now).map_err(|failure| {
            self.fail_request(context, &failure);
            self.login.iter_mut().for_each(|login| login.on_failure(&failure.problem, Some(response.status)));
            failure.problem
        })
    }

    pub fn on_failure(&mut self, context: &mut Context, id: RequestId, problem: Problem) {
        self.login.iter_mut().for_each(|login| login.on_failure(&problem, None));
        if let Some(step) = &mut self.step {
            let failure = step.on_failure(context, &mut self.data, id, problem);
            self.fail_request(context, &failure);
        }
    }

    /// The failure of a step's own request ends the iteration, unless `on_error` says to continue.
    fn fail_request(&mut self, context: &mut Context, Failure { problem, is_asset }: &Failure) {
        self.fail_spans(context, problem);
        if *is_asset {
            return;
        }
        self.data.session.last_failed = true;
        context
            .program
            .observer
            .iter()
            .for_each(|observer| observer.failed(&self.data.session.rows, problem));
        if self.data.options(context).on_error != OnError::Continue {
            self.iteration.failure.get_or_insert_with(|| problem.clone());
        }
    }

    fn fail_spans(&mut self, context: &mut Context, problem: &Problem) {
        context.trace.add(|| [format!("  failed: {}", problem.message)]);
        self.data.spans.fail(&mut context.recorder, problem);
    }

    fn complete_login(&mut self, context: &mut Context, now: Nanos) -> Option<Next> {
        self.data.spans.close_all(&mut context.recorder, now);
        let (options, session) = (self.data.options(context), &mut self.data.session);
        let restores_cookies = options.forgets.contains(&UserState::Cookies);
        session.login = LoginState::Done(if restores_cookies {
            session.browser.cookies.clone()
        } else {
            Default::default()
        });
        // To JMeter, these steps are a part of the first iteration.
        if options.cache_rules == CacheRules::Browser {
            self.data.forget_cache(options);
        }
        if self.leave_login(context, now) {
            return Some(Next::LoginEnded);
        }
        self.begin_steps(context, now);
        None
    }

    /// Ends any login in progress. Returns true if it is one before the load, which no iteration follows.
    fn leave_login(&mut self, context: &mut Context, now: Nanos) -> bool {
        let ended = self.login.take_if(|login| login.phase != Phase::BeforeLoad);
        if let Some(login) = ended.filter(|login| login.phase == Phase::Measured) {
            context.recorder.store.add(&LOGIN_WAIT_DURING, &[], login.waited(&self.data.spans, now));
        }
        self.login.is_some()
    }

    /// The user still thinks as it would have, or errors would raise the load.
    fn abort_iteration(&mut self, context: &mut Context, problem: &Problem, now: Nanos) -> Next {
        let mut min_pause = 0;
        if self.iteration.in_once {
            self.data.spans.close_all(&mut context.recorder, now);
            if self.leave_login(context, now) {
                self.data.session.login = LoginState::Failed(problem.clone());
                return Next::LoginEnded;
            }
            self.begin_steps(context, now);
            let message = format!("its once steps failed ({})", problem.message);
            // A timeout would make the time of a `once` step a sample of the scenario's latency.
            let kind = if problem.kind == ErrorKind::Timeout { ErrorKind::Check } else { problem.kind };
            self.data.spans.fail(&mut context.recorder, &Problem::new(kind, message));
            min_pause = PAUSE_AFTER_FAILED_LOGIN;
        }
        let think = self.cursor.next_think(context.program);
        let pause = think.and_then(|think| self.data.think_time(context, think).ok()).unwrap_or(0);
        let stop = match self.data.options(context).on_error {
            OnError::Continue | OnError::StopIteration => Stop::Iteration,
            OnError::StopUser => Stop::User,
            OnError::StopTest => Stop::Test,
        };
        self.end_iteration(context, pause.max(min_pause), stop, now)
    }

    fn complete_iteration(&mut self, context: &mut Context, pause: Nanos, stop: Stop, now: Nanos) -> Next {
        context.program.observer.iter().for_each(|observer| observer.completed(&self.data.session.rows));
        self.end_iteration(context, pause, stop, now)
    }

    fn end_iteration(&mut self, context: &mut Context, pause: Nanos, stop: Stop, now: Nanos) -> Next {
        self.data.spans.close_all(&mut context.recorder, now);
        if self.leave_login(context, now) {
            return Next::LoginEnded;
        }
        self.cursor.leave_loops();
        let options = self.data.options(context);
        self.data.forget_after_iteration(options);
        if stop == Stop::Test {
            context.program.stop();
        }
        let close_connections = options.forgets.contains(&UserState::Connections);
        Next::Done { pause, close_connections, exits: matches!(stop, Stop::User | Stop::Test) }
    }

    /// Stores the session of a login before the load, and says how it ended.
    pub fn finish_login(mut self, context: &mut Context, now: Nanos) -> Option<(Login, LoginEnd)> {
        let (login, data) = (self.login.take()?, &mut self.data);
        // Any other `on_error` means that a failure is not to be retried.
        let end = if login.busy_failures > 0 && data.options(context).on_error == OnError::StopIteration {
            data.session.login = LoginState::Begun;
            context.recorder.store.add(&LOGIN_RETRIES, &[], login.busy_failures);
            LoginEnd::ServerBusy
        } else if data.session.is_logged_in() {
            context.recorder.store.add(&LOGINS_BEFORE, &[], 1);
            LoginEnd::Succeeded { waited: login.waited(&data.spans, now) }
        } else {
            LoginEnd::Failed
        };
        let ended =
            Login { user: data.identity.number, member: data.identity.member, scenario: data.scenario };
        self.finish(context, now);
        Some((ended, end))
    }

    /// Counts what is in progress as unfinished, and stores its sessions.
    pub fn finish(mut self, context: &mut Context, end: Nanos) {
        self.data.spans.leave_unfinished(&mut context.recorder, end);
        self.leave_login(context, end);
        if let Some(sessions) = &context.program.sessions {
            self.data.store_sessions(sessions, end);
        }
    }
}
