//! Adds the threads' reports up into one measurement.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_metrics::Store;
use plimsoll_model::requirement::Totals;
use plimsoll_model::result::{CacheTimes, ErrorKind, Measurement, Model, Phases, Second, Worker};

use super::ends::Ends;
use super::gaps::{self, Gap};
use super::roster::{Health, Roster};
use super::{Gauges, Interval, Report, Tally, merge_parts};
use crate::Observer;
use crate::clock::{Nanos, SECOND, seconds};

/// Fills in what only the links to the workers show.
type Describe<'a> = &'a dyn Fn(&mut [Worker]);

/// One second, as far as the threads have reported it.
#[derive(Default)]
struct OpenSecond {
    tally: Tally,
    parts: Vec<Totals>,
    gauges: Gauges,
    /// Those that all threads so far have in common.
    gaps: Option<Vec<Gap>>,
    busiest_cpu: Option<Nanos>,
}

#[derive(Default)]
struct ThreadRecord {
    /// The index of the second that it is still counting.
    counting: u64,
    running: Option<Nanos>,
    waiting: Option<Nanos>,
    stalled: Nanos,
    ended_at: Option<Nanos>,
}

pub(crate) struct Collector {
    /// Comes with the set-up filled in, and gains the series as the run goes.
    run: Measurement,
    warmup_ends: Nanos,
    threads: Vec<ThreadRecord>,
    roster: Roster,
    ends: Ends,
    open_seconds: BTreeMap<u64, OpenSecond>,
    total: Tally,
    metrics: Store,
    errors_seen: BTreeSet<ErrorKind>,
    connected: bool,
    answered: bool,
}

impl Collector {
    /// `workers` has the threads of each, if the run is divided.
    pub fn new(run: Measurement, warmup_ends: Nanos, workers: Vec<Vec<u32>>) -> Self {
        Self {
            roster: Roster::new(workers),
            ends: Ends::default(),
            metrics: Store::default(),
            threads: (0..run.generator.threads).map(|_| ThreadRecord::default()).collect(),
            run,
            warmup_ends,
            open_seconds: BTreeMap::new(),
            total: Tally::default(),
            errors_seen: BTreeSet::new(),
            connected: false,
            answered: false,
        }
    }

    /// The load began at this time, in seconds since 1970.
    pub fn begin(&mut self, at: f64) {
        self.run.started_at = at + seconds(self.warmup_ends);
    }

    pub fn warmup_ends(&self) -> Nanos {
        self.warmup_ends
    }

    pub fn take(&mut self, report: Report, describe: Describe, observer: &mut dyn Observer) {
        match report {
            Report::Connected => self.connected = true,
            Report::Answered => self.answered = true,
            Report::Error(kind, words) => {
                if self.errors_seen.insert(kind) {
                    observer.first_error(kind, &words);
                }
            }
            Report::Samples(samples) => observer.samples(&samples),
            Report::LoadEnded(_) | Report::Stopped => {}
            Report::LoggedIn(logged_in) => {
                self.ends.once.merge(&logged_in.once);
                self.metrics.merge(logged_in.metrics);
            }
            Report::Second(mut interval) => {
                self.add(&mut interval);
                self.threads[interval.thread].counting = interval.index + 1;
                let running = self.threads.iter().filter(|thread| thread.ended_at.is_none());
                let complete_below = running.map(|thread| thread.counting).min().unwrap_or(0);
                while self.open_seconds.first_key_value().is_some_and(|(index, _)| *index < complete_below) {
                    describe(&mut self.run.fleet.workers);
                    self.close_second(Nanos::MAX, observer);
                }
            }
            Report::Ended(mut ending) => {
                self.add(&mut ending.last);
                let thread = &mut self.threads[ending.last.thread];
                (thread.stalled, thread.ended_at) = (ending.stalled, Some(ending.at));
                self.ends.take(*ending);
            }
        }
    }

    fn lacks_endings(&self) -> bool {
        self.threads.iter().any(|thread| thread.ended_at.is_none())
    }

