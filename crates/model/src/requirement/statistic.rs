//! A statistic of the latency.

use std::fmt;

use crate::Histogram;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Statistic {
    Percentile(f64),
    Mean,
    Max,
}

/// With fewer samples, none lies above the percentile, which is then only the maximum.
pub fn samples_needed(percent: f64) -> u64 {
    (100.0 / (100.0 - percent)).round() as u64
}

impl Statistic {
    pub fn of(self, times: &Histogram) -> Option<f64> {
        match self {
            Self::Percentile(percent) => times.percentile_ms(percent),
            Self::Mean => times.mean_ms(),
            Self::Max => times.max_ms(),
        }
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Percentile(percent) => write!(f, "p{percent}"),
            Self::Mean => f.write_str("mean"),
            Self::Max => f.write_str("max"),
        }
    }
}
