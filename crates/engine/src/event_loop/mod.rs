//! One thread's event loop. It shares nothing while it runs, and it knows no workload and no protocol.
//!
//! The loop keeps the time: it sleeps, reports each second, and ends the run. In each turn the [`dispatcher`] starts
//! what is due, and the pool reports each request's end to [`outcomes`].

mod dispatcher;
mod outcomes;

use std::mem;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use dispatcher::Dispatcher;
use outcomes::Outcomes;
use plimsoll_model::plan::LoadModel;
use plimsoll_model::result::EndedBy;

use crate::clock::{MILLISECOND, NEVER, Nanos};
use crate::config::Config;
use crate::driver::Driver;
use crate::executor::Executor;
use crate::host::CpuMeter;
use crate::pool::{Pool, Router, SocketBudget};
use crate::recorder::{Recorder, Reporter, Samples};
use crate::report::{FinalReport, Gauges, Interval, LoggedIn, Report, negotiated};
use crate::workload::{Stop, Workload};

/// The longest sleep: how soon a signal is noticed, and a ramp's next users are started.
const TICK: Nanos = 20 * MILLISECOND;

/// What a thread is given before the load begins.
pub(crate) struct Assignment<'p> {
    pub config: &'p Config,
    /// Its number, among all the threads of the run.
    pub thread: usize,
    pub executor: Executor<'p>,
    /// They are made early, since setting TLS up takes time that no request should pay for.
    pub routers: Vec<Router<'p>>,
    pub socket_budget: SocketBudget,
    pub cpu: Option<CpuMeter>,
    pub reports: Sender<Report>,
}

impl<'p> Assignment<'p> {
    pub fn new(
        config: &'p Config,
        thread: usize,
        executor: Executor<'p>,
        socket_budget: SocketBudget,
        reports: Sender<Report>,
    ) -> Self {
        let routers = config.origins.iter().map(|origin| Router::new(origin, thread)).collect();
        Self { config, thread, executor, routers, socket_budget, cpu: None, reports }
    }
}

pub(crate) struct EventLoop<'p, D, W: Workload<'p>> {
    dispatcher: Dispatcher<'p, D, W>,
    reporter: Reporter,
    has_reported_stop: bool,
}

impl<'p, D: Driver<'p>, W: Workload<'p>> EventLoop<'p, D, W> {
    pub fn new(driver: D, workload: W, assignment: Assignment<'p>) -> Self {
        let Assignment { config, thread, executor, routers, socket_budget, cpu, reports } = assignment;
        let is_open_model = config.loads.iter().any(|one| one.load.model != LoadModel::Closed);
        let recorder = Recorder::new(reports, config.warmup_ends(), is_open_model);
        let outcomes = Outcomes { workload, executor, recorder, samples: Samples::new(config.sampling) };
        let pool = Pool::new(driver, routers, socket_budget);
        let (dispatcher, reporter) =
            (Dispatcher { config, pool, outcomes }, Reporter::new(config, thread, cpu));
        Self { dispatcher, reporter, has_reported_stop: false }
    }

    /// Sends the load until it ends or `stop` is set. The connections stay open until this is dropped.
    pub fn run(&mut self, stop: &AtomicBool) {
        // A worker may be told of the start only after it.
        let (ends, mut expected, mut tick) = (self.reporter.run_ends, 0, 0);
        let (by, fault) = loop {
            let woke = self.dispatcher.now();
            self.reporter.note_wake_up(expected, woke, &mut self.dispatcher.outcomes.recorder.gaps);
            if woke >= self.reporter.second_ends() {
                self.report_seconds(woke.min(ends));
            }
            if woke >= ends {
                break (EndedBy::Time, None);
            }
            if stop.load(Ordering::Relaxed) {
                break (EndedBy::Signal, None);
            }
            if woke >= tick {
                tick = woke + TICK;
                self.on_tick(woke);
                let Outcomes { executor, workload, .. } = &mut self.dispatcher.outcomes;
                executor.follow_ramps(&mut |number| workload.add_user(number), woke);
            }
            let now = self.dispatcher.turn(ends);
            if let Err(fault) = self.stop_if_asked(now) {
                break (EndedBy::Fault, Some(fault));
            }
            if let Some(by) = self.dispatcher.outcomes.executor.finished(now).filter(|_| now < ends) {
                break (by, None);
            }
            let deadline =
                self.dispatcher.next_timeout(now).min(self.reporter.second_ends()).min(tick).min(ends);
            if let Err(error) = self.dispatcher.pool.driver.wait(deadline) {
                break (EndedBy::Fault, Some(format!("waiting for the network failed: {error}")));
            }
            expected = deadline.max(woke);
        };
        self.finish(by, fault);
    }

