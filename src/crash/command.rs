//! Runs a crash test's command at its time, and tells how it ended.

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
use crate::servers::Transcript;

const GLANCE: Duration = Duration::from_millis(10);

/// By default, one that was never scheduled.
#[derive(Default)]
pub(super) struct Command {
    /// Dropping it calls off a command that has not begun.
    wanted: Option<mpsc::Sender<()>>,
    starter: Option<JoinHandle<Option<io::Result<Begun>>>>,
}

struct Begun {
    at: Duration,
    child: Child,
    output: Option<Transcript>,
}

impl Command {
    /// The measured time begins now.
    pub fn schedule(crash: Crash, ledger: Arc<Ledger>) -> Self {
        let (start, (wanted, called_off)) = (Instant::now(), mpsc::channel());
        let starter = thread::spawn(move || {
            let wait = crash.at.saturating_sub(start.elapsed());
            let is_due = called_off.recv_timeout(wait) == Err(mpsc::RecvTimeoutError::Timeout);
            is_due.then(|| begin(&crash, ledger.note_crash() - start))
        });
        Self { wanted: Some(wanted), starter: Some(starter) }
    }

    pub fn call_off(&mut self) {
        self.wanted = None;
    }

    /// Waits for its end. One that outlasts `patience` is left running, since it may be the server by now.
    pub fn finish(mut self, patience: Duration, interrupt: &AtomicBool, crash: &mut result::Crash) {
        self.call_off();
        let failure = match self.starter.and_then(|starter| starter.join().ok()?) {
            None => Some("was not run, because the load ended before its time".to_owned()),
            Some(Err(error)) => Some(format!("could not be started: {}", error.kind())),
            Some(Ok(mut begun)) => {
                crash.at_seconds = Some(begun.at.as_secs_f64());
                crash.command_exit = begun.wait(patience, interrupt).and_then(exit_code);
                match crash.command_exit {
                    Some(0) => None,
                    Some(code) => {
                        let kept =
                            begun.output.and_then(|output| output.keep()).map(|place| format!("; {place}"));
                        Some(format!("failed with exit status {code}{}", kept.unwrap_or_default()))
                    }
                    None if interrupt.load(Ordering::Relaxed) => Some("was left running".to_owned()),
                    None => Some(format!(
                        "was still running {} after the load, and was left so; start a server in the background",
                        show::seconds(patience.as_secs_f64())
                    )),
                }
            }
        };
        crash.command_failure = failure.map(|failure| format!("the crash command {failure}"));
    }
}

/// What it starts gets none of plimsoll's pipes, and is out of the reach of a Ctrl-C.
fn begin(crash: &Crash, at: Duration) -> io::Result<Begun> {
    let output = Transcript::new().ok();
    let stream = || output.as_ref().and_then(|output| output.stream().ok()).unwrap_or_else(Stdio::null);
    let mut shell = process::Command::new("sh");
    shell.arg("-c").arg(&crash.command).current_dir(Path::new(".").join(&crash.folder)).process_group(0);
    shell.envs(crash.environment.iter().cloned()).stdin(Stdio::null()).stdout(stream()).stderr(stream());
    Ok(Begun { at, child: shell.spawn()?, output })
}

fn exit_code(status: ExitStatus) -> Option<i32> {
    status.code().or(status.signal().map(|signal| 128 + signal))
}

impl Begun {
    fn wait(&mut self, patience: Duration, interrupt: &AtomicBool) -> Option<ExitStatus> {
        let since = Instant::now();
        loop {
            let status = self.child.try_wait().ok()?;
            if status.is_some() || since.elapsed() >= patience || interrupt.load(Ordering::Relaxed) {
                return status;
            }
            thread::sleep(GLANCE);
        }
    }
}
