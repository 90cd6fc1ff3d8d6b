//! A child that is a worker, leads to one, or helps to start one.

use std::io::{self, BufRead as _, BufReader, Read};
use std::os::unix::process::CommandExt as _;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use super::Halt;
use crate::wire::Listening;
use crate::wire::greeting::{self, Greeting};

/// How long a login or a request to a cluster may be silent.
pub(super) const PATIENCE: Duration = Duration::from_secs(30);
/// How long a child that has closed its output is given to exit, and its last words to arrive.
const MOMENT: Duration = Duration::from_millis(500);
const LINES_KEPT: usize = 6;
const LONGEST_LINE: u64 = 4_096;

pub(crate) type Output = BufReader<Listening<'static, ChildStdout>>;
/// Finds out, elsewhere, how a worker ended.
pub(super) type Inquest = Box<dyn Fn() -> Option<String> + Send + Sync>;

/// It is killed when dropped.
pub(crate) struct Process {
    program: String,
    child: Mutex<Child>,
    errors: Arc<Mutex<Errors>>,
    listener: JoinHandle<()>,
    inquest: Option<Inquest>,
}

/// What becomes of the lines of its error output.
enum Errors {
    /// The last of them, to explain a failure.
    Kept(Vec<String>),
    PassedOn(String, fn(&str)),
}

pub(crate) struct Greeted {
    pub process: Arc<Process>,
    pub input: ChildStdin,
    pub output: Output,
    pub greeting: Greeting,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Process {
    /// It runs apart from the terminal, so that Ctrl-C reaches only the controller, which then collects the result.
    fn start(
        mut command: Command,
        inquest: Option<Inquest>,
    ) -> Result<(Self, ChildStdin, ChildStdout), String> {
        let path = std::path::Path::new(command.get_program());
        let program = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let failed = |error: io::Error| format!("cannot run {program}: {error}");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        let mut child = command.spawn().map_err(failed)?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((input, output), stream) = pipes.expect("all three were asked for");
        let errors = Arc::new(Mutex::new(Errors::Kept(Vec::new())));
        let shared = errors.clone();
        let listener =
            thread::Builder::new().name("errors".to_owned()).spawn(move || read_errors(stream, &shared));
        let listener = listener.map_err(failed)?;
        Ok((Self { program, child: Mutex::new(child), errors, listener, inquest }, input, output))
    }

    /// Starts it, and waits for a greeting. An error is in its own words, where it has any.
    pub(super) fn greet(command: Command, halt: &Halt, inquest: Option<Inquest>) -> Result<Greeted, String> {
        halt.check().map_err(|error| error.to_string())?;
        let (process, input, output) = Self::start(command, inquest)?;
        let mut output = BufReader::new(patiently(output, Some(halt.clone()), PATIENCE));
        let greeting = greeting::read(&mut output).map_err(|error| process.explain(&error))?;
        Ok(Greeted { process: Arc::new(process), input, output, greeting })
    }

    /// Runs a command to its end on this input, and returns its output. It may be silent for `patience`.
    pub(super) fn output_of(
        command: Command,
        mut given: impl Read + Send + 'static,
        halt: Option<&Halt>,
        patience: Duration,
    ) -> Result<Vec<u8>, String> {
        let (process, mut input, output) = Self::start(command, None)?;
        // A command that does not take all of its input says so by its status.
        let feeder = thread::Builder::new().spawn(move || drop(io::copy(&mut given, &mut input)));
        let mut bytes = Vec::new();
        let read = feeder.and_then(|_| patiently(output, halt.cloned(), patience).read_to_end(&mut bytes));
        read.map_err(|error| process.explain(&error))?;
        match process.end_by(Instant::now() + patience) {
            Some(status) if status.success() => Ok(bytes),
            _ => Err(process.explain(&io::ErrorKind::UnexpectedEof.into())),
        }
    }

    /// Ends it, and says why reading from it failed.
    pub(super) fn explain(&self, error: &io::Error) -> String {
        let has_left = matches!(error.kind(), io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe);
        let status = self.end_by(Instant::now() + if has_left { MOMENT } else { Duration::ZERO });
        let said = match &*lock(&self.errors) {
            Errors::Kept(lines) => lines.join(" "),
            Errors::PassedOn(..) => String::new(),
        };
        match status {
            _ if has_left && !said.is_empty() => said,
            Some(status) if has_left => format!("{} ended with {status}", self.program),
            _ if said.is_empty() => error.to_string(),
            _ => format!("{error}, after: {said}"),
        }
    }

    /// From now on, what it prints is shown under this name.
    pub fn pass_on_output(&self, name: &str, print: fn(&str)) {
        *lock(&self.errors) = Errors::PassedOn(name.to_owned(), print);
    }

    /// Its status, if it ends by itself before the deadline. Otherwise it is killed.
    pub fn end_by(&self, deadline: Instant) -> Option<ExitStatus> {
        let pause = || thread::sleep(Duration::from_millis(2));
        let status = loop {
            let mut child = lock(&self.child);
            match child.try_wait() {
                Ok(None) if Instant::now() < deadline => drop(child),
                Ok(Some(status)) => break Some(status),
                _ => {
                    // With whatever it has started, such as a proxy command.
                    let _ = kill_process_group(Pid::from_child(&child), Signal::KILL);
                    break child.wait().ok().and(None);
                }
            }
            pause();
        };
        // A master connection of ssh's may hold the stream open for long after.
        while !self.listener.is_finished() && Instant::now() < deadline {
            pause();
        }
        status
    }

    /// Ends it after its link broke, and says how the worker ended, if that can be found out.
    pub fn bury(&self, has_left: bool) -> Option<String> {
        let status = self.end_by(Instant::now() + if has_left { MOMENT } else { Duration::ZERO });
        let own = status
            .filter(|status| !status.success())
            .map(|status| format!("{} ended with {status}", self.program));
        self.inquest.as_ref().and_then(|inquest| inquest()).or(own)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end_by(Instant::now());
    }
}

fn patiently(output: ChildStdout, halt: Option<Halt>, patience: Duration) -> Listening<'static, ChildStdout> {
    Listening::new(output, move |silence| match silence < patience {
        true => halt.as_ref().map_or(Ok(()), Halt::check),
        false => Err(io::Error::other(format!("there was no answer in {} s", patience.as_secs()))),
    })
}

fn read_errors(stream: ChildStderr, errors: &Mutex<Errors>) {
    let (mut stream, mut bytes) = (BufReader::new(stream), Vec::new());
    while stream.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
        let line = String::from_utf8_lossy(&std::mem::take(&mut bytes)).trim_end().to_owned();
        match &mut *lock(errors) {
            Errors::Kept(lines) => {
                lines.extend(Some(line).filter(|line| !line.is_empty()));
                lines.drain(..lines.len().saturating_sub(LINES_KEPT));
            }
            Errors::PassedOn(name, print) => print(&format!("{name}: {line}")),
        }
    }
}