    /// Runs users who belong to no load. After each turn, `control` names those who are to start, or ends the loop.
    pub fn run_logins(
        mut self,
        mut control: impl FnMut(&mut W, Nanos) -> ControlFlow<(), Vec<u32>>,
    ) -> LoggedIn {
        let dispatcher = &mut self.dispatcher;
        loop {
            let now = dispatcher.turn(NEVER);
            let ControlFlow::Continue(users) = control(&mut dispatcher.outcomes.workload, now) else { break };
            users.into_iter().for_each(|user| dispatcher.outcomes.executor.start_without_load(user));
            // The load meets the same error, and reports it.
            if dispatcher.pool.driver.wait(dispatcher.next_timeout(now).min(now + TICK)).is_err() {
                break;
            }
        }
        let end = dispatcher.now();
        dispatcher.leave_unfinished(end);
        let Outcomes { recorder, workload, .. } = &mut dispatcher.outcomes;
        let mut once = mem::take(&mut recorder.logins);
        for traffic in [&recorder.warmup, &recorder.measured] {
            once.connections += traffic.connections;
            once.bytes += traffic.bytes;
        }
        LoggedIn { once, metrics: workload.take_metrics(Some(end)) }
    }

    fn on_tick(&mut self, now: Nanos) {
        let Outcomes { executor, recorder, samples, .. } = &mut self.dispatcher.outcomes;
        executor.update_schedule(recorder, now);
        samples.take_report().into_iter().for_each(|report| recorder.report(report));
    }

    /// Ends every load if the workload has asked for that, and returns its fault if it has one.
    #[inline]
    fn stop_if_asked(&mut self, now: Nanos) -> Result<(), String> {
        let Outcomes { executor, recorder, workload, .. } = &mut self.dispatcher.outcomes;
        match workload.poll_stop() {
            None => return Ok(()),
            Some(Stop::Fault(fault)) => return Err(fault),
            Some(Stop::Run) if !mem::replace(&mut self.has_reported_stop, true) => {
                recorder.report(Report::Stopped)
            }
            Some(Stop::Run | Stop::Thread) => {}
        }
        executor.stop(now);
        Ok(())
    }

    fn report_seconds(&mut self, now: Nanos) {
        while self.reporter.second_has_ended(now) {
            if self.reporter.second.is_none() {
                self.reporter.next_second();
            } else {
                let interval = self.take_interval(self.reporter.second_ends(), None);
                self.dispatcher.outcomes.recorder.report(Report::Second(Box::new(interval)));
            }
        }
    }

    /// The second that ends `at` this time, which may be the thread's `end`.
    fn take_interval(&mut self, at: Nanos, end: Option<Nanos>) -> Interval {
        let Outcomes { executor, recorder, workload, .. } = &mut self.dispatcher.outcomes;
        let gauges = Gauges {
            in_flight: recorder.in_flight,
            backlog: executor.backlog(at),
            connections: recorder.connections,
            users: executor.take_peak_users(at),
        };
        let (thread, index) = (self.reporter.thread, self.reporter.second.unwrap_or(0));
        let (cpu, (stats, gaps)) = (self.reporter.next_second(), recorder.take_second());
        let (monitored, metrics) = (workload.take_monitored(), workload.take_metrics(end));
        Interval { thread, index, stats, monitored, metrics, gauges, gaps, cpu }
    }

    fn finish(&mut self, by: EndedBy, fault: Option<String>) {
        let at = self.dispatcher.now().min(self.reporter.run_ends);
        self.on_tick(at);
        self.report_seconds(at.saturating_sub(1));
        self.dispatcher.leave_unfinished(at);
        let Outcomes { executor, recorder, .. } = &mut self.dispatcher.outcomes;
        executor.record_unsent(recorder, at);
        let last = self.take_interval(at, Some(at));
        let Dispatcher { pool, outcomes: Outcomes { recorder, .. }, .. } = &mut self.dispatcher;
        let ending = FinalReport {
            at,
            by,
            fault,
            last,
            warmup: mem::take(&mut recorder.warmup),
            once: mem::take(&mut recorder.logins),
            last_response: recorder.last_response.unwrap_or(0),
            unanswered_since: recorder.unanswered_since,
            stalled: self.reporter.stalled,
            longest_stall: self.reporter.longest_stall,
            negotiated: negotiated::of_thread(
                pool.addresses_used(),
                pool.labels().clone(),
                recorder.tls.take(),
            ),
        };
        recorder.report(Report::Ended(Box::new(ending)));
    }
}
