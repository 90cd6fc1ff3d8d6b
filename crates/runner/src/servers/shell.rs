//! Runs shell commands, each under a [supervisor](super::supervisor).

use std::collections::BTreeMap;
use std::io::{self, BufRead as _, BufReader};
use std::os::unix::process::CommandExt as _;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use rustix::process::{Pid, Signal, kill_process_group};

use super::output_log::OutputLog;
use super::supervisor::{START, STOP};

/// What the commands of one server share.
pub(super) struct Shell<'a> {
    folder: &'a Path,
    environment: BTreeMap<String, String>,
    pub output: OutputLog,
}

impl<'a> Shell<'a> {
    pub fn new(folder: &'a Path, environment: BTreeMap<String, String>) -> io::Result<Self> {
        Ok(Self { folder, environment, output: OutputLog::new()? })
    }

    pub fn spawn(&self, command: &str, stop: Option<&str>) -> io::Result<Supervised> {
        let mut supervisor = Command::new(std::env::current_exe()?);
        supervisor.arg("supervise").current_dir(self.folder).envs(&self.environment);
        supervisor.env(START, command).env_remove(STOP).envs(stop.map(|stop| (STOP, stop)));
        // In a group of its own, Ctrl-C does not reach the server before its stop command does.
        supervisor
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(self.output.stream()?);
        let mut supervisor = supervisor.spawn()?;
        let lines = BufReader::new(supervisor.stdout.take().expect("it was piped")).lines();
        let (sender, statuses) = mpsc::channel();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .filter_map(|line| line.parse().ok())
                .try_for_each(|code| sender.send(code))
        });
        Ok(Supervised { supervisor, statuses, status: None })
    }
}

/// A running command. Dropping it runs the stop command, ends all remaining processes, and waits for that.
pub(super) struct Supervised {
    supervisor: Child,
    statuses: Receiver<i32>,
    status: Option<i32>,
}

impl Supervised {
    /// The command's exit status, once it has ended.
    pub fn status(&mut self) -> Option<i32> {
        if self.status.is_none() {
            self.status = match self.statuses.try_recv() {
                Ok(code) => Some(code),
                Err(TryRecvError::Empty) => None,
                // The supervisor could not run it, and has said why in the output.
                Err(TryRecvError::Disconnected) => Some(126),
            };
        }
        self.status
    }
}

impl Drop for Supervised {
    fn drop(&mut self) {
        drop(self.supervisor.stdin.take());
        self.statuses.iter().for_each(drop);
        // In case the supervisor was killed. Until it is waited for, its pid cannot be reused.
        let _ = kill_process_group(Pid::from_child(&self.supervisor), Signal::KILL);
        let _ = self.supervisor.wait();
    }
}
