//! What came of a run, as it is saved. The doc comments here become the published JSON Schema.
//!
//! Saved results must open in every later release: add fields with `#[serde(default)]`, and never rename,
//! remove or reinterpret one.

mod any;
mod capacity;
mod compare;
mod counts;
mod crash;
mod fleet;
mod generator;
mod intervals;
mod logins;
mod logs;
mod measurement;
mod parts;
mod saved;
mod server_side;
mod setup;
mod silences;
mod stack;
mod steps;
mod sweep;
mod traffic;
mod trial;
mod verdict;
mod watch;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use any::AnyResult;
pub use capacity::{Audience, Capacity, CapacityResult, Limit};
pub use compare::{
    Basis, CompareResult, Comparison, Cooldown, Difference, DifferenceId, Failure, Measured, Outcome, Ratio,
    Variant, VariantJudgement, VariantRun,
};
pub use counts::{Bytes, Connections, ErrorKind, Negotiated, Requests, Responses, Status, TlsSession};
pub use crash::Crash;
pub use fleet::{Fleet, Worker};
pub use generator::Generator;
pub use intervals::LatencyInterval;
pub use logins::Logins;
pub use logs::{AccessLog, ErrorLog, LogError, LogErrorKind, LogFormat, Logs, Rotation};
pub use measurement::{EndedBy, Histograms, Measurement, Phases, Second, Waiting, Warmup};
pub use parts::{CacheTimes, Note, Part, PartKind, Skipped};
pub use plimsoll_metrics::{Distribution, Series, SeriesValue};
pub use saved::{Machine, Provenance, SavedResult};
pub use server_side::ServerSide;
pub use setup::{
    LoadSetup, LoadUnit, LuaSetup, Model, RequestSetup, ScenarioSetup, ScriptSetup, Setup, StageSetup,
};
pub use silences::{Silence, Silences};
pub use stack::{
    Accepted, AcceptedBasis, BlindSpot, BlindSpotKind, BusiestThread, Core, CpuQuota, Descriptors, Disk,
    FoundBy, Gauge, Host, HostCpu, HostMemory, HostMoment, Link, Listener, Lost, MemoryLimit, OtherProcess,
    Pressure, Rest, Role, Shaper, Stack, Tcp, Tier, TierCpu, TierEvent, TierEventKind, TierMoment,
};
pub use steps::Outcomes;
pub use sweep::{Collapse, Failures, Growth, Overload, OverloadSecond, Step, Sweep, SweepResult};
pub use traffic::{
    Headroom, LeftOut, LogFile, Mix, Overlap, Period, Rates, Route, Traffic, TrafficResult, UnreadableLine,
    WrittenPlan,
};
pub use trial::{
    Breach, BreachKind, Level, Percentiles, Purpose, RequiredLatency, TierCost, TrialMetrics, TrialRecord,
};
pub use verdict::{Finding, FindingId, Judgement, Trust, Verdict};
pub use watch::{LoggedRequests, Tool, WatchResult, WatchedRun};

/// The version of the saved form.
pub const FORMAT: u32 = 1;

/// Which command made a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Run,
    Capacity,
    Sweep,
    Compare,
    Watch,
    Traffic,
}

/// The result of one load test. A figure that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that ran the test.
    pub version: String,
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Each requirement and whether it held.
    pub requirements: Vec<Judgement>,
    pub verdict: Verdict,
}

impl RunResult {
    pub fn new(measurement: Measurement, requirements: Vec<Judgement>, verdict: Verdict) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { format: FORMAT, kind: Kind::Run, version, measurement, requirements, verdict }
    }

    /// Whether some request succeeded, and not every iteration was ended by a failure.
    pub fn succeeded(&self) -> bool {
        let run = &self.measurement;
        let none_whole = run.iterations.as_ref().is_some_and(|all| all.ok == 0 && all.failed > 0);
        run.requests.ok > 0 && !(none_whole && run.setup.failure_ends_iteration())
    }

    /// Whether its figures describe the server: trust is not `invalid`, and failures did not end nearly every iteration.
    pub fn is_valid(&self) -> bool {
        let run = &self.measurement;
        let few_whole = run.iterations.as_ref().is_some_and(|all| all.failed > 0 && all.failed / 9 >= all.ok);
        // A crash test makes iterations fail on purpose.
        self.verdict.is_valid() && !(few_whole && run.setup.failure_ends_iteration() && run.crash.is_none())
    }

    pub fn crash_command_failed(&self) -> bool {
        self.measurement.crash.iter().any(|crash| crash.command_failure.is_some())
    }

    /// Whether it succeeded, as did any crash command, no worker was lost, and every requirement held.
    pub fn passed(&self) -> bool {
        let ran_whole = !self.crash_command_failed() && !self.measurement.fleet.incomplete;
        self.succeeded() && ran_whole && self.requirements.iter().all(|judgement| judgement.passed)
    }
}
