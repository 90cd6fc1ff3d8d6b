//! Adds the threads' reports up into one measurement.

use std::collections::{BTreeMap, BTreeSet};

use plimsoll_model::result::{
    CacheTimes, EndedBy, ErrorKind, Generator, Measurement, Model, Negotiated, Phases, Requests, Second,
    TlsSession, Waiting, Warmup,
};
use plimsoll_model::secrets;

use super::{Ending, Gauges, Interval, Report, Tally};
use crate::Observer;
use crate::clock::{Nanos, SECOND, seconds};

/// One second, as far as the threads have reported it.
#[derive(Default)]
struct OpenSecond {
    tally: Tally,
    gauges: Gauges,
    busiest_cpu: Option<Nanos>,
}

#[derive(Default)]
struct ThreadRecord {
    /// The index of the second that it is still counting.
    counting: u64,
    running: Option<Nanos>,
    waiting: Option<Nanos>,
    ending: Option<Box<Ending>>,
}

pub(crate) struct Collector {
    /// Comes with the set-up filled in, and gains the series as the run goes.
    run: Measurement,
    warmup_ends: Nanos,
    threads: Vec<ThreadRecord>,
    open_seconds: BTreeMap<u64, OpenSecond>,
    total: Tally,
    errors_seen: BTreeSet<ErrorKind>,
    connected: bool,
    answered: bool,
}

