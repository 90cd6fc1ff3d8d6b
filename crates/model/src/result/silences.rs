//! Periods in which requests were in flight and no response came, on any connection.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Histogram;

const MAX_KEPT: usize = 32;

/// Periods of 80 ms or more in which requests were in flight and no response came. Any time in which the load generator
/// itself was paused is left out, as are the waits for the first response and after the last.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Silences {
    /// The length of each.
    pub lengths: Histogram,
    /// Up to 32, the longest first.
    pub longest: Vec<Silence>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Silence {
    /// Its start, in seconds from the start of the measured time.
    pub at: f64,
    pub ms: f64,
    /// The requests that were in flight at its end.
    pub in_flight: u64,
    /// How long, on average, those had already waited before the silence started.
    pub waited_before_ms: f64,
}

impl Silences {
    pub const SHORTEST_MS: u64 = 80;

    pub fn add(&mut self, silence: Silence) {
        self.lengths.record((silence.ms * 1e6) as u64, 1);
        self.longest.insert(self.longest.partition_point(|kept| kept.ms >= silence.ms), silence);
        self.longest.truncate(MAX_KEPT);
    }
}
