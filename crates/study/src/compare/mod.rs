//! Which variant is faster, by how much, and whether that is noise.
//!
//! The unit of the statistics is the run, not the request, because the requests of one run share its noise.

mod common_step;
mod differences;
mod gate;
mod mismatch;
mod outcome;
mod ratio;
mod rounds;
mod samples;
mod saved;
mod summary;
#[cfg(test)]
mod tests;

pub use gate::Gate;
pub use rounds::{Method, Testbed, VariantSpec, interleave};
pub use saved::{DEFAULT_NOISE, Saved, SavedSide, of_saved};
