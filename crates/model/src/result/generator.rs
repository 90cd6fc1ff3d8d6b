//! The generator's measurements of itself.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Distribution;

/// How the generator fared, which decides whether the other figures describe the server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Generator {
    /// The I/O back end used: `uring` or `poll`.
    pub io: String,
    /// Why io_uring was not used, when the choice was automatic.
    pub io_fallback: Option<String>,
    pub threads: u32,
    /// The cores that the process may use.
    pub cores: u32,
    /// CPU time of the threads that sent the load.
    pub cpu_seconds: Option<f64>,
    /// The share of a core that the busiest thread used.
    pub busiest_thread_cpu: Option<f64>,
    /// The largest share of the time that one thread was ready to run and had no core.
    pub waited_for_cpu: Option<f64>,
    /// In an open model, how late each request began, not counting any wait for a free connection.
    pub lag_ms: Distribution,
    /// In an open model, the requests that were due while every allowed connection was busy.
    pub waited_for_connection: u64,
    /// The most time that one thread lost to stalls: spells of over 50 ms in which it could not attend to its work.
    pub stalled_seconds: f64,
    pub longest_stall_ms: Option<f64>,
    /// The limit on open files, after trying to raise it.
    pub descriptor_limit: Option<u64>,
    /// What broke, when the generator could not go on.
    pub fault: Option<String>,
}

impl Generator {
    /// How a `fault` begins that is the user's Lua script's.
    pub const SCRIPT_FAULT: &str = "the script failed: ";

    /// The subject of the finding about such a fault.
    pub const SCRIPT_SUBJECT: &str = "script";

    /// Whether requests that began so many milliseconds late were not sent as asked.
    pub fn is_late(lag_p50_ms: f64, lag_p99_ms: f64) -> bool {
        lag_p50_ms >= 5.0 || lag_p99_ms >= 100.0
    }

    pub fn script_fault(&self) -> Option<&str> {
        self.fault.as_deref().filter(|fault| fault.starts_with(Self::SCRIPT_FAULT))
    }
}
