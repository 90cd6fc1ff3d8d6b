//! The result of one run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::kind::{FORMAT, Kind};
use super::measurement::Measurement;
use super::verdict::{Judgement, Verdict};

/// The result of one load test. A metric that was not measured is null.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct RunResult {
    /// The version of this format.
    pub format: u32,
    pub kind: Kind,
    /// The version of plimsoll that ran the test.
    pub version: String,
    #[serde(flatten)]
    pub measurement: Measurement,
    /// Each requirement and whether it was met.
    pub requirements: Vec<Judgement>,
    pub verdict: Verdict,
}

impl RunResult {
    pub fn new(measurement: Measurement, requirements: Vec<Judgement>, verdict: Verdict) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { format: FORMAT, kind: Kind::Run, version, measurement, requirements, verdict }
    }

    /// Whether some request succeeded, and not every iteration was ended by a failure.
    pub fn succeeded(&self) -> bool {
        let run = &self.measurement;
        let all_failed = run.iterations.as_ref().is_some_and(|all| all.ok == 0 && all.failed > 0);
        run.requests.ok > 0 && !(all_failed && run.setup.failure_ends_iteration())
    }

    /// Whether its metrics describe the server: trust is not `invalid`, and failures did not end nearly every iteration.
    pub fn is_valid(&self) -> bool {
        let run = &self.measurement;
        let nearly_all_failed =
            run.iterations.as_ref().is_some_and(|all| all.failed > 0 && all.failed / 9 >= all.ok);
        // A crash test makes iterations fail on purpose.
        self.verdict.is_valid()
            && !(nearly_all_failed && run.setup.failure_ends_iteration() && run.crash.is_none())
    }

    pub fn crash_command_failed(&self) -> bool {
        self.measurement.crash.iter().any(|crash| crash.command_failure.is_some())
    }

    /// Whether it and any crash command succeeded, no worker was lost, and every requirement was met.
    pub fn passed(&self) -> bool {
        let is_complete = !self.crash_command_failed() && !self.measurement.fleet.incomplete;
        self.succeeded() && is_complete && self.requirements.iter().all(|judgement| judgement.passed)
    }
}
