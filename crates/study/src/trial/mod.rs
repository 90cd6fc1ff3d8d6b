//! One run within a search, a sweep or a comparison: how it is requested, recorded and judged.

pub mod iterations;
pub mod log;
pub mod metrics;
pub mod rejection;
pub mod spec;
pub mod verdict;
pub mod violations;
