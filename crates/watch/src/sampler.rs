//! The thread that watches one machine for one run.

use std::io;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use plimsoll_model::result::{Host, Lost};

use crate::recording::Recording;
use crate::recording::host::Hardware;
use crate::schedule::{SamplingTask, Schedule};
use crate::topology::Topology;
use crate::topology::back_ends::Search;

/// A back end that has not shown itself by then is left to the slower looks.
const GLANCING: Duration = Duration::from_secs(3);

/// One watched machine, from run to run.
pub struct Post {
    pub topology: Topology,
    pub hardware: Hardware,
    /// Tells whether two machines are really one.
    pub boot_id: String,
}

pub enum Order {
    /// The warm-up is over: forget what was recorded.
    Restart,
    End,
}

/// The machine as of the latest pulse, for other threads to read without waiting for a reading.
#[derive(Clone, Default)]
pub struct Latest(Arc<Mutex<Option<Host>>>);

impl Latest {
    pub fn get(&self) -> Option<Host> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn set(&self, host: Option<Host>) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = host;
    }
}

#[derive(Default)]
pub struct Sampled {
    recording: Option<Recording>,
    /// Why the link was lost, or why there was no first or last reading.
    pub failure: Option<io::Error>,
}

impl Sampled {
    pub fn failed(error: io::Error) -> Self {
        Self { recording: None, failure: Some(error) }
    }
}

impl Post {
    pub fn new(topology: Topology) -> io::Result<Self> {
        let [boot_id] = topology.machine.read_each(["/proc/sys/kernel/random/boot_id".to_owned()])?;
        Ok(Self { hardware: Hardware::of(&topology.machine)?, topology, boot_id })
    }

    /// Records until it is told to end. `ready` is dropped when the first readings have been taken.
    pub fn sample(
        &mut self,
        by_command: bool,
        ready: Sender<()>,
        orders: &Receiver<Order>,
        latest: &Latest,
    ) -> Sampled {
        let mut sampled = Sampled::default();
        let begun = self
            .topology
            .renew()
            .and_then(|()| Recording::begin(&mut self.topology, self.hardware.clone(), by_command));
        drop(ready);
        sampled.failure = begun
            .and_then(|recording| {
                self.follow(sampled.recording.insert(recording), by_command, orders, latest)
            })
            .err();
        sampled
    }

    fn follow(
        &mut self,
        recording: &mut Recording,
        by_command: bool,
        orders: &Receiver<Order>,
        latest: &Latest,
    ) -> io::Result<()> {
        let Self { topology, hardware, .. } = self;
        let load_began = Instant::now();
        let mut schedule = Schedule::new(topology.machine.is_local());
        let mut search = Search::default();
        // Each reading also pays for the sleep before it, which for the cheap ones is much of their cost.
        let mut paid = topology.machine.cost();
        loop {
            let (chore, due) = schedule.next();
            match orders.recv_timeout(due.saturating_sub(load_began.elapsed())) {
                Err(RecvTimeoutError::Timeout) => {}
                Ok(Order::Restart) => {
                    *recording = patiently(|| {
                        topology.count(true)?;
                        Recording::begin(topology, hardware.clone(), by_command)
                    })?;
                    latest.set(None);
                    paid = topology.machine.cost();
                    schedule.restart(load_began.elapsed());
                    continue;
                }
                Ok(Order::End) | Err(RecvTimeoutError::Disconnected) => {
                    return patiently(|| recording.close(topology));
                }
            }
            let age = load_began.elapsed();
            let mut is_free = false;
            let outcome = match chore {
                SamplingTask::Pulse => recording
                    .pulse(topology, false)
                    .map(|()| latest.set(Some(recording.host(topology, None)))),
                SamplingTask::Queues => recording.read_queues(topology),
                SamplingTask::States => recording.read_states(topology),
                SamplingTask::Counters => recording.read_counters(topology),
                SamplingTask::Descriptors => recording.read_descriptors(topology),
                SamplingTask::Memory => recording.read_memory(topology),
                SamplingTask::Look => search.look(topology, age.as_secs_f64(), by_command).map(|look| {
                    is_free = look.has_lead;
                    recording.note_look(look);
                }),
                SamplingTask::Glance => search.glance(topology).map(|any_left| {
                    if !any_left || age > GLANCING {
                        schedule.drop(chore);
                    }
                }),
            };
            // Any other failure passes, as when the load has taken every descriptor: that reading is skipped.
            match outcome.and_then(|()| recording.take_on(topology, false)) {
                Err(error) if is_lost(&error) => return Err(error),
                _ => {}
            }
            let cost = topology.machine.cost();
            let spent = cost.saturating_sub(std::mem::replace(&mut paid, cost));
            schedule.done(chore, age, if is_free { Duration::ZERO } else { spent });
        }
    }

    /// `opened` is the count of connections that the generator made, if it keeps one.
    pub fn summarise(&self, sampled: &mut Sampled, opened: Option<u64>) -> Host {
        let machine = &self.topology.machine;
        let unread = || Host {
            name: machine.name().to_owned(),
            runs_generator: machine.is_local(),
            ..Host::default()
        };
        let mut host =
            sampled.recording.take().map_or_else(unread, |recording| recording.host(&self.topology, opened));
        host.lost = sampled
            .failure
            .take_if(|error| is_lost(error))
            .map(|error| Lost { at: host.seconds, reason: error.to_string() });
        host
    }
}

fn is_lost(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::BrokenPipe
}

/// The first and last readings cannot be skipped, so they wait a little for a descriptor to come free.
fn patiently<T>(mut read: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    for _ in 0..20 {
        match read() {
            Err(error) if !is_lost(&error) => std::thread::sleep(Duration::from_millis(10)),
            outcome => return outcome,
        }
    }
    read()
}
