//! Throughput, latency and failures against load.

mod curve;
mod overload;
mod steps;
#[cfg(test)]
mod tests;

use plimsoll_model::requirement::Requirement;
use plimsoll_model::result::{
    FORMAT, FindingId, Judgement, Kind, Level, Overload, Sweep, SweepResult, Verdict,
};

use self::steps::Stepper;
use crate::trial::conditions::{breach_kind, first_failed, judge_answer, judge_one};
use crate::trial::{Halt, Logbook, Trial, verdict};

/// The most users that a sweep chooses by itself.
const MOST_USERS: f64 = 8_192.0;
/// About how many steps a sweep chooses by itself, for estimates of time.
const USUAL_STEPS: usize = 9;

#[derive(Debug, Clone, PartialEq)]
pub struct Settings {
    pub requirements: Vec<Requirement>,
    pub steps: Steps,
    pub repeats: u32,
    pub trial_seconds: f64,
    /// Whether a trial is lengthened where responses are too slow for it.
    pub stretch: bool,
    pub overload: Option<OverloadSettings>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Steps {
    /// All of one kind, from the least to the most.
    Given(Vec<Level>),
    /// Double from here until well past the knee, then add steps around it.
    From(Level),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct OverloadSettings {
    pub seconds: f64,
    /// How long to wait for the server to recover.
    pub patience_seconds: f64,
}

impl Settings {
    /// Whether it goes to loads that were not given.
    pub fn is_unbounded(&self) -> bool {
        matches!(self.steps, Steps::From(_)) || self.overload.is_some()
    }

    pub fn first_step(&self) -> Option<Level> {
        match &self.steps {
            Steps::Given(levels) => levels.first().copied(),
            Steps::From(level) => Some(*level),
        }
    }

    /// About how many seconds of load the sweep takes, if it has at least this many steps.
    pub(crate) fn usual_seconds(&self, steps: usize) -> f64 {
        let steps = match &self.steps {
            Steps::Given(levels) => levels.len(),
            Steps::From(_) => steps.max(USUAL_STEPS),
        };
        let overload = self.overload.map_or(0.0, |overload| overload.seconds + overload::LOOK_SECONDS);
        steps as f64 * f64::from(self.repeats) * self.trial_seconds + overload
    }
}

/// Runs the sweep. If the trials are halted, the result holds the steps measured by then.
pub fn sweep(trial: &mut dyn Trial, settings: &Settings) -> (SweepResult, Option<Halt>) {
    let mut stepper =
        Stepper { settings, log: Logbook::new(trial), runs: Vec::new(), collapse: None, rejection: None };
    let mut overload = None;
    let halt = stepper.run(&mut overload).err();
    let broken_off_at = stepper.log.last_ordered.filter(|_| matches!(halt, Some(Halt::Failed(_))));
    let mut result = stepper.result(overload, halt.as_ref());
    result.sweep.broken_off_at = broken_off_at;
    (result, halt)
}

impl Stepper<'_> {
    fn run(&mut self, overload: &mut Option<Overload>) -> Result<(), Halt> {
        match &self.settings.steps {
            Steps::Given(levels) => self.pass(levels, None)?,
            Steps::From(first) => self.explore(*first)?,
        }
        // Whole passes, and not each step several times over, so that drift does not bend the curve.
        let levels = self.levels();
        if self.runs.iter().any(|run| run.result.measurement.requests.ok > 0) {
            for pass in 1..self.settings.repeats {
                self.pass(&levels, Some((self.settings.repeats - pass - 1) as usize * levels.len()))?;
            }
        }
        let steps = self.steps();
        match self.settings.overload.filter(|_| self.collapse.is_none()) {
            Some(settings) => overload::run(&mut self.log, &steps, settings, overload),
            None => Ok(()),
        }
    }

    /// `later` is the number of trials in the passes after this one, once that is known.
    fn pass(&mut self, levels: &[Level], later: Option<usize>) -> Result<(), Halt> {
        for (index, load) in levels.iter().enumerate() {
            let Settings { trial_seconds, overload, .. } = *self.settings;
            let seconds_after = match later {
                Some(later) => {
                    (later + levels.len() - index - 1) as f64 * trial_seconds
                        + overload.map_or(0.0, |overload| overload.seconds + overload::LOOK_SECONDS)
                }
                None => {
                    let done = self.runs.len() + 1;
                    self.settings.usual_seconds(done) - done as f64 * trial_seconds
                }
            };
            self.measure(*load, seconds_after)?;
        }
        Ok(())
    }

    fn explore(&mut self, first: Level) -> Result<(), Halt> {
        let most =
            if first.connections().is_some() { MOST_USERS } else { plimsoll_model::units::HIGHEST_RATE };
        let mut load = first;
        loop {
            self.pass(&[load], None)?;
            load = load.with_amount(2.0 * load.amount());
            if load.amount() > most || curve::far_enough(&self.steps()) {
                return self.pass(&curve::around_knee(&self.steps()), None);
            }
        }
    }

    fn result(self, overload: Option<Overload>, halt: Option<&Halt>) -> SweepResult {
        let mut sweep = curve::read(self.steps());
        let mut verdict = self.verdict(&sweep);
        verdict::heed_halt(&mut verdict, halt);
        if let Some(evidence) = self.rejection.clone() {
            let advice =
                "Renew the credential, which may have expired. The curve is of the trials before that.";
            verdict::doubt(&mut verdict, FindingId::MostlyErrors, evidence, advice);
        }
        let for_trials = || self.settings.requirements.iter().filter(|r| breach_kind(r).is_some());
        let is_met = |judgement: Judgement| judgement.passed && !judgement.warning;
        let holds = |load: &Level| for_trials().all(|requirement| is_met(self.judge_at(requirement, *load)));
        sweep.requirements_hold_to =
            for_trials().next().and(self.levels().into_iter().take_while(holds).last());
        let at_peak = sweep.peak.and_then(|peak| self.typical(peak));
        let judge = |requirement| {
            let levels = self.levels().into_iter().filter(|_| breach_kind(requirement).is_some());
            first_failed(levels.map(|load| self.judge_at(requirement, load)))
                .unwrap_or_else(|| judge_answer(requirement, sweep.peak_per_second, at_peak, &verdict))
        };
        SweepResult {
            format: FORMAT,
            kind: Kind::Sweep,
            version: env!("CARGO_PKG_VERSION").to_owned(),
            interrupted: halt == Some(&Halt::Interrupted),
            fleet: Default::default(),
            seconds: self.log.seconds(),
            requirements: self.settings.requirements.iter().map(judge).collect(),
            at_peak: at_peak.cloned().map(Box::new),
            verdict,
            sweep: Sweep { overload, collapse: self.collapse, ..sweep },
            setup: self.log.setup,
            trials: self.log.records,
        }
    }

    fn judge_at(&self, requirement: &Requirement, load: Level) -> Judgement {
        let judgements = self
            .runs_at(load)
            .map(|run| judge_one(requirement, &run.result.measurement, &run.result.verdict));
        let judgement = first_failed(judgements).expect("each level has a run");
        Judgement { observed: format!("{} at {load}", judgement.observed), ..judgement }
    }

    fn verdict(&self, sweep: &Sweep) -> Verdict {
        let verdict_at = |load| self.typical(load).map(verdict::of_trial);
        let Some(answer) = sweep.knee.or(sweep.peak) else {
            let last = sweep.steps.last().and_then(|step| verdict_at(step.load));
            return last.unwrap_or_else(verdict::of_nothing);
        };
        // At the knee nothing waits yet, so the limit shows better a little past it.
        let further = if answer.connections().is_some() { 2.0 } else { 1.2 };
        let past =
            sweep.steps.iter().map(|step| step.load).find(|load| load.amount() >= further * answer.amount());
        let beyond = past.or(sweep.steps.last().map(|step| step.load)).unwrap_or(answer);
        let plateau = sweep.knee.map(|knee| format!("{beyond} got little or no more than {knee}"));
        match verdict_at(answer).zip(self.typical(beyond)) {
            Some((answer, beyond)) => verdict::combine(&answer, beyond, plateau),
            None => verdict::of_nothing(),
        }
    }
}
