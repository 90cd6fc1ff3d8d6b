//! Requirements: thresholds that a run must meet, such as `p99<200ms`.

mod expression;
mod metric;
mod monitored;
mod part_names;
mod statistic;
mod status;
mod timing;
mod totals;

pub use expression::{Condition, Relation, Requirement};
pub use metric::Metric;
pub use monitored::{Monitored, RequirementFailure};
pub use part_names::{ALL_STEPS, STEPS_AND_GROUPS};
pub use statistic::{Statistic, samples_needed};
pub use status::StatusPattern;
pub use timing::{Timing, Window};
pub use totals::Totals;
