//! What searches, sweeps and comparisons ask of the world: one run at a time.

pub(crate) mod conditions;
pub(crate) mod figures;
pub(crate) mod flow;
pub(crate) mod rejection;
pub(crate) mod verdict;

use plimsoll_model::result::{
    Breach, ErrorKind, Failure, Level, Measurement, Purpose, RunResult, Setup, TrialRecord,
};

/// Sends load when told to.
pub trait Trial {
    /// Runs one trial, after waiting for the server to drain unless the purpose is [`Purpose::Recover`].
    /// Such trials follow each other without a pause, and each takes its whole time.
    fn run(&mut self, order: &Order) -> Result<RunResult, Halt>;

    /// Hears how the trial that it just ran was judged.
    fn judged(&mut self, _record: &TrialRecord) {}
}

/// One trial to run.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Order {
    pub purpose: Purpose,
    pub load: Level,
    pub seconds: f64,
    /// About how much load is still to come after this trial, in seconds.
    pub seconds_after: f64,
}

/// Why no more trials can be run.
#[derive(Debug, Clone, PartialEq)]
pub enum Halt {
    Interrupted,
    /// The study has had the time that it was allowed.
    OutOfTime,
    /// The server did not start or died, or the run could not be prepared.
    Failed(Failure),
}

impl Halt {
    /// A failure with no output of a server's to show.
    pub fn failed(cause: String) -> Self {
        Self::Failed(Failure { cause, output: String::new() })
    }
}

/// How long the server may need for the requests that a run left behind. Many servers finish a request whose
/// client has gone, and asking whether they are done would be more load.
pub fn drain_seconds(run: &Measurement) -> f64 {
    const LONGEST: f64 = 60.0;
    let left = run.requests.unfinished + run.errors_of(ErrorKind::Timeout);
    let Some(pace) = run.requests.ok_per_second.filter(|pace| *pace > 0.0) else {
        return if left > 0 { run.seconds.clamp(1.0, LONGEST) } else { 1.0 };
    };
    (1.2 * left as f64 / pace).min(LONGEST)
}

/// Runs trials and keeps a record of each.
pub(crate) struct Logbook<'a> {
    trial: &'a mut dyn Trial,
    pub records: Vec<TrialRecord>,
    pub setup: Option<Setup>,
    /// The load of the latest trial, even if it was not finished.
    pub last_ordered: Option<Level>,
}

impl<'a> Logbook<'a> {
    pub fn new(trial: &'a mut dyn Trial) -> Self {
        Self { trial, records: Vec::new(), setup: None, last_ordered: None }
    }

    /// Runs the order, and records it with the breaches that `judge` finds.
    pub fn run(
        &mut self,
        order: &Order,
        judge: impl FnOnce(&RunResult) -> Vec<Breach>,
    ) -> Result<(RunResult, TrialRecord), Halt> {
        self.last_ordered = Some(order.load);
        let result = self.trial.run(order)?;
        let run = &result.measurement;
        let record = TrialRecord {
            purpose: order.purpose,
            load: order.load,
            started_at: run.started_at,
            seconds: run.seconds,
            figures: figures::of(&result),
            errors: run.errors.clone(),
            breaches: judge(&result),
            trust: result.verdict.trust,
            bottleneck: result.verdict.bottleneck,
        };
        self.setup.get_or_insert_with(|| run.setup.clone());
        self.trial.judged(&record);
        self.records.push(record.clone());
        Ok((result, record))
    }

    /// The time under load so far.
    pub fn seconds(&self) -> f64 {
        self.records.iter().fold(0.0, |sum, record| sum + record.seconds)
    }
}
