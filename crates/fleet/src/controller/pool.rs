//! The workers of one command, from their launch until it exits.

use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};

use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Fleet, Worker};
use plimsoll_model::{Invalid, show};

use super::link::{Event, Link};
use crate::host::WorkerHost;
use crate::launch::{self, LaunchOptions, Launched, Placement};
use crate::wire::{FromWorker, Hello, ToWorker, frame};

/// How long workers get to exit after their input is closed.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);

pub(super) struct WorkerHandle {
    pub placement: Placement,
    pub link: Link,
    /// Why it was lost. It may still be sending its last reports.
    pub lost: Option<String>,
    /// No more messages will be accepted from it.
    pub is_closed: bool,
    /// Its loopback is the controller's.
    pub is_local: bool,
}

impl WorkerHandle {
    pub fn cores(&self) -> u32 {
        self.placement.cores_of(self.link.hello.cores)
    }

    fn mark_lost(&mut self, reason: &str) {
        let reason = self.lost.get_or_insert_with(|| show::printable(reason));
        tracing::debug!(worker = self.placement.name, %reason, "lost a worker");
    }

    fn close(&mut self) {
        self.is_closed = true;
        self.link.close();
    }
}

pub(super) struct WorkerPool {
    pub workers: Vec<WorkerHandle>,
    /// Shows the user a note.
    pub note: fn(&str),
    events: Receiver<(usize, Event)>,
    plans_sent: Vec<Plan>,
    totals: Fleet,
    /// They are deleted when dropped, which is after the workers' input has been closed.
    _kubernetes_jobs: Vec<launch::Job>,
}

impl WorkerPool {
    pub fn launch(hosts: &[WorkerHost], options: &LaunchOptions) -> Result<Self, Invalid> {
        let (sender, events) = mpsc::channel();
        let open = |index, connection| Link::open(index, connection, sender.clone());
        let Launched { workers, jobs } = launch::all(hosts, options, &open)?;
        let our_network = Hello::of_this_process().network;
        let handle = |(placement, link): (Placement, Link)| {
            link.process.forward_stderr(&placement.name, options.print);
            let is_local = placement.is_child || (our_network.is_some() && link.hello.network == our_network);
            WorkerHandle { placement, link, lost: None, is_closed: false, is_local }
        };
        let pool = Self {
            workers: workers.into_iter().map(handle).collect(),
            note: options.note,
            events,
            plans_sent: Vec::new(),
            totals: Fleet::default(),
            _kubernetes_jobs: jobs,
        };
        if !options.files.is_empty() {
            pool.broadcast(&ToWorker::Files(options.files.clone()));
        }
        Ok(pool)
    }

    pub fn broadcast(&self, message: &ToWorker) {
        let frame = Arc::new(frame::encode(message));
        self.workers.iter().for_each(|worker| worker.link.send_frame(&frame));
    }

    /// Sends the plan unless the workers have one that differs only in its load. Returns its index.
    pub fn share_plan(&mut self, plan: &Plan) -> usize {
        let is_same = |sent: &Plan| sent.work == plan.work && sent.transport == plan.transport;
        self.plans_sent.iter().position(is_same).unwrap_or_else(|| {
            self.broadcast(&ToWorker::Plan(Box::new(plan.clone())));
            self.plans_sent.push(plan.clone());
            self.plans_sent.len() - 1
        })
    }

    /// The next message, with the index of its worker. The loss of a worker is recorded here, and gives `None`.
    pub fn receive(&mut self, timeout: Duration) -> Option<(usize, FromWorker)> {
        let (index, event) = self.events.recv_timeout(timeout).ok()?;
        self.handle(index, event)
    }

    /// Records which workers have been lost since the last run.
    pub fn drain_events(&mut self) {
        while let Ok((index, event)) = self.events.try_recv() {
            self.handle(index, event);
        }
    }

    fn handle(&mut self, index: usize, event: Event) -> Option<(usize, FromWorker)> {
        let worker = &mut self.workers[index];
        match event {
            _ if worker.is_closed => {}
            Event::Message(FromWorker::Stopping(reason)) | Event::Disconnected(reason) => {
                worker.mark_lost(&reason)
            }
            Event::Message(message) => return Some((index, message)),
            Event::Exited(detail) => {
                if let Some((reason, detail)) = worker.lost.as_mut().zip(detail) {
                    *reason += &format!(" ({})", show::printable(&detail));
                }
                worker.close();
            }
        }
        None
    }

    /// Treats a worker as lost although it is still connected.
    pub fn evict(&mut self, index: usize, reason: &str) {
        self.workers[index].mark_lost(reason);
        self.workers[index].close();
    }

    pub fn has_lost_any(&self) -> bool {
        self.workers.iter().any(|worker| worker.lost.is_some())
    }

    pub fn add_to_totals(&mut self, run: &Fleet) {
        self.totals.add(run);
    }

    pub fn totals(&self) -> Fleet {
        let mut totals = self.totals.clone();
        totals.workers.resize(self.workers.len(), Worker::default());
        self.describe(&mut totals.workers);
        totals.incomplete = self.has_lost_any();
        totals
    }

    /// Fills in each worker's identity, and the state of its link.
    pub fn describe(&self, saved: &mut [Worker]) {
        for (saved, worker) in saved.iter_mut().zip(&self.workers) {
            let offset = worker.link.offset();
            *saved = Worker {
                name: worker.placement.name.clone(),
                is_local: worker.is_local,
                node: worker.placement.node.clone(),
                cores: worker.cores(),
                clock_offset_ms: Some(offset.wall_ms()),
                round_trip_ms: Some(offset.round_trip.as_micros() as f64 / 1e3),
                lost: worker.lost.clone(),
                ..std::mem::take(saved)
            };
        }
    }
}

impl Drop for WorkerPool {
    fn drop(&mut self) {
        // Without a receiver, the links' threads do not look up why their workers exited.
        self.events = mpsc::channel().1;
        self.workers.iter_mut().for_each(WorkerHandle::close);
        let deadline = Instant::now() + EXIT_TIMEOUT;
        for worker in &self.workers {
            worker.link.process.wait_or_kill(deadline);
        }
    }
}
