//! The experiment file: variants of a stack, and how to start, load and stop each.

mod definition;
mod parameters;
mod read;
mod schema;
#[cfg(test)]
mod tests;

pub use definition::{Commands, Experiment, Variant, WithLocation};
pub use read::{MAX_BYTES, MAX_REPEATS, MAX_VARIANTS, read};
pub use schema::Measure;

pub fn json_schema() -> schemars::Schema {
    schemars::schema_for!(schema::File)
}
