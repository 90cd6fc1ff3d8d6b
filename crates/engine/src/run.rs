//! Starts the threads together, and collects what they measure.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::thread::{self, ScopedJoinHandle};
use std::time::{Duration, SystemTime};

use plimsoll_model::Invalid;
use plimsoll_model::plan::{LoadModel, Plan};
use plimsoll_model::result::{EndedBy, Generator, Measurement, Setup};
use plimsoll_proto::tls;

use crate::backend::{Backend, Backends};
use crate::clock::{Clock, NEVER, Nanos, SECOND, nanos};
use crate::driver::{Driver, PollDriver};
use crate::host::{self, CpuMeter};
use crate::lua::{self, Epilogue};
use crate::pace::Share;
use crate::program::{Program, Work};
use crate::record::{Collector, Report};
use crate::worker::{Assignment, SocketBudget, Worker};
use crate::{Observer, Options};

/// How long a server that has never been reached is tried.
const PATIENCE: Nanos = SECOND;
/// How often the collector looks up from the reports to see whether the run should stop.
const GLANCE: Duration = Duration::from_millis(25);
/// Rates that one thread sends with ease, even with a new connection for each request.
const EASY_RATE: f64 = 5_000.0;
/// The same with TLS, or for the iterations of a script.
const EASY_COSTLY_RATE: f64 = 1_000.0;

/// A plan that is ready to run. All that can be refused has been, and nothing has been sent.
pub struct Prepared {
    program: Program,
    backends: Vec<Backend>,
    scripts: Option<lua::Scripts>,
    /// The measurement, with the set-up filled in.
    blank: Measurement,
    interrupt: Arc<AtomicBool>,
}

/// The moments at which all threads move together.
#[derive(Default)]
struct Signals {
    start: OnceLock<Clock>,
    stop: AtomicBool,
    hang_up: OnceLock<()>,
}

/// Releases the threads when dropped, so that not even a panic in an observer can leave the load running.
struct Release<'a>(&'a Signals);

impl Drop for Release<'_> {
    fn drop(&mut self) {
        self.0.stop.store(true, Ordering::Relaxed);
        self.0.start.get_or_init(Clock::start);
        self.0.hang_up.get_or_init(|| ());
    }
}

impl Prepared {
    pub fn new(plan: &Plan, options: &Options) -> Result<Self, Invalid> {
        let mut program = Program::compile(plan, options)?;
        let cores = host::cores();
        let threads = options
            .threads
            .unwrap_or_else(|| default_threads(&program, cores))
            .clamp(1, program.most_lanes());
        // Twice over, for sockets that wait for the server's close.
        let sockets = 2 * program.most_connections();
        let descriptor_limit = host::raise_descriptor_limit(sockets + 3 * u64::from(threads) + 1_024);
        program.spare_ports(descriptor_limit);
        let scripts = match &program.work {
            Work::Lua(script) => Some(lua::Scripts::start(script, &program, threads, options.spare_stdout)?),
            _ => None,
        };
        let Backends { each_thread, name, fallback } = Backends::open(options.io, threads)?;
        let generator = Generator {
            io: name.to_owned(),
            io_fallback: fallback,
            threads,
            cores,
            descriptor_limit,
            ..Generator::default()
        };
        let blank = Measurement { setup: Setup::from(plan), generator, ..Measurement::default() };
        Ok(Self { program, backends: each_thread, scripts, blank, interrupt: options.interrupt.clone() })
    }

    /// Whether a requirement may name this step, group or scenario; if not, the names that it may.
    pub fn check_part(&self, name: &str) -> Result<(), Vec<&str>> {
        match &self.program.work {
            Work::Visits(visits) if visits.has_part(name) => Ok(()),
            Work::Visits(visits) => Err(visits.part_names().collect()),
            Work::Fixed(_) | Work::Lua(_) => Err(Vec::new()),
        }
    }

    /// Where the steps' load will go. A name that could not be resolved adds nothing.
    pub fn addresses(&self) -> Vec<std::net::SocketAddr> {
        let chosen: Vec<_> = self.scripts.iter().flat_map(lua::Scripts::addresses).collect();
        if chosen.is_empty() { self.program.named_addresses().collect() } else { chosen }
    }

    /// A Lua script's `done`, to be called after the run.
    pub fn epilogue(&self) -> Option<Epilogue> {
        self.scripts.as_ref().map(lua::Scripts::epilogue)
    }

    /// Whether a Lua script has a `delay` that a rate leaves nothing to do.
    pub fn ignores_delay(&self) -> bool {
        self.program.load.model != LoadModel::Closed
            && self.scripts.as_ref().is_some_and(lua::Scripts::has_delay)
    }

