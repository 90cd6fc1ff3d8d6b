//! The data of one virtual user: its sessions, its rows of data, and the spans that it is in.

use std::mem;

use plimsoll_client::{Nanos, Problem};
use plimsoll_model::plan::RowOrder;
use plimsoll_model::plan::script::{Think, UserOptions, UserState};
use plimsoll_model::{show, units};

use super::context::Context;
use crate::metrics::Spans;
use crate::session::{LoginState, Session};
use crate::sessions::Sessions;
use crate::template::{Identity, Scope};
use crate::trace;

#[derive(Default)]
pub(super) struct UserData {
    pub identity: Identity,
    pub scenario: usize,
    /// Its session in that scenario.
    pub session: Session,
    other_sessions: Vec<(usize, Session)>,
    pub spans: Spans,
}

impl UserData {
    pub fn new(identity: Identity, scenario: usize, session: Session) -> Self {
        Self { identity, scenario, session, ..Self::default() }
    }

    pub fn options<'p>(&self, context: &Context<'p>) -> &'p UserOptions {
        &context.program.script.scenarios[self.scenario].user_options
    }

    pub fn scope<'a>(&'a mut self, context: &'a mut Context) -> Scope<'a> {
        Scope {
            script: &context.program.script,
            counters: &context.program.counters,
            session: &mut self.session,
            random: &mut context.random,
            identity: self.identity,
        }
    }

    /// Switches to its session in this scenario.
    pub fn enter(&mut self, scenario: usize) {
        if scenario == self.scenario {
            return;
        }
        let found = self.other_sessions.iter().position(|(known, _)| *known == scenario);
        let session = found.map(|index| self.other_sessions.swap_remove(index).1).unwrap_or_default();
        let (left, session) =
            (mem::replace(&mut self.scenario, scenario), mem::replace(&mut self.session, session));
        if !session.is_blank() {
            self.other_sessions.push((left, session));
        }
    }

    /// Takes over the sessions in which it has logged in already.
    pub fn load_sessions(&mut self, sessions: &Sessions) {
        for (scenario, stored) in sessions.take_all(self.identity.number) {
            match scenario == self.scenario {
                true => self.session = stored,
                false => self.other_sessions.push((scenario, stored)),
            }
        }
    }

    pub fn store_sessions(self, sessions: &Sessions, now: Nanos) {
        let all = self.other_sessions.into_iter().chain([(self.scenario, self.session)]);
        for (scenario, mut session) in
            all.filter(|(_, session)| !matches!(session.login, LoginState::NotBegun))
        {
            session.browser.cache.restart_clock(now);
            sessions.put(self.identity.number, scenario, session);
        }
    }

    pub fn forget_cache(&mut self, options: &UserOptions) {
        if options.forgets.contains(&UserState::Cache) && !self.session.browser.cache.is_empty() {
            self.session.browser.cache = Default::default();
        }
    }

    pub fn forget_after_iteration(&mut self, options: &UserOptions) {
        self.forget_cache(options);
        if options.forgets.contains(&UserState::Cookies) {
            self.session.browser.cookies = Default::default();
        }
        if options.forgets.contains(&UserState::Variables) {
            self.session.forget_variables();
        }
    }

    /// Takes the rows that the user keeps. That happens once, even if its login is retried. Returns false if a table
    /// has no row left.
    pub fn take_user_rows(&mut self, context: &mut Context) -> bool {
        let program = context.program;
        self.session.rows.resize(program.script.tables.len(), 0);
        !matches!(self.session.login, LoginState::NotBegun)
            || program.scenarios[self.scenario]
                .user_tables
                .iter()
                .all(|table| self.take_row(context, *table, 0))
    }

    /// Returns false if the table has no row left. In a replay, the number of the `arrival` chooses the row.
    pub fn take_row(&mut self, context: &mut Context, index: usize, arrival: u64) -> bool {
        let program = context.program;
        let (table, next_row) = (&program.script.tables[index], &program.counters.rows[index]);
        let rows = table.rows() as u64;
        // A user's own counters for the tables are numbered after the plan's counters.
        let own_counter = program.counters.named.len() + index;
        let row = match table.order {
            _ if program.script.timetable.is_some() => arrival % rows,
            RowOrder::Sequential => next_row.take_in_cycle(rows),
            RowOrder::Random => context.random.u64(..rows),
            RowOrder::Unique => next_row.take(),
            RowOrder::PerUser => self.session.take_counter(own_counter) % rows,
            RowOrder::UniquePerUser => self.session.take_counter(own_counter),
        } as usize;
        if row >= table.rows() {
            return false;
        }
        let cell = |(column, name)| trace::value(&format!("{}.{name}", table.name), table.cell(row, column));
        context.trace.add(|| table.columns.iter().enumerate().map(cell));
        self.session.rows[index] = row;
        true
    }

    pub fn set_variable(&mut self, context: &mut Context, variable: usize, value: String) {
        let name = &context.program.script.variables[variable];
        context.trace.add(|| [trace::assigned_value(name, &value)]);
        self.session.set(variable, value);
    }

    /// Draws a think time. It is zero when tracing.
    pub fn think_time(&mut self, context: &mut Context, think: &Think) -> Result<Nanos, Problem> {
        let random = &mut context.random;
        let time = match think {
            Think::Uniform(range) => {
                random.u64(range.start().as_nanos() as u64..=range.end().as_nanos() as u64)
            }
            Think::Normal { mean, deviation, folded } => {
                // The Box-Muller transform.
                let standard =
                    (-2.0 * (1.0 - random.f64()).ln()).sqrt() * (std::f64::consts::TAU * random.f64()).cos();
                let time = mean.as_nanos() as f64 + standard * deviation.as_nanos() as f64;
                (if *folded { time.abs() } else { time }) as Nanos
            }
            Think::Filled(time) => {
                let invalid = |_| Problem::check(format!("{time} is not a valid think time"));
                units::duration(&self.scope(context).text(time)?).map_err(invalid)?.as_nanos() as Nanos
            }
        };
        context.trace.add(|| [format!("think {} (skipped)", show::millis(time as f64 / 1e6))]);
        Ok(if context.trace.is_on() { 0 } else { time })
    }
}
