//! One run of the workers.

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use plimsoll_engine::{
    Clock, Command, Coordinator, LoginProgress, Machine, Observer, Options, RunInfo, monotonic_time,
};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_model::result::{Fleet, Generator, Measurement, Worker};
use plimsoll_workloads::{Counters, Sessions};

use super::Controller;
use super::crew::Workers;
use super::staff::{Member, WorkerPool};
use crate::wire::{BEAT, News, Order, Task};

/// How long before the start the workers are told of it, beyond two round trips.
const NOTICE: Duration = Duration::from_millis(60);
/// The same for each worker, since their streams share the controller's cores.
const NOTICE_EACH: Duration = Duration::from_millis(2);
/// How long a worker may take to close its connections.
const HANGING_UP: Duration = Duration::from_secs(10);

/// The workers have their portions and wait for the start. Dropping it calls the run off.
pub struct DistributedRun {
    controller: Controller,
    coordinator: Coordinator,
    /// The workers that have a portion and have not yet said that they are done with it.
    engaged: BTreeSet<usize>,
    /// For each worker that has a portion.
    generators: Vec<Option<Generator>>,
    addresses: BTreeSet<SocketAddr>,
    goes_to_far_loopback: bool,
    counters: Counters,
    warmup: Duration,
    has_run: bool,
}

impl DistributedRun {
    pub(super) fn prepare(
        controller: Controller,
        mut coordinator: Coordinator,
        plan: &Plan,
        engine: &Options,
        options: &plimsoll_workloads::Options,
    ) -> Result<Self, Invalid> {
        let mut staff = controller.staff();
        staff.catch_up();
        let machine = |member: &Member| Machine { cores: member.cores(), is_local: member.is_near };
        coordinator.divide(&Vec::from_iter(staff.members.iter().map(machine)))?;
        let (number, marks, mut engaged) = (staff.teach(plan), options.counters.marks(), BTreeSet::new());
        for (worker, portion) in
            coordinator.shards().iter().enumerate().filter(|(_, it)| !it.own().is_empty())
        {
            let (load, portion, marks) = (plan.load.clone(), portion.clone(), marks.clone());
            let (monitored_parts, sessions) =
                (options.monitored_parts.clone(), options.sessions.as_ref().map(Sessions::id));
            let task = Task { plan: number, load, io: engine.io, portion, marks, monitored_parts, sessions };
            staff.members[worker].link.order(&Order::Prepare(Box::new(task)));
            engaged.insert(worker);
        }
        let generators = vec![None; staff.members.len()];
        drop(staff);
        let (counters, warmup) = (options.counters.clone(), plan.whole_load().warmup);
        let (addresses, goes_to_far_loopback, has_run) = Default::default();
        let mut mission = Self {
            controller,
            coordinator,
            engaged,
            generators,
            addresses,
            goes_to_far_loopback,
            counters,
            warmup,
            has_run,
        };
        mission.wait_until_ready(engine).map(|()| mission)
    }

    /// There is no limit on the time: a large plan may be on its way, and the workers are heard from all the while.
    fn wait_until_ready(&mut self, options: &Options) -> Result<(), Invalid> {
        let (mut staff, mut awaited) = (self.controller.staff(), self.engaged.len());
        loop {
            if let Some((member, how)) =
                staff.members.iter().find_map(|member| Some((member, member.lost.as_ref()?)))
            {
                let cause = format!("the worker {} was lost: {how}", member.post.name);
                return Err(Invalid::new(cause, "see to that machine, or leave it out"));
            }
            if awaited == 0 {
                return Ok(());
            }
            if options.interrupt.load(Ordering::Relaxed) {
                // They are not waited for a second time.
                self.engaged.clear();
                return Err(Invalid::new("interrupted before the workers were ready", "run it again"));
            }
            match staff.hear(BEAT) {
                Some((worker, News::Ready(generator, addresses))) => {
                    let is_far = !staff.members[worker].is_near;
                    let (theirs, ours): (Vec<_>, _) =
                        addresses.into_iter().partition(|address| is_far && address.ip().is_loopback());
                    self.goes_to_far_loopback |= !theirs.is_empty();
                    self.addresses.extend(ours);
                    self.generators[worker] = Some(*generator);
                    awaited -= 1;
                }
                Some((worker, News::Refused(invalid))) => {
                    self.engaged.remove(&worker);
                    return Err(invalid.at(format_args!("on {}", staff.members[worker].post.name)));
                }
                _ => {}
            }
        }
    }

