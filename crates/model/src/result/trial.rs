//! One run within a search, a sweep or a comparison, cut down to what those need.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ErrorKind, FindingId, Part, RunResult, Trust};
use crate::requirement::Requirement;
use crate::show;

/// A steady load.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// A closed model with this many users.
    Connections(u32),
    /// An open model with this many iterations a second.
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
    /// To raise the rate until it is too much.
    Climb,
    /// To close in on the edge.
    Narrow,
    /// To see that the answer holds for longer.
    Confirm,
    /// To see what gives way above the answer.
    Beyond,
    /// To measure a step of a sweep, or a variant at a fixed load.
    Measure,
    /// To overload the server on purpose.
    Overload,
    /// To see whether it is well again.
    Recover,
}

/// One trial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialRecord {
    pub purpose: Purpose,
    pub load: Level,
    /// When it began, in seconds since 1970-01-01 UTC.
    pub started_at: f64,
    pub seconds: f64,
    pub figures: TrialMetrics,
    /// Failed requests by kind.
    pub errors: BTreeMap<ErrorKind, u64>,
    /// Each condition that it did not meet. Empty when it passed.
    pub breaches: Vec<Breach>,
    pub trust: Trust,
    pub bottleneck: Option<FindingId>,
}

/// A condition that a trial did not meet.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Breach {
    pub kind: BreachKind,
    /// What was seen, in words.
    pub observed: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BreachKind {
    /// No request succeeded.
    NoSuccess,
    /// The generator could not send the load, so the trial says nothing against the server.
    NotDelivered,
    /// A requirement on failures did not hold.
    Errors,
    /// Requests came faster than they were answered.
    QueueGrowing,
    /// A requirement on latency did not hold.
    Latency,
}

/// The figures by which runs are set side by side. For several runs, each is the median.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrialMetrics {
    /// In the unit of the load: for a plan or a page, iterations.
    pub ok_per_second: Option<f64>,
    /// Null for a single fixed request.
    pub requests_per_iteration: Option<f64>,
    /// Of the requests, steps or pages that ended, whichever is largest.
    pub failed_share: Option<f64>,
    /// Of whole steps, with their redirects and assets.
    pub latency_ms: Percentiles,
    /// Of single requests. Null unless a step is more than one request.
    #[serde(default)]
    pub request_latency_ms: Option<Percentiles>,
    /// The figure behind each requirement on latency.
    #[serde(default)]
    pub required_latency: Vec<RequiredLatency>,
    /// Whether requests that were still waiting at the end raised `latency_ms`, which is then a lower bound.
    pub latency_is_lower_bound: bool,
    /// Connections opened for each request.
    pub connections_per_request: Option<f64>,
    /// Full TLS handshakes for each request.
    pub handshakes_per_request: Option<f64>,
    /// The mean size of a response's body, before decompression.
    pub body_bytes: Option<f64>,
    /// The share of successes that had a Content-Encoding.
    pub encoded_share: Option<f64>,
    /// The share of successes that a cache marked as hits; null when no response was marked either way.
    pub cache_hit_share: Option<f64>,
    /// The share of a core that the generator's busiest thread used.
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
        for tier in all.into_iter().flat_map(|figures| &figures.tiers) {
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
    /// Whether it is that of requests which were still waiting at the end.
    pub is_lower_bound: bool,
}

impl RequiredLatency {
    /// One for each statistic that the run's requirements bound, in their order.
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

    /// Makes each figure from its place in [`Self::PERCENTS`].
    pub fn from_fn(figure: impl FnMut(usize) -> Option<f64>) -> Self {
        let [p50, p90, p95, p99] = std::array::from_fn(figure);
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
    /// Connections that it accepted for each of our requests.
    pub connections_per_request: Option<f64>,
}
