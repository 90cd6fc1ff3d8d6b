//! One thing that a verdict says.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub id: FindingId,
    /// The process or resource that it is about.
    pub subject: Option<String>,
    /// Whether more load gave no more throughput, and the added requests waited for this cause. A single run cannot
    /// confirm a finding.
    pub confirmed: bool,
    /// What was seen, in numbers.
    pub evidence: String,
    /// What to do next.
    pub advice: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum FindingId {
    /// Nothing limits the rate yet: more virtual users would give more throughput.
    TooLittleLoad,
    /// The load generator's CPU limits the rate.
    GeneratorCpu,
    /// The load generator ran out of ports, file descriptors or connections, or it or its Lua script failed.
    GeneratorLimit,
    /// The server's CPU is saturated.
    TargetCpu,
    /// One server thread is saturated while cores that the server may use are idle.
    SingleCore,
    /// A cgroup throttles the server.
    CpuQuota,
    /// A tier's own workers or threads are all taken.
    WorkerPool,
    /// Requests take turns at a lock inside a program.
    LockContention,
    /// Requests wait for one of a fixed number of connections to a backend.
    ConnectionPool,
    /// The time goes into waiting for a dependency, which is slow or full.
    SlowBackend,
    /// Sessions wait for a row, table or file lock of a database.
    DatabaseLock,
    /// Expensive statements or commands take most of a store's time.
    SlowQuery,
    /// A tier makes many round trips to a backend for each request, as with N+1 queries.
    ChattyBackend,
    /// The garbage collector takes the CPU, or stops the program.
    GarbageCollection,
    /// An event loop sits in a blocking call or a long task.
    BlockedEventLoop,
    /// One replica is slower or more loaded than its peers.
    UnevenBackends,
    /// A listen queue overflows.
    AcceptQueue,
    /// The server is out of connections or file descriptors.
    ServerConnectionLimit,
    /// The server's time goes into new connections.
    ConnectionSetup,
    /// The server's time goes into TLS handshakes.
    TlsHandshakes,
    /// The server opens a connection to its backend for each request.
    UpstreamConnections,
    /// A network link is saturated.
    Bandwidth,
    /// The server waits for a disk.
    Disk,
    /// The server swaps, or is hit by the OOM killer.
    Memory,
    /// The server rejects or delays load above a fixed rate.
    RateLimited,
    /// Requests queue, and what they wait for is not known.
    ServerSaturated,
    /// The load that was asked for was not sent on time.
    LoadNotDelivered,
    /// The load generator and the server compete for cores.
    SharedCpu,
    /// Other processes or the hypervisor take cores.
    NoisyHost,
    /// Most requests failed.
    MostlyErrors,
    /// Nearly every response was a redirect.
    OnlyRedirects,
    /// Nearly every response was a cache hit.
    CacheOnly,
    /// Users ignored or guessed something in the responses, such as a cookie or a charset. Steps' `notes` count each.
    IgnoredOrGuessed,
    /// Some connections were served while others waited without a response.
    StarvedConnections,
    /// Keep-alive was asked for and the server closed each connection.
    KeepaliveRefused,
    /// The throughput or latency changed under a constant load.
    NotSteady,
    /// A percentile has too few samples.
    TooFewSamples,
    /// The access log's counts, statuses or sizes differ from the load generator's.
    LogMismatch,
    /// The server had stopped responding when the run ended.
    ServerHung,
    /// Some users' `once` steps failed, so their scenario was not run.
    OnceFailed,
    /// Users ran their `once` steps in the measured time, and that was a large part of the server's work.
    LoginsUnderLoad,
    /// A study was ended by `--max-time` before it was complete.
    OutOfTime,
    /// A watched process died during the run.
    ProcessDied,
    /// A watched process was replaced during the run.
    ProcessRestarted,
    /// The connection to a watched machine was lost during the run.
    WatchLost,
    /// The command that was to send the load failed.
    ToolFailed,
    /// Part of an access log could not be read, so the real rates may be higher.
    LogIncomplete,
    /// An access log has a long gap, or times with and without a zone.
    LogTimes,
    /// An access log contains the requests of load tests.
    LogHoldsTests,
    /// A worker was lost, and the test was stopped.
    WorkerLost,
    /// Most of one worker's requests failed, and few of the others'.
    WorkerFailing,
    /// The server stalls at times, and a closed model hides it (coordinated omission).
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
        // Those from the CPU to uneven backends are declared together.
        (Self::TargetCpu as u8..=Self::UnevenBackends as u8).contains(&(self as u8))
            || matches!(self, Self::Disk | Self::UpstreamConnections)
    }

    /// Whether it is about how far the results describe the server.
    pub fn is_about_trust(self) -> bool {
        !self.is_limit() || matches!(self, Self::GeneratorCpu | Self::GeneratorLimit)
    }
}
