//! The hidden `worker` command. One thread reads, one writes and one runs the jobs, so that neither a blocked stream
//! nor a busy run can keep the load going after the controller is gone.

mod runner;
mod streams;

use std::io::{self, IsTerminal as _};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use plimsoll_model::Invalid;
use runner::JobRunner;

/// At the end, how long to wait for the run, and then for the last messages.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(500);
/// A plan is decoded recursively, as deep as its steps are nested.
const STACK_BYTES: usize = 16 << 20;

/// Serves one controller over standard input and output, until that input closes or `interrupt` is set.
pub fn serve(interrupt: Arc<AtomicBool>) -> Result<(), Invalid> {
    let failed = |cause: String| Invalid::new(cause, "use --on, which starts and controls workers");
    if io::stdin().is_terminal() {
        return Err(failed("a worker is controlled by plimsoll, not from a terminal".to_owned()));
    }
    run_threads(interrupt).map_err(|error| failed(format!("the worker failed: {error}")))
}

fn run_threads(interrupt: Arc<AtomicBool>) -> io::Result<()> {
    let (input, output) = streams::take()?;
    let (received, inbox) = mpsc::channel();
    let (outbox, to_send) = mpsc::channel();
    let (ended, outcomes) = mpsc::channel();
    let controller_silent = Arc::new(AtomicBool::new(false));
    let spawn = |name: &str, body: Box<dyn FnOnce() -> io::Result<()> + Send>| {
        let ended = ended.clone();
        // Otherwise the other threads would keep answering pings after a panic, and the controller would keep waiting.
        let outcome =
            || catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|_| Err(io::Error::other("it panicked")));
        let builder = thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES);
        builder.spawn(move || drop(ended.send(outcome())))
    };
    let runner =
        JobRunner { inbox, outbox: outbox.clone(), interrupt, controller_silent: controller_silent.clone() };
    // This channel owns the temporary folder of `--bring`, so the folder is removed even if the runner hangs.
    let (temp_dirs, _owned) = mpsc::channel();
    spawn("jobs", Box::new(move || runner.serve(&temp_dirs)))?;
    spawn("writer", Box::new(move || streams::write(output, &to_send)))?;
    spawn("reader", Box::new(move || streams::read(input, &received, &outbox, &controller_silent)))?;
    drop(ended);
    // When one thread ends, the others get a moment to follow. A thread that hangs ends with the process.
    let outcome = outcomes.recv().map_err(io::Error::other)?;
    while outcomes.recv_timeout(SHUTDOWN_GRACE).is_ok() {}
    outcome.or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}
