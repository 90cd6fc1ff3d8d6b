//! The hidden `worker` command. One thread listens, one speaks, and one does as it is told, so that neither a blocked
//! stream nor a busy run can keep the load going once the controller has gone.

mod job;

use std::fs::File;
use std::io::{self, BufReader, IsTerminal as _, Write as _};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::Duration;

use job::Job;
use plimsoll_model::Invalid;
use plimsoll_remote::{TimedPipe, time_out_after};

use crate::wire::{BEAT, Clocks, Hello, News, Order, frame, greeting};

/// After this much silence the load is stopped. With a turn of the engine's loop, that is well within two seconds.
const SILENCE_TO_STOP: Duration = Duration::from_millis(1_600);
/// Until then the result can still be handed over, should the link come back.
const SILENCE_TO_EXIT: Duration = Duration::from_secs(8);
/// How long a pod waits to be attached to.
const SILENCE_AT_FIRST: Duration = Duration::from_secs(60);
/// How long the run, and then the last news, are waited for at the end.
const GRACE: Duration = Duration::from_millis(500);
/// A plan is decoded by recursion, as deep as its steps.
const STACK: usize = 16 << 20;

/// Serves one controller, over standard input and output, until that input ends or `interrupt` is set.
pub fn serve(interrupt: Arc<AtomicBool>) -> Result<(), Invalid> {
    let failed = |cause: String| Invalid::new(cause, "use --on, which starts workers and speaks to them");
    if io::stdin().is_terminal() {
        return Err(failed("a worker takes its orders from plimsoll, not from a terminal".to_owned()));
    }
    work(interrupt).map_err(|error| failed(format!("the worker gave up: {error}")))
}

fn work(interrupt: Arc<AtomicBool>) -> io::Result<()> {
    let (input, output) = take_streams()?;
    let (orders, inbox) = mpsc::channel();
    let (outbox, news) = mpsc::channel();
    let (ended, endings) = mpsc::channel();
    let deserted = Arc::new(AtomicBool::new(false));
    let spawn = |name: &str, part: Box<dyn FnOnce() -> io::Result<()> + Send>| {
        let ended = ended.clone();
        // After a panic the other threads would go on answering, and the controller waiting.
        let outcome = || {
            catch_unwind(AssertUnwindSafe(part)).unwrap_or_else(|_| Err(io::Error::other("it broke down")))
        };
        thread::Builder::new()
            .name(name.to_owned())
            .stack_size(STACK)
            .spawn(move || drop(ended.send(outcome())))
    };
    let duty = Job::new(inbox, outbox.clone(), interrupt, deserted.clone());
    // The folder of brought files waits in here, and so is removed even if the duty never ends.
    let (keeper, _kept) = mpsc::channel();
    spawn("duty", Box::new(move || duty.serve(&keeper)))?;
    spawn("speak", Box::new(move || speak(output, &news)))?;
    spawn("listen", Box::new(move || listen(input, &orders, &outbox, &deserted)))?;
    drop(ended);
    // Whichever ends first, the others get a moment to follow. A thread that hangs ends with the process.
    let outcome = endings.recv().map_err(io::Error::other)?;
    while endings.recv_timeout(GRACE).is_ok() {}
    outcome.or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(error),
    })
}

/// Moves the streams out of a Lua script's reach. What it prints goes to standard error.
fn take_streams() -> io::Result<(File, File)> {
    use std::os::fd::AsFd as _;
    let (input, output) =
        (io::stdin().as_fd().try_clone_to_owned()?, io::stdout().as_fd().try_clone_to_owned()?);
    rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
    rustix::stdio::dup2_stdout(io::stderr())?;
    Ok((input.into(), output.into()))
}

fn listen(
    input: File,
    orders: &Sender<Order>,
    outbox: &Sender<News>,
    deserted: &Arc<AtomicBool>,
) -> io::Result<()> {
    let timeout = |limit| time_out_after(limit, "the controller was silent");
    let mut input = BufReader::new(TimedPipe::new(input, timeout(SILENCE_AT_FIRST)));
    let mut order = frame::read(&mut input, u64::MAX)?;
    let _ = outbox.send(News::Hello(Hello::of_this_process()));
    let is_silent = deserted.clone();
    input.get_mut().set_on_idle(move |silence| {
        is_silent.fetch_or(silence >= SILENCE_TO_STOP, Ordering::Relaxed);
        timeout(SILENCE_TO_EXIT)(silence)
    });
    loop {
        let is_heard = match order {
            Order::Ping(sent) => outbox.send(News::Pong(sent, Clocks::now())).is_ok(),
            order => {
                // A silence between runs is forgiven.
                deserted.fetch_and(!matches!(order, Order::LogIn | Order::Start(_)), Ordering::Relaxed);
                orders.send(order).is_ok()
            }
        };
        if !is_heard {
            return Ok(());
        }
        order = frame::read(&mut input, u64::MAX)?;
    }
}

fn speak(mut output: File, news: &Receiver<News>) -> io::Result<()> {
    let mut next = loop {
        output.write_all((greeting::of_this_build() + "\n").as_bytes())?;
        match news.recv_timeout(BEAT) {
            Ok(first) => break first,
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    };
    writeln!(output, "{}", greeting::BEGIN)?;
    loop {
        output.write_all(&frame::encode(&next))?;
        next = match news.recv_timeout(2 * BEAT) {
            Ok(next) => next,
            Err(RecvTimeoutError::Timeout) => News::Alive,
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        };
    }
}
