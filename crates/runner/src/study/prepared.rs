//! A study that has passed every check, and how each kind of study is run.

use std::fmt::Debug;
use std::time::Duration;

use plimsoll_formats::experiment::Commands;
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{
    CapacityEachResult, CapacityResult, CompareResult, Fleet, SweepResult, Traffic, Verdict,
};
use plimsoll_study::capacity::each::{self, Searches};
use plimsoll_study::compare::{self, Gate, VariantSpec};
use plimsoll_study::{StopReason, capacity, sweep};

use super::environment::Environment;
use super::guard;
use super::journal::{self, Journal, JournalOptions};
use super::subject::Subject;
use super::testbed::{ResumableTestbed, TurnState};
use super::trial_runner::TrialRunner;
use crate::context::Context;
use crate::deadline::Deadline;
use crate::measure::PreparedLoad;
use crate::progress::{Event, Progress};

#[derive(Debug, Clone, Default)]
pub struct StudyOptions {
    /// Do not ask before overloading a public address.
    pub assume_yes: bool,
    pub max_time: Option<Duration>,
    /// With `None`, no trial is saved.
    pub journal: Option<JournalOptions>,
}

/// It has sent nothing yet. `M` holds the settings of its kind of study, and decides what `run` returns.
pub struct Study<'a, M> {
    method: M,
    shared: Shared<'a>,
}

/// What every kind of study has.
struct Shared<'a> {
    context: &'a Context,
    subjects: Vec<Subject>,
    environment: Environment,
    deadline: Deadline<'a>,
    journal: Option<Journal>,
}

/// The settings of a comparison.
pub struct Rounds {
    pub(super) title: Option<String>,
    pub(super) variants: Vec<VariantSpec>,
    pub(super) repeats: u32,
    pub(super) gates: Vec<Gate>,
}

/// Shows only what decides the trials, since the journal's fingerprint is made from it.
impl Debug for Rounds {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (&self.variants, self.repeats).fmt(f)
    }
}

impl<'a, M: Debug> Study<'a, M> {
    /// A study of one target, whose server is already running.
    pub fn of(
        context: &'a Context,
        subject: Subject,
        method: M,
        options: &StudyOptions,
    ) -> Result<Self, Invalid> {
        Self::prepare(context, vec![subject], Environment::default(), method, options)
    }

    /// The plan of the first subject.
    pub fn plan(&self) -> &Plan {
        &self.shared.subjects[0].plan
    }

    /// Checks all that can be checked before any load, and opens the journal.
    pub(super) fn prepare(
        context: &'a Context,
        subjects: Vec<Subject>,
        environment: Environment,
        method: M,
        options: &StudyOptions,
    ) -> Result<Self, Invalid> {
        context.files.check_outputs()?;
        let mut addresses = Vec::new();
        for subject in &subjects {
            let named =
                |invalid: Invalid| if subject.name.is_empty() { invalid } else { invalid.at(&subject.name) };
            let load = PreparedLoad::new(context, &subject.plan, &subject.settings, |_| {}).map_err(named)?;
            // A monitor can only be checked against a server that is running.
            if subject.commands.start.is_none() && environment.services.is_empty() {
                load.new_monitor(&subject.settings.watch).map_err(named)?;
            }
            addresses
                .extend(load.addresses().iter().filter(|_| subject.unbounded).map(|address| address.ip()));
        }
        if !options.assume_yes {
            let plans = subjects.iter().filter(|subject| subject.unbounded).map(|subject| &subject.plan);
            guard::confirm(&*context.listener, plans, &addresses)?;
        }

        let described: Vec<_> =
            subjects.iter().map(|s| (&s.name, &s.plan, s.shape, &s.commands, s.turn_warmup)).collect();
        // The same commands mean something else in another folder.
        let has_commands = subjects.iter().any(|subject| subject.commands != Commands::default());
        let folder = has_commands.then(|| environment.folder.canonicalize().ok());
        let identity = (described, &environment.services, folder, &method);
        let journal = match &options.journal {
            Some(options) => journal::open(context, options, &identity)?,
            None => None,
        };
        let deadline = Deadline::after(context, options.max_time);
        Ok(Self { method, shared: Shared { context, subjects, environment, deadline, journal } })
    }
}

