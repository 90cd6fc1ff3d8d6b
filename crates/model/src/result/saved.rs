//! A result as it is written to a file, with what is needed to repeat it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::any::AnyResult;

/// What `--json` writes. Its `kind` says which sort of result it is.
#[derive(Debug, Clone, PartialEq, Serialize, JsonSchema)]
#[schemars(rename = "Result")]
pub struct SavedResult {
    #[serde(flatten)]
    pub result: AnyResult,
    #[serde(default)]
    pub provenance: Option<Provenance>,
}

/// How and where a result was made.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provenance {
    /// The arguments of the command line, with credentials and bodies masked.
    pub command: Vec<String>,
    /// When the command ended, in seconds since 1970-01-01 UTC.
    pub ended_at: Option<f64>,
    pub machine: Machine,
}

/// The machine that plimsoll ran on. Its name is not kept.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Machine {
    /// The distribution, such as `Debian GNU/Linux 12 (bookworm)`.
    pub system: Option<String>,
    /// The kernel's name, release and architecture.
    pub kernel: Option<String>,
    pub processor: Option<String>,
    /// The cores that plimsoll could use.
    pub cores: Option<u32>,
    pub memory_bytes: Option<u64>,
}
