//! A child process such as `ssh` or `kubectl`, and the explanation of its failure.

use std::io::{self, BufRead as _, BufReader, Read};
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use plimsoll_model::show;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::cancellation::Cancellation;
use crate::pipe::{TimedPipe, time_out_after};

/// How long a login, or a request to a cluster, may be silent.
pub const COMMAND_TIMEOUT: Duration = Duration::from_secs(30);
/// How long a child that has closed its output gets to exit. `ssh` closes it before it prints the reason.
const EXIT_GRACE: Duration = Duration::from_millis(500);
const STDERR_LINES_KEPT: usize = 6;
const MAX_LINE_BYTES: u64 = 4_096;

/// A child with piped streams. Dropping it kills the child.
pub struct Process {
    program: String,
    child: Mutex<Child>,
    stderr: Arc<Mutex<Stderr>>,
    stderr_reader: JoinHandle<()>,
}

/// Where the lines of standard error go.
enum Stderr {
    /// The last few, to explain a failure.
    Kept(Vec<String>),
    Forwarded {
        prefix: String,
        print: fn(&str),
    },
}

impl Process {
    /// Starts the child in a process group of its own. Ctrl-C then reaches only plimsoll, which still needs the
    /// connection to collect the result.
    ///
    /// Reading its output fails after `timeout` of silence, or on cancellation.
    pub fn spawn(
        mut command: Command,
        timeout: Duration,
        cancellation: Option<&Cancellation>,
    ) -> Result<(Self, ChildStdin, TimedPipe<ChildStdout>), String> {
        let program = Path::new(command.get_program()).file_name().unwrap_or_default().display().to_string();
        let failed = |error: io::Error| format!("cannot run {program}: {error}");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().map_err(failed)?;
        tracing::debug!(program, pid = child.id(), "started a child process");
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), errors) = pipes.expect("all three streams are piped");

        let stderr = Arc::new(Mutex::new(Stderr::Kept(Vec::new())));
        let shared = stderr.clone();
        let reader =
            thread::Builder::new().name("stderr".to_owned()).spawn(move || read_stderr(errors, &shared));
        let stderr_reader = reader.map_err(failed)?;

        let (check_timeout, cancellation) = (time_out_after(timeout, "no answer"), cancellation.cloned());
        let output = TimedPipe::new(output, move |idle| {
            check_timeout(idle)?;
            cancellation.as_ref().map_or(Ok(()), Cancellation::check)
        });
        Ok((Self { program, child: Mutex::new(child), stderr, stderr_reader }, input, output))
    }

    /// Runs a command to completion on `input`, and returns its output.
    pub(crate) fn run(
        command: Command,
        mut input: impl Read + Send + 'static,
        timeout: Duration,
        cancellation: Option<&Cancellation>,
    ) -> Result<Vec<u8>, String> {
        let (process, mut stdin, mut stdout) = Self::spawn(command, timeout, cancellation)?;
        // If the command does not read all of its input, its exit status reports that.
        let writer = thread::Builder::new().spawn(move || drop(io::copy(&mut input, &mut stdin)));
        let mut output = Vec::new();
        writer.and_then(|_| stdout.read_to_end(&mut output)).map_err(|error| process.explain(&error))?;
        match process.wait_or_kill(Instant::now() + timeout) {
            Some(status) if status.success() => Ok(output),
            _ => Err(process.explain(&io::ErrorKind::UnexpectedEof.into())),
        }
    }

    /// Ends the child after an error on its pipes, and explains the error with what the child printed.
    pub fn explain(&self, error: &io::Error) -> String {
        let status = self.end_after(error);
        let printed = match &*lock(&self.stderr) {
            Stderr::Kept(lines) => show::printable(lines.join(" ").trim_end_matches('.')),
            Stderr::Forwarded { .. } => String::new(),
        };
        match status {
            _ if is_closed(error) && !printed.is_empty() => printed,
            Some(status) if is_closed(error) => self.describe(status),
            None if is_closed(error) => "the connection was closed".to_owned(),
            _ if printed.is_empty() => error.to_string(),
            _ => format!("{error}, after: {printed}"),
        }
    }

    /// Ends the child after an error on its pipes, and describes its exit status if that is a failure.
    pub fn exit_failure(&self, error: &io::Error) -> Option<String> {
        self.end_after(error).filter(|status| !status.success()).map(|status| self.describe(status))
    }

    /// From now on, prints each line of standard error after `prefix`.
    pub fn forward_stderr(&self, prefix: &str, print: fn(&str)) {
        *lock(&self.stderr) = Stderr::Forwarded { prefix: prefix.to_owned(), print };
    }

    /// Discards standard error so far, so that a login banner does not appear in a later explanation.
    pub fn clear_stderr(&self) {
        *lock(&self.stderr) = Stderr::Kept(Vec::new());
    }

    /// The exit status, if the child exits before the deadline. Otherwise it is killed.
    pub fn wait_or_kill(&self, deadline: Instant) -> Option<ExitStatus> {
        let pause = || thread::sleep(Duration::from_millis(2));
        let status = loop {
            let mut child = lock(&self.child);
            match child.try_wait() {
                Ok(None) if Instant::now() < deadline => drop(child),
                Ok(Some(status)) => break Some(status),
                _ => {
                    // The group includes what the child started, such as a proxy command.
                    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                    break child.wait().ok().and(None);
                }
            }
            pause();
        };
        // An SSH control master may keep the stream open long after.
        while !self.stderr_reader.is_finished() && Instant::now() < deadline {
            pause();
        }
        status
    }

    fn end_after(&self, error: &io::Error) -> Option<ExitStatus> {
        self.wait_or_kill(Instant::now() + if is_closed(error) { EXIT_GRACE } else { Duration::ZERO })
    }

    fn describe(&self, status: ExitStatus) -> String {
        format!("{} ended with {status}", self.program)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.wait_or_kill(Instant::now());
    }
}

fn is_closed(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe)
}

fn read_stderr(stream: ChildStderr, stderr: &Mutex<Stderr>) {
    let (mut stream, mut bytes) = (BufReader::new(stream), Vec::new());
    while stream.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut bytes)).trim_end().to_owned();
        match &mut *lock(stderr) {
            Stderr::Kept(lines) => {
                lines.extend(Some(line).filter(|line| !line.is_empty()));
                lines.drain(..lines.len().saturating_sub(STDERR_LINES_KEPT));
            }
            Stderr::Forwarded { prefix, print } => print(&format!("{prefix}: {line}")),
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
