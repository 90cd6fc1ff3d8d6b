//! The worker's end of the connection to the controller.

use std::fs::File;
use std::io::{self, BufReader, Write as _};
use std::os::fd::AsFd as _;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use plimsoll_remote::{TimedPipe, time_out_after};

use crate::wire::{Clocks, FromWorker, HEARTBEAT_INTERVAL, Hello, ToWorker, frame, greeting};

/// After this much silence the load is stopped. With one iteration of the event loop, that is well within two seconds.
pub(super) const SILENCE_TO_STOP: Duration = Duration::from_millis(1_600);
/// Until then the result can still be delivered, if the connection recovers.
const SILENCE_TO_EXIT: Duration = Duration::from_secs(8);
/// How long a pod waits for the controller to attach.
const ATTACH_TIMEOUT: Duration = Duration::from_secs(60);

/// Takes standard input and output away from Lua scripts. What a script prints goes to standard error.
pub(super) fn take() -> io::Result<(File, File)> {
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

/// Answers pings itself, and passes all other messages to `received`.
pub(super) fn read(
    input: File,
    received: &Sender<ToWorker>,
    outbox: &Sender<FromWorker>,
    controller_silent: &Arc<AtomicBool>,
) -> io::Result<()> {
    let timeout = |limit| time_out_after(limit, "the controller was silent");
    let mut input = BufReader::new(TimedPipe::new(input, timeout(ATTACH_TIMEOUT)));
    let mut message = frame::read(&mut input, u64::MAX)?;
    let _ = outbox.send(FromWorker::Hello(Hello::of_this_process()));
    let is_silent = controller_silent.clone();
    input.get_mut().set_on_idle(move |silence| {
        is_silent.fetch_or(silence >= SILENCE_TO_STOP, Ordering::Relaxed);
        timeout(SILENCE_TO_EXIT)(silence)
    });
    loop {
        let is_delivered = match message {
            ToWorker::Ping(sent) => outbox.send(FromWorker::Pong(sent, Clocks::now())).is_ok(),
            message => {
                // Silence between runs does not stop the next one.
                controller_silent
                    .fetch_and(!matches!(message, ToWorker::LogIn | ToWorker::Start(_)), Ordering::Relaxed);
                received.send(message).is_ok()
            }
        };
        if !is_delivered {
            return Ok(());
        }
        message = frame::read(&mut input, u64::MAX)?;
    }
}

/// Repeats the greeting until there is a first message, and sends a heartbeat whenever there is none.
pub(super) fn write(mut output: File, to_send: &Receiver<FromWorker>) -> io::Result<()> {
    let mut next = loop {
        output.write_all((greeting::of_this_build() + "\n").as_bytes())?;
        match to_send.recv_timeout(HEARTBEAT_INTERVAL) {
            Ok(first) => break first,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    };
    writeln!(output, "{}", greeting::BEGIN)?;
    loop {
        output.write_all(&frame::encode(&next))?;
        next = match to_send.recv_timeout(2 * HEARTBEAT_INTERVAL) {
            Ok(next) => next,
            Err(RecvTimeoutError::Timeout) => FromWorker::Heartbeat,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
    }
}
