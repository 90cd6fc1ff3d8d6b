//! One program of the stack, such as nginx with its workers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edge::{Edge, Inbound};
use super::gauge::Gauge;
use super::waits::{FileLock, Sessions, ThreadGroup};

/// The processes of one program, with their descendants.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Tier {
    /// The program's name without its version, such as `php-fpm`. It is unique on its host.
    pub name: String,
    /// The server that an interpreter runs, such as `uvicorn`, if its command line names a known one.
    pub server: Option<String>,
    /// An earlier tier of this host that was started with the same command, apart from numbers.
    pub copy_of: Option<String>,
    /// How many more were started with that command beside it, and stayed idle. They are not tiers.
    pub idle_copies: u32,
    /// The name of its container, if that is known.
    pub container: Option<String>,
    pub role: Role,
    pub found_by: FoundBy,
    /// The process at the top of its tree.
    pub pid: u32,
    /// The tiers that it was seen to be connected to, as their client.
    pub talks_to: Vec<String>,
    /// The addresses on other machines that it was seen to be connected to, as their client.
    pub talks_to_remote: Vec<String>,
    pub inbound: Option<Inbound>,
    /// Its connections to other services.
    pub edges: Vec<Edge>,
    pub cpu: TierCpu,
    /// How many processes it had.
    pub processes: Option<Gauge>,
    /// The same without a master process that only manages the others.
    pub workers: Option<Gauge>,
    pub threads: Option<Gauge>,
    /// Threads that were running or ready to run.
    pub threads_running: Option<Gauge>,
    /// Threads in uninterruptible sleep, which nearly always means waiting for a disk.
    pub threads_in_disk_wait: Option<Gauge>,
    /// Its threads by name, the busiest first.
    pub thread_groups: Vec<ThreadGroup>,
    pub file_locks: Vec<FileLock>,
    /// Null unless the titles of its processes describe database sessions.
    pub sessions: Option<Sessions>,
    /// The proportional set size: each shared page is divided among the processes that use it.
    pub pss_bytes: Option<Gauge>,
    /// The peak of its memory in swap.
    pub swapped_bytes: Option<u64>,
    /// Page faults that had to wait for a disk.
    pub major_faults: Option<u64>,
    /// Bytes that it caused to be read from disks.
    pub disk_read_bytes: Option<u64>,
    /// Bytes that it caused to be written to disks.
    pub disk_written_bytes: Option<u64>,
    pub descriptors: Option<Descriptors>,
    pub accepted: Option<Accepted>,
    /// The connections that a front made to another port of its own, as when one nginx is both proxy and origin.
    pub accepted_from_itself: Option<Accepted>,
    pub listeners: Vec<Listener>,
    /// The tightest CPU quota of its cgroup and those above it. Null when there is none.
    pub cpu_quota: Option<CpuQuota>,
    /// The tightest memory limit of its cgroup and those above it. Null when there is none.
    pub memory_limit: Option<MemoryLimit>,
    /// Its top process ending, and being replaced.
    pub events: Vec<TierEvent>,
    /// Processes below the top one that were seen to end. Many servers recycle their workers routinely.
    pub workers_ended: u64,
    /// Processes below the top one that were seen to start.
    pub workers_started: u64,
    /// Regular files that it holds open for writing and that look like logs, as paths that reach them from the
    /// host: one inside a container begins with `/proc/PID/root`.
    pub log_files: Vec<String>,
    /// One entry for each entry of the host's `series`.
    pub series: Vec<TierSample>,
}

