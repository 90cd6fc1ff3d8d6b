//! What a requirement can limit.

use super::statistic::Statistic;
use super::status::StatusPattern;
use super::totals::Totals;
use crate::show;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Metric {
    /// In milliseconds. A step's is its whole time, with redirects and assets.
    Latency(Statistic),
    /// Failures as a share of the requests, steps or pages that finished, from 0 to 1.
    ErrorShare,
    ErrorCount,
    /// Responses with such a status, as a share of the requests that finished. A step has the status of its last response.
    StatusShare(StatusPattern),
    StatusCount(StatusPattern),
    /// The requests or steps that finished.
    Count,
    Successes,
    /// The latency's standard deviation, in milliseconds.
    Stdev,
    /// The mean time from the start of a request to the first byte of its response, in milliseconds.
    FirstByte,
    /// The time of all TCP and TLS handshakes, divided by the requests, in milliseconds.
    Connect,
    /// Received.
    Bytes,
    ByteRate,
    /// The most virtual users that were active.
    Users,
    /// Successes per second.
    Rate,
    /// The writes that a crash test lost.
    Lost,
    /// A crash test's outage, in milliseconds.
    Outage,
}

impl Metric {
    /// `None` for a time, a share or a rate without any samples.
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

    pub fn format_value(self, value: f64) -> String {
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

    /// Whether it grows with the length of the period that it covers.
    pub fn is_cumulative(self) -> bool {
        matches!(self, Self::ErrorCount | Self::StatusCount(_) | Self::Count | Self::Successes | Self::Bytes)
    }

    /// Whether it exists only for the whole run, and not for a step, group or scenario.
    pub(super) fn is_run_wide(self) -> bool {
        use Metric::{ByteRate, Bytes, Connect, FirstByte, Lost, Outage, Users};
        matches!(self, FirstByte | Connect | Bytes | ByteRate | Users | Lost | Outage)
    }
}