impl Collector {
    pub fn new(run: Measurement, warmup_ends: Nanos) -> Self {
        Self {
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

    pub fn take(&mut self, report: Report, observer: &mut dyn Observer) {
        match report {
            Report::Connected => self.connected = true,
            Report::Answered => self.answered = true,
            Report::Error(kind, words) => {
                if self.errors_seen.insert(kind) {
                    observer.first_error(kind, &words);
                }
            }
            Report::Samples(samples) => observer.samples(samples),
            Report::Second(interval) => {
                self.add(&interval);
                self.threads[interval.thread].counting = interval.index + 1;
                let running = self.threads.iter().filter(|thread| thread.ending.is_none());
                let complete_below = running.map(|thread| thread.counting).min().unwrap_or(0);
                while self.open_seconds.first_key_value().is_some_and(|(index, _)| *index < complete_below) {
                    self.close_second(Nanos::MAX, observer);
                }
            }
            Report::Ended(ending) => {
                self.add(&ending.last);
                let thread = ending.last.thread;
                self.threads[thread].ending = Some(ending);
            }
        }
    }

    pub fn ended_threads(&self) -> usize {
        self.threads.iter().filter(|thread| thread.ending.is_some()).count()
    }

    pub fn has_fault(&self) -> bool {
        self.threads.iter().flat_map(|thread| &thread.ending).any(|ending| ending.fault.is_some())
    }

    /// Whether every sign so far is that the server cannot be reached at all.
    pub fn looks_unreachable(&self) -> bool {
        let seen = |kind| self.errors_seen.contains(&kind);
        // A client certificate is refused only after the client's side of the handshake has ended.
        (!self.connected && (seen(ErrorKind::Dns) || seen(ErrorKind::Connect)))
            || (!self.answered && seen(ErrorKind::Tls))
    }

    fn add(&mut self, interval: &Interval) {
        let second = self.open_seconds.entry(interval.index).or_default();
        second.tally.merge(&interval.tally);
        second.gauges.in_flight += interval.gauges.in_flight;
        second.gauges.backlog += interval.gauges.backlog;
        second.gauges.connections += interval.gauges.connections;
        if let Some(cpu) = interval.cpu {
            second.busiest_cpu = second.busiest_cpu.max(Some(cpu.running));
            let thread = &mut self.threads[interval.thread];
            thread.running = Some(thread.running.unwrap_or(0) + cpu.running);
            thread.waiting = cpu.waiting.map(|waiting| thread.waiting.unwrap_or(0) + waiting);
        }
    }

    /// Moves the earliest open second into the series. `measured` is the whole measured time, once that is known.
    fn close_second(&mut self, measured: Nanos, observer: &mut dyn Observer) {
        let Some((index, OpenSecond { tally, gauges, busiest_cpu })) = self.open_seconds.pop_first() else {
            return;
        };
        self.total.merge(&tally);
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
            bytes_received: tally.bytes.received,
            min_ms: latency.min_ms(),
            p50_ms: latency.percentile_ms(50.0),
            p90_ms: latency.percentile_ms(90.0),
            p99_ms: latency.percentile_ms(99.0),
            max_ms: latency.max_ms(),
            generator_cpu: busiest_cpu.and_then(|cpu| share_of(cpu, length)),
        };
        observer.second(&second, &self.total.requests);
        plimsoll_model::result::LatencyInterval::append(
            &mut self.run.latency_intervals,
            second.at,
            second.seconds,
            latency,
        );
        self.run.series.push(second);
        if observer.wants_so_far() {
            observer.so_far(self.so_far());
        }
    }

    pub fn finish(mut self, observer: &mut dyn Observer) -> Measurement {
        let mut endings: Vec<Ending> =
            self.threads.iter_mut().filter_map(|thread| Some(*thread.ending.take()?)).collect();
        let reported_until =
            self.threads.iter().map(|thread| thread.counting).max().filter(|seconds| *seconds > 0);
        let end = endings
            .iter()
            .map(|ending| ending.at)
            .chain(reported_until.map(|s| self.warmup_ends + s * SECOND))
            .max()
            .unwrap_or(0);
        let measured = end.saturating_sub(self.warmup_ends);
        while !self.open_seconds.is_empty() {
            self.close_second(measured, observer);
        }
        let mut run = self.totals(measured);
        self.describe_trouble(&mut run.generator, &endings);
        run.ended_by = [EndedBy::Fault, EndedBy::Signal, EndedBy::Data, EndedBy::Rule, EndedBy::Time]
            .into_iter()
            .find(|by| endings.iter().any(|ending| ending.by == *by))
            .unwrap_or(EndedBy::Count);
        if run.generator.fault.is_some() {
            run.ended_by = EndedBy::Fault;
        }
        if let Some(lua) = &mut run.setup.lua {
            lua.think_seconds = seconds(endings.iter().map(|ending| ending.longest_delay).max().unwrap_or(0));
        }
        let mut figures = plimsoll_visit::Figures::default();
        endings.iter_mut().filter_map(|ending| ending.figures.take()).for_each(|more| figures.merge(more));
        figures.write_into(&mut run);
        let (histograms, warmup_ends) = (&run.histograms, self.warmup_ends);
        let (hit, miss) = (histograms.cache_hit.distribution(), histograms.cache_miss.distribution());
        Measurement {
            latency_at_least_ms: histograms.raised_by_waits(),
            waiting: Waiting {
                oldest_ms: histograms.waiting.max_ms(),
                connecting: self.total.connecting,
                silent_ms: silence_ms(&endings, end),
            },
            negotiated: negotiated(&endings),
            warmup: (warmup_ends > 0).then(|| apart(endings.iter().map(|e| &e.warmup), warmup_ends.min(end))),
            once: Some(apart(endings.iter().map(|ending| &ending.once), end))
                .filter(|once| once.requests.sent > 0),
            cache_ms: (hit.count + miss.count > 0).then_some(CacheTimes { hit, miss }),
            ..run
        }
    }

    /// The run up to its last closed second. It lacks what threads tell only at their end: the waits of open
    /// requests, stalls, and what was negotiated.
    fn so_far(&self) -> Measurement {
        let Some(last) = self.run.series.last() else { return self.run.clone() };
        let mut run = self.totals(((last.at + last.seconds) * 1e9) as u64);
        let requests = &mut run.requests;
        requests.unfinished = requests.sent.saturating_sub(requests.ok + requests.failed);
        requests.unsent = last.backlog;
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
        Measurement {
            seconds: seconds(measured),
            requests: with_rate(total, measured),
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
            replies: total.replies,
            histograms,
            ..run
        }
    }

    fn describe_trouble(&self, generator: &mut Generator, endings: &[Ending]) {
        generator.stalled_seconds = seconds(endings.iter().map(|ending| ending.stalled).max().unwrap_or(0));
        generator.longest_stall_ms =
            endings.iter().map(|ending| ending.longest_stall).max().filter(|stall| *stall > 0).map(millis);
        let lost =
            (endings.len() < self.threads.len()).then(|| "a thread that sends load was lost".to_owned());
        generator.fault = endings.iter().find_map(|ending| ending.fault.clone()).or(lost);
    }
}

fn millis(time: Nanos) -> f64 {
    time as f64 / 1e6
}

/// The two are read from different clocks a moment apart, so the part can come out a hair above the whole.
fn share_of(part: Nanos, whole: Nanos) -> Option<f64> {
    (whole > 0).then(|| (part as f64 / whole as f64).min(1.0))
}

/// The rate is of all successes that came in the time. Those that the end cuts off are made up for by those that the
/// warm-up began.
fn with_rate(tally: &Tally, time: Nanos) -> Requests {
    let ok = (tally.requests.ok + tally.late_ok) as f64;
    Requests { ok_per_second: (time > 0).then(|| ok / seconds(time)), ..tally.requests }
}

fn silence_ms(endings: &[Ending], end: Nanos) -> Option<f64> {
    let unanswered_since = endings.iter().filter_map(|ending| ending.unanswered_since).min()?;
    let since = endings.iter().map(|ending| ending.last_reply).fold(unanswered_since, Nanos::max);
    Some(millis(end.saturating_sub(since)))
}

/// Requests that are counted apart from the rest.
fn apart<'a>(tallies: impl Iterator<Item = &'a Tally>, length: Nanos) -> Warmup {
    let mut tally = Tally::default();
    tallies.for_each(|more| tally.merge(more));
    Warmup {
        seconds: seconds(length),
        requests: with_rate(&tally, length),
        statuses: tally.statuses(),
        latency_ms: tally.histograms.latency.distribution(),
        connections: tally.connections,
        bytes: tally.bytes,
        errors: tally.errors,
        error_examples: tally.error_examples,
    }
}

fn negotiated(endings: &[Ending]) -> Negotiated {
    let mut addresses = BTreeMap::new();
    for (address, count) in endings.iter().flat_map(|ending| &ending.addresses) {
        *addresses.entry(address.to_string()).or_default() += count;
    }
    let labels = || endings.iter().map(|ending| &ending.labels);
    Negotiated {
        addresses,
        http: labels().find_map(|labels| labels.version).map(str::to_owned),
        server: labels().find_map(|labels| labels.server.clone()),
        content_encoding: labels().find_map(|labels| labels.content_encoding.clone()),
        redirect: labels().find_map(|labels| labels.redirect.as_deref()).map(secrets::mask_url),
        stream_limit: endings.iter().filter_map(|ending| ending.stream_limit).min().map(|limit| limit as u64),
        tls: endings.iter().find_map(|ending| ending.tls.as_ref()).map(|agreed| TlsSession {
            version: agreed.version.to_owned(),
            cipher: agreed.cipher.to_owned(),
            key_group: agreed.key_group.map(str::to_owned),
            alpn: agreed.alpn.clone(),
        }),
    }
}
