//! Users walking through a program. [`steps`] follows the operations. For one that sends, [`filling`] makes its request,
//! [`fetching`] queues it with all that it leads to, and [`reading`] takes in the responses. A user's `once` steps are
//! its [`login`].

mod fetching;
mod filling;
mod login;
mod reading;
mod session;
mod spans;
mod steps;

use fetching::Fetching;
use login::LoggingIn;
pub use login::{Login, LoginEnd};
use plimsoll_model::plan::RowOrder;
use plimsoll_model::plan::script::{Belonging, UserOptions};
use plimsoll_model::requirement::Totals;
use session::Once;
pub(crate) use session::Session;
use spans::Spans;

use crate::content::assets::AssetFinder;
use crate::{Figures, Nanos, Problem, Program, Request, Response, trace};

/// Names one of a user's requests until it has ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u32);

/// What a user wants now.
#[derive(Debug, PartialEq, Eq)]
pub enum Next {
    /// Send [`VirtualUsers::request`], and ask again.
    Send(Ticket),
    /// Ask again when one of its requests has ended.
    Wait,
    /// Ask again after this time, which is zero when it only wants to let the others go first.
    Think(Nanos),
    /// A request could not be made. Count it as a failed one, and ask again.
    Refuse { problem: Problem, once: bool },
    /// It has nothing more to do: see [`VirtualUsers::take_ended_logins`].
    LoginEnded,
    /// The iteration is over.
    Done {
        /// A pause before the next one, where users set their own pace.
        rest: Nanos,
        /// The next one begins with new connections.
        hang_up: bool,
        /// There is to be no next one.
        leaves: bool,
    },
}

/// One thread's users.
pub struct VirtualUsers<'p> {
    users: Vec<VirtualUser>,
    ended_logins: Vec<(u32, Login, LoginEnd)>,
    shared: Shared<'p>,
}

/// What one thread's users have in common.
struct Shared<'p> {
    program: &'p Program,
    figures: Figures,
    warmup_ends: Nanos,
    random: fastrand::Rng,
    assets: AssetFinder,
    /// Lines for a person to read, when they were asked for.
    trace: Option<Vec<String>>,
}

#[derive(Default)]
struct VirtualUser {
    number: u64,
    member: u64,
    iteration: u64,
    scenario: usize,
    session: Session,
    /// Its sessions in the other scenarios.
    others: Vec<(usize, Session)>,
    /// The index of the next operation.
    at: usize,
    in_once: bool,
    login: Option<Box<LoggingIn>>,
    /// Whether the iteration began after the warm-up.
    measuring: bool,
    /// How long after it was due the iteration began. Its first request carries that.
    late: Option<Nanos>,
    /// The outermost first.
    loops: Vec<Lap>,
    spans: Spans,
    fetching: Option<Box<Fetching>>,
    /// What ends the iteration, once its requests under way have ended.
    failure: Option<Problem>,
    /// Its load's time is up.
    cut_short: bool,
}

#[derive(Default)]
struct Lap {
    done: u32,
    /// For a loop that is counted, once that has been worked out.
    times: Option<u32>,
}

impl<'p> VirtualUsers<'p> {
    /// With `tracing`, users do not think, and [`VirtualUsers::take_trace`] tells all that they do.
    pub fn new(program: &'p Program, warmup_ends: Nanos, tracing: bool) -> Self {
        let shared = Shared {
            program,
            figures: Figures::of(program),
            warmup_ends,
            random: fastrand::Rng::new(),
            assets: AssetFinder::default(),
            trace: tracing.then(Vec::new),
        };
        Self { users: Vec::new(), ended_logins: Vec::new(), shared }
    }

    /// Users are known by the order in which they were added. Templates know this one by its `number` among all users,
    /// and as a `member` of its own load.
    pub fn add_user(&mut self, number: u64, member: u64) {
        let mut visitor = VirtualUser { number, member, ..VirtualUser::default() };
        visitor.take_sessions(&self.shared);
        self.users.push(visitor);
    }

    /// The user leaves its iteration unfinished, once the step under way has ended.
    pub fn cut_short(&mut self, user: u32) {
        self.users[user as usize].cut_short = true;
    }

    /// Begins an iteration, which is number `arrival` of an open model's. Returns false if a table has no row left.
    pub fn begin(&mut self, user: u32, scenario: usize, arrival: u64, due: Nanos, now: Nanos) -> bool {
        let (visitor, shared) = (&mut self.users[user as usize], &mut self.shared);
        let (script, routine) = (&shared.program.script, &shared.program.routines[scenario]);
        visitor.enter(scenario);
        let session = &mut visitor.session;
        shared.tell(|| vec![format!("scenario {}", script.scenarios[scenario].name)]);
        if !shared.take_kept_rows(session, scenario)
            || !routine.tables.iter().all(|table| shared.take_row(session, *table, arrival))
        {
            return false;
        }
        visitor.in_once = routine.once.is_some() && !matches!(session.once, Once::Done(_));
        match &session.once {
            Once::Done(jar)
                if script.scenarios[scenario].user_options.forgets.contains(&Belonging::Cookies) =>
            {
                session.jar = jar.clone()
            }
            _ => {}
        }
        visitor.iteration += 1;
        visitor.measuring = now >= shared.warmup_ends;
        visitor.late = Some(now - due);
        match routine.once.filter(|_| visitor.in_once) {
            Some(once) => {
                visitor.at = once;
                visitor.begin_late_login(shared, now);
            }
            None => visitor.start_steps(shared, now),
        }
        true
    }

