//! One thread's event loop. It owns its users, connections, timers and figures, and shares nothing while it runs.
//!
//! A [`crowd`] decides when iterations begin, and [`users`] begin them, through [`visiting`] if they follow a script.
//! [`sending`] puts each [`exchange`] on a [`connection`], and [`receiving`] sees it to its end by [`http1`] or [`http2`],
//! where it is entered in the [`books`]. Before all that, users with `once` steps make their [`logins`].

mod books;
mod connection;
mod course;
mod crowd;
mod exchange;
mod failure;
mod http1;
mod http2;
mod linger;
mod logins;
mod receiving;
mod router;
mod sending;
#[cfg(test)]
mod tests;
mod timers;
mod users;
mod visiting;

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::Sender;

use books::Books;
use connection::{Connection, Stage};
use crowd::Crowd;
use linger::Lingerers;
pub use logins::LoginProgress;
pub(crate) use logins::log_in;
use plimsoll_model::plan::LoadModel;
use plimsoll_model::result::EndedBy;
use plimsoll_proto::http1::HeadReader;
use plimsoll_proto::tls;
use plimsoll_scenario::VirtualUsers;
use router::Router;
use timers::{Timer, Timers};
use users::User;

use crate::clock::{MILLISECOND, NEVER, Nanos, SECOND, nanos};
use crate::driver::Driver;
use crate::host::CpuMeter;
use crate::lua::{self, Hooks};
use crate::pace::Share;
use crate::program::{Program, Work};
use crate::record::{Ending, Gauges, Interval, Recorder, Report, negotiated};

/// The longest sleep: how soon a signal is noticed, and a ramp's next users are started.
const TICK: Nanos = 20 * MILLISECOND;
/// A turn of the loop that overruns its sleep by this much is a stall.
const STALL: Nanos = 50 * MILLISECOND;

/// What a thread is given before the load begins.
pub(crate) struct Assignment<'p> {
    pub program: &'p Program,
    pub thread: usize,
    pub threads: u32,
    pub tls: Vec<Option<tls::Client>>,
    pub script: Option<lua::Thread>,
    pub socket_budget: SocketBudget,
    pub cpu: Option<CpuMeter>,
    pub reports: Sender<Report>,
}

/// How many sockets a thread may hold, and the limit on open files that this comes from.
#[derive(Debug, Clone, Copy)]
pub(crate) struct SocketBudget {
    pub sockets: u64,
    pub descriptor_limit: Option<u64>,
}

pub(crate) struct EventLoop<'p, D> {
    driver: D,
    program: &'p Program,
    thread: usize,
    threads: u32,
    crowds: Vec<Crowd>,
    users: Vec<User>,
    /// The users who can go on now.
    ready: VecDeque<u32>,
    connections: Vec<Connection<'p>>,
    /// HTTP/2 connections that have something to write at the end of this turn.
    to_write: Vec<u32>,
    endings: http2::Endings<'p>,
    /// Connects begun in this turn.
    connects: u32,
    /// One for each origin.
    routers: Vec<Router<'p>>,
    timers: Timers,
    lingerers: Lingerers,
    socket_budget: SocketBudget,
    sockets: u64,
    established: u64,
    heads: HeadReader,
    /// Room to decrypt into, and to encrypt into.
    plain: Vec<u8>,
    records: Vec<u8>,
    agreement: Option<tls::Agreement>,
    /// An HTTP/2 server's limit on streams, once it has held a request back.
    stream_limit: Option<usize>,
    books: Books<'p>,
    cpu: Option<CpuMeter>,
    warmup_ends: Nanos,
    ends: Nanos,
    /// The index of the second being counted; `None` during the warm-up.
    second: Option<u64>,
    stalled: Nanos,
    longest_stall: Nanos,
    /// It has reported that a user stopped the test.
    told_of_stop: bool,
}