    pub fn info(&self) -> RunInfo<'_> {
        self.coordinator.info()
    }

    /// Where the workers will send the load, as far as that means the same here.
    pub fn addresses(&self) -> Vec<SocketAddr> {
        self.addresses.iter().copied().collect()
    }

    /// Whether the target is the loopback of a worker that is not on this machine.
    pub fn goes_to_far_loopback(&self) -> bool {
        self.goes_to_far_loopback
    }

    pub fn run(mut self, observer: &mut dyn Observer) -> Measurement {
        let mut staff = self.controller.staff();
        if self.info().logs_in_first() {
            self.log_in(&mut staff, observer);
        }
        let offsets: Vec<_> = staff.members.iter().map(|member| member.link.offset()).collect();
        let farthest = offsets.iter().map(|offset| offset.round_trip).max().unwrap_or_default();
        let notice = NOTICE + 2 * farthest + NOTICE_EACH * self.engaged.len() as u32;
        let start = monotonic_time() + notice;
        for &worker in &self.engaged {
            staff.members[worker].link.order(&Order::Start(offsets[worker].theirs(start)));
        }
        let blank = self.blank(&staff);
        let mut crew = Workers::new(&mut staff, self.coordinator.shards(), notice + self.warmup);
        let run = self.coordinator.run(&mut crew, Clock::starting_at(start), blank, observer);
        // Those that left have said that they are done, or never will.
        self.engaged.retain(|worker| staff.members[*worker].lost.is_none());
        self.has_run = true;
        self.controller.0.totals.borrow_mut().add(&run.fleet);
        run
    }

    /// Returns when every worker's users have logged in, or that has been called off.
    fn log_in(&self, staff: &mut WorkerPool, observer: &mut dyn Observer) {
        self.engaged.iter().for_each(|worker| staff.members[*worker].link.order(&Order::LogIn));
        let (mut awaited, mut is_called_off) = (self.engaged.clone(), false);
        let mut progress = vec![LoginProgress::default(); staff.members.len()];
        while awaited.iter().any(|worker| staff.members[*worker].lost.is_none()) {
            let is_short = staff.members.iter().any(|member| member.lost.is_some());
            let must_stop = is_short || self.coordinator.is_interrupted() || observer.has_had_enough();
            if must_stop && !std::mem::replace(&mut is_called_off, true) {
                staff.tell_all(&Order::Command(Command::Stop));
            }
            match staff.hear(BEAT) {
                Some((worker, News::LoggingIn(own))) => {
                    progress[worker] = own;
                    let sum = |of: fn(&LoginProgress) -> u64| progress.iter().map(of).sum();
                    observer
                        .logging_in(LoginProgress { done: sum(|it| it.done), wanted: sum(|it| it.wanted) });
                }
                Some((worker, News::LoggedIn)) => {
                    progress[worker].done = progress[worker].wanted;
                    awaited.remove(&worker);
                }
                _ => {}
            }
        }
    }

    /// All the workers as one generator, and each by itself.
    fn blank(&self, staff: &WorkerPool) -> (Generator, Fleet) {
        let all = || self.generators.iter().flatten();
        let ios: BTreeSet<&str> = all().map(|generator| generator.io.as_str()).collect();
        let whole = Generator {
            io: Vec::from_iter(ios).join(" and "),
            io_fallback: all().find_map(|generator| generator.io_fallback.clone()),
            threads: self.coordinator.shards()[0].threads(),
            cores: self.engaged.iter().map(|worker| staff.members[*worker].cores()).sum(),
            descriptor_limit: all().filter_map(|generator| generator.descriptor_limit).min(),
            ..Generator::default()
        };
        let worker = |generator: &Option<Generator>| Worker {
            threads: generator.as_ref().map_or(0, |generator| generator.threads),
            io: generator.as_ref().map(|generator| generator.io.clone()),
            ..Worker::default()
        };
        (whole, Fleet { workers: self.generators.iter().map(worker).collect(), incomplete: false })
    }
}

impl Drop for DistributedRun {
    /// Takes back what the next run, and a script's `done`, must know.
    fn drop(&mut self) {
        let (mut staff, deadline) = (self.controller.staff(), Instant::now() + HANGING_UP);
        self.engaged.iter().for_each(|worker| staff.members[*worker].link.order(&Order::HangUp));
        while self.engaged.iter().any(|worker| staff.members[*worker].lost.is_none()) {
            match staff.hear(BEAT) {
                Some((worker, News::Done(marks, state))) => {
                    self.engaged.remove(&worker);
                    self.counters.advance_to(&marks);
                    self.coordinator.import_state(&state);
                }
                Some((worker, News::Refused(_))) => drop(self.engaged.remove(&worker)),
                None if Instant::now() > deadline => {
                    let reason = format!("it had not finished {} s after the run", HANGING_UP.as_secs());
                    self.engaged.iter().for_each(|worker| staff.dismiss(*worker, reason.clone()));
                }
                _ => {}
            }
        }
        // The run's figures are whole, but a script's `done` will lack these workers' threads.
        for Member { post, lost, .. } in
            self.engaged.iter().map(|worker| &staff.members[*worker]).filter(|_| self.has_run)
        {
            let how = lost.as_deref().unwrap_or_default();
            (self.controller.0.surroundings.note)(&format!(
                "the worker {} was lost after its last report: {how}",
                post.name
            ));
        }
    }
}
