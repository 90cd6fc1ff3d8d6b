//! Runs a crash test's command at its time, and reports how it ended.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{self, Child, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use plimsoll_model::plan::script::Crash;
use plimsoll_model::{result, show};

use super::ledger::Ledger;
use crate::servers::OutputLog;

const POLL: Duration = Duration::from_millis(10);

/// The default is a command that was never scheduled.
#[derive(Default)]
pub(super) struct CrashCommand {
    /// Dropping it cancels a command that has not started.
    pending: Option<mpsc::Sender<()>>,
    starter: Option<JoinHandle<Option<io::Result<Started>>>>,
}

struct Started {
    at: Duration,
    child: Child,
    output: Option<OutputLog>,
}

impl CrashCommand {
    /// Call it when the measurement starts.
    pub fn schedule(crash: Crash, ledger: Arc<Ledger>) -> Self {
        let (start, (pending, cancelled)) = (Instant::now(), mpsc::channel());
        let starter = thread::spawn(move || {
            let wait = crash.at.saturating_sub(start.elapsed());
            let is_due = cancelled.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            is_due.then(|| spawn(&crash, ledger.record_crash() - start))
        });
        Self { pending: Some(pending), starter: Some(starter) }
    }

    pub fn cancel(&mut self) {
        self.pending = None;
    }

    /// Waits for its end. After `timeout` it is left running, since it may have become the server.
    pub fn finish(mut self, timeout: Duration, interrupt: &AtomicBool, crash: &mut result::Crash) {
        self.cancel();
        let failure = match self.starter.and_then(|starter| starter.join().ok()?) {
            None => Some("was not run, because the load ended before its time".to_owned()),
            Some(Err(error)) => Some(format!("could not be started: {}", error.kind())),
            Some(Ok(mut started)) => {
                crash.at_seconds = Some(started.at.as_secs_f64());
                crash.command_exit = started.wait(timeout, interrupt).and_then(exit_code);
                match crash.command_exit {
                    Some(0) => None,
                    Some(code) => {
                        let kept = started
                            .output
                            .and_then(|output| output.keep())
                            .map(|location| format!("; {location}"));
                        Some(format!("failed with exit status {code}{}", kept.unwrap_or_default()))
                    }
                    None if interrupt.load(Ordering::Relaxed) => Some("was left running".to_owned()),
                    None => Some(format!(
                        "was still running {} after the load, and was left running; start a server in the background",
                        show::seconds(timeout.as_secs_f64())
                    )),
                }
            }
        };
        crash.command_failure = failure.map(|failure| format!("the crash command {failure}"));
    }
}

/// The command gets none of plimsoll's pipes, and Ctrl-C does not reach it.
fn spawn(crash: &Crash, at: Duration) -> io::Result<Started> {
    tracing::debug!(?at, "running the crash command");
    let output = OutputLog::new().ok();
    let stream = || output.as_ref().and_then(|output| output.stream().ok()).unwrap_or_else(Stdio::null);
    let mut shell = process::Command::new("sh");
    shell.arg("-c").arg(&crash.command).current_dir(Path::new(".").join(&crash.folder)).process_group(0);
    shell.envs(crash.environment.iter().cloned()).stdin(Stdio::null()).stdout(stream()).stderr(stream());
    Ok(Started { at, child: shell.spawn()?, output })
}

fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| 128 + signal))
}

impl Started {
    fn wait(&mut self, timeout: Duration, interrupt: &AtomicBool) -> Option<ExitStatus> {
        let since = Instant::now();
        loop {
            let status = self.child.try_wait().ok()?;
            if status.is_some() || since.elapsed() >= timeout || interrupt.load(Ordering::Relaxed) {
                return status;
            }
            thread::sleep(POLL);
        }
    }
}
