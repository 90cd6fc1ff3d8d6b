//! The thread that samples one machine for one run.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use plimsoll_model::result::{Host, Lost};
use serde::{Deserialize, Serialize};

use crate::machine::thread_cpu_time;
use crate::overview::{Overview, Snapshot};
use crate::probe::Generator;
use crate::recording::Recording;
use crate::schedule::{Budget, Pace, Schedule};
use crate::topology::backends::BackendSearch;
use crate::topology::{Refresh, Topology, restarts};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Command {
    /// The warm-up is over: discard what was recorded.
    Restart,
    End,
}

/// The handle of a sampling thread.
pub struct Sampler {
    commands: Sender<Command>,
    latest: Arc<Mutex<Option<Snapshot>>>,
    thread: io::Result<JoinHandle<Outcome>>,
}

#[derive(Default)]
pub struct Outcome {
    recording: Option<Recording>,
    /// Why the connection was lost, or why there is no first or last reading.
    pub error: Option<io::Error>,
    /// The CPU time of the sampling thread.
    pub cpu_time: Duration,
}

impl Sampler {
    /// The thread holds the lock on `topology` until it ends. It drops `ready` when it has taken the first readings.
    pub fn start(topology: Arc<Mutex<Topology>>, generator: Generator, ready: Sender<()>) -> Self {
        let ((commands, received), latest) = (channel(), Arc::new(Mutex::default()));
        let shared = Arc::clone(&latest);
        let thread = thread::Builder::new().name("watch".to_owned()).spawn(move || {
            let (topology, search) = (&mut lock(&topology), BackendSearch::start());
            let mut sampling = Sampling { topology, search, generator, commands: received, latest: shared };
            let mut recording = None;
            let error = sampling.run(&mut recording, ready).err();
            Outcome { recording, error, cpu_time: thread_cpu_time() }
        });
        Self { commands, latest, thread }
    }

    /// Does not wait for the thread.
    pub fn send(&self, command: Command) {
        // If the thread has ended, `join` says why.
        let _ = self.commands.send(command);
    }

    /// The machine as of the last interval.
    pub fn latest(&self) -> Option<Snapshot> {
        lock(&self.latest).clone()
    }

    pub fn join(self) -> Outcome {
        let panicked = |_| io::Error::other("the sampling thread panicked");
        let joined = self.thread.and_then(|thread| thread.join().map_err(panicked));
        joined.unwrap_or_else(|error| Outcome { error: Some(error), ..Outcome::default() })
    }
}

impl Outcome {
    /// The saved host. A lost connection moves from `error` into it.
    pub fn take_host(&mut self, topology: &Topology, generator_connections: Option<u64>) -> Host {
        let mut host = match self.recording.take() {
            Some(recording) => recording.host(topology, generator_connections),
            None => Host {
                name: topology.machine.name().to_owned(),
                runs_generator: !topology.machine.is_named(),
                ..Host::default()
            },
        };
        let lost = self.error.take_if(|error| is_connection_lost(error));
        host.lost = lost.map(|error| Lost { at: host.seconds, reason: error.to_string() });
        host
    }
}

/// The state of the thread itself.
struct Sampling<'a> {
    topology: &'a mut Topology,
    search: BackendSearch,
    generator: Generator,
    commands: Receiver<Command>,
    latest: Arc<Mutex<Option<Snapshot>>>,
}

impl Sampling<'_> {
    /// The recording is kept in `slot`, so that it survives an error.
    fn run(&mut self, slot: &mut Option<Recording>, ready: Sender<()>) -> io::Result<()> {
        restarts::update_between_runs(self.topology)?;
        let recording = slot.insert(Recording::start(self.topology, &mut self.search, self.generator)?);
        drop(ready);
        // The first readings took some time, and the load starts only now.
        self.search = BackendSearch::start();
        let mut schedule = Schedule::new(self.topology.machine.is_local());
        // Each sample is also charged for the sleep before it, which is much of the cost of a cheap one.
        let mut charged = self.topology.machine.cpu_cost();
        loop {
            schedule.add(recording.budgets());
            let (budget, due) = schedule.next();
            match self.commands.recv_timeout(due.saturating_sub(self.search.load_age())) {
                Err(RecvTimeoutError::Timeout) => {
                    let began = self.search.load_age();
                    let pace = self.sample(recording, budget)?;
                    let total = self.topology.machine.cpu_cost();
                    schedule.charge(budget, began, total.saturating_sub(charged), pace);
                    charged = total;
                }
                Ok(Command::Restart) => {
                    *recording = with_retries(|| {
                        self.topology.refresh_processes(Refresh::All)?;
                        Recording::start(self.topology, &mut self.search, self.generator)
                    })?;
                    *lock(&self.latest) = None;
                    charged = self.topology.machine.cpu_cost();
                    schedule.restart(self.search.load_age());
                }
                Ok(Command::End) | Err(RecvTimeoutError::Disconnected) => {
                    return with_retries(|| recording.finish(self.topology, &mut self.search));
                }
            }
        }
    }

    /// Fails only if the connection is lost. Other errors are transient, as when the load has used every descriptor.
    fn sample(&mut self, recording: &mut Recording, budget: Budget) -> io::Result<Pace> {
        let Self { topology, search, latest, .. } = self;
        let sampled = match budget == Budget::INTERVAL {
            true => recording.end_interval(topology, search, Refresh::Watched).map(|()| {
                let host = recording.host(topology, None);
                *lock(latest) = Some(Snapshot { host, overview: Overview::of(topology) });
                Pace::Budgeted
            }),
            false => recording.sample(topology, search, budget),
        };
        match sampled.and_then(|pace| recording.track_new(topology, search).map(|()| pace)) {
            Err(error) if !is_connection_lost(&error) => {
                tracing::debug!(machine = topology.machine.name(), probes = budget.name, %error, "skipped a sample");
                Ok(Pace::Budgeted)
            }
            outcome => outcome,
        }
    }
}

fn is_connection_lost(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// The first and last readings cannot be skipped, so they wait briefly for a descriptor to become free.
fn with_retries<T>(mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..20 {
        match read() {
            Err(error) if !is_connection_lost(&error) => thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
    read()
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
