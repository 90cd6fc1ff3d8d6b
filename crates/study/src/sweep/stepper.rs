//! Runs a sweep's trials, and repeats any that does not represent its step.

use plimsoll_model::result::{Collapse, Level, Measurement, Overload, Purpose};

use super::runs::{Run, Runs};
use super::settings::{Settings, Steps};
use super::{curve, overload};
use crate::trial::iterations::Iterations;
use crate::trial::log::TrialLog;
use crate::trial::spec::{StopReason, Trial, TrialSpec};
use crate::trial::violations;

/// The most users that a sweep chooses by itself.
const MAX_USERS: f64 = 8_192.0;
/// A trial is extended to this many round trips, up to `MAX_TRIAL_SECONDS`.
const ROUND_TRIPS: f64 = 4.0;
const MAX_TRIAL_SECONDS: f64 = 30.0;
/// How long to wait for a server that a step has brought down.
const RECOVERY_TIMEOUT_SECONDS: f64 = 20.0;

pub struct Stepper<'a> {
    pub settings: &'a Settings,
    /// It also has the trials that were repeated.
    pub log: TrialLog<'a>,
    pub runs: Runs,
    pub overload: Option<Overload>,
    /// Once it is set, nothing more is measured.
    pub collapse: Option<Collapse>,
    /// The evidence, if the sweep ended because the server stopped accepting its credential.
    pub rejection: Option<String>,
}

impl<'a> Stepper<'a> {
    pub fn new(trial: &'a mut dyn Trial, settings: &'a Settings) -> Self {
        let (log, runs) = (TrialLog::new(trial), Runs::default());
        Self { settings, log, runs, overload: None, collapse: None, rejection: None }
    }

    pub fn run(&mut self) -> Result<(), StopReason> {
        match &self.settings.steps {
            Steps::Given(levels) => self.pass(levels, None)?,
            Steps::From(first) => self.explore(*first)?,
        }
        // Each repeat is a whole pass over the steps, so that drift does not bend the curve.
        let levels = self.runs.levels();
        if self.runs.0.iter().any(|run| run.result.measurement.requests.ok > 0) {
            for pass in 1..self.settings.repeats {
                self.pass(&levels, Some((self.settings.repeats - pass - 1) as usize * levels.len()))?;
            }
        }
        match self.settings.overload.filter(|_| self.collapse.is_none()) {
            Some(settings) => overload::run(&mut self.log, &self.runs.steps(), settings, &mut self.overload),
            None => Ok(()),
        }
    }

    fn explore(&mut self, first: Level) -> Result<(), StopReason> {
        let max = if first.connections().is_some() { MAX_USERS } else { plimsoll_model::units::HIGHEST_RATE };
        let mut load = first;
        loop {
            self.pass(&[load], None)?;
            load = load.with_amount(2.0 * load.amount());
            let steps = self.runs.steps();
            if load.amount() > max || curve::far_enough(&steps) {
                return self.pass(&curve::around_knee(&steps), None);
            }
        }
    }

    /// `later` is the number of trials in the passes after this one, once that is known.
    fn pass(&mut self, levels: &[Level], later: Option<usize>) -> Result<(), StopReason> {
        let settings = self.settings;
        for (index, load) in levels.iter().enumerate() {
            let done = self.runs.0.len() + 1;
            let seconds_after = match later {
                Some(later) => {
                    (later + levels.len() - index - 1) as f64 * settings.trial_seconds
                        + settings.overload_seconds()
                }
                None => settings.estimated_seconds(done) - done as f64 * settings.trial_seconds,
            };
            self.measure(*load, seconds_after)?;
        }
        Ok(())
    }

    fn measure(&mut self, load: Level, seconds_after: f64) -> Result<(), StopReason> {
        if self.collapse.is_some() {
            return Ok(());
        }
        let mut run = self.run_long_enough(load, seconds_after)?;
        if self.runs.may_be_affected_by_overload(&run) || self.runs.may_have_expired(&run) {
            tracing::debug!(%load, "discarding a trial, and waiting for the server to recover");
            self.collapse = self.wait_for_recovery(seconds_after)?;
            if self.collapse.is_some() {
                return Ok(());
            }
            run = self.run_long_enough(load, seconds_after)?;
        }
        self.runs.0.push(run);
        Ok(())
    }

    fn run_long_enough(&mut self, load: Level, seconds_after: f64) -> Result<Run, StopReason> {
        let lighter = self.runs.0.iter().filter(|run| run.load.amount() <= load.amount());
        let mut seconds = lighter.map(|run| run.seconds).fold(self.settings.trial_seconds, f64::max);
        // Repeats keep the duration of the first run, so that they are comparable.
        let may_extend = self.settings.extend_trials && self.runs.at(load).next().is_none();
        loop {
            let run = self.trial(&TrialSpec { purpose: Purpose::Measure, load, seconds, seconds_after })?;
            let needed =
                (ROUND_TRIPS * round_trip_seconds(&run.result.measurement)).ceil().min(MAX_TRIAL_SECONDS);
            if !may_extend || needed <= 1.5 * seconds {
                return Ok(run);
            }
            seconds = needed;
        }
    }

    fn trial(&mut self, spec: &TrialSpec) -> Result<Run, StopReason> {
        let (result, record) =
            self.log.run(spec, |result| violations::find(result, &self.settings.requirements))?;
        Ok(Run { load: spec.load, result, metrics: record.figures, seconds: spec.seconds })
    }

    /// Repeats the very first trial until it reaches half of the throughput that it had then.
    fn wait_for_recovery(&mut self, seconds_after: f64) -> Result<Option<Collapse>, StopReason> {
        let (first, after) = (&self.runs.0[0], self.runs.0[self.runs.0.len() - 1].load);
        let spec =
            TrialSpec { purpose: Purpose::Recover, load: first.load, seconds: first.seconds, seconds_after };
        let (healthy, mut watched_seconds) = (0.5 * first.throughput(), 0.0);
        let mut unauthorized = None;
        while watched_seconds < RECOVERY_TIMEOUT_SECONDS {
            let run = self.trial(&spec)?;
            if run.throughput() >= healthy {
                return Ok(None);
            }
            (watched_seconds, unauthorized) = (watched_seconds + spec.seconds, run.unauthorized());
        }
        let Some(status) = unauthorized else {
            return Ok(Some(Collapse { after, back_to: spec.load, watched_seconds }));
        };
        let cause =
            format!("answered with status {status} even at {}, which it had served before", spec.load);
        self.rejection = Some(format!("The server {cause}."));
        Err(StopReason::failed(format!("the server {cause}: the credential may have expired")))
    }
}

/// An estimate of how long an iteration takes, even if the trial was too short for one to finish.
fn round_trip_seconds(run: &Measurement) -> f64 {
    let (iterations, finished) = (Iterations::of(run), run.requests.ok + run.requests.failed);
    match run.setup.load.rate {
        _ if finished == 0 => run.seconds,
        // Above the capacity the waits grow with the trial, so no duration would be enough for them.
        Some(_) => run.service_ms.min.unwrap_or(0.0) * iterations.steps / 1e3,
        // Little's law. All users start together, and half of their think time is enough to spread them out.
        None => {
            let Iterations { started, waiting, .. } = iterations;
            let finished = if run.iterations.is_some() { started.saturating_sub(waiting) } else { finished };
            waiting as f64 * run.seconds / finished.max(1) as f64 + run.setup.think_seconds() / 2.0
        }
    }
}
