//! One run on the workers.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::SocketAddr;
use std::rc::Rc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use plimsoll_engine::{
    Clock, Command, Coordinator, LoginProgress, Machine, Observer, Options, RunInfo, monotonic_time,
};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Fleet, Generator, Measurement, Worker};
use plimsoll_workloads::{Counters, Sessions};

use super::pool::{WorkerHandle, WorkerPool};
use super::threads::RemoteThreads;
use crate::wire::{FromWorker, HEARTBEAT_INTERVAL, Job, ToWorker};

/// How far ahead the start is scheduled, in addition to two round trips.
const START_DELAY: Duration = Duration::from_millis(60);
/// Added for each worker, since their streams share the controller's cores.
const START_DELAY_PER_WORKER: Duration = Duration::from_millis(2);
/// How long a worker may take to close its connections.
const CLOSE_TIMEOUT: Duration = Duration::from_secs(10);

/// The workers have their shards, and wait for the start. Dropping it cancels the run.
pub struct DistributedRun {
    pool: Rc<RefCell<WorkerPool>>,
    coordinator: Coordinator,
    /// The workers that have a shard, and have not yet sent `Done`.
    active: BTreeSet<usize>,
    ready: BTreeMap<usize, Ready>,
    counters: Counters,
    warmup: Duration,
    has_run: bool,
}

/// What a worker reported when it was ready.
struct Ready {
    generator: Generator,
    /// Where it will send the load.
    addresses: Vec<SocketAddr>,
    is_local: bool,
}

impl Ready {
    /// Whether the address means another machine to this worker than to the controller.
    fn is_remote_loopback(&self, address: &SocketAddr) -> bool {
        !self.is_local && address.ip().is_loopback()
    }
}

impl DistributedRun {
    pub(super) fn prepare(
        shared_pool: Rc<RefCell<WorkerPool>>,
        mut coordinator: Coordinator,
        plan: &Plan,
        engine: &Options,
        workload: &plimsoll_workloads::Options,
    ) -> Result<Self, Invalid> {
        let mut pool = shared_pool.borrow_mut();
        pool.drain_events();
        let machine = |worker: &WorkerHandle| Machine { cores: worker.cores(), is_local: worker.is_local };
        coordinator.divide(&Vec::from_iter(pool.workers.iter().map(machine)))?;
        let (plan_index, counter_values, mut active) =
            (pool.share_plan(plan), workload.counters.values(), BTreeSet::new());
        for (index, shard) in
            coordinator.shards().iter().enumerate().filter(|(_, shard)| !shard.own().is_empty())
        {
            let job = Job {
                plan: plan_index,
                load: plan.load.clone(),
                io: engine.io,
                shard: shard.clone(),
                counter_values: counter_values.clone(),
                monitored_parts: workload.monitored_parts.clone(),
                sessions: workload.sessions.as_ref().map(Sessions::id),
            };
            pool.workers[index].link.send(&ToWorker::Prepare(Box::new(job)));
            active.insert(index);
        }
        drop(pool);
        let mut run = Self {
            pool: shared_pool,
            coordinator,
            active,
            ready: BTreeMap::new(),
            counters: workload.counters.clone(),
            warmup: plan.whole_load().warmup,
            has_run: false,
        };
        run.wait_until_ready(engine).map(|()| run)
    }

    /// There is no timeout: a large plan may still be in transit, and the heartbeats show that the workers are alive.
    fn wait_until_ready(&mut self, engine: &Options) -> Result<(), Invalid> {
        let mut pool = self.pool.borrow_mut();
        loop {
            if let Some((worker, reason)) =
                pool.workers.iter().find_map(|worker| Some((worker, worker.lost.as_ref()?)))
            {
                let cause = format!("the worker {} was lost: {reason}", worker.placement.name);
                return Err(Invalid::new(cause, "check that machine, or remove it from --on"));
            }
            if self.ready.len() == self.active.len() {
                return Ok(());
            }
            if engine.interrupt.load(Ordering::Relaxed) {
                // So that `drop` does not wait for them.
                self.active.clear();
                return Err(Invalid::new("interrupted before the workers were ready", "run it again"));
            }
            match pool.receive(HEARTBEAT_INTERVAL) {
                Some((index, FromWorker::Ready(generator, addresses))) => {
                    let is_local = pool.workers[index].is_local;
                    self.ready.insert(index, Ready { generator: *generator, addresses, is_local });
                }
                Some((index, FromWorker::Rejected(invalid))) => {
                    self.active.remove(&index);
                    return Err(invalid.at(format_args!("on {}", pool.workers[index].placement.name)));
                }
                _ => {}
            }
        }
    }

