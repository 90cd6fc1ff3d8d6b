//! A series as it is saved in a result.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::histogram::{Distribution, Histogram};

/// What a metric recorded under one set of tags.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Series {
    pub name: String,
    /// The series tagged `overflow` holds all that exceeded the metric's limit on the number of series.
    pub tags: BTreeMap<String, String>,
    #[serde(flatten)]
    pub value: SeriesValue,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum SeriesValue {
    Counter {
        count: u64,
        /// A description of the first event that was counted.
        example: Option<String>,
    },
    Timing {
        ms: Distribution,
        histogram: Box<Histogram>,
    },
}
