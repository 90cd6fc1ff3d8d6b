//! When virtual users ran their `once` steps, and what that cost.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A login is one user's `once` steps of one scenario.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Logins {
    /// Those made before any load. Users who were still logged in from an earlier trial add none.
    pub before: u64,
    /// How long the load waited for them.
    pub before_seconds: f64,
    /// Requests among them that a busy server failed, and that were retried. They are in `once`, and do not
    /// count against a requirement.
    pub repeated_requests: u64,
    /// Those started in the measured time, by users who were added or who tried again.
    pub during: u64,
    /// How long those waited for the server, in total.
    pub during_seconds: f64,
}