    pub fn has_fault(&self) -> bool {
        self.ends.fault.is_some()
    }

    /// Whether every sign so far is that the server cannot be reached at all.
    pub fn looks_unreachable(&self) -> bool {
        let seen = |kind| self.errors_seen.contains(&kind);
        // A client certificate is refused only after the client's side of the handshake has ended.
        (!self.connected && (seen(ErrorKind::Dns) || seen(ErrorKind::Connect)))
            || (!self.answered && seen(ErrorKind::Tls))
    }

    fn add(&mut self, interval: &mut Interval) {
        self.metrics.merge(std::mem::take(&mut interval.metrics));
        let second = self.open_seconds.entry(interval.index).or_default();
        second.tally.merge(&interval.tally);
        merge_parts(&mut second.parts, &interval.monitored);
        let common = second.gaps.as_ref().map(|common| gaps::overlaps(common, &interval.gaps));
        second.gaps = Some(common.unwrap_or_else(|| interval.gaps.clone()));
        self.roster.add(interval.thread, &interval.tally);
        second.gauges.in_flight += interval.gauges.in_flight;
        second.gauges.backlog += interval.gauges.backlog;
        second.gauges.connections += interval.gauges.connections;
        second.gauges.users += interval.gauges.users;
        if let Some(cpu) = interval.cpu {
            second.busiest_cpu = second.busiest_cpu.max(Some(cpu.running));
            let thread = &mut self.threads[interval.thread];
            thread.running = Some(thread.running.unwrap_or(0) + cpu.running);
            thread.waiting = cpu.waiting.map(|waiting| thread.waiting.unwrap_or(0) + waiting);
        }
    }

    /// Moves the earliest open second into the series. `measured` is the whole measured time, once that is known.
    fn close_second(&mut self, measured: Nanos, observer: &mut dyn Observer) {
        let Some((index, OpenSecond { tally, parts, gauges, gaps, busiest_cpu })) =
            self.open_seconds.pop_first()
        else {
            return;
        };
        self.total.merge(&tally);
        for silence in gaps.iter().flatten().filter_map(|gap| gap.silence(self.warmup_ends)) {
            self.run.silences.add(silence);
        }
        let length = measured.saturating_sub(index * SECOND).min(SECOND);
        if length == 0 {
            return;
        }
        let latency = &tally.histograms.latency;
        let second = Second {
            at: index as f64,
            seconds: seconds(length),
            sent: tally.requests.sent,
            ok: tally.requests.ok + tally.late_ok,
            failed: tally.requests.failed,
            in_flight: gauges.in_flight,
            backlog: gauges.backlog,
            connections: gauges.connections,
            users: gauges.users,
            bytes_received: tally.bytes.received,
            min_ms: latency.min_ms(),
            p50_ms: latency.percentile_ms(50.0),
            p90_ms: latency.percentile_ms(90.0),
            p99_ms: latency.percentile_ms(99.0),
            max_ms: latency.max_ms(),
            generator_cpu: busiest_cpu.and_then(|cpu| share_of(cpu, length)),
        };
        let requests = Totals {
            seconds: second.seconds,
            under_way: gauges.in_flight,
            ok: second.ok,
            failed: second.failed,
            statuses: tally.statuses(),
            bytes: second.bytes_received,
            users: gauges.users,
            ..Totals::of_times(&tally.histograms)
        };
        observer.totals(&requests, &parts);
        observer.second(&second, &self.total.requests);
        plimsoll_model::result::LatencyInterval::append(
            &mut self.run.latency_intervals,
            second.at,
            second.seconds,
            latency,
        );
        self.run.series.push(second);
        if observer.wants_so_far() {
            observer.so_far(&mut self.so_far());
        }
    }

