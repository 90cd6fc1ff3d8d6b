//! Runs trials and keeps a record of each.

use plimsoll_model::result::{Level, RunResult, Setup, TrialRecord, Violation};

use super::metrics;
use super::spec::{StopReason, Trial, TrialSpec};

pub struct TrialLog<'a> {
    trial: &'a mut dyn Trial,
    pub records: Vec<TrialRecord>,
    /// That of the first trial.
    pub setup: Option<Setup>,
    /// The load of the latest trial, even if it did not finish.
    pub last_load: Option<Level>,
}

impl<'a> TrialLog<'a> {
    pub fn new(trial: &'a mut dyn Trial) -> Self {
        Self { trial, records: Vec::new(), setup: None, last_load: None }
    }

    /// Runs a trial, and records it with the violations that `judge` finds.
    pub fn run(
        &mut self,
        spec: &TrialSpec,
        judge: impl FnOnce(&RunResult) -> Vec<Violation>,
    ) -> Result<(RunResult, TrialRecord), StopReason> {
        self.last_load = Some(spec.load);
        let result = self.trial.run(spec)?;
        let (run, violations) = (&result.measurement, judge(&result));
        tracing::debug!(
            purpose = %spec.purpose,
            load = %spec.load,
            throughput = run.throughput(),
            violation = ?violations.first().map(|violation| violation.kind),
            "judged a trial"
        );
        let record = TrialRecord {
            purpose: spec.purpose,
            load: spec.load,
            started_at: run.started_at,
            seconds: run.seconds,
            figures: metrics::of(&result),
            errors: run.errors.clone(),
            breaches: violations,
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
