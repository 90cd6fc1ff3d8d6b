//! Everything that one run measured, before any judgement.

use std::collections::BTreeMap;

use plimsoll_metrics::{Distribution, Series};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Bytes, CacheTimes, Connections, ErrorKind, Generator, Negotiated, Part, PartKind, Requests, Responses,
    Setup, Skipped, Status,
};
use crate::Histogram;
use crate::requirement::{Monitored, Statistic};

/// The figures of one run. They leave out the warm-up, except where they say otherwise.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Measurement {
    pub setup: Setup,
    /// When the measured time began, in seconds since 1970-01-01 UTC.
    pub started_at: f64,
    /// Whether a signal ended the run.
    pub interrupted: bool,
    pub ended_by: EndedBy,
    /// The measured time.
    pub seconds: f64,
    pub requests: Requests,
    /// Complete responses by status.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    /// Failed requests by kind. They add up to `requests.failed`.
    pub errors: BTreeMap<ErrorKind, u64>,
    /// The first error of each kind, in words.
    pub error_examples: BTreeMap<ErrorKind, String>,
    /// Successes and timeouts. In an open model, from the moment that the request was due.
    pub latency_ms: Distribution,
    /// Lower bounds, by figure of `latency_ms`, where the waits of unfinished and unsent requests raise it.
    pub latency_at_least_ms: BTreeMap<String, f64>,
    /// The same requests as `latency_ms`, from the moment that each was begun.
    pub service_ms: Distribution,
    /// Failures other than timeouts, kept apart so that they cannot flatter the latency.
    pub failure_ms: Distribution,
    pub phases_ms: Phases,
    pub waiting: Waiting,
    #[serde(default)]
    pub silences: super::Silences,
    pub connections: Connections,
    pub bytes: Bytes,
    #[serde(rename = "replies")]
    pub responses: Responses,
    pub negotiated: Negotiated,
    /// With workers, it is of all their threads.
    pub generator: Generator,
    #[serde(flatten)]
    pub fleet: super::Fleet,
    /// The machines and processes behind the target. Null when watching was turned off.
    #[serde(default)]
    pub stack: Option<super::Stack>,
    /// What the server logged. Empty when no log was read.
    #[serde(default)]
    pub logs: super::Logs,
    /// Null when there was no warm-up.
    pub warmup: Option<Warmup>,
    /// The requests of `once` steps. Null when there were none.
    #[serde(default)]
    pub once: Option<Warmup>,
    /// When the `once` steps were run. Null when `once` is.
    #[serde(default)]
    pub logins: Option<super::Logins>,
    /// All scenarios together. Null for a single fixed request.
    #[serde(default)]
    pub iterations: Option<Part>,
    /// All pages together. Null when no step fetches a page.
    #[serde(default)]
    pub pages: Option<Part>,
    #[serde(default)]
    pub scenarios: Vec<Part>,
    /// Requests, pages and groups, in the order of the plan.
    #[serde(default)]
    pub steps: Vec<Part>,
    /// Where redirects and assets led that load was not allowed to follow.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// Null when no cache marked a response.
    #[serde(default)]
    pub cache_ms: Option<CacheTimes>,
    /// Null without a crash test.
    #[serde(default)]
    pub crash: Option<super::Crash>,
    /// The requirements that were judged once a second.
    #[serde(default)]
    pub monitored: Vec<Monitored>,
    /// The series of metrics that have no field of their own. Left out when there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Series>,
    /// One entry for each second of the measured time. The last may be shorter.
    pub series: Vec<Second>,
    pub histograms: Histograms,
    /// `histograms.latency` again, second by second. In a long run neighbours are merged, to keep it to 64.
    #[serde(default)]
    pub latency_intervals: Vec<super::LatencyInterval>,
}

