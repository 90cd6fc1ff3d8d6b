//! The course of a thread's loads: those that wait for others, and those that end before the run does.

use std::sync::atomic::Ordering;

use super::EventLoop;
use super::users::State;
use crate::clock::Nanos;
use crate::driver::Driver;
use crate::program::Work;
use crate::record::Report;

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    /// Ends every load if a script has asked for that.
    #[inline]
    pub(super) fn heed_rules(&mut self, now: Nanos) {
        let asked = match &self.program.work {
            Work::Fixed(_) => false,
            Work::Visits(visits) => visits.is_stopped(),
            Work::Lua(_) => self.books.hooks.as_ref().is_some_and(|hooks| hooks.is_stopped()),
        };
        if asked {
            if self.books.visits.is_some() && !std::mem::replace(&mut self.told_of_stop, true) {
                self.books.recorder.report(Report::Stopped);
            }
            self.crowds.iter_mut().for_each(|crowd| crowd.stop(now));
        }
    }

    /// Wakes the thinking users of the loads that are over, and starts the loads whose turn has come.
    pub(super) fn follow_course(&mut self, now: Nanos) {
        let loads = &self.program.loads;
        let has_ended = |index: &usize| {
            loads[*index].ended.load(Ordering::Relaxed) >= loads[*index].threads(self.threads)
        };
        for crowd in &mut self.crowds {
            let own = &loads[crowd.load];
            if crowd.is_over(now) && !std::mem::replace(&mut crowd.wound_up, true) {
                self.ready.extend(
                    crowd.members.iter().filter(|user| self.users[**user as usize].state == State::Going),
                );
            }
            if crowd.has_finished(now) && !std::mem::replace(&mut crowd.announced, true) {
                own.ended.fetch_add(1, Ordering::Relaxed);
                self.books.recorder.report(Report::LoadEnded(crowd.load));
            }
            if crowd.waiting && own.after.iter().all(has_ended) {
                crowd.start(self.program, now);
            }
        }
    }
}
