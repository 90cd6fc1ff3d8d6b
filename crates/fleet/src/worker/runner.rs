//! Runs the controller's jobs, one at a time.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, TryRecvError};
use std::time::Duration;
use std::{fs, io};

use plimsoll_engine::{
    Clock, Command, LocalRun, LocalThreads, Options, Report, ReportMerger, ThreadGroup as _,
};
use plimsoll_model::Invalid;
use plimsoll_model::plan::Plan;
use plimsoll_workloads::Sessions;
use tempfile::TempDir;

use super::streams::SILENCE_TO_STOP;
use crate::wire::{FromWorker, HEARTBEAT_INTERVAL, Job, ToWorker, frame};

/// How soon a command is passed on to the threads.
const COMMAND_POLL_INTERVAL: Duration = Duration::from_millis(20);
const TERMINATED: &str = "it was stopped by a signal";

pub(super) struct JobRunner {
    pub inbox: Receiver<ToWorker>,
    pub outbox: Sender<FromWorker>,
    pub interrupt: Arc<AtomicBool>,
    /// The controller has been silent for too long since the run started.
    pub controller_silent: Arc<AtomicBool>,
}

impl JobRunner {
    /// Each temporary folder that it creates is sent to `temp_dirs`.
    pub fn serve(self, temp_dirs: &Sender<TempDir>) -> io::Result<()> {
        let (mut plans, mut files_written) = (Vec::new(), Ok(()));
        while let Some(message) = self.next_message() {
            match message {
                ToWorker::Files(files) => {
                    files_written = write_files(files).map(|folder| drop(temp_dirs.send(folder)))
                }
                ToWorker::Plan(plan) => plans.push((*plan, None)),
                ToWorker::Prepare(job) => {
                    let (plan, sessions) =
                        plans.get_mut(job.plan).ok_or_else(|| io::Error::other("a plan was never sent"))?;
                    if sessions.as_ref().map(Sessions::id) != job.sessions {
                        *sessions = job.sessions.map(Sessions::with_id);
                    }
                    let done = files_written.clone().and_then(|()| self.run(plan, sessions.clone(), *job));
                    self.send(done.unwrap_or_else(FromWorker::Rejected));
                }
                // These were sent before the controller knew that the run had ended.
                ToWorker::Ping(_)
                | ToWorker::LogIn
                | ToWorker::Start(_)
                | ToWorker::Command(_)
                | ToWorker::Close => {}
            }
        }
        Ok(())
    }

    /// `None` when no more will come.
    fn next_message(&self) -> Option<ToWorker> {
        while !self.interrupt.load(Ordering::Relaxed) {
            match self.inbox.recv_timeout(HEARTBEAT_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => {}
                message => return message.ok(),
            }
        }
        self.send(FromWorker::Stopping(TERMINATED.to_owned()));
        None
    }

    fn send(&self, message: FromWorker) {
        // If the writer thread has ended, the process is about to exit.
        let _ = self.outbox.send(message);
    }

    fn run(&self, plan: &Plan, sessions: Option<Sessions>, job: Job) -> Result<FromWorker, Invalid> {
        let options = plimsoll_workloads::Options {
            monitored_parts: job.monitored_parts,
            sessions,
            ..Default::default()
        };
        options.counters.advance_to(&job.counter_values);
        let (plan, engine) =
            (Plan { load: job.load, ..plan.clone() }, Options { io: job.io, ..Options::default() });
        let workload = plimsoll_workloads::compile(&plan, &options)?;
        let mut run = LocalRun::new(&plan, workload, &engine, Some(job.shard))?;
        let merger = ReportMerger::new(run.generator().threads as usize);
        let ready = FromWorker::Ready(Box::new(run.generator().clone()), run.info().addresses());
        run.with_threads(|threads| {
            self.send(ready);
            if let Some(at) = self.wait_for_start(threads) {
                threads.start(Clock::starting_at(at));
                if self.relay_until_end(threads, merger) {
                    // The connections stay open until the server has been sampled for the last time.
                    while self.next_message().is_some_and(|message| !matches!(message, ToWorker::Close)) {}
                }
            }
        });
        Ok(FromWorker::Done(options.counters.values(), run.export_state()))
    }

    /// `None` if the run is cancelled.
    fn wait_for_start(&self, threads: &mut LocalThreads) -> Option<Duration> {
        loop {
            match self.next_message()? {
                ToWorker::LogIn => {
                    threads.log_in(&mut |progress| {
                        self.send(FromWorker::LoggingIn(progress));
                        let has_message = !matches!(self.inbox.try_recv(), Err(TryRecvError::Empty));
                        let is_abandoned = self.controller_silent.load(Ordering::Relaxed)
                            || self.interrupt.load(Ordering::Relaxed);
                        !has_message && !is_abandoned
                    });
                    self.send(FromWorker::LoggedIn);
                }
                ToWorker::Command(command) => threads.send(command),
                ToWorker::Start(at) => return Some(at),
                _ => return None,
            }
        }
    }

    /// Relays commands and reports until the load has ended. Returns whether a `Close` is still to come.
    fn relay_until_end(&self, threads: &mut LocalThreads, mut merger: ReportMerger) -> bool {
        let send_reports = |reports: Vec<Report>| {
            if !reports.is_empty() {
                self.send(FromWorker::Reports(frame::pack(&reports)));
            }
        };
        let mut is_stopping = false;
        loop {
            let has_ended = threads.has_ended();
            if !is_stopping && let Some(reason) = self.reason_to_stop(threads) {
                is_stopping = true;
                threads.send(Command::Stop);
                self.send(FromWorker::Stopping(reason));
            }
            if has_ended {
                send_reports(merger.release(u64::MAX));
                self.send(FromWorker::Ended);
                return !is_stopping;
            }
            match self.inbox.try_recv() {
                Ok(ToWorker::Command(command)) => threads.send(command),
                Err(TryRecvError::Empty) => threads
                    .next(COMMAND_POLL_INTERVAL)
                    .into_iter()
                    .for_each(|report| send_reports(merger.take(report))),
                Ok(_) | Err(TryRecvError::Disconnected) => return false,
            }
        }
    }

    fn reason_to_stop(&self, threads: &LocalThreads) -> Option<String> {
        if self.controller_silent.load(Ordering::Relaxed) {
            Some(format!("it heard nothing from the controller for {} s", SILENCE_TO_STOP.as_secs_f64()))
        } else if self.interrupt.load(Ordering::Relaxed) {
            Some(TERMINATED.to_owned())
        } else {
            threads.has_lost_any().then(|| "one of its threads panicked".to_owned())
        }
    }
}

/// Writes the files into a private folder, and makes that the working folder.
fn write_files(files: Vec<(PathBuf, Vec<u8>)>) -> Result<TempDir, Invalid> {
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
        Invalid::new(format!("the files cannot be written: {error}"), "free some space in the worker's /tmp")
            .at("--bring")
    })
}
