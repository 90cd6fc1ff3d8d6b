//! The threads that send load from this process.

use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use super::group::{Command, ThreadGroup};
use super::info::RunInfo;
use crate::clock::Clock;
use crate::driver::{Poller, Unstarted};
use crate::event_loop::Assignment;
use crate::executor::Executor;
use crate::factory::WorkloadFactory;
use crate::host::{self, CpuMeter};
use crate::observer::LoginProgress;
use crate::pool::SocketBudget;
use crate::report::Report;
use crate::shard::{Shard, Share};
use crate::thread::{LoadThread, LoginDriver, LoginThread, Signals};

/// Releases the threads when dropped, so that not even a panic in an observer can leave the load running.
struct Release<'a>(&'a Signals);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Ordering::Relaxed);
        self.0.start.get_or_init(|| None);
        self.0.disconnect.get_or_init(|| ());
    }
}

pub struct LocalThreads<'a, 'scope> {
    run: RunInfo<'a>,
    shard: &'a Shard,
    /// Of the whole process.
    socket_budget: SocketBudget,
    signals: &'a Signals,
    /// It is the first report.
    logged_in: Option<Report>,
    inbox: Receiver<Report>,
    handles: Vec<ScopedJoinHandle<'scope, ()>>,
    ended: usize,
}

impl<'a> LocalThreads<'a, '_> {
    /// Logs this process's users in, on the calling thread. If `go_on` cancels that, no load follows.
    pub fn log_in(&mut self, go_on: &mut dyn FnMut(LoginProgress) -> bool) {
        // Without a poller the users log in during the run, which says so.
        let Some(Ok(poller)) = self.run.logs_in_first().then(Poller::new) else { return };
        let (config, driver) = (self.run.config, LoginDriver::Poll(poller));
        let thread = LoginThread { config, shard: self.shard, socket_budget: self.socket_budget, driver };
        let logged_in = self.run.workload.log_in(thread, &mut |progress| {
            let goes_on = go_on(progress);
            self.signals.stop.fetch_or(!goes_on, Ordering::Relaxed);
            goes_on
        });
        self.logged_in = logged_in.map(|logged_in| Report::LoggedIn(Box::new(logged_in)));
    }

    /// Returns when they have started, at the clock's origin.
    pub fn start(&self, clock: Clock) {
        clock.wait_for_origin();
        self.signals.start.get_or_init(|| Some(clock));
    }

    pub(super) fn workload(&self) -> &'a dyn WorkloadFactory {
        self.run.workload
    }

    /// A thread that has ended its load waits to disconnect, so one that has finished was lost.
    fn alive(&self) -> usize {
        self.handles.iter().filter(|handle| !handle.is_finished()).count()
    }
}

impl ThreadGroup for LocalThreads<'_, '_> {
    fn next(&mut self, within: Duration) -> Option<Report> {
        let report = self.logged_in.take().or_else(|| self.inbox.recv_timeout(within).ok())?;
        self.ended += usize::from(matches!(report, Report::Ended(_)));
        Some(report)
    }

    fn send(&mut self, command: Command) {
        match command {
            Command::Stop => self.signals.stop.store(true, Ordering::Relaxed),
            Command::StopGracefully => self.run.workload.stop(),
            Command::LoadEnded(load) => self.run.config.loads[load].end_everywhere(),
        }
    }

    fn has_lost_any(&self) -> bool {
        self.alive() < self.shard.own().len()
    }

    fn has_ended(&self) -> bool {
        self.ended >= self.alive()
    }
}

pub(super) fn with_threads<R>(
    run: RunInfo,
    shard: &Shard,
    drivers: Vec<Unstarted>,
    descriptor_limit: Option<u64>,
    control: impl FnOnce(&mut LocalThreads) -> R,
) -> R {
    let (config, signals, count) = (run.config, &Signals::default(), shard.own().len() as u32);
    let sockets = descriptor_limit
        .map_or(u64::MAX / 2, |limit| host::room_for_sockets(limit).saturating_sub(count.into()));
    let slots = u32::try_from(config.slots_in(shard)).unwrap_or(u32::MAX).max(count);
    let (reports, inbox) = mpsc::channel();
    thread::scope(|scope| {
        let release = Release(signals);
        let (ready, all_ready) = mpsc::channel::<()>();
        let spawn = |(index, driver): (usize, Unstarted)| {
            let (number, reports, ready) = (shard.own()[index], reports.clone(), ready.clone());
            let sockets = Share::new(index as u32, count, slots).of(sockets).max(1);
            thread::Builder::new().name(format!("load-{index}")).spawn_scoped(scope, move || {
                host::sharpen_timers();
                let executor = Executor::new(config, number, shard.threads());
                let budget = SocketBudget { sockets, descriptor_limit };
                let mut assignment = Assignment::new(config, number as usize, executor, budget, reports);
                assignment.cpu = Some(CpuMeter::new());
                run.workload.run_thread(LoadThread { index, assignment, driver, signals, ready });
            })
        };
        // A thread that cannot be started never reports, and the collector names that as a fault.
        let handles = drivers.into_iter().enumerate().map(spawn).filter_map(Result::ok).collect();
        drop((ready, reports));
        while all_ready.recv().is_ok() {}

        let socket_budget = SocketBudget { sockets, descriptor_limit };
        let mut threads =
            LocalThreads { run, shard, socket_budget, signals, logged_in: None, inbox, handles, ended: 0 };
        let outcome = control(&mut threads);
        drop(release);
        // A thread's panic has been printed, and is in the measurement as a fault.
        threads.handles.into_iter().for_each(|handle| drop(handle.join()));
        outcome
    })
}
