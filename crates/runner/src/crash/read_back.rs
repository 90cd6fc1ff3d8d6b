//! Looks for each remembered write, in runs of their own, until all are settled or the plan's `patience` runs out.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use plimsoll_engine::Observer;
use plimsoll_model::plan::script::{self, Script};
use plimsoll_model::plan::{Load, Plan, Table, Work};
use plimsoll_model::result::{Crash, ErrorKind};
use plimsoll_model::{Invalid, show};
use plimsoll_workloads::{Counters, Options, Problem, StepObserver};

use super::ledger::table_of_writes;
use crate::context::Context;
use crate::generator::LoadGenerator;
use crate::settings::Settings;

/// Reading back should not load the server.
const MAX_USERS: u32 = 16;
/// So that a server that is down costs a small table for each try, and not a copy of all writes.
const WRITES_PER_PASS: usize = 20_000;
/// After this many failures in a row the server is taken to be down, and is left alone for a `PAUSE`.
const MAX_FAILURES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(100);

pub(super) struct ReadBack<'a> {
    pub context: &'a Context,
    pub plan: &'a Plan,
    pub script: &'a Script,
    pub crash: &'a script::Crash,
    pub settings: &'a Settings,
}

impl ReadBack<'_> {
    /// Finds, before the load, the errors that would otherwise appear only after it.
    pub fn check(&self) -> Result<(), Invalid> {
        let mut blank = table_of_writes(vec![String::new(); self.crash.remembered.len()]);
        blank.push_row([]);
        self.prepare(blank, None).map(drop)
    }

    fn prepare(
        &self,
        writes: Table,
        observer: Option<Arc<dyn StepObserver>>,
    ) -> Result<LoadGenerator, Invalid> {
        let count = writes.rows() as u64;
        let users = self.plan.whole_load().max_users().min(MAX_USERS).min(count as u32).max(1);
        let plan = Plan {
            work: Work::Script(self.crash.reading_back(self.script, writes)),
            load: Load { iterations: Some(count), duration: None, ..Load::users(users, Duration::ZERO) },
            transport: self.plan.transport.clone(),
        };
        let options = Options {
            step_observer: observer,
            counters: Counters::default(),
            ..self.settings.workload.clone()
        };
        LoadGenerator::new(self.context, &plan, &self.settings.engine, options, None, &[])
    }

    /// Counts the writes that are kept and those that are lost.
    pub fn run(&self, writes: &Table, crash: &mut Crash) {
        let mut pending: VecDeque<usize> = (0..writes.rows()).collect();
        if pending.len() > WRITES_PER_PASS {
            self.context
                .listener
                .note(&format!("reading back {}", show::counted(pending.len() as u64, "write")));
        }
        let (patience, mut last_settled, mut last_error) = (self.crash.patience, Instant::now(), None);
        while !pending.is_empty() && last_settled.elapsed() < patience && !self.context.is_interrupted() {
            // Those that stay unsettled go to the back, so that they cannot block the others.
            let rows: Vec<usize> = pending.drain(..pending.len().min(WRITES_PER_PASS)).collect();
            let mut table = table_of_writes(writes.columns.clone());
            for &row in &rows {
                table.push_row((0..writes.columns.len()).map(|column| writes.cell(row, column)));
            }
            let pass = Arc::new(Pass::new(rows.len(), last_settled, patience));
            match self.prepare(table, Some(pass.clone())) {
                Ok(generator) => drop(generator.run(&mut &*pass)),
                Err(invalid) => last_error = Some(invalid.cause),
            }
            let mut seen = pass.state();
            tracing::debug!(writes = rows.len(), waiting = pending.len(), "read-back pass ended");
            for (row, state) in rows.into_iter().zip(&seen.states) {
                match state {
                    WriteState::Kept => crash.kept += 1,
                    WriteState::Lost => crash.lost += 1,
                    WriteState::Unverified => {}
                    WriteState::Untried | WriteState::Answered => pending.push_front(row),
                    WriteState::Unanswered => pending.push_back(row),
                }
            }
            crash.lost_example = crash.lost_example.take().or(seen.loss.take());
            crash.unverified_example = crash.unverified_example.take().or(seen.unverified.take());
            last_error = seen.last_error.take().or(last_error);
            if std::mem::replace(&mut last_settled, seen.last_settled) == seen.last_settled {
                std::thread::sleep(PAUSE);
            }
        }
        if !pending.is_empty() {
            crash.unverified_example = last_error.or(crash.unverified_example.take());
        }
    }
}

