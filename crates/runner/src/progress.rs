//! What the runner reports while it works.

use std::time::Duration;

use plimsoll_engine::Observer;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Failure, Level, RunResult, ScenarioCapacity, TrialRecord, VariantRun};

/// Receives the engine's metrics each second, as an [`Observer`], and the runner's events.
pub trait Progress: Observer {
    fn event(&mut self, _event: Event) {}
}

/// Where an event has `replayed`, it says that the result came from the journal.
pub enum Event<'a> {
    RunStarted(&'a Plan),
    /// A run of a study has been measured and judged.
    RunEnded(&'a RunResult),
    /// What a study is doing now.
    Status(&'a str),
    /// `sent` more seconds of load were sent, and about `left` remain. The study ends within `limit` in any case.
    Estimate {
        sent: f64,
        left: f64,
        limit: Duration,
    },
    /// A trial's result was discarded, and the trial runs again.
    TrialRepeated {
        load: Level,
        reason: &'a str,
    },
    /// Sent by a capacity search or a sweep. A study of several subjects reports whole turns.
    TrialJudged {
        record: &'a TrialRecord,
        replayed: bool,
    },
    /// One variant has had its turn in a round. Rounds count from 1.
    TurnEnded {
        round: u32,
        variant: &'a str,
        /// The length of the longest variant name, for alignment.
        name_width: usize,
        outcome: Result<&'a VariantRun, &'a Failure>,
        replayed: bool,
    },
    /// The search of one of `count` scenarios has ended. They are numbered from 1.
    ScenarioEnded {
        number: usize,
        count: usize,
        /// The length of the longest name, for alignment.
        name_width: usize,
        scenario: &'a ScenarioCapacity,
        replayed: bool,
    },
    /// No more progress follows.
    Finished,
}
