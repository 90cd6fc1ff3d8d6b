//! Reads the files that describe a test. Each reader takes bytes, and names the location of whatever it refuses.

pub mod access_log;
mod data;
mod encoding;
pub mod experiment;
pub mod plan;
pub mod saved;
mod suggest;
pub mod template;
mod text;
pub mod yaml;

pub use encoding::Encoding;
pub use suggest::{closest, nearest};
pub use text::{Decoded, decode, decode_lossy};
