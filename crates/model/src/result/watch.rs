//! What was seen while another tool sent the load.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Distribution, Judgement, Kind, Logs, Measurement, Stack, Status, Verdict};

/// The result of `plimsoll watch`. Its counts come from the access log, and are null without one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct WatchResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that watched.
    pub version: String,
    pub tool: Tool,
    /// The host and port that were watched. Null when only processes or machines were named.
    pub target: Option<String>,
    /// When the tool was started, in seconds since 1970-01-01 UTC.
    pub started_at: f64,
    /// Whether a signal ended the run.
    pub interrupted: bool,
    /// For how long the tool ran.
    pub seconds: f64,
    pub requests: LoggedRequests,
    /// Logged requests by status.
    #[schemars(with = "BTreeMap<String, u64>")]
    pub statuses: BTreeMap<Status, u64>,
    /// Always empty: only the tool knows how long its requests took.
    pub latency_ms: Distribution,
    pub stack: Option<Stack>,
    pub logs: Logs,
    /// Each requirement and whether it held.
    pub requirements: Vec<Judgement>,
    pub verdict: Verdict,
}

/// The command that sent the load.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Tool {
    /// The program, without its folder. Its arguments may hold credentials, and are not saved.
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
    /// Those that the tool gave up, which nginx logs as 499.
    pub unfinished: Option<u64>,
    /// Over the time in which requests were logged, which leaves out a slow start or end of the tool.
    pub ok_per_second: Option<f64>,
}

impl WatchResult {
    /// `run` holds what is known of the load: its time, its stack, its logs and the counts taken from them.
    pub fn new(
        tool: Tool,
        target: Option<String>,
        run: Measurement,
        requirements: Vec<Judgement>,
        verdict: Verdict,
    ) -> Self {
        let logged = |count| (!run.logs.access.is_empty()).then_some(count);
        let requests = LoggedRequests {
            sent: logged(run.requests.sent),
            ok: logged(run.requests.ok),
            failed: logged(run.requests.failed),
            unfinished: logged(run.requests.unfinished),
            ok_per_second: run.requests.ok_per_second,
        };
        Self {
            format: super::FORMAT,
            kind: Kind::Watch,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            tool,
            target,
            started_at: run.started_at,
            interrupted: run.interrupted,
            seconds: run.seconds,
            requests,
            statuses: run.statuses,
            latency_ms: Distribution::default(),
            stack: run.stack,
            logs: run.logs,
            requirements,
            verdict,
        }
    }

    /// The same in the form of a run of our own, for what serves both. Counts that are not known are 0 in it.
    pub fn measurement(&self) -> Measurement {
        let LoggedRequests { sent, ok, failed, unfinished, ok_per_second } = self.requests;
        let [sent, ok, failed, unfinished] = [sent, ok, failed, unfinished].map(Option::unwrap_or_default);
        Measurement {
            started_at: self.started_at,
            interrupted: self.interrupted,
            seconds: self.seconds,
            requests: super::Requests { sent, ok, failed, unfinished, ok_per_second, ..Default::default() },
            statuses: self.statuses.clone(),
            stack: self.stack.clone(),
            logs: self.logs.clone(),
            ..Measurement::default()
        }
    }

    /// Whether the tool succeeded, the result is valid, every requirement held, and any log shows a success.
    pub fn passed(&self) -> bool {
        self.tool.exit_status == Some(0)
            && self.verdict.is_valid()
            && self.requests.ok != Some(0)
            && self.requirements.iter().all(|judgement| judgement.passed)
    }
}
