//! The interface through which a study sends load.

use plimsoll_model::result::{ErrorKind, Failure, Level, Measurement, Purpose, RunResult, TrialRecord};

/// Sends load on request.
pub trait Trial {
    /// Runs one trial. It first waits for the server to drain, unless the purpose is [`Purpose::Recover`]: such trials
    /// follow each other without a pause, and each runs for its whole duration.
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason>;

    /// Called with the study's judgement of the trial that just ran.
    fn judged(&mut self, _record: &TrialRecord) {}
}

/// One trial to run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TrialSpec {
    pub purpose: Purpose,
    pub load: Level,
    pub seconds: f64,
    /// An estimate of the seconds of load that will follow this trial.
    pub seconds_after: f64,
}

/// One measurement of one of a study's subjects: a variant in one round, or a scenario. Both numbers count from 0.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Turn {
    pub subject: usize,
    pub round: u32,
    /// A load that the subject can handle, for its warm-up.
    pub warm_at: Level,
    /// An estimate of the seconds of load in the later turns.
    pub seconds_after: f64,
}

/// Why no more trials can be run.
#[derive(Debug, Clone, PartialEq)]
pub enum StopReason {
    Interrupted,
    /// `--max-time` was reached.
    OutOfTime,
    /// The server did not start or died, or the run could not be prepared.
    Failed(Failure),
}

impl StopReason {
    /// A failure with no server output to show.
    pub fn failed(cause: String) -> Self {
        Self::Failed(Failure { cause, output: String::new() })
    }
}

/// How long the server may need for the requests that a run abandoned. Many servers finish a request after its client
/// has disconnected, and asking whether they are done would add load.
pub fn drain_seconds(run: &Measurement) -> f64 {
    const MAX_SECONDS: f64 = 60.0;
    let abandoned = run.requests.unfinished + run.errors_of(ErrorKind::Timeout);
    let Some(rate) = run.requests.ok_per_second.filter(|rate| *rate > 0.0) else {
        return if abandoned > 0 { run.seconds.clamp(1.0, MAX_SECONDS) } else { 1.0 };
    };
    (1.2 * abandoned as f64 / rate).min(MAX_SECONDS)
}
