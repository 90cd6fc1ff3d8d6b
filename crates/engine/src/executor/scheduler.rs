//! The order of a thread's loads: those that wait for others, and those that end before the run does.

use super::load::LoadExecutor;
use super::users::{State, Users};
use crate::clock::Nanos;
use crate::config::Config;
use crate::recorder::Recorder;
use crate::report::Report;
use crate::shard::Share;

pub(super) struct Scheduler<'p> {
    config: &'p Config,
    threads: u32,
    /// One for each of the thread's loads.
    entries: Vec<Entry>,
}

struct Entry {
    /// Among the run's loads.
    index: usize,
    is_waiting: bool,
    users_were_woken: bool,
    end_was_reported: bool,
}

impl<'p> Scheduler<'p> {
    /// With the loads that this `thread` has a part of.
    pub fn new(config: &'p Config, thread: u32, threads: u32) -> (Self, Vec<LoadExecutor<'p>>) {
        let own = config.loads.iter().enumerate().filter_map(|(index, load)| {
            let (share, is_waiting) =
                (Share::of_load(thread, threads, load.slots())?, !load.after.is_empty());
            let entry = Entry { index, is_waiting, users_were_woken: false, end_was_reported: false };
            Some((entry, LoadExecutor::new(config, load, share, (!is_waiting).then_some(0))))
        });
        let (entries, loads) = own.unzip();
        (Self { config, threads, entries }, loads)
    }

    pub fn without_loads(config: &'p Config) -> Self {
        Self { config, threads: 1, entries: Vec::new() }
    }

    /// No load that is still waiting will start.
    pub fn stop(&mut self) {
        self.entries.iter_mut().for_each(|entry| entry.is_waiting = false);
    }

    /// Wakes the sleeping users of the loads that are over, and starts the loads whose turn has come.
    pub fn update(&mut self, loads: &mut [LoadExecutor], users: &mut Users, recorder: &Recorder, now: Nanos) {
        let has_ended = |index: &usize| self.config.loads[*index].has_ended(self.threads);
        for (entry, executor) in self.entries.iter_mut().zip(loads) {
            if executor.cancels_iterations(now) && !std::mem::replace(&mut entry.users_were_woken, true) {
                let running = executor.users.iter().filter(|user| users[**user].state == State::Running);
                let running: Vec<u32> = running.copied().collect();
                users.ready.extend(running);
            }
            if executor.has_finished(now) && !std::mem::replace(&mut entry.end_was_reported, true) {
                executor.load.end_thread();
                recorder.report(Report::LoadEnded(entry.index));
            }
            if entry.is_waiting && executor.load.after.iter().all(has_ended) {
                executor.start(now);
                entry.is_waiting = false;
            }
        }
    }
}