    pub fn next(&mut self, user: u32, now: Nanos) -> Next {
        let next = self.users[user as usize].next(&mut self.shared, now);
        if next == Next::LoginEnded {
            self.end_login(user, now);
        }
        if let (Next::Send(ticket), true) = (&next, self.shared.trace.is_some()) {
            let lines = Some(self.request(user, *ticket))
                .filter(|request| !request.is_asset)
                .map(|request| trace::request(&request));
            self.shared.tell(|| lines.unwrap_or_default());
        }
        next
    }

    pub fn request(&self, user: u32, ticket: Ticket) -> Request<'_> {
        self.users[user as usize].request(&self.shared, ticket)
    }

    /// Returns what makes the response a failure, if anything does.
    pub fn responded(
        &mut self,
        user: u32,
        ticket: Ticket,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        if self.shared.trace.is_some() {
            let lines = trace::response(&self.request(user, ticket), response);
            self.shared.tell(|| lines);
        }
        let visitor = &mut self.users[user as usize];
        let outcome = visitor.on_response(&mut self.shared, ticket, response, now);
        outcome.inspect_err(|problem| visitor.note_if_busy(problem, Some(response.status)))
    }

    /// The request has ended without a response.
    pub fn failed(&mut self, user: u32, ticket: Ticket, problem: Problem) {
        self.users[user as usize].note_if_busy(&problem, None);
        self.users[user as usize].on_failure(&mut self.shared, ticket, problem);
    }

    pub fn take_trace(&mut self) -> Vec<String> {
        self.shared.trace.iter_mut().flat_map(std::mem::take).map(|line| trace::finish(&line)).collect()
    }

    /// The totals of the monitored steps, groups and scenarios since the last call.
    pub fn take_second(&mut self) -> Vec<Totals> {
        self.shared.figures.monitored.take_second()
    }

    /// Counts what is under way as unfinished, stores the sessions, and hands the figures over.
    pub fn finish(&mut self, end: Nanos) -> Figures {
        for mut visitor in self.users.drain(..) {
            visitor.spans.leave_unfinished(&mut self.shared.figures, end);
            visitor.leave_once(&mut self.shared, None, end);
            visitor.store_sessions(&self.shared, end);
        }
        self.shared.figures.parts.take_handed_over();
        std::mem::take(&mut self.shared.figures)
    }
}

impl Shared<'_> {
    fn tell(&mut self, lines: impl FnOnce() -> Vec<String>) {
        if let Some(trace) = &mut self.trace {
            trace.extend(lines());
        }
    }

    /// Returns false if the table has no row left.
    fn take_row(&mut self, session: &mut Session, index: usize, arrival: u64) -> bool {
        let program = self.program;
        let (table, cursor) = (&program.script.tables[index], &program.cursors[index]);
        let rows = table.rows() as u64;
        let row = match table.order {
            _ if program.script.timetable.is_some() => arrival % rows,
            RowOrder::Sequential => cursor.take_place(rows),
            RowOrder::Random => self.random.u64(..rows),
            RowOrder::Unique => cursor.take(),
            // A user's turns at the tables come after those at the script's counters.
            RowOrder::PerUser => session.take_turn(program.counters.len() + index) % rows,
            RowOrder::UniquePerUser => session.take_turn(program.counters.len() + index),
        } as usize;
        if row >= table.rows() {
            return false;
        }
        let cell = |(column, name)| trace::value(&format!("{}.{name}", table.name), table.cell(row, column));
        self.tell(|| table.columns.iter().enumerate().map(cell).collect());
        session.rows[index] = row;
        true
    }
}

impl VirtualUser {
    fn user_options<'p>(&self, shared: &Shared<'p>) -> &'p UserOptions {
        &shared.program.script.scenarios[self.scenario].user_options
    }

    /// Puts away the session of the last scenario, and takes out that of this one.
    fn enter(&mut self, scenario: usize) {
        if scenario == self.scenario {
            return;
        }
        let found = self.others.iter().position(|(known, _)| *known == scenario);
        let session = found.map(|index| self.others.swap_remove(index).1).unwrap_or_default();
        let left =
            (std::mem::replace(&mut self.scenario, scenario), std::mem::replace(&mut self.session, session));
        if !left.1.is_blank() {
            self.others.push(left);
        }
    }
}
