//! Everything that one run measured, before any judgement.

use std::collections::BTreeMap;

use plimsoll_metrics::{Distribution, Series};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::{Bytes, Connections, ErrorKind, Negotiated, Outcomes, Requests, Responses, Status};
use super::crash::Crash;
use super::fleet::Fleet;
use super::generator::Generator;
use super::intervals::LatencyInterval;
use super::latency::{Histograms, Phases, Waiting};
use super::logins::Logins;
use super::logs::Logs;
use super::parts::{CacheTimes, Part, PartKind, Skipped};
use super::server_side::ServerSide;
use super::setup::Setup;
use super::silences::Silences;
use super::stack::Stack;
use crate::requirement::{ALL_STEPS, Monitored};

/// The metrics of one run. They exclude the warm-up, unless they say otherwise.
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
    /// The message of the first error of each kind.
    pub error_examples: BTreeMap<ErrorKind, String>,
    /// The latency of successful requests and timeouts. In an open model, from when the request was scheduled.
    pub latency_ms: Distribution,
    /// A lower bound for each statistic of `latency_ms` that the waits of unfinished and unsent requests would raise.
    pub latency_at_least_ms: BTreeMap<String, f64>,
    /// The same requests as `latency_ms`, from when each was really started.
    pub service_ms: Distribution,
    /// Failures other than timeouts, kept separate so that they cannot make the latency look better.
    pub failure_ms: Distribution,
    pub phases_ms: Phases,
    pub waiting: Waiting,
    #[serde(default)]
    pub silences: Silences,
    pub connections: Connections,
    pub bytes: Bytes,
    #[serde(rename = "replies")]
    pub responses: Responses,
    pub negotiated: Negotiated,
    /// With workers, it covers all their threads.
    pub generator: Generator,
    #[serde(flatten)]
    pub fleet: Fleet,
    /// The machines and processes behind the target. Null when watching was turned off.
    #[serde(default)]
    pub stack: Option<Stack>,
    /// What the server logged. Empty when no log was read.
    #[serde(default)]
    pub logs: Logs,
    /// Null when there was no warm-up.
    pub warmup: Option<Warmup>,
    /// The requests of `once` steps. Null when there were none.
    #[serde(default)]
    pub once: Option<Warmup>,
    /// When the `once` steps were run. Null when there were none.
    #[serde(default)]
    pub logins: Option<Logins>,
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
    /// The origins of redirects and assets that were not fetched, because load was not allowed to go there.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    /// Null when no cache marked a response.
    #[serde(default)]
    pub cache_ms: Option<CacheTimes>,
    /// Null without a crash test.
    #[serde(default)]
    pub crash: Option<Crash>,
    /// The requirements that were judged every second.
    #[serde(default)]
    pub monitored: Vec<Monitored>,
    /// The series of metrics that have no field of their own. Left out when there are none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<Series>,
    /// One entry for each second of the measured time. The last may be shorter.
    pub series: Vec<Second>,
    pub histograms: Histograms,
    /// `histograms.latency` again, second by second. In a long run, adjacent entries are merged to keep it to 64.
    #[serde(default)]
    pub latency_intervals: Vec<LatencyInterval>,
}

