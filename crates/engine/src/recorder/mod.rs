//! One thread's counts. Every request enters by [`Recorder::begin`] and leaves by exactly one of `succeed`, `fail` and
//! `leave_unfinished`, which is why sent = ok + failed + unfinished.

mod reporter;
mod samples;

use std::mem;
use std::sync::mpsc::Sender;

use plimsoll_model::result::ErrorKind;
use plimsoll_proto::http1::{Cache, Head};
use plimsoll_proto::session::Responses;
use plimsoll_proto::tls;
pub(crate) use reporter::Reporter;
pub(crate) use samples::Samples;

use crate::clock::Nanos;
use crate::report::{Gap, Gaps, Report, RequestStats};

/// When things happened to a request, or to a pipeline's batch of them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Times {
    /// In a closed model, the same as `started`.
    pub due: Nanos,
    pub started: Nanos,
    pub written: Nanos,
    /// Of the response that is being read.
    pub first_byte: Option<Nanos>,
    pub is_login: bool,
}

pub(crate) struct Recorder {
    reports: Sender<Report>,
    warmup_ends: Nanos,
    /// In a closed model service time is latency, and is not recorded twice.
    is_open_model: bool,
    pub warmup: RequestStats,
    /// The current second of the measured time.
    pub measured: RequestStats,
    /// The requests of logins. Their connections and traffic are counted with the rest.
    pub logins: RequestStats,
    pub in_flight: u64,
    pub connections: u64,
    pub last_response: Option<Nanos>,
    /// Since when requests have been in flight with no response to any.
    pub unanswered_since: Option<Nanos>,
    pub gaps: Gaps,
    /// What the first TLS handshake settled on.
    pub tls: Option<tls::Agreement>,
    has_connected: bool,
    /// The kinds of error that have an example, and whether that is of the warm-up or of a login.
    described: Vec<(ErrorKind, bool, bool)>,
}

impl Recorder {
    pub fn new(reports: Sender<Report>, warmup_ends: Nanos, is_open_model: bool) -> Self {
        Self {
            reports,
            warmup_ends,
            is_open_model,
            warmup: RequestStats::default(),
            measured: RequestStats::default(),
            logins: RequestStats::default(),
            in_flight: 0,
            connections: 0,
            last_response: None,
            unanswered_since: None,
            gaps: Gaps::default(),
            tls: None,
            has_connected: false,
            described: Vec::new(),
        }
    }

    pub fn report(&self, report: Report) {
        // The collector outlives the threads, unless it has itself failed.
        let _ = self.reports.send(report);
    }

    /// Where all is counted that a request causes, by when it `started`.
    #[inline]
    fn stats(&mut self, started: Nanos) -> &mut RequestStats {
        if started < self.warmup_ends { &mut self.warmup } else { &mut self.measured }
    }

    /// Where a request itself is counted.
    #[inline]
    fn stats_of(&mut self, times: &Times) -> &mut RequestStats {
        if times.is_login { &mut self.logins } else { self.stats(times.started) }
    }

    pub fn take_second(&mut self) -> (RequestStats, Vec<Gap>) {
        let gaps = self.gaps.take((self.unanswered_since, self.in_flight), self.warmup_ends);
        (mem::take(&mut self.measured), gaps)
    }

    #[inline]
    pub fn begin(&mut self, count: u32, times: &Times) {
        self.stats_of(times).requests.sent += u64::from(count);
        self.in_flight += u64::from(count);
        self.unanswered_since.get_or_insert(times.started);
    }

    /// Complete responses, which have yet to succeed or fail.
    #[inline(always)]
    pub fn responded(&mut self, responses: &Responses, times: &Times, now: Nanos) {
        match self.last_response.replace(now) {
            None => self.report(Report::Responded),
            Some(last) if now > last => self.stats_of(times).histograms.response_gap.record(now - last, 1),
            Some(_) => {}
        }
        self.end_gap(times, now);
        self.unanswered_since = (self.in_flight > responses.count.into()).then_some(now);
        let stats = self.stats_of(times);
        stats.count_status(responses.head.status, responses.count.into());
        stats.bytes.body += responses.body_bytes;
    }

    /// The server has shown that it is not stalled.
    #[inline]
    fn end_gap(&mut self, times: &Times, now: Nanos) {
        if self.gaps.is_notable(times.started, now) {
            self.gaps.note(times.started, times.is_login, (self.unanswered_since, self.in_flight), now);
        }
    }

    #[inline]
    pub fn succeed(&mut self, head: Head, count: u32, times: &Times, now: Nanos) {
        let stats = self.stats_of(times);
        let (count, first_byte) = (u64::from(count), times.first_byte.unwrap_or(now));
        stats.requests.ok += count;
        match head.cache {
            Cache::Unmarked => {}
            Cache::Hit => {
                stats.responses.cache_hits += count;
                stats.histograms.cache_hit.record(now - times.due, count);
            }
            Cache::Miss => {
                stats.responses.cache_misses += count;
                stats.histograms.cache_miss.record(now - times.due, count);
            }
        }
        stats.responses.encoded += count * u64::from(head.encoded);
        stats.histograms.first_byte.record(first_byte - times.written, count);
        stats.histograms.transfer.record(now - first_byte, count);
        self.record_latency(count, times, now);
        self.in_flight -= count;
        if times.started < self.warmup_ends && now >= self.warmup_ends && !times.is_login {
            self.measured.late_ok += count;
        }
    }