    pub fn run(self, observer: &mut dyn Observer) -> Measurement {
        let Self { program, backends, scripts, mut blank, interrupt } = self;
        let (program, signals) = (&program, &Signals::default());
        let Generator { threads, descriptor_limit, .. } = blank.generator;
        let sockets = descriptor_limit
            .map_or(u64::MAX / 2, |limit| host::room_for_sockets(limit).saturating_sub(threads.into()));
        let (reports, inbox) = mpsc::channel();
        thread::scope(|scope| {
            let _release = Release(signals);
            let (ready, all_ready) = mpsc::channel::<()>();
            let spawn = |(thread, backend): (usize, Backend)| {
                let share = Share::new(thread as u32, threads, program.load.most_users().max(threads));
                let socket_budget = SocketBudget { sockets: share.of(sockets).max(1), descriptor_limit };
                let (reports, ready) = (reports.clone(), ready.clone());
                let script = scripts.as_ref().map(|scripts| scripts.of_thread(thread));
                thread::Builder::new().name(format!("load-{thread}")).spawn_scoped(scope, move || {
                    host::sharpen_timers();
                    let tls = program
                        .origins
                        .iter()
                        .map(|origin| origin.tls.as_ref().map(tls::Config::client))
                        .collect();
                    let assignment = Assignment {
                        program,
                        thread,
                        threads,
                        tls,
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
            let handles: Vec<_> =
                backends.into_iter().enumerate().map(spawn).filter_map(Result::ok).collect();
            drop((ready, reports));
            while all_ready.recv().is_ok() {}

            let started = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            blank.started_at = (started + program.load.warmup).as_secs_f64();
            let clock = *signals.start.get_or_init(Clock::start);
            let mut supervisor =
                Supervisor { clock, signals, interrupt: &interrupt, threads, handles, stopped_by: None };
            let measurement = supervisor.collect(blank, nanos(program.load.warmup), &inbox, observer);
            signals.hang_up.get_or_init(|| ());
            // A thread's panic has been printed, and is in the measurement as a fault.
            supervisor.handles.into_iter().for_each(|handle| drop(handle.join()));
            scripts.iter().for_each(lua::Scripts::flush);
            measurement
        })
    }
}

fn default_threads(program: &Program, cores: u32) -> u32 {
    let free_cores = if program.is_local() { cores / 2 } else { cores };
    let easy_rate = if program.origins[0].tls.is_some() || !matches!(program.work, Work::Fixed(_)) {
        EASY_COSTLY_RATE
    } else {
        EASY_RATE
    };
    free_cores.min(match program.load.model {
        LoadModel::Open { .. } => (program.load.peak() / easy_rate).ceil() as u32,
        LoadModel::Closed => program.load.most_users().div_ceil(4),
    })
}

fn work(backend: Backend, assignment: Assignment, signals: &Signals) {
    fn on<'p>(driver: impl Driver<'p>, assignment: Assignment<'p>, signals: &Signals) {
        let mut worker = Worker::new(driver, assignment);
        worker.run(&signals.stop);
        signals.hang_up.wait();
    }
    let clock = *signals.start.wait();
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

/// Feeds the collector, and stops the run when there is reason to.
struct Supervisor<'a, 'scope> {
    clock: Clock,
    signals: &'a Signals,
    interrupt: &'a AtomicBool,
    threads: u32,
    handles: Vec<ScopedJoinHandle<'scope, ()>>,
    /// Why the supervisor itself has stopped the run.
    stopped_by: Option<EndedBy>,
}

impl Supervisor<'_, '_> {
    fn collect(
        &mut self,
        blank: Measurement,
        warmup_ends: Nanos,
        inbox: &Receiver<Report>,
        observer: &mut dyn Observer,
    ) -> Measurement {
        let mut collector = Collector::new(blank, warmup_ends);
        let (mut measuring_at, mut give_up_at) = (warmup_ends, NEVER);
        loop {
            let now = self.clock.now();
            if now >= measuring_at {
                measuring_at = NEVER;
                observer.measuring();
            }
            // A thread that has ended its load waits to hang up, so one that has finished was lost.
            let alive = self.handles.iter().filter(|handle| !handle.is_finished()).count();
            if collector.ended_threads() >= alive {
                break;
            }
            give_up_at = if collector.looks_unreachable() { give_up_at.min(now + PATIENCE) } else { NEVER };
            let reasons =
                [(now >= give_up_at, EndedBy::Unreachable), (observer.has_had_enough(), EndedBy::Rule)];
            self.stopped_by =
                self.stopped_by.or(reasons.into_iter().find_map(|(holds, by)| holds.then_some(by)));
            if self.stopped_by.is_some()
                || self.interrupt.load(Ordering::Relaxed)
                || alive < self.threads as usize
                || collector.has_fault()
            {
                self.signals.stop.store(true, Ordering::Relaxed);
            }
            match inbox.recv_timeout(GLANCE.min(Duration::from_nanos(measuring_at - now))) {
                Ok(report) => collector.take(report, observer),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        observer.load_ended();
        let mut measurement = collector.finish(observer);
        if let (EndedBy::Signal, Some(by)) = (measurement.ended_by, self.stopped_by) {
            measurement.ended_by = by;
        }
        measurement.interrupted = measurement.ended_by == EndedBy::Signal;
        measurement
    }
}
