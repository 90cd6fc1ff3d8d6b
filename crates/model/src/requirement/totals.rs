//! The totals of the requests or steps in a period of a run.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::Histogram;
use crate::result::{Histograms, Measurement, Part, Status};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub seconds: f64,
    /// In flight at its end.
    pub in_flight: u64,
    pub ok: u64,
    pub failed: u64,
    pub statuses: BTreeMap<Status, u64>,
    pub latency: Histogram,
    /// The times of failures other than timeouts.
    pub failure: Histogram,
    /// Received. This and all that follows is known only for the whole run, and not for a step.
    pub bytes: u64,
    /// The sum of all waits for the first byte of a successful response.
    pub first_byte_ms: f64,
    /// The sum of all TCP and TLS handshakes.
    pub connect_ms: f64,
    /// The most virtual users that were active at once.
    pub users: u64,
}

impl Totals {
    /// The times of requests. The counts are left for the caller.
    pub fn of_times(histograms: &Histograms) -> Self {
        let sum = |times: &Histogram| times.mean_ms().unwrap_or(0.0) * times.count() as f64;
        Self {
            latency: histograms.latency.clone(),
            failure: histograms.failure.clone(),
            first_byte_ms: sum(&histograms.first_byte),
            connect_ms: sum(&histograms.connect) + sum(&histograms.tls),
            ..Self::default()
        }
    }

    /// Logins are counted separately, but one that gets a 500 must not pass unnoticed.
    pub fn of_requests(run: &Measurement) -> Self {
        let mut totals = Self {
            seconds: run.seconds,
            ok: run.requests.ok,
            failed: run.requests.failed,
            statuses: run.statuses.clone(),
            bytes: run.bytes.received,
            users: run.series.iter().map(|second| second.users).max().unwrap_or(0),
            ..Self::of_times(&run.histograms)
        };
        run.once.iter().for_each(|once| totals.count_statuses(&once.statuses));
        totals
    }

    pub fn of_part(part: &Part, seconds: f64) -> Self {
        let Part { ok, failed, .. } = *part;
        Self {
            seconds,
            ok,
            failed,
            statuses: part.statuses.clone(),
            latency: part.latency.clone(),
            ..Self::default()
        }
    }

    pub fn ended(&self) -> u64 {
        self.ok + self.failed
    }

    /// Adds another thread's, or those of a later period.
    pub fn merge(&mut self, other: &Self) {
        self.seconds += other.seconds;
        self.in_flight += other.in_flight;
        self.ok += other.ok;
        self.failed += other.failed;
        self.count_statuses(&other.statuses);
        self.latency.merge(&other.latency);
        self.failure.merge(&other.failure);
        self.bytes += other.bytes;
        self.first_byte_ms += other.first_byte_ms;
        self.connect_ms += other.connect_ms;
        self.users = self.users.max(other.users);
    }

    fn count_statuses(&mut self, statuses: &BTreeMap<Status, u64>) {
        statuses.iter().for_each(|(status, count)| *self.statuses.entry(*status).or_default() += count);
    }
}
