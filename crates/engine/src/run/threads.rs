//! The threads that send load from this process.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use plimsoll_proto::tls;

use super::{Crew, Cue, Prepared};
use crate::backend::Backend;
use crate::driver::{Driver, PollDriver, Poller};
use crate::event_loop::{self, Assignment, EventLoop, SocketBudget};
use crate::host::{self, CpuMeter};
use crate::pace::Share;
use crate::program::{Program, Work};
use crate::record::Report;
use crate::{Clock, LoginProgress, Shard};

/// The moments at which all threads move together.
#[derive(Default)]
struct Signals {
    /// `None` if the run was called off.
    start: OnceLock<Option<Clock>>,
    stop: AtomicBool,
    hang_up: OnceLock<()>,
}

/// Releases the threads when dropped, so that not even a panic in an observer can leave the load running.
struct Release<'a>(&'a Signals);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Ordering::Relaxed);
        self.0.start.get_or_init(|| None);
        self.0.hang_up.get_or_init(|| ());
    }
}

pub struct Threads<'a, 'scope> {
    pub(super) program: &'a Program,
    portion: &'a Shard,
    /// Of the whole process.
    socket_budget: SocketBudget,
    signals: &'a Signals,
    /// It is the first report.
    logged_in: Option<Report>,
    inbox: Receiver<Report>,
    handles: Vec<ScopedJoinHandle<'scope, ()>>,
    wanted: usize,
    ended: usize,
}

impl Threads<'_, '_> {
    /// Logs this process's users in, on the calling thread. If `go_on` calls that off, no load follows.
    pub fn log_in(&mut self, go_on: &mut dyn FnMut(LoginProgress) -> bool) {
        let (program, planned) = (self.program, self.program.plan_logins(self.portion));
        // Without a poller the users log in during the run, which says so.
        let Some(Ok(poller)) = (!planned.is_empty()).then(Poller::new) else { return };
        let assignment = Assignment {
            program,
            thread: 0,
            threads: 1,
            tls: tls_clients(program),
            script: None,
            socket_budget: self.socket_budget,
            cpu: None,
            // Errors that last are met again by the load, and are told then.
            reports: mpsc::channel().0,
        };
        let driver = PollDriver::new(poller, Clock::start());
        let logged_in = event_loop::log_in(driver, assignment, planned, &mut |progress| {
            let goes_on = go_on(progress);
            self.signals.stop.fetch_or(!goes_on, Ordering::Relaxed);
            goes_on
        });
        self.logged_in = Some(Report::LoggedIn(Box::new(logged_in)));
    }

    /// Returns when they have begun, at the clock's origin.
    pub fn start(&self, clock: Clock) {
        clock.wait_for_origin();
        self.signals.start.get_or_init(|| Some(clock));
    }

    /// A thread that has ended its load waits to hang up, so one that has finished was lost.
    fn alive(&self) -> usize {
        self.handles.iter().filter(|handle| !handle.is_finished()).count()
    }
}

impl Crew for Threads<'_, '_> {
    fn next(&mut self, within: Duration) -> Option<Report> {
        let report = self.logged_in.take().or_else(|| self.inbox.recv_timeout(within).ok())?;
        self.ended += usize::from(matches!(report, Report::Ended(_)));
        Some(report)
    }

    fn tell(&mut self, cue: Cue) {
        match (cue, &self.program.work) {
            (Cue::Stop, _) => self.signals.stop.store(true, Ordering::Relaxed),
            (Cue::WindUp, Work::Visits(visits)) => visits.stop(),
            (Cue::WindUp, _) => {}
            (Cue::LoadEnded(load), _) => self.program.loads[load].ended.store(u32::MAX, Ordering::Relaxed),
        }
    }

    fn is_short(&self) -> bool {
        self.alive() < self.wanted
    }

    fn has_ended(&self) -> bool {
        self.ended >= self.alive()
    }
}

pub(super) fn with_threads<R>(
    run: &Prepared,
    backends: Vec<Backend>,
    lead: impl FnOnce(&mut Threads) -> R,
) -> R {
    let (Prepared { program, portion, scripts, .. }, signals) = (run, &Signals::default());
    let (here, descriptor_limit) = (portion.own.len() as u32, run.generator().descriptor_limit);
    let sockets = descriptor_limit
        .map_or(u64::MAX / 2, |limit| host::room_for_sockets(limit).saturating_sub(here.into()));
    let (reports, inbox) = mpsc::channel();
    thread::scope(|scope| {
        let release = Release(signals);
        let (ready, all_ready) = mpsc::channel::<()>();
        let spawn = |(place, backend): (usize, Backend)| {
            let share = Share::new(place as u32, here, program.users_here().max(here));
            let socket_budget = SocketBudget { sockets: share.of(sockets).max(1), descriptor_limit };
            let (reports, ready) = (reports.clone(), ready.clone());
            let script = scripts.as_ref().map(|scripts| scripts.of_thread(place));
            thread::Builder::new().name(format!("load-{place}")).spawn_scoped(scope, move || {
                host::sharpen_timers();
                let assignment = Assignment {
                    program,
                    thread: portion.own[place] as usize,
                    threads: portion.threads,
                    tls: tls_clients(program),
                    script,
                    socket_budget,
                    cpu: Some(CpuMeter::new()),
                    reports,
                };
                drop(ready);
                work(backend, assignment, signals);
            })
        };
        // A thread that cannot be started never reports, and the collector names that as a fault.
        let handles = backends.into_iter().enumerate().map(spawn).filter_map(Result::ok).collect();
        drop((ready, reports));
        while all_ready.recv().is_ok() {}

        let mut threads = Threads {
            program,
            portion,
            socket_budget: SocketBudget { sockets, descriptor_limit },
            signals,
            logged_in: None,
            inbox,
            handles,
            wanted: here as usize,
            ended: 0,
        };
        let outcome = lead(&mut threads);
        drop(release);
        // A thread's panic has been printed, and is in the measurement as a fault.
        threads.handles.into_iter().for_each(|handle| drop(handle.join()));
        outcome
    })
}

fn tls_clients(program: &Program) -> Vec<Option<tls::Client>> {
    program.origins.iter().map(|origin| origin.tls.as_ref().map(tls::Config::client)).collect()
}

fn work(backend: Backend, assignment: Assignment, signals: &Signals) {
    fn on<'p>(driver: impl Driver<'p>, assignment: Assignment<'p>, signals: &Signals) {
        let mut event_loop = EventLoop::new(driver, assignment);
        event_loop.run(&signals.stop);
        signals.hang_up.wait();
    }
    let Some(clock) = *signals.start.wait() else { return };
    match backend {
        #[cfg(target_os = "linux")]
        Backend::Uring(ring) => {
            if let Ok(driver) = crate::driver::UringDriver::new(*ring, clock) {
                on(driver, assignment, signals);
            }
        }
        Backend::Poll(poller) => on(PollDriver::new(poller, clock), assignment, signals),
    }
}
