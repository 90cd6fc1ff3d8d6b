//! A sampled metric.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A metric that was sampled at intervals.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Gauge {
    pub first: f64,
    pub mean: f64,
    pub max: f64,
    pub last: f64,
    /// How many samples there were.
    pub samples: u32,
}
