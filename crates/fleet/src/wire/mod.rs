//! What a controller and a worker say to each other.
//!
//! After the [`greeting`], each side sends [`frame`]s: [`Order`]s one way and [`News`] the other. A run is `Prepare`,
//! `Ready`, `Start`, `Reports` until `Ended`, `HangUp` and `Done`. If users log in first, `LogIn` and `LoggedIn` come
//! before the start. Each side times out when the other is silent.

pub mod frame;
pub mod greeting;

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use plimsoll_engine::{Command, Io, LoginProgress, Shard, monotonic_time};
use plimsoll_model::Invalid;
use plimsoll_model::plan::{Load, Plan};
use plimsoll_model::result::Generator;
use plimsoll_workloads::Marks;
use serde::{Deserialize, Serialize};

/// How often the controller pings.
pub const BEAT: Duration = Duration::from_millis(200);

#[derive(Serialize, Deserialize)]
pub enum Order {
    /// With the controller's monotonic time. It is the heartbeat too.
    Ping(Duration),
    /// Files for a Lua script, to be found from the worker's working folder.
    Keep(Vec<(PathBuf, Vec<u8>)>),
    /// Plans are known by the order in which they came, so that a study sends its data once.
    Learn(Box<Plan>),
    Prepare(Box<Task>),
    LogIn,
    /// At this time on the worker's monotonic clock.
    Start(Duration),
    Command(Command),
    /// Closes the run's connections, or calls off a run that has not started.
    HangUp,
}

#[derive(Serialize, Deserialize)]
pub struct Task {
    pub plan: usize,
    pub load: Load,
    pub io: Io,
    pub portion: Shard,
    pub marks: Marks,
    pub monitored_parts: Vec<String>,
    /// The id of the sessions that a study keeps from run to run.
    pub sessions: Option<u64>,
}

#[derive(Serialize, Deserialize)]
pub enum News {
    Hello(Hello),
    /// Sent when nothing else has been for a while.
    Alive,
    /// The time that the ping had, and the worker's when it came.
    Pong(Duration, Clocks),
    Ready(Box<Generator>, Vec<SocketAddr>),
    Refused(Invalid),
    LoggingIn(LoginProgress),
    LoggedIn,
    /// The engine's, [packed](frame::pack). They are unpacked only when their turn comes, at twenty times the size.
    Reports(Vec<u8>),
    /// It stops its load for this reason, and still sends its last reports.
    Leaving(String),
    /// All its threads have made their last reports.
    Ended,
    /// With what its workload has exported.
    Done(Marks, Vec<u8>),
}

#[derive(Serialize, Deserialize)]
pub struct Hello {
    pub cores: u32,
    /// The same for processes whose loopback is the same.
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
