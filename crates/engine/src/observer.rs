//! News of a run, as it goes.

use plimsoll_model::requirement::{Requirement, Totals};
use plimsoll_model::result::{ErrorKind, Measurement, Requests, Second};
use plimsoll_model::sample::Sample;

/// How far the logins before the load have come.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LoginProgress {
    pub done: u64,
    /// It may grow, when the first logins prove expensive.
    pub wanted: u64,
}

/// Hears how a run goes, on the thread that called [`LocalRun::run`](crate::LocalRun::run). Time spent here does not hold up the load.
pub trait Observer {
    /// What the run is to be judged by. Whoever knows that tells it, before the run.
    fn requirements(&mut self, _requirements: &[Requirement]) {}

    /// Users are logging in, before any load. It is told about ten times a second.
    fn logging_in(&mut self, _progress: LoginProgress) {}

    /// The warm-up, if any, is over.
    fn measuring(&mut self) {}

    /// A second of the measured time has ended; `so_far` includes it. The last comes after [`Observer::load_ended`].
    fn second(&mut self, _second: &Second, _so_far: &Requests) {}

    /// The same second, told just before, as requirements are judged by it. `parts` is in the order of
    /// [`Workload::take_monitored`](crate::Workload::take_monitored).
    fn totals(&mut self, _requests: &Totals, _parts: &[Totals]) {}

    /// Whether [`Observer::so_far`] is worth its cost, of about a millisecond.
    fn wants_so_far(&self) -> bool {
        false
    }

    /// The run up to the end of the second just told. What is added to it is seen by the next observer.
    fn so_far(&mut self, _run: &mut Measurement) {}

    fn first_error(&mut self, _kind: ErrorKind, _words: &str) {}

    /// The requests that one thread has seen end since it last told of them.
    fn samples(&mut self, _samples: &[Sample]) {}

    /// Whether a rule of the observer's own ends the run here.
    fn has_had_enough(&self) -> bool {
        false
    }

    /// No more requests are sent. The connections stay open until this returns.
    fn load_ended(&mut self) {}
}

impl Observer for () {}

/// Tells the first, and then the second.
pub struct Both<'a, 'b>(pub &'a mut dyn Observer, pub &'b mut dyn Observer);

impl Both<'_, '_> {
    fn each(&mut self, mut tell: impl FnMut(&mut dyn Observer)) {
        tell(self.0);
        tell(self.1);
    }
}

#[deny(clippy::missing_trait_methods)]
impl Observer for Both<'_, '_> {
    fn requirements(&mut self, requirements: &[Requirement]) {
        self.each(|observer| observer.requirements(requirements));
    }

    fn logging_in(&mut self, progress: LoginProgress) {
        self.each(|observer| observer.logging_in(progress));
    }

    fn measuring(&mut self) {
        self.each(|observer| observer.measuring());
    }

    fn second(&mut self, second: &Second, so_far: &Requests) {
        self.each(|observer| observer.second(second, so_far));
    }

    fn totals(&mut self, requests: &Totals, parts: &[Totals]) {
        self.each(|observer| observer.totals(requests, parts));
    }

    fn wants_so_far(&self) -> bool {
        self.0.wants_so_far() || self.1.wants_so_far()
    }

    fn so_far(&mut self, run: &mut Measurement) {
        self.each(|observer| observer.so_far(run));
    }

    fn first_error(&mut self, kind: ErrorKind, words: &str) {
        self.each(|observer| observer.first_error(kind, words));
    }

    fn samples(&mut self, samples: &[Sample]) {
        self.each(|observer| observer.samples(samples));
    }

    fn has_had_enough(&self) -> bool {
        self.0.has_had_enough() || self.1.has_had_enough()
    }

    fn load_ended(&mut self) {
        self.each(|observer| observer.load_ended());
    }
}
