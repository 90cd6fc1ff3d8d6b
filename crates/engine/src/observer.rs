//! Callbacks for the progress of a run.

use plimsoll_model::requirement::{Requirement, Totals};
use plimsoll_model::result::{ErrorKind, Measurement, Requests, Second};
use plimsoll_model::sample::Sample;

/// How far the logins before the load have progressed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct LoginProgress {
    pub done: u64,
    /// It may grow, when the first logins prove expensive.
    pub wanted: u64,
}

/// Called on the thread that called [`LocalRun::run`](crate::LocalRun::run).
/// Time spent here does not delay the load.
pub trait Observer {
    /// The requirements that the run is judged by. The caller that has them passes them in before the run.
    fn requirements(&mut self, _requirements: &[Requirement]) {}

    /// Users are logging in, before any load. Called about ten times per second.
    fn logging_in(&mut self, _progress: LoginProgress) {}

    /// The warm-up, if any, is over.
    fn measuring(&mut self) {}

    /// A second of the measured time has ended; `so_far` includes it. The last comes after [`Observer::load_ended`].
    fn second(&mut self, _second: &Second, _so_far: &Requests) {}

    /// The totals that requirements judge, just before [`Observer::second`]. `parts` is in the order of
    /// [`Workload::take_monitored`](crate::Workload::take_monitored).
    fn totals(&mut self, _requests: &Totals, _parts: &[Totals]) {}

    /// Whether [`Observer::partial_result`] is worth its cost, of about a millisecond.
    fn wants_partial_result(&self) -> bool {
        false
    }

    /// The run up to the end of the latest second. The next observer sees any changes to it.
    fn partial_result(&mut self, _run: &mut Measurement) {}

    fn first_error(&mut self, _kind: ErrorKind, _message: &str) {}

    /// The requests of one thread that have ended since its last call.
    fn samples(&mut self, _samples: &[Sample]) {}

    /// Whether the observer wants the run to stop now.
    fn should_stop(&self) -> bool {
        false
    }

    /// No more requests are sent. The connections stay open until this returns.
    fn load_ended(&mut self) {}
}

impl Observer for () {}

/// Calls the first observer, and then the second.
pub struct Tee<'a, 'b>(pub &'a mut dyn Observer, pub &'b mut dyn Observer);

impl Tee<'_, '_> {
    fn each(&mut self, mut call: impl FnMut(&mut dyn Observer)) {
        call(self.0);
        call(self.1);
    }
}

#[deny(clippy::missing_trait_methods)]
impl Observer for Tee<'_, '_> {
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

    fn wants_partial_result(&self) -> bool {
        self.0.wants_partial_result() || self.1.wants_partial_result()
    }

    fn partial_result(&mut self, run: &mut Measurement) {
        self.each(|observer| observer.partial_result(run));
    }

    fn first_error(&mut self, kind: ErrorKind, message: &str) {
        self.each(|observer| observer.first_error(kind, message));
    }

    fn samples(&mut self, samples: &[Sample]) {
        self.each(|observer| observer.samples(samples));
    }

    fn should_stop(&self) -> bool {
        self.0.should_stop() || self.1.should_stop()
    }

    fn load_ended(&mut self) {
        self.each(|observer| observer.load_ended());
    }
}
