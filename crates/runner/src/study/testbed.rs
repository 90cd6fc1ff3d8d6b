//! Gives `plimsoll_study` its trials: from the journal where it has them, and otherwise by running them.

use std::time::Duration;

use plimsoll_model::result::{Cooldown, Failure, RunResult, ScenarioCapacity, TrialRecord, VariantRun};
use plimsoll_study::capacity::each;
use plimsoll_study::cooldown::IdleBaselines;
use plimsoll_study::{StopReason, Trial, TrialSpec, Turn, compare};

use super::journal::{Journal, Slot};
use super::trial_runner::TrialRunner;
use crate::context::Context;
use crate::progress::Event;

pub(super) struct ResumableTestbed<'a> {
    context: &'a Context,
    runner: TrialRunner<'a>,
    journal: Option<&'a mut Journal>,
    /// Whether the last trial came from the journal.
    replayed: bool,
    turns: TurnState,
}

/// The state of a study that has several subjects. Other studies have no turns.
#[derive(Default)]
pub(super) struct TurnState {
    current: Option<Turn>,
    /// The wait that began the current turn.
    cooldown: Option<Cooldown>,
    max_cooldown: Duration,
    baselines: IdleBaselines,
    subjects: usize,
    name_width: usize,
}

impl TurnState {
    pub fn new(max_cooldown: Duration, subjects: usize, name_width: usize) -> Self {
        Self { max_cooldown, subjects, name_width, ..Self::default() }
    }

    fn slot(&self) -> Slot {
        self.current.map_or((0, 0), |turn| (turn.subject, turn.round))
    }

    fn seconds_after(&self) -> f64 {
        self.current.map_or(0.0, |turn| turn.seconds_after)
    }
}

impl<'a> ResumableTestbed<'a> {
    pub fn new(
        context: &'a Context,
        runner: TrialRunner<'a>,
        journal: Option<&'a mut Journal>,
        turns: TurnState,
    ) -> Self {
        Self { context, runner, journal, replayed: false, turns }
    }

    fn begin_turn(&mut self, turn: &Turn) {
        self.turns.current = Some(*turn);
        self.runner.select(turn.subject);
    }

    fn close_turn(&mut self) {
        self.runner.stop_server();
        self.runner.report_estimate(0.0, self.turns.seconds_after());
    }

    /// A turn's server is started by the first trial that is not in the journal.
    fn open_turn(&mut self, turn: Turn) -> Result<(), StopReason> {
        self.runner.start_server()?;
        // Starting a server uses CPU too, so the wait comes after it.
        let cooldown = self.runner.cool_down(&mut self.turns.baselines, self.turns.max_cooldown)?;
        // A resumed turn still reports that the machine was busy in its first part.
        self.turns.cooldown = self.turns.cooldown.take().filter(|first| first.unrest.is_some()).or(cooldown);
        self.runner.warm_up(turn.warm_at)
    }
}

impl Trial for ResumableTestbed<'_> {
    fn run(&mut self, spec: &TrialSpec) -> Result<RunResult, StopReason> {
        let slot = self.turns.slot();
        let saved = self.journal.as_mut().and_then(|journal| journal.replay(slot, spec));
        self.replayed = saved.is_some();
        tracing::debug!(purpose = %spec.purpose, load = %spec.load, seconds = spec.seconds, replayed = self.replayed, "trial");
        if let Some((result, cooldown)) = saved {
            self.turns.cooldown = cooldown;
            return Ok(result);
        }
        let left = spec.seconds_after + self.turns.seconds_after();
        self.runner.report_estimate(0.0, spec.seconds + left);
        if let Some(turn) = self.turns.current.filter(|_| !self.runner.has_started_server()) {
            self.open_turn(turn)?;
        }
        let result = self.runner.run(spec)?;
        self.runner.report_estimate(spec.seconds, left);
        if let Some(journal) = &mut self.journal
            && let Err(error) = journal.record(slot, spec, &result, &self.turns.cooldown)
        {
            self.context.listener.note(&format!("trials can no longer be saved for --resume: {error}"));
        }
        Ok(result)
    }

    fn judged(&mut self, record: &TrialRecord) {
        if self.turns.current.is_none() {
            self.runner.report(Event::TrialJudged { record, replayed: self.replayed });
        }
    }
}

impl compare::Testbed for ResumableTestbed<'_> {
    fn begin(&mut self, turn: &Turn) {
        self.begin_turn(turn);
    }

    fn end(&mut self, mut outcome: Result<&mut VariantRun, &mut Failure>) {
        let cooldown = self.turns.cooldown.take();
        match &mut outcome {
            Ok(run) => run.cooldown = cooldown,
            Err(failure) if failure.output.is_empty() => failure.output = self.runner.server_output(),
            Err(_) => {}
        }
        self.close_turn();
        self.runner.report(Event::TurnEnded {
            round: self.turns.slot().1 + 1,
            variant: &self.runner.subject().name,
            name_width: self.turns.name_width,
            outcome: outcome.as_deref().map_err(|failure| &**failure),
            replayed: self.replayed,
        });
    }
}

impl each::Testbed for ResumableTestbed<'_> {
    fn begin(&mut self, turn: &Turn) {
        self.begin_turn(turn);
    }

    fn end(&mut self, scenario: &mut ScenarioCapacity) {
        scenario.cooldown = self.turns.cooldown.take();
        self.close_turn();
        self.runner.log_out();
        self.runner.report(Event::ScenarioEnded {
            number: self.turns.slot().0 + 1,
            count: self.turns.subjects,
            name_width: self.turns.name_width,
            scenario,
            replayed: self.replayed,
        });
    }
}
