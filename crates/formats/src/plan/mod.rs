//! plimsoll's own plans. [`schema`] holds the types of the file. [`read()`] turns a file into a script, and names the
//! line and column of whatever it refuses. [`Document`] writes a plan that was built by code.

mod context;
mod read;
pub mod schema;
#[cfg(test)]
mod tests;
mod write;

pub use context::{Context, Files, MAX_BODY_BYTES, MAX_BYTES, Overrides};
pub use read::{CommandLineBody, PlanFile, TransportOptions, of_replay, of_url, read, read_translated};
pub use write::{Document, Written};

pub fn json_schema() -> schemars::Schema {
    schemars::schema_for!(schema::Plan)
}

/// Whether this YAML is meant as a plan, and not as an experiment or a result.
pub fn is_plan(bytes: &[u8]) -> bool {
    let is_key = |line: &str| line.starts_with("steps:") || line.starts_with("scenarios:");
    crate::text::decode_lossy(bytes).lines().any(is_key)
}
