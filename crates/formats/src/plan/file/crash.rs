//! A crash test as it is written.

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Step, Steps, Text};
use crate::plan::value::Scalar;

/// Runs a command during the load, and afterwards looks for each write that a step with `remember` saw acknowledged.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(in crate::plan) struct Crash {
    /// How far into the measured time the command is run.
    #[schemars(with = "Scalar")]
    pub at: Text,
    /// The command, for `sh -c` in the plan's folder.
    #[schemars(with = "String")]
    pub run: Text,
    /// How long the read-back waits for the command to end, and for the server to be back. Default: `30s`.
    #[schemars(with = "Option<Scalar>")]
    pub patience: Option<Text>,
    /// Done after the load for each remembered write, with its values as variables.
    #[schemars(with = "Vec<Step>")]
    pub read_back: Steps,
}