    /// `summarize` moves the workload's series that have fields of their own out of the store. The rest are saved as they are.
    pub fn finish(
        mut self,
        describe: Describe,
        observer: &mut dyn Observer,
        summarize: impl FnOnce(&mut Store, &mut Measurement),
    ) -> Measurement {
        describe(&mut self.run.fleet.workers);
        let reported = self.threads.iter().map(|thread| thread.counting).max().filter(|seconds| *seconds > 0);
        let end = self.ends.last_at.max(reported.map_or(0, |seconds| self.warmup_ends + seconds * SECOND));
        let measured = end.saturating_sub(self.warmup_ends);
        while !self.open_seconds.is_empty() {
            self.close_second(measured, observer);
        }
        let mut run = self.totals(measured);
        let lost = self.lacks_endings().then(|| "a thread that sends load was lost".to_owned());
        run.fleet.incomplete = run.fleet.loss().is_some();
        run.generator.fault = run.fleet.loss().or(self.ends.fault.take()).or(lost);
        self.ends.write_into(&mut run, self.warmup_ends, end);
        let histograms = &run.histograms;
        let (hit, miss) = (histograms.cache_hit.distribution(), histograms.cache_miss.distribution());
        run.cache_ms = (hit.count + miss.count > 0).then_some(CacheTimes { hit, miss });
        run.latency_at_least_ms = histograms.raised_by_waits();
        (run.waiting.oldest_ms, run.waiting.connecting) =
            (histograms.waiting.max_ms(), self.total.connecting);
        summarize(&mut self.metrics, &mut run);
        run.metrics = self.metrics.into_series();
        run
    }

    /// The run up to its last closed second. It lacks what threads tell only at their end: the waits of open
    /// requests, stalls, and what was negotiated.
    fn so_far(&self) -> Measurement {
        let Some(last) = self.run.series.last() else { return self.run.clone() };
        let mut run = self.totals(((last.at + last.seconds) * 1e9) as u64);
        run.requests.unsent = last.backlog;
        run
    }

    /// All that the closed seconds add up to.
    fn totals(&self, measured: Nanos) -> Measurement {
        let (total, mut run) = (&self.total, self.run.clone());
        let mut histograms = total.histograms.clone();
        if run.setup.load.model == Model::Closed {
            histograms.service = histograms.latency.clone();
        }
        let generator = &mut run.generator;
        let running = || self.threads.iter().filter_map(|thread| thread.running);
        generator.cpu_seconds = running().reduce(|a, b| a + b).map(seconds);
        generator.busiest_thread_cpu = running().max().and_then(|cpu| share_of(cpu, measured));
        generator.waited_for_cpu =
            self.threads.iter().filter_map(|thread| share_of(thread.waiting?, measured)).reduce(f64::max);
        generator.lag_ms = histograms.lag.distribution();
        generator.waited_for_connection = total.waited_for_connection;
        self.roster.write_into(&mut run.fleet.workers, |thread| {
            let ThreadRecord { running, stalled, counting, ended_at, .. } = self.threads[thread];
            // A lost thread's CPU is known only for the seconds that it reported.
            let time = if ended_at.is_some() { measured } else { counting * SECOND };
            let sent_for = seconds(ended_at.map_or(time, |at| at.saturating_sub(self.warmup_ends)));
            Health {
                cpu: running.and_then(|cpu| share_of(cpu, time)),
                stalled_seconds: seconds(stalled),
                seconds: sent_for,
            }
        });
        let mut requests = total.requests_over(measured);
        if self.lacks_endings() {
            requests.unfinished = total.closed_requests().unfinished;
        }
        Measurement {
            seconds: seconds(measured),
            requests,
            statuses: total.statuses(),
            errors: total.errors.clone(),
            error_examples: total.error_examples.clone(),
            latency_ms: histograms.latency.distribution(),
            service_ms: histograms.service.distribution(),
            failure_ms: histograms.failure.distribution(),
            phases_ms: Phases {
                connect: histograms.connect.distribution(),
                tls: histograms.tls.distribution(),
                first_byte: histograms.first_byte.distribution(),
                transfer: histograms.transfer.distribution(),
            },
            connections: total.connections,
            bytes: total.bytes,
            responses: total.responses,
            histograms,
            ..run
        }
    }
}

/// The two are read from different clocks a moment apart, so the part can come out a hair above the whole.
fn share_of(part: Nanos, whole: Nanos) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64).min(1.0))
}