impl<'p, D: Driver<'p>> EventLoop<'p, D> {
    pub fn new(driver: D, assignment: Assignment<'p>) -> Self {
        let Assignment { program, thread, threads, tls, script, socket_budget, cpu, reports } = assignment;
        let warmup_ends = program.warmup_ends();
        let open_model = program.loads.iter().any(|one| one.load.model != LoadModel::Closed);
        let visits = match &program.work {
            Work::Fixed(_) | Work::Lua(_) => None,
            Work::Visits(visits) => {
                Some(Box::new(VirtualUsers::new(visits, warmup_ends, program.trace.is_some())))
            }
        };
        Self {
            driver,
            program,
            thread,
            threads,
            crowds: crowds(program, thread as u32, threads),
            users: Vec::new(),
            ready: VecDeque::new(),
            connections: Vec::new(),
            to_write: Vec::new(),
            endings: http2::Endings::default(),
            connects: 0,
            routers: program
                .origins
                .iter()
                .zip(tls)
                .map(|(origin, tls)| Router::new(origin, tls, thread))
                .collect(),
            timers: Timers::default(),
            lingerers: Lingerers::default(),
            socket_budget,
            sockets: 0,
            established: 0,
            heads: HeadReader::default(),
            plain: Vec::new(),
            records: Vec::new(),
            agreement: None,
            stream_limit: None,
            books: Books {
                recorder: Recorder::new(reports, warmup_ends, open_model),
                visits,
                hooks: script.map(|script| Box::new(Hooks::new(script, program.wording))),
                sampling: program.sampling,
                samples: Vec::new(),
            },
            cpu,
            warmup_ends,
            ends: program.load.duration.map_or(NEVER, |duration| warmup_ends + nanos(duration)),
            second: None,
            stalled: 0,
            longest_stall: 0,
            told_of_stop: false,
        }
    }

    /// Sends the load until it ends or `stop` is set. The connections stay open until this is dropped.
    pub fn run(&mut self, stop: &AtomicBool) {
        let mut tick = 0;
        let mut now = self.driver.now();
        // A worker may be told of the start only after it.
        self.note_stall(0, now);
        let (by, fault) = loop {
            self.pass_seconds(now.min(self.ends));
            if now >= self.ends {
                break (EndedBy::Time, None);
            }
            if stop.load(Ordering::Relaxed) {
                break (EndedBy::Signal, None);
            }
            let woke = now;
            if now >= tick {
                tick = now + TICK;
                self.follow_course(now);
                self.follow_ramps(now);
                self.books.hand_over_samples();
            }
            while let Some(event) = self.driver.next_event() {
                self.on_event(event);
            }
            now = self.driver.now();
            self.run_timers(now);
            self.dispatch();
            if let Some(fault) = self.books.hooks.as_mut().and_then(|hooks| hooks.fault.take()) {
                break (EndedBy::Fault, Some(fault));
            }
            self.heed_rules(now);
            if now < self.ends && self.crowds.iter().all(|crowd| crowd.has_finished(now)) {
                break (EndedBy::Count, None);
            }
            let others = [
                if self.ready.is_empty() { NEVER } else { now },
                self.timers.next(),
                self.lingerers.next(),
                self.second_ends(),
                self.ends,
            ];
            let starts = self.crowds.iter().map(|crowd| crowd.next_start(now));
            let deadline = starts.chain(others).fold(tick, Nanos::min);
            if let Err(error) = self.driver.wait(deadline) {
                break (EndedBy::Fault, Some(format!("waiting for the network failed: {error}")));
            }
            now = self.driver.now();
            self.note_stall(deadline.max(woke), now);
        };
        self.finish(by, fault);
    }

    fn run_timers(&mut self, now: Nanos) {
        while let Some(timer) = self.timers.pop_due(now) {
            match timer {
                Timer::Timeout(connection) => self.check_timeout(connection as usize, now),
                Timer::Resume(user) => self.ready.push_back(user),
            }
        }
        self.stop_lingering(now);
    }

    fn note_stall(&mut self, expected: Nanos, now: Nanos) {
        let stall = now.min(self.ends).saturating_sub(expected.max(self.warmup_ends));
        if stall > STALL {
            self.books.recorder.gaps.note_pause(expected, now);
            self.stalled += stall;
            self.longest_stall = self.longest_stall.max(stall);
        }
    }

    fn second_ends(&self) -> Nanos {
        self.warmup_ends + self.second.map_or(0, |index| (index + 1) * SECOND)
    }

    /// Hands over each second that has ended. The run's last second is left to `finish`.
    fn pass_seconds(&mut self, now: Nanos) {
        while self.second_ends() <= now && self.second_ends() < self.ends {
            match self.second {
                Some(index) => {
                    let interval = self.take_interval(index, self.second_ends());
                    self.books.recorder.report(Report::Second(Box::new(interval)));
                }
                None => drop(self.cpu.as_mut().map(CpuMeter::lap)),
            }
            self.second = Some(self.second.map_or(0, |index| index + 1));
        }
    }

    fn take_interval(&mut self, index: u64, at: Nanos) -> Interval {
        let gauges = Gauges {
            in_flight: self.books.recorder.in_flight,
            backlog: self.crowds.iter().map(|crowd| crowd.backlog(at)).sum(),
            connections: self.established,
            users: self.crowds.iter_mut().map(|crowd| crowd.take_most_users(at)).sum(),
        };
        let cpu = self.cpu.as_mut().filter(|_| self.second.is_some()).map(CpuMeter::lap);
        let monitored = self.books.visits.as_mut().map(|visits| visits.take_monitored()).unwrap_or_default();
        let (tally, gaps) = (self.books.recorder.take_second(), self.books.recorder.take_gaps());
        Interval {
            thread: self.thread,
            index,
            tally,
            monitored,
            metrics: Default::default(),
            gauges,
            gaps,
            cpu,
        }
    }

    /// Counts the requests that are still in flight.
    fn leave_unfinished(&mut self, at: Nanos) {
        let recorder = &mut self.books.recorder;
        for connection in &self.connections {
            for exchange in connection.exchanges() {
                recorder.leave_unfinished(
                    exchange.awaiting,
                    &exchange.times,
                    connection.stage != Stage::Ready,
                    at,
                );
            }
            connection.record_if_unanswered(recorder, at);
        }
    }

    fn finish(&mut self, by: EndedBy, fault: Option<String>) {
        let at = self.driver.now().min(self.ends);
        self.follow_course(at);
        self.books.hand_over_samples();
        self.pass_seconds(at.saturating_sub(1));
        self.leave_unfinished(at);
        let recorder = &mut self.books.recorder;
        self.crowds.iter().for_each(|crowd| crowd.record_unsent(recorder.tally(at), at));
        let ending = Ending {
            at,
            by: match by {
                EndedBy::Count if self.crowds.iter().any(|crowd| crowd.out_of_rows) => EndedBy::Data,
                EndedBy::Count if self.crowds.iter().any(|crowd| crowd.stopped) => EndedBy::Rule,
                by => by,
            },
            fault,
            last: {
                let last = self.take_interval(self.second.unwrap_or(0), at);
                Interval {
                    metrics: self.books.visits.as_mut().map(|visits| visits.finish(at)).unwrap_or_default(),
                    ..last
                }
            },
            warmup: std::mem::take(&mut self.books.recorder.warmup),
            once: std::mem::take(&mut self.books.recorder.once),
            last_response: self.books.recorder.last_response.unwrap_or(0),
            unanswered_since: self.books.recorder.unanswered_since,
            stalled: self.stalled,
            longest_stall: self.longest_stall,
            longest_delay: self.books.hooks.as_ref().map_or(0, |hooks| hooks.longest_delay),
            negotiated: negotiated::of_thread(
                self.routers.iter().flat_map(Router::connections_made),
                std::mem::take(&mut self.heads.labels),
                self.stream_limit,
                self.agreement.take(),
            ),
        };
        self.books.recorder.report(Report::Ended(Box::new(ending)));
    }
}

/// This thread's part of each load.
fn crowds(program: &Program, thread: u32, threads: u32) -> Vec<Crowd> {
    let (mut crowds, mut users_before) = (Vec::new(), 0);
    for (index, one) in program.loads.iter().enumerate() {
        let lanes = one.load.most_users();
        crowds.extend(
            Share::of_load(thread, threads, lanes)
                .map(|share| Crowd::new(program, index, share, users_before)),
        );
        users_before += u64::from(lanes);
    }
    crowds
}
