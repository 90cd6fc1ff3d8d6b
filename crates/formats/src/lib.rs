//! Reads the files that describe a test. Each reader takes bytes, and names the place of whatever it refuses.

pub mod access_log;
mod data;
pub mod experiment;
pub mod plan;
pub mod saved;
mod suggest;
pub mod template;
mod text;
pub mod yaml;

pub use suggest::{closest, nearest};
pub use text::{Decoded, Encoding, decode, glimpse};
pub use yaml::Placed;