impl Measurement {
    pub fn server_side(&self) -> super::ServerSide<'_> {
        let Self { started_at, seconds, .. } = *self;
        super::ServerSide { started_at, seconds, stack: self.stack.as_ref(), logs: &self.logs }
    }

    /// Successes per second, in the unit of the load: iterations for a plan or a page, and otherwise requests.
    pub fn throughput(&self) -> Option<f64> {
        self.iterations.as_ref().map_or(self.requests.ok_per_second, |iterations| iterations.ok_per_second)
    }

    /// The count of one kind of error.
    pub fn errors_of(&self, kind: ErrorKind) -> u64 {
        self.errors.get(&kind).copied().unwrap_or(0)
    }

    /// The requests, statuses and bytes as the server saw them: with those of the warm-up and of `once` steps.
    pub fn whole(&self) -> Warmup {
        let Self { requests, bytes, .. } = *self;
        let mut whole = Warmup { requests, bytes, statuses: self.statuses.clone(), ..Warmup::default() };
        for apart in self.warmup.iter().chain(&self.once) {
            apart
                .statuses
                .iter()
                .for_each(|(status, count)| *whole.statuses.entry(*status).or_default() += count);
            whole.requests.sent += apart.requests.sent;
            whole.requests.retried += apart.requests.retried;
            whole.bytes += apart.bytes;
        }
        whole
    }

    /// The failed requests of `once` steps, less those that were sent again before the load.
    pub fn failed_once(&self) -> u64 {
        let failed = self.once.as_ref().map_or(0, |once| once.requests.failed);
        failed.saturating_sub(self.logins.map_or(0, |logins| logins.repeated_requests))
    }

    /// Of all the time that users waited for the server in the measured time, the share that went into logins.
    pub fn login_share(&self) -> Option<f64> {
        let logins = self.logins.filter(|logins| logins.during_seconds > 0.0)?.during_seconds;
        let seconds = |times: &Distribution| times.count as f64 * times.mean.unwrap_or(0.0) / 1e3;
        Some(logins / (logins + seconds(&self.service_ms) + seconds(&self.failure_ms)))
    }

    /// For how long a scenario ran. One with a load of its own may end before the others.
    pub fn seconds_of(&self, scenario: &str) -> f64 {
        let mut scenarios = self.setup.script.iter().flat_map(|script| &script.scenarios);
        scenarios
            .find(|known| known.name == scenario)
            .map_or(self.seconds, |found| found.seconds_in(self.seconds))
    }

    /// Each scenario with its requests, pages and groups.
    pub fn steps_by_scenario(&self) -> impl Iterator<Item = (&Part, &[Part])> {
        let mut later = &self.steps[..];
        self.scenarios.iter().map(move |scenario| {
            let own = later.iter().take_while(|step| step.scenario == scenario.name).count();
            (scenario, later.split_off(..own).unwrap_or_default())
        })
    }

    /// The steps that send requests in every iteration.
    pub fn fetches(&self) -> impl Iterator<Item = &Part> {
        self.steps.iter().filter(|step| matches!(step.kind, PartKind::Request | PartKind::Page) && !step.once)
    }

    /// The scenarios, groups and steps that a requirement with this name is about, as one.
    pub fn part(&self, name: &str) -> Option<Part> {
        let named = |parts| {
            let found = <[Part]>::iter(parts).filter(|part| part.answers_to(name));
            let seconds = found.clone().map(|part| self.seconds_of(&part.scenario)).fold(0.0, f64::max);
            Part::total(name, found, seconds)
        };
        let all = self.pages.iter().chain(&self.iterations).find(|all| all.name == name);
        named(&self.steps)
            .or_else(|| named(&self.scenarios))
            .or_else(|| all.cloned())
            .or_else(|| self.steps_named(name))
    }

    /// The requirement that stopped the run, as it was written.
    pub fn stopped_by(&self) -> Option<&str> {
        let stopped = |record: &&Monitored| record.failure.is_some_and(|failure| failure.stopped_the_run);
        self.monitored.iter().find(stopped).map(|record| &record.requirement[..])
    }

    /// For how long the server had been silent at the end, if that is far longer than any of its responses took.
    pub fn hung_for_ms(&self) -> Option<f64> {
        const SHORTEST_HANG_MS: f64 = 500.0;
        let slowest_response = self.phases_ms.first_byte.max? + self.phases_ms.transfer.max?;
        self.waiting.silent_ms.filter(|silent| *silent >= SHORTEST_HANG_MS.max(2.0 * slowest_response))
    }

    /// The count of complete responses whose status is in `range`.
    pub fn statuses_in(&self, range: std::ops::RangeInclusive<u16>) -> u64 {
        self.statuses.iter().filter(|(status, _)| range.contains(&status.0)).map(|(_, count)| count).sum()
    }
}

