//! The times that a run records.

use std::collections::BTreeMap;

use plimsoll_metrics::{Distribution, Histogram};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::requirement::Statistic;

/// Where a request's time goes.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Phases {
    /// The TCP handshake, per connection.
    pub connect: Distribution,
    /// The TLS handshake, per connection.
    pub tls: Distribution,
    /// From the request's first byte out to the response's first byte in, per successful request.
    pub first_byte: Distribution,
    /// From the response's first byte to its last, per successful request.
    pub transfer: Distribution,
}

/// Requests that had no response when the run ended.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Waiting {
    /// The longest that an unfinished or unsent request had waited.
    pub oldest_ms: Option<f64>,
    /// Unfinished requests whose connection was not ready yet, so that the server cannot have seen them.
    pub connecting: u64,
    /// How long, up to the end, requests had been in flight and no response at all had come.
    pub silent_ms: Option<f64>,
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
        /// The load generator's own delay in starting each request of an open model.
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
        /// The time from one response to the next on the same thread of the load generator, unless they came together.
        #[serde(default)]
        response_gap,
    }
}

impl Histograms {
    /// A statistic of the latency, in milliseconds.
    pub fn latency_ms(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(&self.latency)
    }

    /// The same with each wait taken as a latency. The true value for all requests is at least this.
    pub fn latency_with_waits_ms(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(&self.latency_with_waits())
    }

    /// The same, if the waits raise it by more than a bucket's rounding could.
    pub(super) fn lower_bound_ms(&self, statistic: Statistic) -> Option<f64> {
        self.latency_with_waits_ms(statistic).filter(|bound| is_raised(self.latency_ms(statistic), *bound))
    }

    /// The statistics that the waits raise by more than a bucket's rounding could, with their lower bounds.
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
