//! The external tool's process. It keeps the terminal, so that it behaves as it would alone.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use plimsoll_model::Invalid;
use plimsoll_model::result::Tool;
use rustix::process::{Pid, Signal, kill_process};

use crate::servers::descendants;

const POLL: Duration = Duration::from_millis(10);
/// Ctrl-C reaches the tool too, and it gets this long to print its summary before SIGTERM, and again before SIGKILL.
const GRACE: Duration = Duration::from_secs(1);

pub(super) struct ToolProcess {
    name: String,
    child: Child,
}

impl ToolProcess {
    /// `arguments` is not empty.
    pub fn start(arguments: &[OsString], stdout_to_stderr: bool) -> Result<Self, Invalid> {
        let program = Path::new(&arguments[0]);
        let mut command = Command::new(program);
        command.args(&arguments[1..]);
        if stdout_to_stderr {
            command.stdout(io::stderr());
        }
        let child = command.spawn().map_err(|error| {
            let remedy = match error.kind() {
                ErrorKind::NotFound => "give the program and each argument separately, and check PATH",
                _ => "check that it is executable",
            };
            // A whole command line given as one argument may hold credentials.
            let program = arguments[0].to_string_lossy().split(' ').next().unwrap_or_default().to_owned();
            Invalid::new(format!("cannot run {program:?}: {}", error.kind()), remedy)
        })?;
        Ok(Self { name: program.file_name().unwrap_or_default().to_string_lossy().into_owned(), child })
    }

    /// Waits until it ends or `interrupt` is set, and says whether that was set.
    pub fn wait_or(&mut self, interrupt: &AtomicBool) -> bool {
        while !self.has_ended() && !interrupt.load(Ordering::Relaxed) {
            std::thread::sleep(POLL);
        }
        interrupt.load(Ordering::Relaxed)
    }

    /// Makes sure that it has ended, with all that it started.
    pub fn stop(mut self) -> Tool {
        for signal in [Signal::TERM, Signal::KILL] {
            let asked = Instant::now();
            while !self.has_ended() && asked.elapsed() < GRACE {
                std::thread::sleep(POLL);
            }
            if !self.has_ended() {
                // Many tools are started by a script, which passes no signal on.
                let tool = Pid::from_child(&self.child);
                [tool].into_iter().chain(descendants::of(tool)).for_each(|pid| _ = kill_process(pid, signal));
            }
        }
        Tool { name: self.name, exit_status: self.child.wait().ok().and_then(|status| status.code()) }
    }

    fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }
}
