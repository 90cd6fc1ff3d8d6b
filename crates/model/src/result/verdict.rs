//! What the figures mean.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Verdict {
    pub trust: Trust,
    /// The finding that limits the rate; null when that is not known.
    pub bottleneck: Option<FindingId>,
    /// The most important first.
    pub findings: Vec<Finding>,
}

impl Verdict {
    pub fn is_valid(&self) -> bool {
        self.trust != Trust::Invalid
    }
}

/// How far the figures describe the server.
#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Trust {
    #[default]
    Good,
    /// Something other than the server shaped the figures.
    Doubtful,
    /// The figures say nothing about the server.
    Invalid,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub id: FindingId,
    /// The process or resource that it is about.
    pub subject: Option<String>,
    /// Whether a step up in load brought no more throughput. One run can only suspect.
    pub confirmed: bool,
    /// What was seen, in numbers.
    pub evidence: String,
    /// What to try next.
    pub advice: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingId {
    /// Nothing limits the rate yet: more users would get more.
    TooLittleLoad,
    /// The generator's CPU limits the rate.
    GeneratorCpu,
    /// The generator ran out of ports, descriptors or connections, or it or its Lua script broke down.
    GeneratorLimit,
    /// The server's CPU is full.
    TargetCpu,
    /// One server thread is full while cores that the server may use are idle.
    SingleCore,
    /// A cgroup throttles the server.
    CpuQuota,
    /// Requests queue while CPU is idle: too few workers, a lock or a slow back end.
    WorkerPool,
    /// A listen queue overflows.
    AcceptQueue,
    /// The server is out of connections or descriptors.
    ServerConnectionLimit,
    /// The server's time goes into new connections.
    ConnectionSetup,
    /// The server's time goes into TLS handshakes.
    TlsHandshakes,
    /// The server opens a connection to its own back end for each request.
    UpstreamConnections,
    /// A network link is full.
    Bandwidth,
    /// The server waits for a disk.
    Disk,
    /// The server swaps, or meets the OOM killer.
    Memory,
    /// The server sheds or delays load above a fixed rate.
    RateLimited,
    /// Requests queue, and what they wait for is not known.
    ServerSaturated,
    /// The load that was asked for was not sent on time.
    LoadNotDelivered,
    /// The generator and the server fight for cores.
    SharedCpu,
    /// Other processes or the hypervisor take cores.
    NoisyHost,
    /// What was measured is mostly failures.
    MostlyErrors,
    /// What was measured is a redirect.
    OnlyRedirects,
    /// Nearly every response was a cache hit.
    CacheOnly,
    /// Users ignored or guessed something in the responses, such as a cookie or a charset. Steps' `notes` count each.
    IgnoredOrGuessed,
    /// Some connections were served while others waited unanswered.
    StarvedConnections,
    /// Keep-alive was asked for and the server closed each connection.
    KeepaliveRefused,
    /// The figures drift.
    NotSteady,
    /// A percentile rests on too few requests.
    TooFewSamples,
    /// The access log's counts, statuses or sizes differ from the generator's.
    LogMismatch,
    /// The server had stopped answering when the run ended.
    ServerHung,
    /// Some users' `once` steps failed, so their scenario was not sent.
    OnceFailed,
    /// Users ran their `once` steps in the measured time, and that was a large part of the server's work.
    LoginsUnderLoad,
    /// A study was ended by `--max-time` before it was complete.
    OutOfTime,
    /// A watched process died during the run.
    ProcessDied,
    /// A watched process was replaced during the run.
    ProcessRestarted,
    /// The link to a watched machine dropped during the run.
    WatchLost,
    /// The command that was to send the load failed.
    ToolFailed,
    /// Part of an access log could not be read, so the real rates may be higher.
    LogIncomplete,
    /// An access log has a long gap, or times with and without a zone.
    LogTimes,
    /// An access log holds the requests of load tests.
    LogHoldsTests,
    /// A worker was lost, and the test was stopped.
    WorkerLost,
    /// Most of one worker's requests failed, and few of the others'.
    WorkerFailing,
    /// The server stands still at times, and closed load hides it.
    ServerStalls,
    /// The server dropped requests without notice, and retries hide it.
    RequestsDropped,
}

impl FindingId {
    /// Whether it is about what limits the rate.
    pub fn is_limit(self) -> bool {
        // The limits are declared first.
        self as u8 <= Self::ServerSaturated as u8
    }

    /// Whether it sets the rate at which the server takes connections from its listen queue.
    pub fn limits_service_rate(self) -> bool {
        use FindingId::{CpuQuota, Disk, SingleCore, TargetCpu, UpstreamConnections, WorkerPool};
        matches!(self, WorkerPool | TargetCpu | SingleCore | CpuQuota | Disk | UpstreamConnections)
    }

    /// Whether it is about how far the figures describe the server.
    pub fn casts_doubt(self) -> bool {
        !self.is_limit() || matches!(self, Self::GeneratorCpu | Self::GeneratorLimit)
    }
}

/// One requirement, judged.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Judgement {
    /// As it was written.
    pub requirement: String,
    pub passed: bool,
    /// It has passed without being met: it only warns, or the run was too short for its window.
    #[serde(default)]
    pub warning: bool,
    /// The figure judged: milliseconds, a share of 1, a count, or requests a second.
    pub value: Option<f64>,
    /// The figure, in words.
    pub observed: String,
}