/// Why the run ended.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EndedBy {
    /// The time was up.
    #[default]
    Time,
    /// The requests asked for were all sent and had all ended.
    Count,
    /// Every row of a data file that may be used only once had been taken.
    Data,
    /// A rule of the test's own: a `stop` step, a script's `thread:stop()`, a limit on failures, or a
    /// requirement with `else stop`.
    Rule,
    /// It was told to stop.
    Signal,
    /// No connection could be made at all.
    Unreachable,
    /// The generator broke down, or a worker was lost; `generator.fault` says how.
    Fault,
}

/// Where a request's time goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Phases {
    /// The TCP handshake, for each connection.
    pub connect: Distribution,
    /// The TLS handshake, for each connection.
    pub tls: Distribution,
    /// From the request's first byte out to the response's first byte in, for each success.
    pub first_byte: Distribution,
    /// From the response's first byte to its last, for each success.
    pub transfer: Distribution,
}

/// Requests that had no response when the run ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    /// The longest that an unfinished or unsent request had waited.
    pub oldest_ms: Option<f64>,
    /// Unfinished requests whose connection was not ready yet, so that the server cannot have seen them.
    pub connecting: u64,
    /// For how long, up to the end, requests had been out and no response at all had come.
    pub silent_ms: Option<f64>,
}

/// Requests that are counted apart: those begun during the warm-up, or those of `once` steps.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Warmup {
    pub seconds: f64,
    pub requests: Requests,
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    pub errors: BTreeMap<ErrorKind, u64>,
    pub error_examples: BTreeMap<ErrorKind, String>,
    pub latency_ms: Distribution,
    pub connections: Connections,
    pub bytes: Bytes,
}

/// One second of the run. A request is `sent` in the second that it began, and the rest in the one that it ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Second {
    /// Its start, in seconds from the start of the measured time.
    pub at: f64,
    /// Its length.
    pub seconds: f64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// Requests begun and not ended, at its end.
    pub in_flight: u64,
    /// Requests due and not begun, at its end.
    pub backlog: u64,
    /// Connections open at its end.
    pub connections: u64,
    /// The most virtual users that were active in it. In an open model, those in the middle of an iteration.
    #[serde(default)]
    pub users: u64,
    pub bytes_received: u64,
    /// The least latency. While it stays high, every request is waiting in a queue.
    #[serde(default)]
    pub min_ms: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p90_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    /// The share of a core that the generator's busiest thread used.
    pub generator_cpu: Option<f64>,
}

plimsoll_metrics::fixed_histograms! {
    /// The samples behind each distribution, for other percentiles and for merging.
    #[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
    pub struct Histograms {
        latency,
        service,
        failure,
        connect,
        tls,
        first_byte,
        transfer,
        /// The generator's own delay in beginning each request of an open model.
        lag,
        /// How long each unfinished and unsent request had waited when the run ended, the warm-up's included.
        waiting,
        /// How long each connection that never got a byte of a response had waited, at its timeout or the run's end.
        unanswered,
        /// The latency of successes that a cache marked as hits.
        #[serde(default)]
        cache_hit,
        #[serde(default)]
        cache_miss,
    }
}

impl Histograms {
    /// A statistic of the latency, in milliseconds.
    pub fn latency_ms(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(&self.latency)
    }

    /// The same with each wait taken as a latency. The true figure for all requests is at least this.
    pub fn latency_with_waits_ms(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(&self.latency_with_waits())
    }

    /// The same, if the waits raise it by more than a bucket's rounding could.
    pub fn lower_bound_ms(&self, statistic: Statistic) -> Option<f64> {
        self.latency_with_waits_ms(statistic).filter(|bound| is_raised(self.latency_ms(statistic), *bound))
    }

    /// The figures that the waits raise by more than a bucket's rounding could, with their lower bounds.
    pub fn raised_by_waits(&self) -> BTreeMap<String, f64> {
        let bounds = self.latency_with_waits().distribution().named();
        (bounds.into_iter().zip(self.latency.distribution().named()))
            .filter_map(|((name, bound), (_, finished))| {
                let bound = bound.filter(|bound| is_raised(finished, *bound))?;
                Some((name.to_owned(), bound))
            })
            .collect()
    }

    fn latency_with_waits(&self) -> Histogram {
        let mut all = self.latency.clone();
        all.merge(&self.waiting);
        all
    }
}

fn is_raised(finished_ms: Option<f64>, bound_ms: f64) -> bool {
    finished_ms.is_none_or(|ms| bound_ms > ms * 1.01 + 0.001)
}
