//! Records what one thread's users do.

use std::mem;
use std::sync::{Mutex, MutexGuard, PoisonError};

use plimsoll_client::{Nanos, Notice, Problem};
use plimsoll_metrics::{Store, Tag};
use plimsoll_model::plan::Target;
use plimsoll_model::secrets;

use super::monitored::MonitoredParts;
use super::parts::Parts;
use super::series::{self, part_tag};
use super::span::Span;

/// About 3 MB. Without a limit, every thread would hold the series of every step of a large plan.
const MAX_SERIES_PER_THREAD: usize = 12_288;

pub(crate) struct Recorder<'p> {
    pub store: Store,
    pub monitored: MonitoredParts,
    parts: &'p Parts,
    /// Shared by the threads of a process. Under load it is locked only by a thread that has reached its limit.
    spilled: &'p Mutex<Store>,
    warmup_ends: Nanos,
}

impl<'p> Recorder<'p> {
    pub fn new(
        parts: &'p Parts,
        monitored: MonitoredParts,
        spilled: &'p Mutex<Store>,
        warmup_ends: Nanos,
    ) -> Self {
        Self { store: Store::default(), monitored, parts, spilled, warmup_ends }
    }

    /// Whether the warm-up is over.
    pub fn is_measured(&self, now: Nanos) -> bool {
        now >= self.warmup_ends
    }

    pub(super) fn begin(&mut self, part: usize, began: Nanos, is_measured: bool) -> Span {
        self.monitored.begin(part);
        Span { part, began, is_counted: is_measured || self.parts.is_once(part), ..Span::default() }
    }

    pub(super) fn problem(&mut self, span: &Span, problem: &Problem) {
        if span.is_counted {
            self.store.add_event(&series::PROBLEMS, &[part_tag(span.part)], || problem.message.clone());
        }
    }

    pub(super) fn end(&mut self, span: &Span, now: Nanos) {
        let (part, time) = (|| part_tag(span.part), now.saturating_sub(span.began));
        self.monitored.end(span, span.is_counted.then_some(time));
        if span.is_counted {
            self.store.record(
                if span.has_latency() { &series::LATENCY } else { &series::FAILURE },
                &[part()],
                time,
            );
            if let Some(kind) = span.error {
                self.store.add(&series::ERRORS, &[part(), Tag::new("error", kind.into())], 1);
            }
            if let Some(status) = span.status {
                self.store.add(&series::STATUSES, &[part(), Tag::number("status", status.0.into())], 1);
            }
            self.add_request_counts(span);
        } else if span.error.is_none() && self.is_measured(now) {
            self.store.add(&series::LATE_OK, &[part()], 1);
        }
        if self.store.series_count() >= MAX_SERIES_PER_THREAD {
            self.spilled().merge(mem::take(&mut self.store));
        }
    }

    pub(super) fn leave_unfinished(&mut self, span: &Span, end: Nanos) {
        self.monitored.end(span, None);
        self.store.record(&series::WAITING, &[part_tag(span.part)], end.saturating_sub(span.began));
        if span.is_counted {
            self.store.add(&series::UNFINISHED, &[part_tag(span.part)], 1);
            self.add_request_counts(span);
        }
    }

    fn add_request_counts(&mut self, span: &Span) {
        for (counter, count) in series::REQUEST_COUNTS.iter().zip(span.counts).filter(|(_, count)| *count > 0)
        {
            self.store.add(counter, &[part_tag(span.part)], count);
        }
    }

    /// Notes are counted in the warm-up too, since a user keeps what it stored then.
    pub fn note(&mut self, part: usize, Notice { text, example }: Notice) {
        self.store.add_event(&series::NOTES, &[part_tag(part), Tag::new("note", text)], || example);
    }

    /// A request was not sent, because its origin is not allowed.
    pub fn skip(&mut self, target: &Target) {
        let example = || secrets::mask_server_url(target.url().as_str()).chars().take(200).collect();
        self.store.add_event(&series::SKIPPED, &[Tag::new("origin", &target.origin())], example);
    }

    /// This thread's series, with all that any thread has spilled so far.
    pub fn finish(&mut self) -> Store {
        let mut all = mem::take(&mut *self.spilled());
        all.merge(mem::take(&mut self.store));
        all
    }

    fn spilled(&self) -> MutexGuard<'p, Store> {
        self.spilled.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use plimsoll_model::result::{Measurement, PartKind};

    use super::*;
    use crate::metrics::summary::summarize;

    #[test]
    fn a_thread_holds_few_of_a_large_plans_series_and_no_count_is_lost() {
        let (count, spilled, mut parts) = (3 * MAX_SERIES_PER_THREAD, Mutex::default(), Parts::default());
        parts.add(PartKind::Scenario, "all", false);
        (1..=count).for_each(|step| _ = parts.add(PartKind::Request, &step.to_string(), false));
        let mut threads = [(); 2].map(|()| Recorder::new(&parts, MonitoredParts::default(), &spilled, 0));
        for step in (1..=count).chain(1..=count) {
            for recorder in &mut threads {
                let span = Span { counts: [step as u64, 0, 0, 0, 0], ..recorder.begin(step, 0, true) };
                recorder.end(&span, 1);
                assert!(recorder.store.series_count() < MAX_SERIES_PER_THREAD);
            }
        }
        let (mut all, mut run) = (Store::default(), Measurement::default());
        threads.iter_mut().for_each(|recorder| all.merge(recorder.finish()));
        summarize(&parts, &mut all, &mut run);
        let counts = run.steps.iter().map(|step| (step.ok, step.requests));
        assert!(counts.eq((1..=count as u64).map(|step| (4, 4 * step))));
        assert_eq!(all.series_count(), 0);
    }
}
