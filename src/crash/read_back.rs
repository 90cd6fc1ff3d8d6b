//! Looks for each remembered write, in runs of their own, until all are settled or patience ends.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use plimsoll_engine::{Counters, Observer, Options, Prepared, Problem, StepObserver};
use plimsoll_model::plan::{Load, Plan, Table, Work};
use plimsoll_model::result::{Crash, ErrorKind};
use plimsoll_model::{Invalid, show};

use super::CrashTest;
use super::ledger::table_of_writes;
use crate::console;

/// The read-back is no load test.
const MOST_USERS: u32 = 16;
/// So that a server which is away costs a small table for each try, and not a copy of all writes.
const WRITES_A_PASS: usize = 20_000;
/// After this many failures in a row the server is taken to be away, and is left alone for a `PAUSE`.
const MOST_FAILURES: u32 = 50;
const PAUSE: Duration = Duration::from_millis(100);

/// Refuses before the load what could only fail after it.
pub(super) fn check(test: &CrashTest) -> Result<(), Invalid> {
    let mut blank = table_of_writes(vec![String::new(); test.crash.remembered.len()]);
    blank.push_row([]);
    prepare(test, blank, None).map(drop)
}

fn prepare(
    test: &CrashTest,
    writes: Table,
    witness: Option<Arc<dyn StepObserver>>,
) -> Result<Prepared, Invalid> {
    let count = writes.rows() as u64;
    let users = test.plan.whole_load().most_users().min(MOST_USERS).min(count as u32).max(1);
    let plan = Plan {
        work: Work::Script(test.crash.reading_back(test.script, writes)),
        load: Load { iterations: Some(count), duration: None, ..Load::users(users, Duration::ZERO) },
        transport: test.plan.transport.clone(),
    };
    Prepared::new(&plan, &Options { witness, counters: Counters::default(), ..test.settings.engine.clone() })
}

/// Counts the writes that are kept and those that are lost.
pub(super) fn read(test: &CrashTest, writes: &Table, crash: &mut Crash) {
    let mut pending: VecDeque<usize> = (0..writes.rows()).collect();
    if pending.len() > WRITES_A_PASS {
        console::note(&format!("reading back {}", show::counted(pending.len() as u64, "write")));
    }
    let (patience, mut last_settled, mut obstacle) = (test.crash.patience, Instant::now(), None);
    let is_interrupted = || test.settings.engine.interrupt.load(Ordering::Relaxed);
    while !pending.is_empty() && last_settled.elapsed() < patience && !is_interrupted() {
        // Those that stay unsettled go to the back, so that they cannot keep the others from their turn.
        let rows: Vec<usize> = pending.drain(..pending.len().min(WRITES_A_PASS)).collect();
        let mut table = table_of_writes(writes.columns.clone());
        for &row in &rows {
            table.push_row((0..writes.columns.len()).map(|column| writes.cell(row, column)));
        }
        let pass = Arc::new(Pass::new(rows.len(), last_settled, patience));
        match prepare(test, table, Some(pass.clone())) {
            Ok(prepared) => drop(prepared.run(&mut &*pass)),
            Err(invalid) => obstacle = Some(invalid.cause),
        }
        let mut found = pass.findings();
        for (row, fate) in rows.into_iter().zip(&found.fates) {
            match fate {
                Fate::Kept => crash.kept += 1,
                Fate::Lost => crash.lost += 1,
                Fate::Unverified => {}
                Fate::Untried | Fate::Answered => pending.push_front(row),
                Fate::Unanswered => pending.push_back(row),
            }
        }
        crash.lost_example = crash.lost_example.take().or(found.loss.take());
        crash.unverified_example = crash.unverified_example.take().or(found.unverified.take());
        obstacle = found.obstacle.take().or(obstacle);
        if std::mem::replace(&mut last_settled, found.last_settled) == found.last_settled {
            std::thread::sleep(PAUSE);
        }
    }
    if !pending.is_empty() {
        crash.unverified_example = obstacle.or(crash.unverified_example.take());
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fate {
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
    findings: Mutex<Findings>,
    patience: Duration,
}

#[derive(Debug)]
struct Findings {
    fates: Vec<Fate>,
    last_settled: Instant,
    failures_in_a_row: u32,
    loss: Option<String>,
    unverified: Option<String>,
    obstacle: Option<String>,
}

impl Pass {
    fn new(writes: usize, last_settled: Instant, patience: Duration) -> Self {
        let findings = Findings {
            fates: vec![Fate::Untried; writes],
            last_settled,
            failures_in_a_row: 0,
            loss: None,
            unverified: None,
            obstacle: None,
        };
        Self { findings: Mutex::new(findings), patience }
    }

    fn findings(&self) -> MutexGuard<'_, Findings> {
        self.findings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The first word on a write stands, unless that was only that it had been answered.
    fn enter(&self, rows: &[usize], fate: Fate, words: impl FnOnce() -> String) {
        let found = &mut *self.findings();
        let Some(known) = rows.last().and_then(|row| found.fates.get_mut(*row)) else { return };
        *known = match (*known, fate) {
            (Fate::Untried, Fate::Kept) => Fate::Unanswered,
            (Fate::Untried | Fate::Answered, _) => fate,
            _ => return,
        };
        match known {
            Fate::Untried | Fate::Answered => return,
            Fate::Unanswered => {
                found.failures_in_a_row += 1;
                found.obstacle.get_or_insert_with(words);
                return;
            }
            Fate::Lost => drop(found.loss.get_or_insert_with(words)),
            Fate::Unverified => drop(found.unverified.get_or_insert_with(words)),
            Fate::Kept => {}
        }
        (found.last_settled, found.failures_in_a_row) = (Instant::now(), 0);
    }
}

impl StepObserver for Pass {
    fn responded(&self, rows: &[usize], status: u16, problem: Option<&Problem>) {
        let fate = match problem {
            // These say "not now", and nothing about the write.
            _ if matches!(status, 408 | 429 | 500..) => Fate::Unanswered,
            None => Fate::Answered,
            Some(Problem { is_mismatch: true, .. }) => Fate::Lost,
            Some(Problem { kind: ErrorKind::Check, .. }) => Fate::Unverified,
            Some(_) => Fate::Unanswered,
        };
        let status = || format!("the server answered with status {status}");
        self.enter(rows, fate, || problem.map_or_else(status, |problem| problem.words.clone()));
    }

    fn failed(&self, rows: &[usize], problem: &Problem) {
        self.enter(rows, Fate::Unanswered, || problem.words.clone());
    }

    fn completed(&self, rows: &[usize]) {
        self.enter(rows, Fate::Kept, || "read_back sent no request for it".to_owned());
    }
}

impl Observer for &Pass {
    fn has_had_enough(&self) -> bool {
        let found = self.findings();
        found.failures_in_a_row >= MOST_FAILURES || found.last_settled.elapsed() >= self.patience
    }
}
