//! The names by which a requirement refers to several steps at once.

/// All steps that send requests. `SCENARIO/steps` is those of one scenario.
pub const ALL_STEPS: &str = "steps";
/// The same with the groups, as JMeter counts its transactions among its samples.
pub const STEPS_AND_GROUPS: &str = "steps+groups";
