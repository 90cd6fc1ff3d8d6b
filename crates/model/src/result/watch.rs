//! A run whose load another tool sent.

use std::collections::BTreeMap;

use plimsoll_metrics::Distribution;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::counts::Status;
use super::kind::{FORMAT, Kind};
use super::logs::Logs;
use super::server_side::ServerSide;
use super::stack::Stack;
use super::verdict::{Judgement, Verdict};

/// The result of `plimsoll watch`. Its request counts come from the access log, and are null without one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WatchResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that watched.
    pub version: String,
    #[serde(flatten)]
    pub run: WatchedRun,
    /// Always empty: only the tool knows how long its requests took.
    pub latency_ms: Distribution,
    /// Each requirement and whether it was met.
    pub requirements: Vec<Judgement>,
    pub verdict: Verdict,
}

/// What was seen while another tool sent the load.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WatchedRun {
    pub tool: Tool,
    /// The host and port that were watched. Null when only processes or machines were named.
    pub target: Option<String>,
    /// When the tool was started, in seconds since 1970-01-01 UTC.
    pub started_at: f64,
    /// Whether a signal ended the run.
    pub interrupted: bool,
    /// How long the tool ran.
    pub seconds: f64,
    pub requests: LoggedRequests,
    /// Logged requests by status.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    pub stack: Option<Stack>,
    pub logs: Logs,
}

/// The command that sent the load.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    /// The program, without its directory. Its arguments may contain credentials, and are not saved.
    pub name: String,
    /// Null when a signal ended it.
    pub exit_status: Option<i32>,
}

/// Requests as the server logged them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LoggedRequests {
    /// Always `ok` + `failed` + `unfinished`.
    pub sent: Option<u64>,
    pub ok: Option<u64>,
    /// Those with a status of 400 or more.
    pub failed: Option<u64>,
    /// Those that the tool aborted, which nginx logs as 499.
    pub unfinished: Option<u64>,
    /// Over the time in which requests were logged, which leaves out a slow start or end of the tool.
    pub ok_per_second: Option<f64>,
}

impl LoggedRequests {
    /// Those that succeeded or failed.
    pub fn finished(&self) -> Option<u64> {
        Some(self.ok? + self.failed?)
    }

    /// Failed requests as a share of those that finished.
    pub fn failed_share(&self) -> Option<f64> {
        Some(self.failed? as f64 / self.finished().filter(|finished| *finished > 0)? as f64)
    }
}

impl WatchedRun {
    pub fn server_side(&self) -> ServerSide<'_> {
        let Self { started_at, seconds, .. } = *self;
        ServerSide { started_at, seconds, stack: self.stack.as_ref(), logs: &self.logs }
    }
}

impl WatchResult {
    pub fn new(run: WatchedRun, requirements: Vec<Judgement>, verdict: Verdict) -> Self {
        let (version, latency_ms) = (env!("CARGO_PKG_VERSION").to_owned(), Distribution::default());
        Self { format: FORMAT, kind: Kind::Watch, version, run, latency_ms, requirements, verdict }
    }

    /// Whether the tool succeeded, the result is valid, every requirement was met, and any log shows a success.
    pub fn passed(&self) -> bool {
        self.run.tool.exit_status == Some(0)
            && self.verdict.is_valid()
            && self.run.requests.ok != Some(0)
            && self.requirements.iter().all(|judgement| judgement.passed)
    }
}
