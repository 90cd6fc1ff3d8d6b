//! What identifies a saved result.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of the saved format.
pub const FORMAT: u32 = 1;

/// Which command made a result.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    #[default]
    Run,
    Capacity,
    CapacityEach,
    Sweep,
    Compare,
    Watch,
    Traffic,
}