impl Tier {
    /// Its name without the number that a second tier of the same program gets.
    pub fn program(&self) -> &str {
        self.name.rsplit_once(" #").map_or(&self.name, |(program, _)| program)
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Role {
    /// It listens on the target's port.
    Front,
    /// Another tier connects to it.
    BackEnd,
    /// It was named with `--watch`, and no tier was seen to connect to it.
    #[default]
    Other,
}

/// How a tier was found.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FoundBy {
    /// It holds the socket that listens on the target's port.
    Port,
    /// Another tier was seen to hold a connection to it.
    Connection,
    /// Without proof: connections to it started with the load, or it is the only likely owner of a socket.
    Inference,
    /// It was named with `--watch`.
    #[default]
    Request,
}

/// A tier's use of the CPU. Children that have exited are included.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TierCpu {
    pub seconds: Option<f64>,
    pub user_seconds: Option<f64>,
    pub system_seconds: Option<f64>,
    /// `seconds` per second watched: 1.0 is one full core.
    pub cores: Option<f64>,
    /// Microseconds per request that ended.
    pub us_per_request: Option<f64>,
    pub busiest_thread: Option<BusiestThread>,
    /// Threads that used at least a tenth as much CPU as the busiest.
    pub busy_threads: Option<u32>,
    /// The time that its threads were runnable but waited for a core, added up. Throttling counts as this too.
    pub waited_seconds: Option<f64>,
    /// The cores that any of its processes may run on, by number.
    pub allowed_cores: Vec<u32>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct BusiestThread {
    pub name: String,
    pub id: u32,
    /// The share of the time that it ran.
    pub cpu: f64,
    /// The share of the time that it was runnable but waited for a core.
    pub waited: Option<f64>,
}

/// Open files and sockets.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Descriptors {
    /// In all of the tier's processes together.
    pub open: Gauge,
    /// The peak count of the process that came closest to its limit.
    pub fullest_process: u64,
    /// That process's limit.
    pub limit: Option<u64>,
}

/// The connections that a tier accepted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Accepted {
    pub connections: u64,
    /// Per request that ended. Near 1, every request opens a new connection.
    pub per_request: Option<f64>,
    pub basis: AcceptedBasis,
    /// Of a backend's connections seen in one scan, the share still open at the next.
    pub kept_share: Option<f64>,
}

/// The kernel counts accepted connections for a whole network namespace, and only for TCP.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum AcceptedBasis {
    /// The generator's own count.
    #[default]
    Counted,
    /// The kernel's count, minus the generator's, divided among the tiers whose connections came and went.
    Apportioned,
    /// Those that were seen. Short ones are missed, so there were at least this many.
    AtLeast,
}

/// An address that a tier listens on, and the connections that waited there to be accepted.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Listener {
    /// Such as `0.0.0.0:80`, `[::1]:9000` or `unix:/run/php/fpm.sock`.
    pub address: String,
    /// Whether the load is sent to it.
    pub is_target: bool,
    /// How many sockets share the address. Their queues and limits are added up.
    pub sockets: u32,
    pub queue: Gauge,
    /// The backlog. The kernel lets a queue hold one more than this.
    pub limit: Option<u64>,
    /// The share of the samples in which some connection waited.
    pub waiting_share: f64,
    /// The share of the samples in which a queue was full.
    pub full_share: Option<f64>,
    /// Packets that it dropped, mostly because its queue was full. Null for a Unix socket.
    pub drops: Option<u64>,
}

impl Listener {
    pub fn is_unix(&self) -> bool {
        self.address.starts_with("unix:")
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CpuQuota {
    /// The cgroup that sets it.
    pub cgroup: String,
    /// Whether the load generator runs in that cgroup too, and so uses the same quota.
    pub includes_generator: bool,
    /// The quota, in cores.
    pub cores: f64,
    /// Scheduling periods in which the cgroup had work.
    pub periods: u64,
    /// Those in which it used up its quota and was throttled.
    pub throttled_periods: u64,
    /// The time that it was throttled, added up over the cores.
    pub throttled_seconds: f64,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct MemoryLimit {
    /// The cgroup that sets it.
    pub cgroup: String,
    pub limit_bytes: u64,
    /// The most that the cgroup was seen to use, page cache included.
    pub peak_bytes: Option<u64>,
    /// How often it reached the limit and had to reclaim memory.
    pub hits: Option<u64>,
    pub oom_kills: Option<u64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TierEvent {
    /// When it was noticed, in seconds from the start of the measured time.
    pub at: f64,
    pub kind: TierEventKind,
    /// The process that ended, or the one that replaced it.
    pub pid: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum TierEventKind {
    Died,
    Restarted,
}

/// A tier during one interval.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct TierSample {
    /// In cores.
    pub cpu: Option<f64>,
    pub processes: Option<u32>,
    /// The most connections seen waiting in its listen queues.
    pub queue: Option<u64>,
    pub descriptors: Option<u64>,
    pub pss_bytes: Option<u64>,
}