    pub fn info(&self) -> RunInfo<'_> {
        self.coordinator.info()
    }

    /// Where the workers will send the load, without the loopback addresses of remote workers.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        let addresses = self.ready.values().flat_map(|ready| {
            ready.addresses.iter().copied().filter(|address| !ready.is_remote_loopback(address))
        });
        BTreeSet::from_iter(addresses).into_iter().collect()
    }

    /// Whether the target is the loopback of a worker that is not on this machine.
    pub fn targets_remote_loopback(&self) -> bool {
        self.ready
            .values()
            .any(|ready| ready.addresses.iter().any(|address| ready.is_remote_loopback(address)))
    }

    pub fn run(mut self, observer: &mut dyn Observer) -> Measurement {
        let mut pool = self.pool.borrow_mut();
        if self.info().logs_in_first() {
            self.log_in(&mut pool, observer);
        }
        let offsets: Vec<_> = pool.workers.iter().map(|worker| worker.link.offset()).collect();
        let longest_round_trip = offsets.iter().map(|offset| offset.round_trip).max().unwrap_or_default();
        let delay = START_DELAY + 2 * longest_round_trip + START_DELAY_PER_WORKER * self.active.len() as u32;
        let start = monotonic_time() + delay;
        tracing::debug!(workers = self.active.len(), ?delay, "starting the workers");
        for &index in &self.active {
            pool.workers[index].link.send(&ToWorker::Start(offsets[index].theirs(start)));
        }
        let generators = self.generators(&pool);
        let mut threads = RemoteThreads::new(&mut pool, self.coordinator.shards(), delay + self.warmup);
        let measurement = self.coordinator.run(&mut threads, Clock::starting_at(start), generators, observer);
        // A lost worker has already sent `Done`, or never will.
        self.active.retain(|index| pool.workers[*index].lost.is_none());
        self.has_run = true;
        pool.add_to_totals(&measurement.fleet);
        measurement
    }

    /// Returns when every worker's virtual users have logged in, or the logins have been cancelled.
    fn log_in(&self, pool: &mut WorkerPool, observer: &mut dyn Observer) {
        self.active.iter().for_each(|index| pool.workers[*index].link.send(&ToWorker::LogIn));
        let (mut pending, mut is_cancelled) = (self.active.clone(), false);
        let mut progress = vec![LoginProgress::default(); pool.workers.len()];
        while pending.iter().any(|index| pool.workers[*index].lost.is_none()) {
            let must_stop =
                pool.has_lost_any() || self.coordinator.is_interrupted() || observer.should_stop();
            if must_stop && !std::mem::replace(&mut is_cancelled, true) {
                pool.broadcast(&ToWorker::Command(Command::Stop));
            }
            match pool.receive(HEARTBEAT_INTERVAL) {
                Some((index, FromWorker::LoggingIn(own))) => {
                    progress[index] = own;
                    let sum = |of: fn(&LoginProgress) -> u64| progress.iter().map(of).sum();
                    observer
                        .logging_in(LoginProgress { done: sum(|it| it.done), wanted: sum(|it| it.wanted) });
                }
                Some((index, FromWorker::LoggedIn)) => {
                    progress[index].done = progress[index].wanted;
                    pending.remove(&index);
                }
                _ => {}
            }
        }
    }

    /// Describes all workers as one load generator, and each by itself, before anything is measured.
    fn generators(&self, pool: &WorkerPool) -> (Generator, Fleet) {
        let all = || self.ready.values().map(|ready| &ready.generator);
        let drivers: BTreeSet<&str> = all().map(|generator| generator.io.as_str()).collect();
        let combined = Generator {
            io: Vec::from_iter(drivers).join(" and "),
            io_fallback: all().find_map(|generator| generator.io_fallback.clone()),
            threads: self.coordinator.shards()[0].threads(),
            cores: self.active.iter().map(|index| pool.workers[*index].cores()).sum(),
            descriptor_limit: all().filter_map(|generator| generator.descriptor_limit).min(),
            ..Generator::default()
        };
        let worker = |index| match self.ready.get(&index) {
            Some(Ready { generator, .. }) => {
                Worker { threads: generator.threads, io: Some(generator.io.clone()), ..Worker::default() }
            }
            None => Worker::default(),
        };
        (combined, Fleet { workers: (0..pool.workers.len()).map(worker).collect(), incomplete: false })
    }
}

impl Drop for DistributedRun {
    /// Collects the state that the next run, and a script's `done` hook, need.
    fn drop(&mut self) {
        let (mut pool, deadline) = (self.pool.borrow_mut(), Instant::now() + CLOSE_TIMEOUT);
        self.active.iter().for_each(|index| pool.workers[*index].link.send(&ToWorker::Close));
        while self.active.iter().any(|index| pool.workers[*index].lost.is_none()) {
            match pool.receive(HEARTBEAT_INTERVAL) {
                Some((index, FromWorker::Done(counter_values, state))) => {
                    self.active.remove(&index);
                    self.counters.advance_to(&counter_values);
                    self.coordinator.import_state(&state);
                }
                Some((index, FromWorker::Rejected(_))) => drop(self.active.remove(&index)),
                None if Instant::now() > deadline => {
                    let reason = format!("it had not finished {} s after the run", CLOSE_TIMEOUT.as_secs());
                    self.active.iter().for_each(|index| pool.evict(*index, &reason));
                }
                _ => {}
            }
        }
        // The run's metrics are complete, but a script's `done` hook will lack these workers' threads.
        for worker in self.active.iter().map(|index| &pool.workers[*index]).filter(|_| self.has_run) {
            let (name, reason) = (&worker.placement.name, worker.lost.as_deref().unwrap_or_default());
            (pool.note)(&format!("the worker {name} was lost after its last report: {reason}"));
        }
    }
}
