//! The messages.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use plimsoll_engine::{Command, Io, LoginProgress, Shard, monotonic_time};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Load, Plan};
use plimsoll_model::result::Generator;
use plimsoll_workloads::CounterValues;
use serde::{Deserialize, Serialize};

/// How often the controller pings.
pub const HEARTBEAT_INTERVAL: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub enum ToWorker {
    /// With the controller's monotonic time. It also serves as the heartbeat.
    Ping(Duration),
    /// Files for a Lua script, relative to the worker's working folder.
    Files(Vec<(PathBuf, Vec<u8>)>),
    /// A job refers to a plan by its index, so that a study sends its data only once.
    Plan(Box<Plan>),
    Prepare(Box<Job>),
    LogIn,
    /// At this time on the worker's monotonic clock.
    Start(Duration),
    Command(Command),
    /// Closes the run's connections, or cancels a run that has not started.
    Close,
}

/// One worker's part of one run.
#[derive(Serialize, Deserialize)]
pub struct Job {
    /// The index of a plan that was sent earlier.
    pub plan: usize,
    pub load: Load,
    pub io: Io,
    pub shard: Shard,
    pub counter_values: CounterValues,
    pub monitored_parts: Vec<String>,
    /// The id of the sessions that a study keeps from run to run.
    pub sessions: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum FromWorker {
    Hello(Hello),
    /// Sent when there has been no other message for a while.
    Heartbeat,
    /// The ping's time, and the worker's clocks when it arrived.
    Pong(Duration, Clocks),
    Ready(Box<Generator>, Vec<SocketAddr>),
    Rejected(Invalid),
    LoggingIn(LoginProgress),
    LoggedIn,
    /// The engine's reports, [packed](super::frame::pack). They are unpacked late, because that makes them twenty times
    /// as large.
    Reports(Vec<u8>),
    /// It stops its load for this reason, and still sends its last reports.
    Stopping(String),
    /// All its threads have sent their last reports.
    Ended,
    /// With what its workload has exported.
    Done(CounterValues, Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub cores: u32,
    /// Equal for processes that share a loopback interface.
    pub network: Option<String>,
}

impl Hello {
    pub fn of_this_process() -> Self {
        let boot = std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        let namespace = std::fs::read_link("/proc/self/ns/net").ok();
        let network = boot.zip(namespace).map(|(boot, namespace)| format!("{boot}{}", namespace.display()));
        Self { cores: plimsoll_engine::cores(), network }
    }
}

/// A machine's two clocks at one moment.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Clocks {
    pub monotonic: Duration,
    pub since_1970: Duration,
}

impl Clocks {
    pub fn now() -> Self {
        Self { monotonic: monotonic_time(), since_1970: SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default() }
    }
}