/// What is known of one write.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum WriteState {
    Untried,
    /// Its steps have passed so far.
    Answered,
    Unanswered,
    Kept,
    Lost,
    /// The server answered, but the checks could not be done, as on a body that is too large. Another try would not help.
    Unverified,
}

/// One run over some of the writes.
#[derive(Debug)]
struct Pass {
    state: Mutex<PassState>,
    patience: Duration,
}

#[derive(Debug)]
struct PassState {
    states: Vec<WriteState>,
    last_settled: Instant,
    failures_in_a_row: u32,
    loss: Option<String>,
    unverified: Option<String>,
    last_error: Option<String>,
}

impl Pass {
    fn new(writes: usize, last_settled: Instant, patience: Duration) -> Self {
        let state = PassState {
            states: vec![WriteState::Untried; writes],
            last_settled,
            failures_in_a_row: 0,
            loss: None,
            unverified: None,
            last_error: None,
        };
        Self { state: Mutex::new(state), patience }
    }

    fn state(&self) -> MutexGuard<'_, PassState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A write keeps its first state, unless that was only `Answered`.
    fn record(&self, rows: &[usize], state: WriteState, describe: impl FnOnce() -> String) {
        let seen = &mut *self.state();
        let Some(known) = rows.last().and_then(|row| seen.states.get_mut(*row)) else { return };
        *known = match (*known, state) {
            (WriteState::Untried, WriteState::Kept) => WriteState::Unanswered,
            (WriteState::Untried | WriteState::Answered, _) => state,
            _ => return,
        };
        match known {
            WriteState::Untried | WriteState::Answered => return,
            WriteState::Unanswered => {
                seen.failures_in_a_row += 1;
                seen.last_error.get_or_insert_with(describe);
                return;
            }
            WriteState::Lost => drop(seen.loss.get_or_insert_with(describe)),
            WriteState::Unverified => drop(seen.unverified.get_or_insert_with(describe)),
            WriteState::Kept => {}
        }
        (seen.last_settled, seen.failures_in_a_row) = (Instant::now(), 0);
    }
}

impl StepObserver for Pass {
    fn responded(&self, rows: &[usize], status: u16, problem: Option<&Problem>) {
        let state = match problem {
            // These say "not now", and nothing about the write.
            _ if matches!(status, 408 | 429 | 500..) => WriteState::Unanswered,
            None => WriteState::Answered,
            Some(Problem { is_mismatch: true, .. }) => WriteState::Lost,
            Some(Problem { kind: ErrorKind::Check, .. }) => WriteState::Unverified,
            Some(_) => WriteState::Unanswered,
        };
        let status = || format!("the server answered with status {status}");
        self.record(rows, state, || problem.map_or_else(status, |problem| problem.message.clone()));
    }

    fn failed(&self, rows: &[usize], problem: &Problem) {
        self.record(rows, WriteState::Unanswered, || problem.message.clone());
    }

    fn completed(&self, rows: &[usize]) {
        self.record(rows, WriteState::Kept, || "read_back sent no request for it".to_owned());
    }
}

impl Observer for &Pass {
    fn should_stop(&self) -> bool {
        let seen = self.state();
        seen.failures_in_a_row >= MAX_FAILURES || seen.last_settled.elapsed() >= self.patience
    }
}
