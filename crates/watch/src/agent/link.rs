//! The standard streams of the `ssh` or `kubectl` that leads to an agent.

use std::io::{self, BufReader, Write as _};
use std::process::{ChildStdin, ChildStdout, Command};
use std::sync::Arc;

use plimsoll_remote::{COMMAND_TIMEOUT, Process, TimedPipe, find_line, frame, time_out_after};

use super::protocol::{GREETING, MAX_FRAME_BYTES, REPLY_TIMEOUT, Reply, Request};

/// Each error is an explanation for the user, and ends the process.
pub struct Link {
    pub process: Arc<Process>,
    input: TimedPipe<ChildStdin>,
    output: BufReader<TimedPipe<ChildStdout>>,
    /// Why the connection was lost.
    lost: Option<String>,
}

impl Link {
    /// Runs a command that starts an agent, and waits for the greeting.
    pub fn open(command: Command) -> Result<Self, String> {
        Self::spawn(command)?.await_greeting()
    }

    pub fn spawn(command: Command) -> Result<Self, String> {
        let (process, input, output) = Process::spawn(command, COMMAND_TIMEOUT, None)?;
        let input = TimedPipe::for_writing(input, REPLY_TIMEOUT).map_err(|error| error.to_string())?;
        Ok(Self { process: Arc::new(process), input, output: BufReader::new(output), lost: None })
    }

    /// Skips the output up to a line that ends with `text`.
    pub fn await_line(&mut self, text: &str) -> Result<(), String> {
        let found = find_line(&mut self.output, |line| line.ends_with(text).then_some(()));
        found.map_err(|error| self.process.explain(&error))?;
        self.process.clear_stderr();
        Ok(())
    }

    pub fn await_greeting(mut self) -> Result<Self, String> {
        self.await_line(GREETING)?;
        self.output.get_mut().set_on_idle(time_out_after(REPLY_TIMEOUT, "no answer"));
        Ok(self)
    }

    pub fn write(&mut self, bytes: &[u8]) -> Result<(), String> {
        self.input.write_all(bytes).map_err(|error| self.process.explain(&error))
    }

    /// After one failure, every later call fails for the same reason.
    pub fn call(&mut self, request: &Request) -> Result<Reply, String> {
        if let Some(reason) = &self.lost {
            return Err(reason.clone());
        }
        self.round_trip(request).map_err(|error| self.lost.insert(self.process.explain(&error)).clone())
    }

    fn round_trip(&mut self, request: &Request) -> io::Result<Reply> {
        self.input.write_all(&frame::encode(request))?;
        frame::read(&mut self.output, MAX_FRAME_BYTES)
    }
}
