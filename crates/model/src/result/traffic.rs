//! The traffic that an access log records.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::Status;
use super::kind::{FORMAT, Kind};
use super::verdict::{Trust, Verdict};

/// The result of `plimsoll traffic`. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TrafficResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that read the logs.
    pub version: String,
    pub traffic: Traffic,
    /// What the plan contains, if one was written.
    pub plan: Option<WrittenPlan>,
    /// How far the logs represent the site's real traffic. It never names a bottleneck.
    pub verdict: Verdict,
}

impl TrafficResult {
    pub fn new(traffic: Traffic, plan: Option<WrittenPlan>, verdict: Verdict) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { format: FORMAT, kind: Kind::Traffic, version, traffic, plan, verdict }
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Traffic {
    pub requests: u64,
    /// Lines that hold no request with a time, and are not known to be something else. They are in no other count.
    pub unreadable_lines: u64,
    #[serde(flatten)]
    pub rates: Rates,
    pub mix: Mix,
    /// Requests whose user agent is that of a load tester. They are included in every count.
    pub from_load_testers: u64,
    pub files: Vec<LogFile>,
}

/// Times are in ISO 8601 and UTC. Where a log names no time zone, they are as it wrote them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Rates {
    pub first_at: String,
    pub last_at: String,
    /// From the first request's second to the last's, both included.
    pub seconds: u64,
    pub mean_per_second: f64,
    /// The requests in the busiest second of the clock.
    pub peak_per_second: u64,
    pub peak_second_at: String,
    /// The requests in the busiest minute of the clock.
    pub peak_per_minute: u64,
    pub peak_minute_at: String,
    /// The busiest second's rate divided by the mean.
    pub peak_to_mean: f64,
    /// The busiest minute's rate divided by the mean. Null for less than two minutes of log.
    pub peak_minute_to_mean: Option<f64>,
    /// The longest gap without a request.
    pub longest_silence_seconds: u64,
    /// The first second of that gap.
    pub longest_silence_at: Option<String>,
    /// The length of a period. The last may be shorter; its mean is taken over this long, up to `last_at`.
    pub period_seconds: u64,
    /// The rate over the whole span, from `first_at`, in at most 1,500 periods.
    pub periods: Vec<Period>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Period {
    pub mean_per_second: f64,
    pub peak_per_second: u64,
}

/// The mix of requests and responses.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Mix {
    /// `other` stands for any method that is not standard, and `none` for what was not HTTP.
    pub methods: BTreeMap<String, u64>,
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    /// Requests for styles, scripts, images, fonts and media, judged by the file extension.
    pub assets: u64,
    /// The sum of the sizes logged. Null if the log has none.
    pub bytes: Option<u64>,
    /// The most requested routes, in descending order.
    pub routes: Vec<Route>,
}

/// The requests of one method whose URLs differ only in ids and in the values of their queries.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Route {
    pub method: String,
    /// Such as `/posts/{id}?page`; or `/posts/*` for all under that folder that no other route here counts.
    pub pattern: String,
    pub requests: u64,
    /// How many more requests it may have had. Above 0 only where the log has too many routes to count them all.
    pub uncounted_at_most: u64,
}

/// The counts for one file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LogFile {
    pub name: String,
    pub requests: u64,
    /// Those of its requests whose time has no zone.
    pub unzoned: u64,
    /// Requests left out by `--from` and `--until`.
    pub outside_window: u64,
    pub unreadable_lines: u64,
    /// The first few of the unreadable lines.
    pub examples: Vec<UnreadableLine>,
    /// Why the file could not be read to its end.
    pub damage: Option<String>,
    /// Lines that are known not to be requests: headers, and the server's own messages.
    #[serde(default)]
    pub other_lines: u64,
    /// Those of its requests whose URL the server truncated. They are in the rates, and in no route or plan.
    #[serde(default)]
    pub cut_lines: u64,
    /// Present if it is a copy of another file, in whole or in part. Those requests are counted only in the other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub overlap: Option<Overlap>,
    /// An estimate of its requests whose lines are in an earlier file too, or earlier in itself, though it could not be
    /// shown to be a copy. They are counted in both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared: Option<Overlap>,
    /// An earlier file that has other lines for the same time. The requests of both are counted.
    #[serde(default)]
    pub concurrent_with: Option<String>,
}

/// Requests that another file has too.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Overlap {
    pub file: String,
    pub requests: u64,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct UnreadableLine {
    /// Counted from 1.
    pub line: u64,
    pub reason: String,
    /// Its beginning, up to anything that may be a secret.
    pub text: String,
}

/// A plan with a log's mix of requests.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct WrittenPlan {
    pub file: String,
    pub urls: u64,
    /// The logged requests that its URLs represent.
    pub requests: u64,
    /// Those of them whose URLs were too many to list, so that a sample represents them.
    pub sampled: u64,
    /// URLs in which a value that looks like a secret was masked.
    pub masked_urls: u64,
    pub left_out: LeftOut,
}

/// Logged requests that the plan leaves out, by reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LeftOut {
    /// Their method was not among those asked for.
    pub method: u64,
    /// The server had rejected them, or had switched protocols.
    pub status: u64,
    /// They had no path that could be sent.
    pub unusable: u64,
}

/// A capacity compared with the real peak in an access log.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Headroom {
    /// The requests in the log's busiest second.
    pub peak_per_second: u64,
    pub peak_second_at: String,
    /// The requests in the log's busiest minute. Null for less than two minutes of log.
    pub peak_per_minute: Option<u64>,
    /// The req/s at the capacity, divided by those of the busiest second. Below 1, the peak exceeds the capacity.
    pub over_peak_second: Option<f64>,
    /// The same for the busiest minute's rate.
    pub over_peak_minute: Option<f64>,
    /// The share of the log's requests that are for assets.
    pub asset_share: f64,
    /// How far the log represents the site's real traffic.
    pub log_trust: Trust,
}
