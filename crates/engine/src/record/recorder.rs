//! One thread's record. Every request enters by [`Recorder::begin`] and leaves by exactly one other door, which is
//! why sent = ok + failed + unfinished.

use std::mem;
use std::sync::mpsc::Sender;

use plimsoll_model::result::ErrorKind;
use plimsoll_proto::http1::{Cache, Head};

use super::gaps::{Gap, Gaps};
use super::{Report, Tally};
use crate::clock::Nanos;

/// When things happened to a request, or to a pipeline's batch of them.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Times {
    /// In a closed model, the same as `begun`.
    pub due: Nanos,
    pub begun: Nanos,
    pub written: Nanos,
    /// Of the response that is being read.
    pub first_byte: Option<Nanos>,
    /// It belongs to `once` steps.
    pub once: bool,
}

pub(crate) struct Recorder {
    reports: Sender<Report>,
    warmup_ends: Nanos,
    /// In a closed model service time is latency, and is not recorded twice.
    open_model: bool,
    pub warmup: Tally,
    /// The current second of the measured time.
    pub measured: Tally,
    /// The requests of `once` steps. Their connections and traffic are counted with the rest.
    pub once: Tally,
    pub in_flight: u64,
    pub last_response: Option<Nanos>,
    pub unanswered_since: Option<Nanos>,
    pub gaps: Gaps,
    /// The kinds of error already put into words, and whether that was for the warm-up or for `once` steps.
    described: Vec<(ErrorKind, bool, bool)>,
}

impl Recorder {
    pub fn new(reports: Sender<Report>, warmup_ends: Nanos, open_model: bool) -> Self {
        Self {
            reports,
            warmup_ends,
            open_model,
            warmup: Tally::default(),
            measured: Tally::default(),
            once: Tally::default(),
            in_flight: 0,
            last_response: None,
            unanswered_since: None,
            gaps: Gaps::default(),
            described: Vec::new(),
        }
    }

    pub fn report(&self, report: Report) {
        // The collector outlives the threads, unless it has itself failed.
        let _ = self.reports.send(report);
    }

    /// Where a request begun at `begun` is counted, with all that it causes.
    #[inline]
    pub fn tally(&mut self, begun: Nanos) -> &mut Tally {
        if begun < self.warmup_ends { &mut self.warmup } else { &mut self.measured }
    }

    /// Where a request itself is counted.
    #[inline]
    pub fn tally_of(&mut self, times: &Times) -> &mut Tally {
        if times.once { &mut self.once } else { self.tally(times.begun) }
    }

    pub fn take_second(&mut self) -> Tally {
        mem::take(&mut self.measured)
    }

    pub fn take_gaps(&mut self) -> Vec<Gap> {
        self.gaps.take((self.unanswered_since, self.in_flight), self.warmup_ends)
    }

    /// The server has shown that it is not standing still.
    #[inline]
    fn end_gap(&mut self, times: &Times, now: Nanos) {
        if self.gaps.is_notable(times.begun, now) {
            self.gaps.note(times.begun, times.once, (self.unanswered_since, self.in_flight), now);
        }
    }

    #[inline]
    pub fn begin(&mut self, count: u32, times: &Times) {
        self.tally_of(times).requests.sent += u64::from(count);
        self.in_flight += u64::from(count);
        self.unanswered_since.get_or_insert(times.begun);
    }

    /// `count` complete responses with the same status, and `body_bytes` among them. They have yet to succeed or fail.
    #[inline]
    pub fn note_responses(&mut self, status: u16, count: u32, body_bytes: u64, times: &Times, now: Nanos) {
        if self.last_response.replace(now).is_none() {
            self.report(Report::Answered);
        }
        self.end_gap(times, now);
        self.unanswered_since = (self.in_flight > count.into()).then_some(now);
        let tally = self.tally_of(times);
        tally.count_status(status, count.into());
        tally.bytes.body += body_bytes;
    }

    #[inline]
    pub fn succeed(&mut self, head: Head, count: u32, times: &Times, now: Nanos) {
        let tally = self.tally_of(times);
        let (count, first_byte) = (u64::from(count), times.first_byte.unwrap_or(now));
        tally.requests.ok += count;
        match head.cache {
            Cache::Unmarked => {}
            Cache::Hit => {
                tally.responses.cache_hits += count;
                tally.histograms.cache_hit.record(now - times.due, count);
            }
            Cache::Miss => {
                tally.responses.cache_misses += count;
                tally.histograms.cache_miss.record(now - times.due, count);
            }
        }
        tally.responses.encoded += count * u64::from(head.encoded);
        tally.histograms.first_byte.record(first_byte - times.written, count);
        tally.histograms.transfer.record(now - first_byte, count);
        self.record_latency(count, times, now);
        self.in_flight -= count;
        if times.begun < self.warmup_ends && now >= self.warmup_ends && !times.once {
            self.measured.late_ok += count;
        }
    }

    /// Requests that are sent again. They stay in flight, and their latency goes on from the first attempt.
    pub fn retry(&mut self, count: u32, times: &Times, were_dropped: bool) {
        let requests = &mut self.tally_of(times).requests;
        requests.retried += u64::from(count);
        requests.dropped += u64::from(count) * u64::from(were_dropped);
    }

    /// `describe` is called only for the first error of its kind.
    pub fn fail(
        &mut self,
        kind: ErrorKind,
        count: u32,
        times: &Times,
        now: Nanos,
        describe: impl FnOnce() -> String,
    ) {
        if matches!(kind, ErrorKind::Connect | ErrorKind::Tls | ErrorKind::Reset | ErrorKind::Truncated) {
            self.end_gap(times, now);
        }
        let count = u64::from(count);
        let class = (kind, times.begun < self.warmup_ends, times.once);
        if !self.described.contains(&class) {
            self.described.push(class);
            let words = describe();
            self.report(Report::Error(kind, words.clone()));
            self.tally_of(times).error_examples.insert(kind, words);
        }
        let tally = self.tally_of(times);
        tally.requests.failed += count;
        *tally.errors.entry(kind).or_default() += count;
        match kind {
            ErrorKind::Timeout => self.record_latency(count, times, now),
            _ => tally.histograms.failure.record(now - times.due, count),
        }
        self.in_flight -= count;
    }

    /// Requests that were still in flight at the `end` of the run.
    pub fn leave_unfinished(&mut self, count: u32, times: &Times, connecting: bool, end: Nanos) {
        let count = u64::from(count);
        let tally = self.tally_of(times);
        tally.requests.unfinished += count;
        tally.connecting += count * u64::from(connecting);
        // A request from the warm-up that is still waiting says as much about the measured time as any.
        self.measured.histograms.waiting.record(end.saturating_sub(times.due), count);
    }

    #[inline]
    fn record_latency(&mut self, count: u64, times: &Times, now: Nanos) {
        let open_model = self.open_model;
        let histograms = &mut self.tally_of(times).histograms;
        histograms.latency.record(now - times.due, count);
        if open_model {
            histograms.service.record(now - times.begun, count);
        }
    }
}
