//! A shell command under a keeper, seen from plimsoll's side.

use std::io::{self, BufRead as _, BufReader};
use std::os::unix::process::CommandExt as _;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, TryRecvError};

use rustix::process::{Pid, Signal, kill_process_group};

use super::{Shell, keeper};

/// Dropping it runs the stop command, ends all that is left, and waits for that.
pub(super) struct Kept {
    keeper: Child,
    statuses: Receiver<i32>,
    status: Option<i32>,
}

impl Kept {
    pub fn start(shell: &Shell<'_>, command: &str, stop: Option<&str>) -> io::Result<Self> {
        let mut keeper = Command::new(std::env::current_exe()?);
        keeper.arg("keep").current_dir(shell.folder).envs(&shell.environment);
        keeper
            .env(keeper::START, command)
            .env_remove(keeper::STOP)
            .envs(stop.map(|stop| (keeper::STOP, stop)));
        // In a group of its own, Ctrl-C does not reach the server before its stop command does.
        keeper.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(shell.output.stream()?);
        let mut keeper = keeper.spawn()?;
        let lines = BufReader::new(keeper.stdout.take().expect("it was piped")).lines();
        let (sender, statuses) = mpsc::channel();
        std::thread::spawn(move || {
            lines
                .map_while(Result::ok)
                .filter_map(|line| line.parse().ok())
                .try_for_each(|code| sender.send(code))
        });
        Ok(Self { keeper, statuses, status: None })
    }

    /// The command's exit status, once it has ended.
    pub fn status(&mut self) -> Option<i32> {
        if self.status.is_none() {
            self.status = match self.statuses.try_recv() {
                Ok(code) => Some(code),
                Err(TryRecvError::Empty) => None,
                // The keeper could not run it, and has said why in the output.
                Err(TryRecvError::Disconnected) => Some(126),
            };
        }
        self.status
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        drop(self.keeper.stdin.take());
        self.statuses.iter().for_each(drop);
        // In case the keeper was killed. Until it is waited for, its number cannot be anyone else's.
        let _ = kill_process_group(Pid::from_child(&self.keeper), Signal::KILL);
        let _ = self.keeper.wait();
    }
}
