//! One server of an experiment: its start, ready, reset and stop commands.

use std::path::Path;
use std::time::{Duration, Instant};

use plimsoll_formats::experiment::Commands;
use plimsoll_model::result::Failure;
use plimsoll_model::show;
use plimsoll_study::StopReason;

use super::port;
use super::shell::{Shell, Supervised};
use crate::deadline::Deadline;

/// Where commands run, and how long they may take.
#[derive(Clone, Copy)]
pub(crate) struct Launcher<'a> {
    pub folder: &'a Path,
    pub start_timeout: Duration,
    pub deadline: Deadline<'a>,
}

/// A server that is ready for load. Dropping it stops it.
pub(crate) struct Server<'a> {
    launcher: Launcher<'a>,
    shell: Shell<'a>,
    port: Option<u16>,
    /// Held because it may have left something running. It is dropped first.
    reset: Option<Supervised>,
    start: Option<Supervised>,
}

impl<'a> Server<'a> {
    /// Runs `start`, waits for `ready` or else for a listener on `port`, and runs `reset`.
    pub fn start(launcher: Launcher<'a>, commands: &Commands, port: Option<u16>) -> Result<Self, StopReason> {
        let shell = Shell::new(launcher.folder, commands.parameters.clone())
            .map_err(|error| StopReason::failed(format!("cannot create a file for its output: {error}")))?;
        let mut server = Self { launcher, shell, port: None, reset: None, start: None };

        let awaited_port = port.filter(|_| commands.start.is_some() && commands.ready.is_none());
        if let Some(port) = awaited_port.filter(|port| port::is_listened_on(*port)) {
            return Err(StopReason::failed(format!(
                "port {port} was in use before it started, so another server would have been measured; \
                 stop that one, or give a ready command if this is intended"
            )));
        }
        if commands.start.is_some() || commands.stop.is_some() {
            server.start =
                Some(server.spawn(commands.start.as_deref().unwrap_or(":"), commands.stop.as_deref())?);
        }
        let deadline = Instant::now() + launcher.start_timeout;
        if let Some(port) = awaited_port {
            server
                .wait(deadline, &format!("nothing listened on port {port}"), || port::is_listened_on(port))?;
        }
        if let Some(ready) = &commands.ready {
            const NOT_READY: &str = "its ready command had not succeeded";
            while server.run(ready, deadline, NOT_READY)?.status() != Some(0) {
                let again = Instant::now() + Duration::from_millis(100);
                server.wait(deadline, NOT_READY, || Instant::now() >= again)?;
            }
        }
        if let Some(reset) = &commands.reset {
            let mut reset = server.run(
                reset,
                Instant::now() + launcher.start_timeout,
                "its reset command had not ended",
            )?;
            if let Some(code @ 1..) = reset.status() {
                return Err(server.failure(format!("its reset command {}", describe_exit(code))));
            }
            server.reset = Some(reset);
        }
        server.port = port.filter(|port| commands.start.is_some() && port::is_listened_on(*port));
        tracing::debug!(port = server.port, "server is ready");
        Ok(server)
    }

    /// An error if it has died. A start command that succeeds may have left the server in the background.
    pub fn check(&mut self) -> Result<(), StopReason> {
        let closed = self.port.filter(|port| !port::is_listened_on(*port));
        if closed.is_some() {
            // Its exit status and its last output may arrive a moment later.
            std::thread::sleep(Duration::from_millis(100));
        }
        match (self.start.as_mut().and_then(Supervised::status), closed) {
            (Some(code @ 1..), _) => Err(self.failure(format!("its start command {}", describe_exit(code)))),
            (_, Some(port)) => Err(self.failure(format!("it stopped listening on port {port}"))),
            _ => Ok(()),
        }
    }

    /// Keeps what its commands have printed, and says where. Empty if they have printed nothing.
    pub fn output(&self) -> String {
        self.shell.output.keep().unwrap_or_default()
    }

    fn spawn(&self, command: &str, stop: Option<&str>) -> Result<Supervised, StopReason> {
        self.shell
            .spawn(command, stop)
            .map_err(|error| StopReason::failed(format!("a command cannot be run: {error}")))
    }

    /// Runs a command to its end.
    fn run(&mut self, command: &str, deadline: Instant, problem: &str) -> Result<Supervised, StopReason> {
        let mut process = self.spawn(command, None)?;
        self.wait(deadline, problem, || process.status().is_some())?;
        Ok(process)
    }

    fn wait(
        &mut self,
        deadline: Instant,
        problem: &str,
        mut done: impl FnMut() -> bool,
    ) -> Result<(), StopReason> {
        loop {
            self.check()?;
            if done() {
                return Ok(());
            }
            self.launcher.deadline.check()?;
            if Instant::now() > deadline {
                let limit = show::seconds(self.launcher.start_timeout.as_secs_f64());
                return Err(
                    self.failure(format!("{problem} after {limit}; raise start-timeout to wait longer"))
                );
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn failure(&self, cause: String) -> StopReason {
        StopReason::Failed(Failure { cause, output: self.output() })
    }
}

fn describe_exit(code: i32) -> String {
    match code {
        129..=192 => format!("was ended by signal {}", code - 128),
        _ => format!("exited with status {code}"),
    }
}
