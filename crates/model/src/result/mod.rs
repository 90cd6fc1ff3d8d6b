//! Results, as they are saved. The doc comments here become the published JSON Schema.
//!
//! Saved results must open in every later release: add fields with `#[serde(default)]`, and never rename,
//! remove or reinterpret one.

mod accounting;
mod any;
mod capacity;
mod capacity_each;
mod compare;
mod counts;
mod crash;
mod finding;
mod fleet;
mod generator;
mod intervals;
mod kind;
mod latency;
mod logins;
mod logs;
mod measurement;
mod parts;
mod run;
mod saved;
mod server_side;
mod setup;
mod silences;
mod stack;
mod sweep;
mod traffic;
mod trial;
mod verdict;
mod watch;

pub use accounting::{Accounting, Call, LimitingStep, NextLimit, Node, Place, PlaceKind};
pub use any::AnyResult;
pub use capacity::{Audience, Capacity, CapacityResult, Limit};
pub use capacity_each::{CapacityEachResult, ScenarioCapacity};
pub use compare::{
    Basis, CompareResult, Comparison, Cooldown, Difference, DifferenceId, Failure, Measured, Outcome, Ratio,
    Variant, VariantJudgement, VariantRun,
};
pub use counts::{
    Bytes, Connections, ErrorKind, Negotiated, Outcomes, Requests, Responses, Status, TlsSession,
};
pub use crash::Crash;
pub use finding::{Finding, FindingId};
pub use fleet::{Fleet, Worker};
pub use generator::Generator;
pub use intervals::LatencyInterval;
pub use kind::{FORMAT, Kind};
pub use latency::{Histograms, Phases, Waiting};
pub use logins::Logins;
pub use logs::{AccessLog, ErrorLog, LogError, LogErrorKind, LogFormat, Logs, Rotation};
pub use measurement::{EndedBy, Measurement, Second, Warmup};
pub use parts::{CacheTimes, Note, Part, PartKind, Skipped};
pub use plimsoll_metrics::{Distribution, Series, SeriesValue};
pub use run::RunResult;
pub use saved::{Machine, Provenance, SavedResult};
pub use server_side::ServerSide;
pub use setup::{
    LoadSetup, LoadUnit, LuaSetup, Model, RequestSetup, ScenarioSetup, ScriptSetup, Setup, StageSetup,
};
pub use silences::{Silence, Silences};
pub use stack::{
    Accepted, AcceptedBasis, BlindSpot, BlindSpotKind, BusiestThread, Core, CpuQuota, Descriptors, Disk,
    Edge, FileLock, FoundBy, Gauge, Host, HostCpu, HostMemory, HostSample, IdleSample, Inbound, Link,
    Listener, Lost, MemoryLimit, OtherProcess, Pressure, Role, Sessions, Shaper, Stack, Tcp, ThreadGroup,
    ThreadState, Tier, TierCpu, TierEvent, TierEventKind, TierId, TierSample,
};
pub use sweep::{Collapse, Failures, Growth, Overload, OverloadSecond, Step, Sweep, SweepResult};
pub use traffic::{
    Headroom, LeftOut, LogFile, Mix, Overlap, Period, Rates, Route, Traffic, TrafficResult, UnreadableLine,
    WrittenPlan,
};
pub use trial::{
    Level, Percentiles, Purpose, RequiredLatency, TierCost, TrialMetrics, TrialRecord, Violation,
    ViolationKind,
};
pub use verdict::{Judgement, Trust, Verdict};
pub use watch::{LoggedRequests, Tool, WatchResult, WatchedRun};
