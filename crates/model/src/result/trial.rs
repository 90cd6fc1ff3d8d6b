//! One run within a search, a sweep or a comparison, reduced to what those need.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::ErrorKind;
use super::finding::FindingId;
use super::parts::Part;
use super::run::RunResult;
use super::verdict::Trust;
use crate::requirement::Requirement;
use crate::show;

/// A constant load.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// A closed model with this many virtual users.
    Connections(u32),
    /// An open model with this many iterations per second.
    Rate(f64),
}

impl Level {
    pub fn amount(self) -> f64 {
        match self {
            Self::Connections(users) => users.into(),
            Self::Rate(per_second) => per_second,
        }
    }

    pub fn connections(self) -> Option<u32> {
        match self {
            Self::Connections(users) => Some(users),
            Self::Rate(_) => None,
        }
    }

    /// A level of the same kind. Users are rounded, and there is always one.
    #[must_use]
    pub fn with_amount(self, amount: f64) -> Self {
        match self {
            Self::Connections(_) => Self::Connections((amount.round() as u32).max(1)),
            Self::Rate(_) => Self::Rate(amount),
        }
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Connections(users) => f.write_str(&show::counted(users.into(), "user")),
            Self::Rate(per_second) => write!(f, "{}/s", show::number(per_second)),
        }
    }
}

/// Why a trial was run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    /// To raise the rate until it fails.
    Climb,
    /// To narrow the range that contains the capacity.
    Narrow,
    /// To confirm the answer in a longer trial.
    Confirm,
    /// To find the bottleneck, at a rate above the answer.
    Beyond,
    /// To measure a step of a sweep, or a variant at a fixed load.
    Measure,
    /// To overload the server on purpose.
    Overload,
    /// To check whether the server has recovered.
    Recover,
}

/// One trial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialRecord {
    pub purpose: Purpose,
    pub load: Level,
    /// When it started, in seconds since 1970-01-01 UTC.
    pub started_at: f64,
    pub seconds: f64,
    pub figures: TrialMetrics,
    /// Failed requests by kind.
    pub errors: BTreeMap<ErrorKind, u64>,
    /// Each condition that it did not meet. Empty when it passed.
    pub breaches: Vec<Violation>,
    pub trust: Trust,
    pub bottleneck: Option<FindingId>,
}

/// A condition that a trial did not meet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Violation {
    pub kind: ViolationKind,
    /// What was observed, as text.
    pub observed: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ViolationKind {
    /// No request succeeded.
    NoSuccess,
    /// The load generator could not send the load, so the trial says nothing about the server.
    NotDelivered,
    /// A requirement on errors was not met.
    Errors,
    /// Requests arrived faster than they were served.
    QueueGrowing,
    /// A requirement on latency was not met.
    Latency,
}

/// The metrics by which runs are compared. For several runs, each is the median.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialMetrics {
    /// The throughput, in the unit of the load: for a plan or a page, iterations.
    pub ok_per_second: Option<f64>,
    /// Null for a single fixed request.
    pub requests_per_iteration: Option<f64>,
    /// The error rate of requests, steps or pages, whichever is highest.
    pub failed_share: Option<f64>,
    /// Of whole steps, with their redirects and assets.
    pub latency_ms: Percentiles,
    /// Of single requests. Null unless a step is more than one request.
    #[serde(default)]
    pub request_latency_ms: Option<Percentiles>,
    /// The value of each requirement on latency.
    #[serde(default)]
    pub required_latency: Vec<RequiredLatency>,
    /// Whether requests that were still waiting at the end raised `latency_ms`, which is then a lower bound.
    pub latency_is_lower_bound: bool,
    /// Connections opened per request.
    pub connections_per_request: Option<f64>,
    /// Full TLS handshakes per request.
    pub handshakes_per_request: Option<f64>,
    /// The mean size of a response's body, before decompression.
    pub body_bytes: Option<f64>,
    /// The share of successes that had a Content-Encoding.
    pub encoded_share: Option<f64>,
    /// The share of successes that a cache marked as hits; null when no response was marked either way.
    pub cache_hit_share: Option<f64>,
    /// The share of a core that the load generator's busiest thread used.
    pub generator_cpu: Option<f64>,
    /// The host's load average at the end.
    pub load_average: Option<f64>,
    /// Empty when the server was not watched.
    pub tiers: Vec<TierCost>,
}

impl TrialMetrics {
    pub fn required(&self, name: &str) -> Option<&RequiredLatency> {
        self.required_latency.iter().find(|required| required.name == name)
    }

    pub fn tier(&self, name: &str) -> Option<&TierCost> {
        self.tiers.iter().find(|tier| tier.name == name)
    }

    /// Each tier that any of them has, in the order first seen.
    pub fn tier_names<'a>(all: impl IntoIterator<Item = &'a Self>) -> Vec<&'a str> {
        let mut names = Vec::new();
        for tier in all.into_iter().flat_map(|metrics| &metrics.tiers) {
            if !names.contains(&tier.name.as_str()) {
                names.push(tier.name.as_str());
            }
        }
        names
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RequiredLatency {
    /// Such as `p95`, `mean` or `login: p99`.
    pub name: String,
    pub ms: Option<f64>,
    /// Whether requests that were still waiting at the end raised it, so that it is a lower bound.
    pub is_lower_bound: bool,
}

impl RequiredLatency {
    /// One for each statistic that the run's requirements limit, in their order.
    pub fn all_of(result: &RunResult) -> Vec<Self> {
        let (run, mut all) = (&result.measurement, Vec::<Self>::new());
        let parsed = result.requirements.iter().filter_map(|judged| judged.requirement.parse().ok());
        for requirement in parsed {
            let Some((statistic, name)) = Requirement::latency(&requirement).zip(requirement.latency_name())
            else {
                continue;
            };
            if all.iter().any(|known| known.name == name) {
                continue;
            }
            let part = match &requirement.part {
                Some(name) => Some(run.part(name).unwrap_or_default()),
                None => run.whole_steps(),
            };
            let mut histograms = part.as_ref().map_or_else(|| run.histograms.clone(), Part::histograms);
            if requirement.with_failures {
                histograms.latency.merge(part.as_ref().map_or(&run.histograms.failure, |part| &part.failure));
            }
            let raised = histograms.lower_bound_ms(statistic);
            all.push(Self {
                name,
                ms: raised.or(histograms.latency_ms(statistic)),
                is_lower_bound: raised.is_some(),
            });
        }
        all
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Percentiles {
    pub p50: Option<f64>,
    pub p90: Option<f64>,
    pub p95: Option<f64>,
    pub p99: Option<f64>,
}

impl Percentiles {
    /// The percentiles that are kept, in the order of [`Self::values`].
    pub const PERCENTS: [f64; 4] = [50.0, 90.0, 95.0, 99.0];

    /// Makes each value from its index in [`Self::PERCENTS`].
    pub fn from_fn(value: impl FnMut(usize) -> Option<f64>) -> Self {
        let [p50, p90, p95, p99] = std::array::from_fn(value);
        Self { p50, p90, p95, p99 }
    }

    pub fn values(&self) -> [Option<f64>; 4] {
        [self.p50, self.p90, self.p95, self.p99]
    }
}

/// What one tier of the server used.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TierCost {
    pub name: String,
    pub cpu_cores: Option<f64>,
    pub cpu_us_per_request: Option<f64>,
    pub memory_bytes: Option<f64>,
    /// Connections that it accepted per request that plimsoll sent.
    pub connections_per_request: Option<f64>,
}
