//! The hidden `watch-agent` command.

use std::fs::File;
use std::io::{self, BufReader, IsTerminal as _, Read, Write};
use std::os::fd::AsFd as _;
use std::sync::mpsc::channel;

use plimsoll_model::Invalid;
use plimsoll_remote::{TimedPipe, frame, time_out_after};

use super::protocol::{BUILD, GREETING, MAX_FRAME_BYTES, REQUEST_TIMEOUT, Reply, Request};
use crate::machine::Machine;
use crate::watcher::{InProcess, Watcher};

/// Answers a plimsoll of this `build` over standard input and output, until that input closes.
pub fn serve(build: &str) -> Result<(), Invalid> {
    if build != BUILD {
        return Err(Invalid::new(
            format!("this is plimsoll {BUILD}, not {build}"),
            "use the same build on both",
        ));
    }
    let failed = |cause: String| Invalid::new(cause, "use --watch, which starts and controls agents");
    if io::stdin().is_terminal() {
        return Err(failed("an agent is controlled by plimsoll, not from a terminal".to_owned()));
    }
    #[cfg(target_os = "linux")]
    let _ = rustix::thread::set_name(super::protocol::PROCESS_NAME);
    // `Stdin` has a buffer of its own, which would hide input from the timeout.
    let served = io::stdin().as_fd().try_clone_to_owned().and_then(|input| {
        let input = TimedPipe::new(File::from(input), time_out_after(REQUEST_TIMEOUT, "no request came"));
        answer_all(&mut BufReader::new(input), &mut io::stdout().lock())
    });
    served.or_else(|error| match error.kind() {
        io::ErrorKind::UnexpectedEof | io::ErrorKind::BrokenPipe => Ok(()),
        _ => Err(failed(format!("the agent ended: {error}"))),
    })
}

/// Ends only with an error, which is `UnexpectedEof` when the input closes.
pub(super) fn answer_all(input: &mut impl Read, output: &mut impl Write) -> io::Result<()> {
    writeln!(output, "{GREETING}")?;
    let mut watcher = None;
    loop {
        output.flush()?;
        let reply = answer(frame::read(input, MAX_FRAME_BYTES)?, &mut watcher)?;
        output.write_all(&frame::encode(&reply))?;
    }
}

fn answer(request: Request, slot: &mut Option<InProcess>) -> io::Result<Reply> {
    let with_overview = |found, watcher: &InProcess| (found, Box::new(watcher.overview().clone()));
    Ok(match (request, slot) {
        (Request::Open { name, kind, target }, slot) => {
            let opened = InProcess::open(&Machine::local().named(name, kind), target);
            Reply::Found(opened.map(|watcher| with_overview(true, slot.insert(watcher))))
        }
        (Request::Latest, slot) => Reply::Latest(slot.as_ref().and_then(Watcher::latest).map(Box::new)),
        (_, None) => return Err(io::Error::other("it was not told what to watch")),
        (Request::Search(search), Some(watcher)) => {
            Reply::Found(watcher.search(search).map(|found| with_overview(found, watcher)))
        }
        (Request::Begin(generator), Some(watcher)) => {
            let (ready, is_ready) = channel();
            watcher.begin(generator, ready);
            let _dropped = is_ready.recv();
            Reply::Done
        }
        (Request::Send(command), Some(watcher)) => {
            watcher.send(command);
            Reply::Done
        }
        (Request::Finish(ending), Some(watcher)) => Reply::Finished(Box::new(watcher.finish(ending))),
    })
}
