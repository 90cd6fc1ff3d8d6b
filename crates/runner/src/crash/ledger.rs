//! What the virtual users saw: each acknowledged write, and when steps succeeded.

use std::borrow::Cow;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use plimsoll_model::plan::{RowOrder, Table};
use plimsoll_model::result::{Crash, Measurement};
use plimsoll_workloads::{Problem, StepObserver};

use super::outage::{MIN_SILENCE, Outage};

const MAX_WRITES: usize = 5_000_000;
const MAX_BYTES: usize = 250_000_000;

#[derive(Debug)]
pub(super) struct Ledger(Mutex<Entries>);

#[derive(Debug)]
struct Entries {
    writes: Table,
    bytes: usize,
    /// The counts so far.
    counts: Crash,
    /// Of all steps and of writes, from the crash on.
    outages: Option<[Outage; 2]>,
}

/// No plan can give this name to its own data.
pub(super) fn table_of_writes(columns: Vec<String>) -> Table {
    Table::new("remembered writes", RowOrder::Unique, columns)
}

impl Ledger {
    pub fn new(variables: Vec<String>) -> Self {
        let (bytes, counts, outages) = Default::default();
        Self(Mutex::new(Entries { writes: table_of_writes(variables), bytes, counts, outages }))
    }

    fn entries(&self) -> MutexGuard<'_, Entries> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The command is about to start. Returns the time.
    pub fn record_crash(&self) -> Instant {
        let (mut entries, now) = (self.entries(), Instant::now());
        entries.counts.acknowledged_before = entries.counts.acknowledged;
        entries.outages = Some([Outage::since(now); 2]);
        now
    }

    /// Fills in the counts and outages of a `run` whose load stopped at `end`, and returns the writes.
    pub fn close(&self, end: Instant, run: &Measurement, crash: &mut Crash) -> Table {
        let mut entries = self.entries();
        *crash = entries.counts.clone();
        let silent = run.waiting.silent_ms.is_some_and(|ms| ms >= MIN_SILENCE.as_millis() as f64);
        if let Some(outages) = entries.outages {
            let ended = outages.map(|outage| outage.until(end, silent));
            let [all, writes] = ended.map(|(length, ongoing)| (Some(length.as_secs_f64()), ongoing));
            (crash.outage_seconds, crash.outage_at_least) = all;
            (crash.write_outage_seconds, crash.write_outage_at_least) = writes;
        }
        std::mem::replace(&mut entries.writes, table_of_writes(Vec::new()))
    }
}

impl StepObserver for Ledger {
    fn responded(&self, _rows: &[usize], _status: u16, problem: Option<&Problem>) {
        if let (None, Some([all, _])) = (problem, &mut self.entries().outages) {
            all.record_success(Instant::now());
        }
    }

    fn acknowledged(&self, values: Option<&[Cow<str>]>) {
        let Entries { writes, bytes, counts, outages } = &mut *self.entries();
        counts.acknowledged += 1;
        if let Some([_, of_writes]) = outages {
            of_writes.record_success(Instant::now());
        }
        let Some(values) = values else {
            counts.unverified_example.get_or_insert_with(|| "a remembered variable had no value".to_owned());
            return;
        };
        let size: usize = values.iter().map(|value| value.len() + size_of::<u32>()).sum();
        if writes.rows() >= MAX_WRITES || *bytes + size > MAX_BYTES {
            counts.over_limit += 1;
        } else {
            *bytes += size;
            writes.push_row(values.iter().map(|value| &**value));
        }
    }

    fn failed(&self, _rows: &[usize], _problem: &Problem) {
        self.entries().outages.iter_mut().flatten().for_each(Outage::record_failure);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_past_the_limit_are_counted_and_not_kept() {
        let (ledger, mut crash) = (Ledger::new(vec!["id".to_owned()]), Crash::default());
        ledger.entries().bytes = MAX_BYTES - 10;
        ["first", "second"].into_iter().for_each(|id| ledger.acknowledged(Some(&[id.into()])));
        let writes = ledger.close(Instant::now(), &Measurement::default(), &mut crash);
        assert_eq!((writes.rows(), writes.cell(0, 0)), (1, "first"));
        assert_eq!((crash.acknowledged, crash.over_limit), (2, 1));
    }
}
