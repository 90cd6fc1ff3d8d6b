//! The controller's end of the connection to one worker. It has its own writer and reader threads, so that nothing
//! else in the controller can delay a heartbeat.

use std::io::{self, Write as _};
use std::process::ChildStdin;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use plimsoll_engine::monotonic_time;
use plimsoll_remote::{Process, time_out_after};

use super::clock::{Offset, Offsets};
use crate::launch::{Connection, Output};
use crate::wire::{Clocks, FromWorker, HEARTBEAT_INTERVAL, Hello, ToWorker, frame, greeting};

/// After this much silence a worker is lost. If the connection was cut, it has stopped its own load by then.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_MESSAGE_BYTES: u64 = 1 << 30;
/// Sent back to back after connecting, so that even the first run starts on time.
const INITIAL_PINGS: usize = 6;

/// What a link reports to the controller.
pub(super) enum Event {
    Message(FromWorker),
    /// No more messages will come, for this reason.
    Disconnected(String),
    /// Follows `Disconnected`, with how the worker exited if that is known.
    Exited(Option<String>),
}

pub(super) struct Link {
    pub hello: Hello,
    pub process: Arc<Process>,
    /// Dropping it closes the worker's input.
    outbox: Option<Sender<Arc<Vec<u8>>>>,
    offsets: Arc<Mutex<Offsets>>,
}

impl Link {
    pub fn open(index: usize, connection: Connection, events: Sender<(usize, Event)>) -> io::Result<Self> {
        let Connection { process, mut input, mut output, exit_reason, .. } = connection;
        let mut offsets = Offsets::default();
        let hello = handshake(&mut input, &mut output, &mut offsets)?;
        output.get_mut().set_on_idle(time_out_after(SILENCE_TIMEOUT, "it was silent"));
        let (offsets, (outbox, frames)) = (Arc::new(Mutex::new(offsets)), mpsc::channel());
        // The reader is the one that reports a broken connection.
        thread::Builder::new().name("writer".to_owned()).spawn(move || drop(write_frames(input, &frames)))?;
        let link = Self { hello, process: process.clone(), outbox: Some(outbox), offsets: offsets.clone() };
        thread::Builder::new().name("reader".to_owned()).spawn(move || {
            let error =
                read_frames(output, &offsets, |message| drop(events.send((index, Event::Message(message)))));
            let is_end = error.kind() == io::ErrorKind::UnexpectedEof;
            let reason = if is_end { "the connection to it closed".to_owned() } else { error.to_string() };
            if events.send((index, Event::Disconnected(reason))).is_ok() {
                let failure = process.exit_failure(&error);
                let _ = events.send((index, Event::Exited(exit_reason().or(failure))));
            }
        })?;
        Ok(link)
    }

    pub fn send_frame(&self, frame: &Arc<Vec<u8>>) {
        self.outbox.iter().for_each(|outbox| drop(outbox.send(frame.clone())));
    }

    pub fn send(&self, message: &ToWorker) {
        self.send_frame(&Arc::new(frame::encode(message)));
    }

    pub fn offset(&self) -> Offset {
        self.offsets.lock().unwrap_or_else(PoisonError::into_inner).best()
    }

    /// The worker exits when it has read all that was sent.
    pub fn close(&mut self) {
        self.outbox = None;
    }
}

fn ping(input: &mut ChildStdin) -> io::Result<()> {
    input.write_all(&frame::encode(&ToWorker::Ping(monotonic_time())))
}

fn handshake(input: &mut ChildStdin, output: &mut Output, offsets: &mut Offsets) -> io::Result<Hello> {
    ping(input)?;
    greeting::skip_to_frames(output)?;
    let (mut hello, mut pongs) = (None, 0);
    while pongs < INITIAL_PINGS {
        match frame::read(output, MAX_MESSAGE_BYTES)? {
            FromWorker::Hello(received) => hello = Some(received),
            FromWorker::Pong(sent, theirs) => {
                offsets.add(sent, theirs, Clocks::now());
                pongs += 1;
                ping(input)?;
            }
            FromWorker::Stopping(reason) => return Err(io::Error::other(reason)),
            _ => {}
        }
    }
    hello.ok_or_else(|| io::Error::other("it did not complete the handshake"))
}

fn write_frames(mut input: ChildStdin, frames: &Receiver<Arc<Vec<u8>>>) -> io::Result<()> {
    let mut pinged = Instant::now();
    loop {
        match frames.recv_timeout(HEARTBEAT_INTERVAL.saturating_sub(pinged.elapsed())) {
            Ok(frame) => input.write_all(&frame)?,
            Err(RecvTimeoutError::Timeout) => {
                pinged = Instant::now();
                ping(&mut input)?;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn read_frames(mut output: Output, offsets: &Mutex<Offsets>, on_message: impl Fn(FromWorker)) -> io::Error {
    loop {
        match frame::read(&mut output, MAX_MESSAGE_BYTES) {
            Ok(FromWorker::Pong(sent, theirs)) => {
                let ours = Clocks::now();
                offsets.lock().unwrap_or_else(PoisonError::into_inner).add(sent, theirs, ours);
            }
            Ok(FromWorker::Heartbeat) => {}
            Ok(message) => on_message(message),
            Err(error) => return error,
        }
    }
}
