//! The result of a crash test.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::show;

/// A command was run during the load, and the writes were read back after it. acknowledged = kept + lost + unverified.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Crash {
    /// When the command started, in the measured time. Null if it never did.
    pub at_seconds: Option<f64>,
    /// Its exit status, or 128 plus the signal that ended it. Null if it did not end.
    pub command_exit: Option<i32>,
    /// What went wrong with the command. Null if it ended with status 0.
    pub command_failure: Option<String>,
    /// Successes of the steps that have `remember`, the warm-up's included.
    pub acknowledged: u64,
    /// Those of them that came before the command started.
    pub acknowledged_before: u64,
    /// Writes whose read-back passed.
    pub kept: u64,
    /// Writes whose read-back was answered, and failed its checks.
    pub lost: u64,
    /// Writes that could not be verified either way.
    pub unverified: u64,
    /// Those of the unverified that were never read back, because the limit on remembered writes was reached.
    pub over_limit: u64,
    /// The failed check of the first lost write.
    pub lost_example: Option<String>,
    /// Why a write could not be verified.
    pub unverified_example: Option<String>,
    /// The longest period after the command started in which no step succeeded.
    pub outage_seconds: Option<f64>,
    /// The outage had not ended when the load did.
    pub outage_at_least: bool,
    /// The longest period after the command started in which no write was acknowledged.
    pub write_outage_seconds: Option<f64>,
    pub write_outage_at_least: bool,
}

impl Crash {
    pub fn outage_text(&self) -> Option<String> {
        self.outage_seconds.map(|seconds| duration_text(seconds, self.outage_at_least))
    }

    /// Only if writes were down for clearly longer than other requests.
    pub fn write_outage_text(&self) -> Option<String> {
        let (writes, all) = (self.write_outage_seconds?, self.outage_seconds?);
        (writes > all * 1.2 + 0.1).then(|| duration_text(writes, self.write_outage_at_least))
    }
}

fn duration_text(seconds: f64, at_least: bool) -> String {
    format!("{}{}", if at_least { "at least " } else { "" }, show::millis(seconds * 1e3))
}
