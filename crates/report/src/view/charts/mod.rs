//! Chooses the series of each chart.

pub mod load_curve;
pub mod overload;
pub mod percentiles;
pub mod search;
pub mod timeline;
pub mod variants;
