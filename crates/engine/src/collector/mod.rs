//! Merges the threads' reports into one measurement.

mod final_reports;
mod merger;
mod reachability;
mod second;
mod threads;
mod workers;

use std::collections::BTreeMap;

use final_reports::FinalReports;
pub use merger::ReportMerger;
use plimsoll_metrics::Store;
use plimsoll_model::result::{CacheTimes, LatencyInterval, Measurement, Model, Phases, Worker};
use reachability::Reachability;
use second::OpenSecond;
use threads::ThreadStats;
use workers::Workers;

use crate::clock::{Nanos, SECOND, seconds};
use crate::observer::Observer;
use crate::report::{Interval, Report, RequestStats};

/// Fills in what only the connections to the workers show.
type Describe<'a> = &'a dyn Fn(&mut [Worker]);

pub(crate) struct Collector {
    /// Begins with the setup filled in, and gains the per-second series as the run goes.
    run: Measurement,
    warmup_ends: Nanos,
    open_seconds: BTreeMap<u64, OpenSecond>,
    /// Of the closed seconds.
    total: RequestStats,
    /// The workload's.
    metrics: Store,
    threads: ThreadStats,
    workers: Workers,
    final_reports: FinalReports,
    reachability: Reachability,
}

impl Collector {
    /// In a distributed run, `workers` has the threads of each worker.
    pub fn new(run: Measurement, warmup_ends: Nanos, workers: Vec<Vec<u32>>) -> Self {
        Self {
            threads: ThreadStats::new(run.generator.threads),
            run,
            warmup_ends,
            open_seconds: BTreeMap::new(),
            total: RequestStats::default(),
            metrics: Store::default(),
            workers: Workers::new(workers),
            final_reports: FinalReports::default(),
            reachability: Reachability::default(),
        }
    }

    /// The load began at this time, in seconds since 1970.
    pub fn begin(&mut self, at: f64) {
        self.run.started_at = at + seconds(self.warmup_ends);
    }

    pub fn warmup_ends(&self) -> Nanos {
        self.warmup_ends
    }

    pub fn has_fault(&self) -> bool {
        self.final_reports.fault.is_some()
    }

    /// Whether every sign so far is that the server cannot be reached at all.
    pub fn looks_unreachable(&self) -> bool {
        self.reachability.looks_unreachable()
    }

    pub fn take(&mut self, report: Report, describe: Describe, observer: &mut dyn Observer) {
        match report {
            Report::Connected => self.reachability.has_connected = true,
            Report::Responded => self.reachability.has_response = true,
            Report::Error(kind, message) => {
                if self.reachability.add_error(kind) {
                    observer.first_error(kind, &message);
                }
            }
            Report::Samples(samples) => observer.samples(&samples),
            Report::LoadEnded(_) | Report::Stopped => {}
            Report::LoggedIn(logged_in) => {
                self.final_reports.once.merge(&logged_in.once);
                self.metrics.merge(logged_in.metrics);
            }
            Report::Second(mut interval) => {
                self.threads.add_second(&interval);
                self.add(&mut interval);
                let complete = self.threads.complete_seconds();
                while self.open_seconds.first_key_value().is_some_and(|(index, _)| *index < complete) {
                    describe(&mut self.run.fleet.workers);
                    self.close_second(Nanos::MAX, observer);
                }
            }
            Report::Ended(mut ending) => {
                tracing::debug!(thread = ending.last.thread, by = ?ending.by, "a load thread has ended");
                self.threads.add_ending(&ending);
                self.add(&mut ending.last);
                self.final_reports.add(*ending);
            }
        }
    }

    fn add(&mut self, interval: &mut Interval) {
        self.metrics.merge(std::mem::take(&mut interval.metrics));
        self.workers.add(interval.thread, &interval.stats);
        self.open_seconds.entry(interval.index).or_default().add(interval);
    }

    /// Moves the earliest open second into the series. `measured` is the whole measured time, once that is known.
    fn close_second(&mut self, measured: Nanos, observer: &mut dyn Observer) {
        let Some((index, open)) = self.open_seconds.pop_first() else { return };
        self.total.merge(&open.sum.stats);
        open.silences(self.warmup_ends).for_each(|silence| self.run.silences.add(silence));
        let length = measured.saturating_sub(index * SECOND).min(SECOND);
        if length == 0 {
            return;
        }
        let (second, requests) = open.summary(index, length);
        observer.totals(&requests, &open.sum.monitored);
        observer.second(&second, &self.total.requests);
        LatencyInterval::append(
            &mut self.run.latency_intervals,
            second.at,
            second.seconds,
            &requests.latency,
        );
        self.run.series.push(second);
        if observer.wants_partial_result() {
            observer.partial_result(&mut self.so_far());
        }
    }

    /// `summarize` moves the workload's series that have fields of their own out of the store. The rest are saved
    /// under `metrics`.
    pub fn finish(
        mut self,
        describe: Describe,
        observer: &mut dyn Observer,
        summarize: impl FnOnce(&mut Store, &mut Measurement),
    ) -> Measurement {
        describe(&mut self.run.fleet.workers);
        let reported = Some(self.threads.reported_seconds()).filter(|seconds| *seconds > 0);
        let end =
            self.final_reports.last_at.max(reported.map_or(0, |seconds| self.warmup_ends + seconds * SECOND));
        let measured = end.saturating_sub(self.warmup_ends);
        while !self.open_seconds.is_empty() {
            self.close_second(measured, observer);
        }
        let blank = std::mem::take(&mut self.run);
        let mut run = self.with_totals(blank, measured);
        let lost = (!self.threads.have_all_ended()).then(|| "a thread that sends load was lost".to_owned());
        run.fleet.incomplete = run.fleet.loss().is_some();
        run.generator.fault = run.fleet.loss().or(self.final_reports.fault.take()).or(lost);
        self.final_reports.write_into(&mut run, self.warmup_ends, end);
        let histograms = &run.histograms;
        let (hit, miss) = (histograms.cache_hit.distribution(), histograms.cache_miss.distribution());
        run.cache_ms = (hit.count + miss.count > 0).then_some(CacheTimes { hit, miss });
        run.latency_at_least_ms = histograms.raised_by_waits();
        (run.waiting.oldest_ms, run.waiting.connecting) =
            (histograms.waiting.max_ms(), self.total.connecting);
        tracing::debug!(series = self.metrics.series_count(), "merged the workload's metrics");
        summarize(&mut self.metrics, &mut run);
        run.metrics = self.metrics.into_series();
        run
    }

    /// The run up to its last closed second. It lacks what threads report only at their end: the waits of unfinished
    /// requests, stalls, and what was negotiated.
    fn so_far(&self) -> Measurement {
        let Some(last) = self.run.series.last() else { return self.run.clone() };
        let mut run = self.with_totals(self.run.clone(), ((last.at + last.seconds) * 1e9) as u64);
        run.requests.unsent = last.backlog;
        run
    }

    /// Fills in all that the closed seconds add up to.
    fn with_totals(&self, mut run: Measurement, measured: Nanos) -> Measurement {
        let total = &self.total;
        let mut histograms = total.histograms.clone();
        if run.setup.load.model == Model::Closed {
            histograms.service = histograms.latency.clone();
        }
        self.threads.write_into(&mut run.generator, measured);
        run.generator.lag_ms = histograms.lag.distribution();
        run.generator.waited_for_connection = total.waited_for_connection;
        self.workers.write_into(&mut run.fleet.workers, |thread| {
            self.threads.health(thread, self.warmup_ends, measured)
        });
        let mut requests = total.requests_over(measured);
        if !self.threads.have_all_ended() {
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
