//! Feeds the collector, and stops the run when there is reason to.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use plimsoll_model::result::{EndedBy, Measurement, Worker};
use serde::{Deserialize, Serialize};

use crate::clock::{NEVER, Nanos, SECOND};
use crate::program::Program;
use crate::record::{Collector, Report};
use crate::{Clock, Observer};

/// How long a server that has never been reached is tried.
const PATIENCE: Nanos = SECOND;
/// How often the supervisor looks up from the reports to see whether the run should stop.
const GLANCE: Duration = Duration::from_millis(25);

/// The threads of a run, in this process or in others.
pub trait Crew {
    /// The next report, if one comes in this time.
    fn next(&mut self, within: Duration) -> Option<Report>;

    fn tell(&mut self, cue: Cue);

    /// Whether a thread or a worker has been lost. The load is then not the one that was asked for.
    fn is_short(&self) -> bool;

    /// Whether each thread has made its last report, or never will.
    fn has_ended(&self) -> bool;

    /// Fills in what only the links to the workers show.
    fn describe(&self, _workers: &mut [Worker]) {}
}

/// What all threads are told together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cue {
    /// At once, leaving what is under way unfinished.
    Stop,
    /// A user has stopped the test, and what is under way is seen through.
    WindUp,
    /// Every thread has ended its part of the load of this index.
    LoadEnded(usize),
}

pub(super) fn supervise(
    crew: &mut dyn Crew,
    clock: Clock,
    mut collector: Collector,
    program: &Program,
    interrupt: &AtomicBool,
    observer: &mut dyn Observer,
) -> Measurement {
    collector.begin(clock.started_at());
    let (mut measuring_at, mut give_up_at, mut stopped_by) = (collector.warmup_ends(), NEVER, None);
    loop {
        let now = clock.now();
        if now >= measuring_at {
            measuring_at = NEVER;
            observer.measuring();
        }
        if crew.has_ended() {
            break;
        }
        give_up_at = if collector.looks_unreachable() { give_up_at.min(now + PATIENCE) } else { NEVER };
        let reasons = [
            (now >= give_up_at, EndedBy::Unreachable),
            (observer.has_had_enough(), EndedBy::Rule),
            (interrupt.load(Ordering::Relaxed), EndedBy::Signal),
            (crew.is_short() || collector.has_fault(), EndedBy::Fault),
        ];
        if let (None, Some((_, by))) = (stopped_by, reasons.into_iter().find(|(holds, _)| *holds)) {
            stopped_by = Some(by);
            crew.tell(Cue::Stop);
        }
        if let Some(report) = crew.next(GLANCE.min(Duration::from_nanos(measuring_at - now))) {
            collector.take(report, &|workers| crew.describe(workers), observer);
        }
    }
    observer.load_ended();
    let mut measurement = collector
        .finish(&|workers| crew.describe(workers), observer, |store, run| program.summarize(store, run));
    if let (EndedBy::Signal, Some(by)) = (measurement.ended_by, stopped_by) {
        measurement.ended_by = by;
    }
    let lost_on_the_way_out = measurement.fleet.incomplete && stopped_by == Some(EndedBy::Signal);
    measurement.interrupted = measurement.ended_by == EndedBy::Signal || lost_on_the_way_out;
    measurement
}

/// Passes on between processes what the threads of one process tell each other directly.
pub(super) struct Linked<'a> {
    crew: &'a mut dyn Crew,
    /// For each load, how many threads have yet to end their part of it.
    left: Vec<u32>,
    wound_up: bool,
}

impl<'a> Linked<'a> {
    pub fn new(crew: &'a mut dyn Crew, program: &Program, threads: u32) -> Self {
        Self { crew, left: program.loads.iter().map(|one| one.threads(threads)).collect(), wound_up: false }
    }
}

impl Crew for Linked<'_> {
    fn next(&mut self, within: Duration) -> Option<Report> {
        let report = self.crew.next(within)?;
        match report {
            Report::Stopped if !std::mem::replace(&mut self.wound_up, true) => self.tell(Cue::WindUp),
            Report::LoadEnded(load) if let Some(left @ 1..) = self.left.get_mut(load) => {
                *left -= 1;
                if *left == 0 {
                    self.tell(Cue::LoadEnded(load));
                }
            }
            _ => {}
        }
        Some(report)
    }

    fn tell(&mut self, cue: Cue) {
        self.crew.tell(cue);
    }

    fn is_short(&self) -> bool {
        self.crew.is_short()
    }

    fn has_ended(&self) -> bool {
        self.crew.has_ended()
    }

    fn describe(&self, workers: &mut [Worker]) {
        self.crew.describe(workers);
    }
}
