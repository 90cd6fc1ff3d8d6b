//! The load generator's measurements of itself.

use plimsoll_metrics::Distribution;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The load generator's own metrics, which show whether the other metrics describe the server.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Generator {
    /// The I/O driver used: `uring` or `poll`.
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
    /// In an open model, how late each request started, not counting any wait for a free connection.
    pub lag_ms: Distribution,
    /// In an open model, the requests that were scheduled while every allowed connection was busy.
    pub waited_for_connection: u64,
    /// The most time that one thread lost to stalls: periods of over 50 ms in which it could not run.
    pub stalled_seconds: f64,
    pub longest_stall_ms: Option<f64>,
    /// The limit on open files, after trying to raise it.
    pub descriptor_limit: Option<u64>,
    /// Why the load generator could not continue.
    pub fault: Option<String>,
}

impl Generator {
    /// The prefix of a `fault` in the user's Lua script.
    pub const SCRIPT_FAULT: &str = "the script failed: ";

    /// The subject of the finding about such a fault.
    pub const SCRIPT_SUBJECT: &str = "script";

    /// Whether requests that started this late were not sent as scheduled.
    pub fn is_late(lag_p50_ms: f64, lag_p99_ms: f64) -> bool {
        lag_p50_ms >= 5.0 || lag_p99_ms >= 100.0
    }

    pub fn script_fault(&self) -> Option<&str> {
        self.fault.as_deref().filter(|fault| fault.starts_with(Self::SCRIPT_FAULT))
    }
}