impl Measurement {
    pub fn server_side(&self) -> ServerSide<'_> {
        let Self { started_at, seconds, .. } = *self;
        ServerSide { started_at, seconds, stack: self.stack.as_ref(), logs: &self.logs }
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
        for separate in self.warmup.iter().chain(&self.once) {
            separate
                .statuses
                .iter()
                .for_each(|(status, count)| *whole.statuses.entry(*status).or_default() += count);
            whole.requests.sent += separate.requests.sent;
            whole.requests.retried += separate.requests.retried;
            whole.bytes += separate.bytes;
        }
        whole
    }

    /// The failed requests of `once` steps, except those that were retried before the load.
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

    /// How long a scenario ran. One with a load of its own may end before the others.
    fn seconds_of(&self, scenario: &str) -> f64 {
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

    /// The scenarios, groups and steps that a requirement with this name applies to, merged.
    pub fn part(&self, name: &str) -> Option<Part> {
        let named = |parts| {
            let found = <[Part]>::iter(parts).filter(|part| part.has_name(name));
            let seconds = found.clone().map(|part| self.seconds_of(&part.scenario)).fold(0.0, f64::max);
            Part::total(name, found, seconds)
        };
        let all = self.pages.iter().chain(&self.iterations).find(|all| all.name == name);
        named(&self.steps)
            .or_else(|| named(&self.scenarios))
            .or_else(|| all.cloned())
            .or_else(|| self.steps_named(name))
    }

    /// All steps that send requests, merged. `None` for a single fixed request.
    fn all_steps(&self) -> Option<Part> {
        let mut all = Part::total(ALL_STEPS, self.fetches(), self.seconds)?;
        // Iterations that were never started belong to no step, so their waits are only among those of the requests.
        if self.requests.unsent > all.unfinished {
            all.waiting = self.histograms.waiting.clone();
            all.summarize(self.seconds);
        }
        Some(all)
    }

    /// The same, if redirects or assets make a step more than one request. The run's latency and rate are then these,
    /// because the fast, successful requests of a slow or failed step would hide it.
    pub fn whole_steps(&self) -> Option<Part> {
        let is_several = |step: &Part| step.kind == PartKind::Page || step.requests > step.begun;
        self.fetches().any(is_several).then(|| self.all_steps()).flatten()
    }

    /// The steps that a requirement on a [total](Part::is_in_total) applies to, merged. `once` steps add to its counts, but
    /// must not affect its latency or its rate.
    fn steps_named(&self, name: &str) -> Option<Part> {
        let named = || self.steps.iter().filter(|step| !step.once && step.is_in_total(name));
        let mut all = match name {
            ALL_STEPS => self.all_steps()?,
            _ => Part::total(
                name,
                named(),
                named().map(|step| self.seconds_of(&step.scenario)).fold(0.0, f64::max),
            )?,
        };
        for once in self.steps.iter().filter(|step| step.once && step.is_in_total(name)) {
            all.merge(&Part {
                begun: once.begun,
                ok: once.ok,
                failed: once.failed,
                statuses: once.statuses.clone(),
                ..Part::default()
            });
        }
        Some(all)
    }

    /// The noun for its steps.
    pub fn step_noun(&self) -> &'static str {
        if self.fetches().all(|step| step.kind == PartKind::Page) { "page" } else { "step" }
    }

    /// Of requests, pages and steps, whichever has the highest error rate. Failures of `once` steps are counted
    /// separately everywhere else, but must not pass unnoticed here.
    pub fn worst_outcomes(&self) -> Outcomes {
        let requests = Outcomes::new("request", self.requests.ok, self.requests.failed + self.failed_once());
        let pages = self.pages.as_ref().map(|pages| Outcomes::new("page", pages.ok, pages.failed));
        let steps = self.iterations.as_ref().map(|iterations| {
            let (ok, failed) =
                self.fetches().fold((0, 0), |sum, step| (sum.0 + step.ok, sum.1 + step.failed));
            // An iteration can also fail in its `once` steps, or in a step that sends nothing.
            Outcomes::new("step", ok, failed.max(iterations.failed))
        });
        let worse = |a: Outcomes, b: Outcomes| if b.failed_share() > a.failed_share() { b } else { a };
        pages.into_iter().chain(steps).fold(requests, worse)
    }

    /// The requirement that stopped the run, as it was written.
    pub fn stopped_by(&self) -> Option<&str> {
        let stopped = |record: &&Monitored| record.failure.is_some_and(|failure| failure.stopped_the_run);
        self.monitored.iter().find(stopped).map(|record| &record.requirement[..])
    }

    /// How long the server had not responded at the end, if that is far longer than any of its responses took.
    pub fn hung_for_ms(&self) -> Option<f64> {
        const MIN_HANG_MS: f64 = 500.0;
        let slowest_response = self.phases_ms.first_byte.max? + self.phases_ms.transfer.max?;
        self.waiting.silent_ms.filter(|silent| *silent >= MIN_HANG_MS.max(2.0 * slowest_response))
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
    /// The requested number of requests had been sent and had finished.
    Count,
    /// Every row of a data file that may be used only once had been taken.
    Data,
    /// The test stopped itself: a `stop` step, a script's `thread:stop()`, a limit on failures, or a
    /// requirement with `else stop`.
    Rule,
    /// A signal stopped it.
    Signal,
    /// No connection could be made at all.
    Unreachable,
    /// The load generator could not continue, or a worker was lost. `generator.fault` says why.
    Fault,
}

/// Requests that are counted separately: those started during the warm-up, or those of `once` steps.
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

/// One second of the run. A request counts as `sent` when it starts, and in the other fields when it finishes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Second {
    /// Its start, in seconds from the start of the measured time.
    pub at: f64,
    /// Its length.
    pub seconds: f64,
    pub sent: u64,
    pub ok: u64,
    pub failed: u64,
    /// Requests in flight at its end.
    pub in_flight: u64,
    /// Requests that were scheduled and not yet started at its end.
    pub backlog: u64,
    /// Connections open at its end.
    pub connections: u64,
    /// The most virtual users that were active in it. In an open model, those in the middle of an iteration.
    #[serde(default)]
    pub users: u64,
    pub bytes_received: u64,
    /// The minimum latency. While it stays high, every request is waiting in a queue.
    #[serde(default)]
    pub min_ms: Option<f64>,
    pub p50_ms: Option<f64>,
    pub p90_ms: Option<f64>,
    pub p99_ms: Option<f64>,
    pub max_ms: Option<f64>,
    /// The share of a core that the load generator's busiest thread used.
    pub generator_cpu: Option<f64>,
}
