//! The standard streams of a worker that has just started.

use std::io::BufReader;
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::Arc;

use plimsoll_remote::{COMMAND_TIMEOUT, Cancellation, Process, TimedPipe};

use crate::wire::greeting::{self, Greeting};

pub(crate) type Output = BufReader<TimedPipe<ChildStdout>>;

pub(crate) struct Connection {
    /// The worker itself, or the `ssh` or `kubectl` that leads to it.
    pub process: Arc<Process>,
    pub input: ChildStdin,
    pub output: Output,
    pub greeting: Greeting,
    /// Finds out why the worker ended, where the exit status of `process` does not say.
    pub exit_reason: Box<dyn FnOnce() -> Option<String> + Send>,
}

/// The arguments that make plimsoll a worker. It logs if the controller does.
pub(super) fn worker_args() -> &'static [&'static str] {
    if tracing::enabled!(tracing::Level::DEBUG) { &["worker", "--verbose"] } else { &["worker"] }
}

impl Connection {
    /// Starts the command, and waits for its greeting.
    pub(super) fn open(command: Command, cancellation: &Cancellation) -> Result<Self, String> {
        cancellation.check().map_err(|error| error.to_string())?;
        let (process, input, output) = Process::spawn(command, COMMAND_TIMEOUT, Some(cancellation))?;
        let mut output = BufReader::new(output);
        let greeting = greeting::read(&mut output).map_err(|error| process.explain(&error))?;
        Ok(Self { process: Arc::new(process), input, output, greeting, exit_reason: Box::new(|| None) })
    }
}
