//! What a tier's threads and sessions wait for.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A tier's threads of one name.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ThreadGroup {
    /// Without a number at its end, such as `GC Thread`.
    pub name: String,
    /// Whether each is the first thread of its process.
    pub is_main: bool,
    /// How many there were at the end.
    pub threads: u32,
    /// How many of them ran often enough to have taken part in the load.
    pub active: u32,
    /// Their CPU: 1.0 is one full core.
    pub cores: f64,
    /// How often they were given a core.
    pub wakeups_per_second: f64,
    /// The mean number of active threads in each state.
    pub states: BTreeMap<ThreadState, f64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ThreadState {
    /// On a core, or ready for one.
    Running,
    /// Waits for another thread, with no timeout: at a lock, for a pool, or for work.
    Parked,
    /// The same with a timeout, which is also how some runtimes sleep.
    ParkedWithTimeout,
    Sleeping,
    /// Waits to read from or write to one socket or pipe.
    Socket,
    /// Waits for an event on any of many sockets, as an event loop does.
    Polling,
    /// Waits for a new connection.
    Accepting,
    FileLock,
    Disk,
    /// Waits for a program that it started.
    Child,
    /// In another system call, or in one that this user may not see.
    Unknown,
}

/// A file on which a tier's processes held exclusive locks.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct FileLock {
    /// Null if the file was not among its open ones when they were read.
    pub path: Option<String>,
    /// Whether the locked bytes are those with which SQLite locks a database for writing.
    pub is_sqlite: bool,
    /// The share of the samples in which it was held.
    pub held_share: f64,
    /// The mean number of threads that were blocked on it. Those that sleep and try again are not counted.
    pub waiting: f64,
}

/// The mean number of a database's sessions in each state, as the titles of its processes give it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Sessions {
    pub connecting: f64,
    pub idle: f64,
    /// Between the statements of an open transaction.
    pub idle_in_transaction: f64,
    /// In a statement, and not waiting for a lock.
    pub active: f64,
    pub waiting_for_lock: f64,
    /// The most common command of those that were active or waiting, such as `UPDATE`.
    pub command: Option<String>,
}
