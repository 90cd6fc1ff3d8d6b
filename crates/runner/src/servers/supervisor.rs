//! The supervisor: a process that outlives plimsoll just long enough to stop a server.
//!
//! It runs a shell command, and when its input ends it stops all that the command left running. The
//! input ends whenever plimsoll ends, even by a panic or SIGKILL, so there is one way of stopping and every run
//! exercises it.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_model::Invalid;
use rustix::process::{Pid, Signal, WaitOptions, WaitStatus};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use super::descendants;

/// The commands come in the environment, which other users cannot read as they can a command line.
pub(super) const START: &str = "PLIMSOLL_SUPERVISE_START";
pub(super) const STOP: &str = "PLIMSOLL_SUPERVISE_STOP";

const STOP_COMMAND_LIMIT: Duration = Duration::from_secs(30);
/// The time between SIGTERM and SIGKILL.
const GRACE: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(10);

/// Writes one line to `statuses` when the command ends: its exit status, as a shell would give it.
pub fn supervise(input: impl Read + Send + 'static, statuses: impl Write) -> Result<(), Invalid> {
    run(input, statuses).map_err(|error| {
        Invalid::new(
            format!("the command cannot be supervised: {error}"),
            "`supervise` is internal: use plimsoll compare",
        )
    })
}

fn run(mut input: impl Read + Send + 'static, mut statuses: impl Write) -> io::Result<()> {
    let start = std::env::var(START).map_err(io::Error::other)?;
    let stopping = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&stopping))?;
    }
    descendants::adopt_orphans();
    let input_ended = Arc::clone(&stopping);
    thread::spawn(move || {
        // An error ends the input as well.
        let _ = io::copy(&mut input, &mut io::sink());
        input_ended.store(true, Ordering::Relaxed);
    });

    let command = shell(&start)?;
    while !stopping.load(Ordering::Relaxed) {
        if let Some(status) = reap(command) {
            // If plimsoll has gone this fails, and the server must still be stopped.
            let _ = writeln!(statuses, "{}", exit_code(status));
        }
        thread::sleep(POLL);
    }

    if let Ok(Ok(stop)) = std::env::var(STOP).map(|stop| shell(&stop)) {
        wait(STOP_COMMAND_LIMIT, || reap(stop).is_some());
    }
    let all_gone = || {
        reap(command);
        matches!(rustix::process::wait(WaitOptions::NOHANG), Err(rustix::io::Errno::CHILD))
    };
    descendants::signal(Signal::TERM);
    if !wait(GRACE, all_gone) {
        wait(GRACE, || {
            descendants::signal(Signal::KILL);
            all_gone()
        });
    }
    Ok(())
}

fn shell(command: &str) -> io::Result<Pid> {
    let mut shell = Command::new("sh");
    shell.args(["-c", command]).env_remove(START).env_remove(STOP).stdin(Stdio::null()).stdout(io::stderr());
    Ok(Pid::from_child(&shell.spawn()?))
}

/// Collects every child that has ended, and returns the status of `wanted` if it is among them.
fn reap(wanted: Pid) -> Option<WaitStatus> {
    let ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten());
    ended.filter(|(pid, _)| *pid == wanted).last().map(|(_, status)| status)
}

fn exit_code(status: WaitStatus) -> i32 {
    status.exit_status().unwrap_or_else(|| 128 + status.terminating_signal().unwrap_or(0))
}

fn wait(limit: Duration, mut done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !done() {
        if began.elapsed() > limit {
            return false;
        }
        thread::sleep(POLL);
    }
    true
}