    /// `message` is called only for the first error of its kind.
    pub fn fail(
        &mut self,
        kind: ErrorKind,
        count: u32,
        times: &Times,
        now: Nanos,
        message: &dyn Fn() -> String,
    ) {
        if matches!(kind, ErrorKind::Connect | ErrorKind::Tls | ErrorKind::Reset | ErrorKind::Truncated) {
            self.end_gap(times, now);
        }
        let count = u64::from(count);
        let class = (kind, times.started < self.warmup_ends, times.is_login);
        if !self.described.contains(&class) {
            self.described.push(class);
            let message = message();
            self.report(Report::Error(kind, message.clone()));
            self.stats_of(times).error_examples.insert(kind, message);
        }
        let stats = self.stats_of(times);
        stats.requests.failed += count;
        *stats.errors.entry(kind).or_default() += count;
        match kind {
            ErrorKind::Timeout => self.record_latency(count, times, now),
            _ => stats.histograms.failure.record(now - times.due, count),
        }
        self.in_flight -= count;
    }

    /// Requests that were still in flight at the `end` of the run.
    pub fn leave_unfinished(&mut self, count: u32, times: &Times, is_connecting: bool, end: Nanos) {
        let count = u64::from(count);
        let stats = self.stats_of(times);
        stats.requests.unfinished += count;
        stats.connecting += count * u64::from(is_connecting);
        // A request from the warm-up that is still waiting says as much about the measured time as any.
        self.measured.histograms.waiting.record(end.saturating_sub(times.due), count);
    }

    #[inline]
    fn record_latency(&mut self, count: u64, times: &Times, now: Nanos) {
        let is_open_model = self.is_open_model;
        let histograms = &mut self.stats_of(times).histograms;
        histograms.latency.record(now - times.due, count);
        if is_open_model {
            histograms.service.record(now - times.started, count);
        }
    }

    /// Requests that are sent again. They stay in flight, and their latency goes on from the first attempt.
    pub fn retry(&mut self, count: u32, times: &Times, were_dropped: bool) {
        let requests = &mut self.stats_of(times).requests;
        requests.retried += u64::from(count);
        requests.dropped += u64::from(count) * u64::from(were_dropped);
    }

    /// An open model's requests start, after our own `lag` or else after a wait for a free user.
    #[inline]
    pub fn arrival(&mut self, count: u32, lag: Option<Nanos>, now: Nanos) {
        match (self.stats(now), lag) {
            (stats, Some(lag)) => stats.histograms.lag.record(lag, count.into()),
            (stats, None) => stats.waited_for_connection += u64::from(count),
        }
    }

    /// Requests that were due and never started.
    pub fn unsent(&mut self, count: u64, waited: Nanos, for_a_user: bool, now: Nanos) {
        let stats = self.stats(now);
        stats.histograms.waiting.record(waited, count);
        stats.requests.unsent += count;
        stats.waited_for_connection += count * u64::from(for_a_user);
    }

    // What follows is counted by when the connection's latest request `started`.

    #[inline]
    pub fn bytes_sent(&mut self, started: Nanos, bytes: usize) {
        self.stats(started).bytes.sent += bytes as u64;
    }

    #[inline]
    pub fn bytes_received(&mut self, started: Nanos, bytes: usize) {
        self.stats(started).bytes.received += bytes as u64;
    }

    #[inline]
    pub fn connected(&mut self, started: Nanos, took: Nanos) {
        if !mem::replace(&mut self.has_connected, true) {
            self.report(Report::Connected);
        }
        self.connections += 1;
        let stats = self.stats(started);
        stats.connections.opened += 1;
        stats.histograms.connect.record(took, 1);
    }

    pub fn handshake_ended(&mut self, started: Nanos, took: Nanos, session: &tls::Session) {
        self.tls.get_or_insert_with(|| session.agreement());
        let stats = self.stats(started);
        stats.histograms.tls.record(took, 1);
        stats.connections.tls_resumed += u64::from(session.was_resumed());
        stats.connections.tls_full += u64::from(!session.was_resumed());
    }

    #[inline]
    pub fn disconnected(&mut self) {
        self.connections -= 1;
    }

    pub fn closed_by_server(&mut self, started: Nanos) {
        self.stats(started).connections.closed_by_server += 1;
    }

    /// Idle connections were closed because descriptors ran short.
    pub fn closed_for_room(&mut self, count: u64, now: Nanos) {
        self.stats(now).connections.closed_for_room += count;
    }

    pub fn stray_bytes(&mut self, started: Nanos) {
        self.stats(started).connections.stray_bytes += 1;
    }

    /// A connection has had no byte of a response `since` its first request started.
    pub fn connection_unanswered(&mut self, since: Nanos, now: Nanos) {
        self.stats(now).histograms.unanswered.record(now.saturating_sub(since), 1);
    }
}
