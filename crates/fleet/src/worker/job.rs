//! What a worker does with its orders.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::Duration;
use std::{fs, io};

use plimsoll_engine::{Clock, Command, LocalRun, LocalThreads, Options, Relay, Report, ThreadGroup as _};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_workloads::Sessions;
use tempfile::TempDir;

use super::SILENCE_TO_STOP;
use crate::wire::{BEAT, News, Order, Task, frame};

/// How soon a command is passed on to the threads.
const GLANCE: Duration = Duration::from_millis(20);
const TERMINATED: &str = "it was told to stop by a signal";

pub(super) struct Job {
    orders: Receiver<Order>,
    outbox: Sender<News>,
    interrupt: Arc<AtomicBool>,
    /// The controller has been silent for too long since the run's start.
    deserted: Arc<AtomicBool>,
}

impl Job {
    pub fn new(
        orders: Receiver<Order>,
        outbox: Sender<News>,
        interrupt: Arc<AtomicBool>,
        deserted: Arc<AtomicBool>,
    ) -> Self {
        Self { orders, outbox, interrupt, deserted }
    }

    /// `keeper` is given each folder that is made.
    pub fn serve(self, keeper: &Sender<TempDir>) -> io::Result<()> {
        let (mut plans, mut files_kept) = (Vec::new(), Ok(()));
        while let Some(order) = self.next_order() {
            match order {
                Order::Keep(files) => files_kept = keep(files).map(|folder| drop(keeper.send(folder))),
                Order::Learn(plan) => plans.push((*plan, None)),
                Order::Prepare(task) => {
                    let (plan, sessions) =
                        plans.get_mut(task.plan).ok_or_else(|| io::Error::other("a plan was never sent"))?;
                    if sessions.as_ref().map(Sessions::id) != task.sessions {
                        *sessions = task.sessions.map(Sessions::with_id);
                    }
                    let done = files_kept.clone().and_then(|()| self.run(plan, sessions.clone(), *task));
                    self.say(done.unwrap_or_else(News::Refused));
                }
                // They crossed the end of a run on their way.
                Order::Ping(_) | Order::LogIn | Order::Start(_) | Order::Command(_) | Order::HangUp => {}
            }
        }
        Ok(())
    }

    /// `None` when there will be no other.
    fn next_order(&self) -> Option<Order> {
        while !self.interrupt.load(Ordering::Relaxed) {
            match self.orders.recv_timeout(BEAT) {
                Err(RecvTimeoutError::Timeout) => {}
                order => return order.ok(),
            }
        }
        self.say(News::Leaving(TERMINATED.to_owned()));
        None
    }

    fn say(&self, news: News) {
        // If the speaking thread has ended, so soon will the process.
        let _ = self.outbox.send(news);
    }

    fn run(&self, plan: &Plan, sessions: Option<Sessions>, task: Task) -> Result<News, Invalid> {
        let options = plimsoll_workloads::Options {
            monitored_parts: task.monitored_parts,
            sessions,
            ..Default::default()
        };
        options.counters.advance_to(&task.marks);
        let (plan, engine) =
            (Plan { load: task.load, ..plan.clone() }, Options { io: task.io, ..Options::default() });
        let workload = plimsoll_workloads::compile(&plan, &options)?;
        let mut run = LocalRun::new(&plan, workload, &engine, Some(task.portion))?;
        let relay = Relay::new(run.generator().threads as usize);
        let ready = News::Ready(Box::new(run.generator().clone()), run.info().addresses());
        run.with_threads(|threads| {
            self.say(ready);
            if let Some(at) = self.wait_for_start(threads) {
                threads.start(Clock::starting_at(at));
                if self.follow(threads, relay) {
                    // The connections stay open until the server has had its last reading.
                    while self.next_order().is_some_and(|order| !matches!(order, Order::HangUp)) {}
                }
            }
        });
        Ok(News::Done(options.counters.marks(), run.export_state()))
    }

    /// `None` if the run is called off.
    fn wait_for_start(&self, threads: &mut LocalThreads) -> Option<Duration> {
        loop {
            match self.next_order()? {
                Order::LogIn => {
                    threads.log_in(&mut |progress| {
                        self.say(News::LoggingIn(progress));
                        let is_told_to_stop = !matches!(self.orders.try_recv(), Err(TryRecvError::Empty));
                        let is_left =
                            self.deserted.load(Ordering::Relaxed) || self.interrupt.load(Ordering::Relaxed);
                        !is_told_to_stop && !is_left
                    });
                    self.say(News::LoggedIn);
                }
                Order::Command(command) => threads.send(command),
                Order::Start(at) => return Some(at),
                _ => return None,
            }
        }
    }

    /// Passes cues on, and reports back, until the load has ended. Returns whether a `HangUp` is still to come.
    fn follow(&self, threads: &mut LocalThreads, mut relay: Relay) -> bool {
        let send = |reports: Vec<Report>| {
            if !reports.is_empty() {
                self.say(News::Reports(frame::pack(&reports)));
            }
        };
        let mut is_leaving = false;
        loop {
            let has_ended = threads.has_ended();
            if !is_leaving && let Some(reason) = self.reason_to_leave(threads) {
                is_leaving = true;
                threads.send(Command::Stop);
                self.say(News::Leaving(reason));
            }
            if has_ended {
                send(relay.release(u64::MAX));
                self.say(News::Ended);
                return !is_leaving;
            }
            match self.orders.try_recv() {
                Ok(Order::Command(command)) => threads.send(command),
                Err(TryRecvError::Empty) => {
                    threads.next(GLANCE).into_iter().for_each(|report| send(relay.take(report)))
                }
                Ok(_) | Err(TryRecvError::Disconnected) => return false,
            }
        }
    }

    fn reason_to_leave(&self, threads: &LocalThreads) -> Option<String> {
        if self.deserted.load(Ordering::Relaxed) {
            Some(format!("it heard nothing from the controller for {} s", SILENCE_TO_STOP.as_secs_f64()))
        } else if self.interrupt.load(Ordering::Relaxed) {
            Some(TERMINATED.to_owned())
        } else {
            threads.has_lost_any().then(|| "one of its threads broke down".to_owned())
        }
    }
}

/// Writes the files into a private folder, and goes there.
fn keep(files: Vec<(PathBuf, Vec<u8>)>) -> Result<TempDir, Invalid> {
    let write = || {
        let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix("plimsoll-").permissions(private).tempdir()?;
        std::env::set_current_dir(&folder)?;
        for (path, contents) in files {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            fs::write(path, contents)?;
        }
        Ok(folder)
    };
    write().map_err(|error: io::Error| {
        Invalid::new(format!("the files cannot be kept: {error}"), "make room in its /tmp").at("--bring")
    })
}
