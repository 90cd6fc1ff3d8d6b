//! What the requests or steps of some stretch of a run add up to, and each metric's value in that.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Metric;
use crate::result::{Histograms, Measurement, Part, Status};
use crate::{Histogram, show};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Totals {
    pub seconds: f64,
    /// Begun and not ended, at its end.
    pub under_way: u64,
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
    /// The most that were active at once.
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

    /// Logins are counted apart, but one that gets a 500 must not pass unnoticed.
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

    /// Adds another thread's, or those of a later stretch.
    pub fn merge(&mut self, other: &Self) {
        self.seconds += other.seconds;
        self.under_way += other.under_way;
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

impl Metric {
    /// `None` for a time, a share or a rate of nothing.
    pub fn value_in(self, totals: &Totals) -> Option<f64> {
        let per = |amount: f64, whole: f64| (whole > 0.0).then(|| amount / whole);
        let (ended, ok) = (totals.ended() as f64, totals.ok as f64);
        match self {
            Self::Latency(statistic) => statistic.of(&totals.latency),
            Self::Stdev => totals.latency.distribution().stdev,
            Self::FirstByte => Some(per(totals.first_byte_ms, ok)? + per(totals.connect_ms, ended)?),
            Self::Connect => per(totals.connect_ms, ended),
            Self::ErrorShare => per(totals.failed as f64, ended),
            Self::ErrorCount => Some(totals.failed as f64),
            Self::StatusShare(pattern) => {
                let responses = totals.statuses.values().sum::<u64>() as f64;
                per(pattern.count_in(&totals.statuses) as f64, ended.max(responses))
            }
            Self::StatusCount(pattern) => Some(pattern.count_in(&totals.statuses) as f64),
            Self::Count => Some(ended),
            Self::Successes => Some(ok),
            Self::Rate => per(ok, totals.seconds),
            Self::Bytes => Some(totals.bytes as f64),
            Self::ByteRate => per(totals.bytes as f64, totals.seconds),
            Self::Users => Some(totals.users as f64),
            Self::Lost | Self::Outage => None,
        }
    }

    pub fn in_words(self, value: f64) -> String {
        match self {
            Self::Latency(_) | Self::Stdev | Self::FirstByte | Self::Connect | Self::Outage => {
                show::millis(value)
            }
            Self::ErrorShare | Self::StatusShare(_) => show::percent(value),
            Self::ErrorCount
            | Self::StatusCount(_)
            | Self::Count
            | Self::Successes
            | Self::Users
            | Self::Lost => {
                if value.fract() == 0.0 {
                    show::count(value as u64)
                } else {
                    show::number(value)
                }
            }
            Self::Rate => format!("{}/s", show::number(value)),
            Self::Bytes => show::bytes(value),
            Self::ByteRate => format!("{}/s", show::bytes(value)),
        }
    }

    /// Whether it grows with the length of the time that it is taken over.
    pub fn is_a_sum(self) -> bool {
        matches!(self, Self::ErrorCount | Self::StatusCount(_) | Self::Count | Self::Successes | Self::Bytes)
    }

    /// Whether a step, group or scenario has none of its own.
    pub fn is_of_the_whole_run(self) -> bool {
        use Metric::{ByteRate, Bytes, Connect, FirstByte, Lost, Outage, Users};
        matches!(self, FirstByte | Connect | Bytes | ByteRate | Users | Lost | Outage)
    }
}
