//! The controller's end of one worker's streams. Its own threads ping the worker and listen to it, so a heartbeat
//! waits for nothing else that the controller does.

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
use crate::wire::{BEAT, Clocks, Hello, News, Order, frame, greeting};

/// After this much silence a worker is lost. It has stopped its own load by then, if it is the link that is cut.
const SILENCE: Duration = Duration::from_secs(3);
const LARGEST_NEWS: u64 = 1 << 30;
/// Pings in a row at first, so that even the first start is well timed.
const FIRST_PINGS: usize = 6;

/// What a link tells the controller, with its number.
pub(super) enum Event {
    News(News),
    /// Nothing more will be heard, for this reason.
    Broken(String),
    /// It follows `Broken`, with whatever else could be found out.
    Buried(Option<String>),
}

pub(super) struct Link {
    pub hello: Hello,
    pub process: Arc<Process>,
    /// Dropping it closes the worker's input.
    outbox: Option<Sender<Arc<Vec<u8>>>>,
    offsets: Arc<Mutex<Offsets>>,
}

impl Link {
    pub fn open(number: usize, connection: Connection, events: Sender<(usize, Event)>) -> io::Result<Self> {
        let Connection { process, mut input, mut output, exit_reason, .. } = connection;
        let mut offsets = Offsets::default();
        let hello = first_words(&mut input, &mut output, &mut offsets)?;
        output.get_mut().set_on_idle(time_out_after(SILENCE, "it was silent"));
        let (offsets, (outbox, frames)) = (Arc::new(Mutex::new(offsets)), mpsc::channel());
        // The listener is the one to tell of a broken link.
        thread::Builder::new().name("speak".to_owned()).spawn(move || drop(speak(input, &frames)))?;
        let link = Self { hello, process: process.clone(), outbox: Some(outbox), offsets: offsets.clone() };
        thread::Builder::new().name("listen".to_owned()).spawn(move || {
            let error = listen(output, &offsets, |news| drop(events.send((number, Event::News(news)))));
            let is_end = error.kind() == io::ErrorKind::UnexpectedEof;
            let reason = if is_end { "the link to it closed".to_owned() } else { error.to_string() };
            if events.send((number, Event::Broken(reason))).is_ok() {
                let failure = process.exit_failure(&error);
                let _ = events.send((number, Event::Buried(exit_reason().or(failure))));
            }
        })?;
        Ok(link)
    }

    pub fn send(&self, frame: &Arc<Vec<u8>>) {
        self.outbox.iter().for_each(|outbox| drop(outbox.send(frame.clone())));
    }

    pub fn order(&self, order: &Order) {
        self.send(&Arc::new(frame::encode(order)));
    }

    pub fn offset(&self) -> Offset {
        self.offsets.lock().unwrap_or_else(PoisonError::into_inner).best()
    }

    /// The worker ends when it has read all that was sent.
    pub fn close(&mut self) {
        self.outbox = None;
    }
}

fn ping(input: &mut ChildStdin) -> io::Result<()> {
    input.write_all(&frame::encode(&Order::Ping(monotonic_time())))
}

fn first_words(input: &mut ChildStdin, output: &mut Output, offsets: &mut Offsets) -> io::Result<Hello> {
    ping(input)?;
    greeting::skip_to_frames(output)?;
    let (mut hello, mut pongs) = (None, 0);
    while pongs < FIRST_PINGS {
        match frame::read(output, LARGEST_NEWS)? {
            News::Hello(said) => hello = Some(said),
            News::Pong(sent, theirs) => {
                offsets.add(sent, theirs, Clocks::now());
                pongs += 1;
                ping(input)?;
            }
            News::Leaving(reason) => return Err(io::Error::other(reason)),
            _ => {}
        }
    }
    hello.ok_or_else(|| io::Error::other("it did not say hello"))
}

fn speak(mut input: ChildStdin, frames: &Receiver<Arc<Vec<u8>>>) -> io::Result<()> {
    let mut pinged = Instant::now();
    loop {
        match frames.recv_timeout(BEAT.saturating_sub(pinged.elapsed())) {
            Ok(frame) => input.write_all(&frame)?,
            Err(RecvTimeoutError::Timeout) => {
                pinged = Instant::now();
                ping(&mut input)?;
            }
            Err(RecvTimeoutError::Disconnected) => return Ok(()),
        }
    }
}

fn listen(mut output: Output, offsets: &Mutex<Offsets>, pass_on: impl Fn(News)) -> io::Error {
    loop {
        match frame::read(&mut output, LARGEST_NEWS) {
            Ok(News::Pong(sent, theirs)) => {
                let ours = Clocks::now();
                offsets.lock().unwrap_or_else(PoisonError::into_inner).add(sent, theirs, ours);
            }
            Ok(News::Alive) => {}
            Ok(news) => pass_on(news),
            Err(error) => return error,
        }
    }
}