impl<'a> Study<'a, capacity::Settings> {
    /// With the `real` traffic of the server, the result also gives the headroom over its peak.
    pub fn run(
        mut self,
        real: Option<&Traffic>,
        progress: &mut dyn Progress,
    ) -> Completed<'a, CapacityResult> {
        let (mut result, stop) = self.shared.run(progress, |testbed| capacity::search(testbed, &self.method));
        result.headroom = real.map(|traffic| plimsoll_study::traffic::headroom(&result, traffic));
        result.fleet = self.shared.fleet(&mut result.verdict);
        self.shared.complete(result, stop.is_some(), stop)
    }
}

impl<'a> Study<'a, Searches> {
    pub fn searches(&self) -> &Searches {
        &self.method
    }

    pub fn run(mut self, progress: &mut dyn Progress) -> Completed<'a, CapacityEachResult> {
        let (mut result, stop) =
            self.shared.run(progress, |testbed| each::search_each(testbed, &self.method));
        result.fleet = self.shared.fleet(&mut result.verdict);
        let is_partial = stop.is_some() || result.fleet.incomplete;
        self.shared.complete(result, is_partial, stop)
    }
}

impl<'a> Study<'a, sweep::Settings> {
    pub fn run(mut self, progress: &mut dyn Progress) -> Completed<'a, SweepResult> {
        let (mut result, stop) = self.shared.run(progress, |testbed| sweep::sweep(testbed, &self.method));
        result.fleet = self.shared.fleet(&mut result.verdict);
        self.shared.complete(result, stop.is_some(), stop)
    }
}

impl<'a> Study<'a, Rounds> {
    pub fn run(mut self, progress: &mut dyn Progress) -> Completed<'a, CompareResult> {
        let Rounds { title, variants, repeats, gates } = self.method;
        let mut result =
            self.shared.run(progress, |testbed| compare::interleave(testbed, &variants, repeats, &gates));
        result.title = title;
        result.fleet = self.shared.fleet(&mut result.verdict);
        let is_partial = result.interrupted || result.fleet.incomplete;
        let stop = result.interrupted.then_some(StopReason::Interrupted);
        self.shared.complete(result, is_partial, stop)
    }
}

impl<'a> Shared<'a> {
    /// Every server is stopped before this returns.
    fn run<T>(&mut self, progress: &mut dyn Progress, study: impl FnOnce(&mut ResumableTestbed) -> T) -> T {
        let name_width = self.subjects.iter().map(|subject| subject.name.chars().count()).max().unwrap_or(0);
        let turns = TurnState::new(self.environment.cooldown, self.subjects.len(), name_width);
        let runner =
            TrialRunner::new(self.context, &self.subjects, &self.environment, self.deadline, progress);
        let outcome = study(&mut ResumableTestbed::new(self.context, runner, self.journal.as_mut(), turns));
        progress.event(Event::Finished);
        outcome
    }

    /// The totals of the workers, which all subjects share. A lost worker is added to the `verdict`.
    fn fleet(&self, verdict: &mut Verdict) -> Fleet {
        let fleet = self.subjects[0].settings.fleet();
        plimsoll_diagnosis::add_lost_workers(verdict, &fleet);
        fleet
    }

    fn complete<R>(self, result: R, is_partial: bool, stop: Option<StopReason>) -> Completed<'a, R> {
        Completed { result, stop, is_partial, context: self.context, journal: self.journal }
    }
}

/// A study that has ended. Its journal stays until the result is safe.
#[must_use]
pub struct Completed<'a, R> {
    pub result: R,
    stop: Option<StopReason>,
    /// Trials are missing, so `--resume` has work to do.
    is_partial: bool,
    context: &'a Context,
    journal: Option<Journal>,
}

impl<R> Completed<'_, R> {
    /// Removes the journal if the study is complete and its result was saved. Returns why it stopped early, if it did.
    pub fn close(self, was_saved: bool) -> Option<StopReason> {
        if let Some(journal) = self.journal {
            journal.close(self.context, self.is_partial || !was_saved);
        }
        if let Some(StopReason::Failed(failure)) = &self.stop {
            self.context.listener.note(&format!("the trials could not continue: {}", failure.cause));
        }
        self.stop
    }
}
