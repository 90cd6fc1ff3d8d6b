//! Starts the servers of an experiment, and stops them whatever happens.

pub mod descendants;
mod keeper;
mod kept;
pub mod port;
mod transcript;

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use plimsoll_formats::experiment::Commands;
use plimsoll_model::result::Failure;
use plimsoll_model::show;
use plimsoll_study::Halt;

use crate::deadline::Deadline;

pub use self::keeper::keep;
use self::kept::Kept;
pub use self::transcript::Transcript;

/// Where and how long commands run.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub folder: &'a Path,
    pub start_timeout: Duration,
    pub deadline: Deadline,
}

/// What the commands of one server share.
struct Shell<'a> {
    folder: &'a Path,
    environment: BTreeMap<String, String>,
    output: Transcript,
}

/// A server that is ready for load. Dropping it stops it.
pub struct Server<'a> {
    site: Site<'a>,
    shell: Shell<'a>,
    port: Option<u16>,
    /// Kept because it may have left something running. It is dropped first.
    reset: Option<Kept>,
    start: Option<Kept>,
}

impl<'a> Server<'a> {
    /// Runs `start`, waits for `ready` or else for a listener on `port`, and runs `reset`.
    pub fn start(site: Site<'a>, commands: &Commands, port: Option<u16>) -> Result<Self, Halt> {
        let output = Transcript::new()
            .map_err(|error| Halt::failed(format!("no file can be made for its output: {error}")))?;
        let shell = Shell { folder: site.folder, environment: commands.parameters.clone(), output };
        let mut server = Self { site, shell, port: None, reset: None, start: None };

        let awaited = port.filter(|_| commands.start.is_some() && commands.ready.is_none());
        if let Some(port) = awaited.filter(|port| port::is_listened_on(*port)) {
            return Err(Halt::failed(format!(
                "port {port} was in use before it started, so another server would have been measured; \
                 stop that one, or give a ready command if this is meant"
            )));
        }
        if commands.start.is_some() || commands.stop.is_some() {
            server.start =
                Some(server.spawn(commands.start.as_deref().unwrap_or(":"), commands.stop.as_deref())?);
        }
        let deadline = Instant::now() + site.start_timeout;
        if let Some(port) = awaited {
            server
                .wait(deadline, &format!("nothing listened on port {port}"), || port::is_listened_on(port))?;
        }
        if let Some(ready) = &commands.ready {
            const LATE: &str = "its ready command had not succeeded";
            while server.run(ready, deadline, LATE)?.status() != Some(0) {
                let again = Instant::now() + Duration::from_millis(100);
                server.wait(deadline, LATE, || Instant::now() >= again)?;
            }
        }
        if let Some(reset) = &commands.reset {
            let mut reset =
                server.run(reset, Instant::now() + site.start_timeout, "its reset command had not ended")?;
            if let Some(code @ 1..) = reset.status() {
                return Err(server.failure(format!("its reset command {}", ended(code))));
            }
            server.reset = Some(reset);
        }
        server.port = port.filter(|port| commands.start.is_some() && port::is_listened_on(*port));
        Ok(server)
    }

    /// An error if it has died. A start command that succeeds may have left the server in the background.
    pub fn check(&mut self) -> Result<(), Halt> {
        let closed = self.port.filter(|port| !port::is_listened_on(*port));
        if closed.is_some() {
            // Its exit status and its last words may be a moment behind.
            std::thread::sleep(Duration::from_millis(100));
        }
        match (self.start.as_mut().and_then(Kept::status), closed) {
            (Some(code @ 1..), _) => Err(self.failure(format!("its start command {}", ended(code)))),
            (_, Some(port)) => Err(self.failure(format!("it stopped listening on port {port}"))),
            _ => Ok(()),
        }
    }

    /// Keeps what its commands have printed, and says where. Empty if they have printed nothing.
    pub fn output(&self) -> String {
        self.shell.output.keep().unwrap_or_default()
    }

    fn spawn(&self, command: &str, stop: Option<&str>) -> Result<Kept, Halt> {
        Kept::start(&self.shell, command, stop)
            .map_err(|error| Halt::failed(format!("a command cannot be run: {error}")))
    }

    /// Runs a command to its end.
    fn run(&mut self, command: &str, deadline: Instant, late: &str) -> Result<Kept, Halt> {
        let mut kept = self.spawn(command, None)?;
        self.wait(deadline, late, || kept.status().is_some())?;
        Ok(kept)
    }

    fn wait(&mut self, deadline: Instant, late: &str, mut done: impl FnMut() -> bool) -> Result<(), Halt> {
        loop {
            self.check()?;
            if done() {
                return Ok(());
            }
            self.site.deadline.check()?;
            if Instant::now() > deadline {
                let limit = show::seconds(self.site.start_timeout.as_secs_f64());
                return Err(self.failure(format!("{late} after {limit}; start-timeout allows longer")));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn failure(&self, cause: String) -> Halt {
        Halt::Failed(Failure { cause, output: self.output() })
    }
}

fn ended(code: i32) -> String {
    match code {
        129..=192 => format!("was ended by signal {}", code - 128),
        _ => format!("exited with status {code}"),
    }
}
