//! One connection: its streams, its settings and its windows.

mod control;
mod receiving;
mod sending;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::frame::{self, FrameReader, LARGEST_31_BITS};
use super::response::BlockReader;
use super::{Code, ConnectionError, StreamError};
use crate::EncodedRequest;
use crate::http1::{Head, Labels, Response};

/// Every window's size until a frame says otherwise.
const DEFAULT_WINDOW: u32 = 65_535;
/// Our windows. Bodies are handed on as they arrive, so there is never a reason to hold a server back.
const RECEIVE_WINDOW: u32 = 1 << 30;
/// Assumed until the server's settings come: the least that the protocol recommends.
const ASSUMED_MAX_STREAMS: usize = 100;

/// Names a request on its connection. It is never used twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StreamId(u32);

/// What happens to a request: `Head`, any number of `Data`, perhaps `Trailers`, and `End`, unless one of the others cuts it short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<'input> {
    /// The final head. Until the next read, [`Connection::headers`] has its headers.
    Head(Head),
    Data(&'input [u8]),
    /// Until the next read, [`Connection::headers`] has them.
    Trailers,
    End(Response),
    /// The server gave up on the request, which it may have acted on.
    Reset(Code),
    /// The server has not acted on the request, so it is safe to send again, whatever its method.
    Refused,
    Malformed(StreamError),
}

/// The client's side of a connection.
#[derive(Debug)]
pub struct Connection {
    frames: FrameReader,
    state: State,
}

/// All but the cutting of frames, so that a frame can be borrowed while it is acted on.
#[derive(Debug)]
struct State {
    streams: FxHashMap<u32, Stream>,
    next_id: u32,
    /// Unknown until the server's first settings.
    max_streams: Option<usize>,
    going_away: bool,
    goaway_error: Option<ConnectionError>,
    /// Streams that have met their last event and have yet to report it. Until then they can be cancelled.
    ended: VecDeque<(u32, Event<'static>)>,

    /// Whole frames that flow control does not hold back, in order.
    outbox: Vec<u8>,
    /// How many of the server's frames have been answered since the outbox was last empty.
    answers_waiting: u32,
    /// The first stream whose head is still in the outbox.
    first_unwritten: u32,
    /// The streams whose bodies only the connection's window holds back. They take turns.
    uploads: VecDeque<u32>,
    send_window: i64,
    initial_send_window: i64,
    table: ServerTable,

    blocks: BlockReader,
    /// A HEADERS frame whose CONTINUATION frames are due, and its block so far.
    unfinished: Option<(frame::Header, Vec<u8>)>,
    /// Bytes received since the connection's window was last topped up.
    received: u32,
}

/// The server's table of our fields. We put nothing in it, but a server that shrinks it must hear us agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ServerTable {
    Untouched,
    ToEmpty,
    Emptied,
}

#[derive(Debug)]
struct Stream {
    tag: u32,
    is_head: bool,
    upload: Option<Upload>,
    /// From the final head on.
    response: Option<Response>,
    /// The size that the body must have.
    length: Option<u64>,
    /// Bytes received since the stream's window was last topped up.
    received: u32,
}

/// A body that has not all been sent.
#[derive(Debug)]
struct Upload {
    body: Arc<Vec<u8>>,
    sent: usize,
    /// It goes below 0 if the server shrinks windows that were already used.
    window: i64,
}

impl Default for Connection {
    fn default() -> Self {
        Self::new()
    }
}

impl Connection {
    /// A connection with its preface waiting to be written. Requests may follow at once.
    pub fn new() -> Self {
        let state = State {
            streams: FxHashMap::default(),
            next_id: 1,
            max_streams: None,
            going_away: false,
            goaway_error: None,
            ended: VecDeque::new(),
            outbox: control::preface(),
            answers_waiting: 0,
            first_unwritten: 1,
            uploads: VecDeque::new(),
            send_window: DEFAULT_WINDOW.into(),
            initial_send_window: DEFAULT_WINDOW.into(),
            table: ServerTable::Untouched,
            blocks: BlockReader::default(),
            unfinished: None,
            received: 0,
        };
        Self { frames: FrameReader::default(), state }
    }

    pub fn can_open(&self) -> bool {
        !self.is_spent() && self.open_streams() < self.state.max_streams.unwrap_or(ASSUMED_MAX_STREAMS)
    }

    /// Opens no more streams from now on.
    pub fn retire(&mut self) {
        self.state.going_away = true;
    }

    /// Whether no stream can ever be opened again. Those that are open may still finish.
    pub fn is_spent(&self) -> bool {
        self.state.going_away || self.state.next_id > LARGEST_31_BITS
    }

    pub fn open_streams(&self) -> usize {
        self.state.streams.len()
    }

    /// How many streams the server allows at once, when it has said. It is `usize::MAX` if there is no limit.
    pub fn max_streams(&self) -> Option<usize> {
        self.state.max_streams
    }

    /// Queues a request with this `body`. Its events will carry `tag`. The caller has checked [`Self::can_open`].
    #[inline]
    pub fn open(&mut self, tag: u32, request: &EncodedRequest, body: Option<Arc<Vec<u8>>>) -> StreamId {
        debug_assert!(self.can_open());
        StreamId(self.state.open(tag, request, body))
    }

    /// Gives up on a request, which has no more events. Nothing happens if it has had its last.
    pub fn cancel(&mut self, StreamId(id): StreamId) {
        let state = &mut self.state;
        let has_ended = state.ended.iter().any(|(ended, _)| *ended == id);
        if state.forget(id).is_some() && !has_ended {
            state.send_reset(id, Code::CANCEL);
        }
    }

    /// Whether [`Self::write`] has anything to give. Opening, cancelling and reading can all make it so.
    pub fn wants_to_write(&self) -> bool {
        !self.state.outbox.is_empty() || (self.state.send_window > 0 && !self.state.uploads.is_empty())
    }

    /// Appends what can be sent now. It takes no more from the bodies once `out` has grown by `most` bytes.
    #[inline]
    pub fn write(&mut self, out: &mut Vec<u8>, max: usize) {
        self.state.write(out, max);
    }

    /// Consumes bytes from the front of `input`, up to the next event, and returns it with its request's tag.
    /// Call it until it returns `None`, even when `input` is empty: one frame can cause several events.
    #[inline]
    pub fn read<'input>(
        &mut self,
        input: &mut &'input [u8],
        labels: &mut Labels,
    ) -> Result<Option<(u32, Event<'input>)>, ConnectionError> {
        loop {
            while let Some((id, event)) = self.state.ended.pop_front() {
                if let Some(tag) = self.state.forget(id) {
                    return Ok(Some((tag, event)));
                }
            }
            let Some(piece) = self.frames.read(input)? else { return Ok(None) };
            if let Some(event) = self.state.receive(piece, labels)? {
                return Ok(Some(event));
            }
        }
    }

    /// The names and values in the head or the trailers that [`Self::read`] has just returned.
    pub fn headers(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.state.blocks.headers()
    }

    /// The tags of the requests that have not had their last event, oldest first, each with its response so far.
    pub fn unfinished(&self) -> Vec<(u32, Option<Response>)> {
        let mut streams: Vec<_> = self.state.streams.iter().collect();
        streams.sort_unstable_by_key(|(id, _)| **id);
        streams.iter().map(|(_, stream)| (stream.tag, stream.response)).collect()
    }

    /// The error that the server gave when it said that it would close, if it gave one.
    pub fn goaway_error(&self) -> Option<&ConnectionError> {
        self.state.goaway_error.as_ref()
    }
}

impl State {
    /// Returns the stream's tag, if it was still open.
    #[inline]
    fn forget(&mut self, id: u32) -> Option<u32> {
        let stream = self.streams.remove(&id)?;
        if stream.upload.is_some() {
            self.uploads.retain(|uploading| *uploading != id);
        }
        Some(stream.tag)
    }

    /// A frame for a stream that has closed may have crossed our reset. One for a stream yet to come is a fault.
    #[inline]
    fn check_was_opened(&self, id: u32) -> Result<(), ConnectionError> {
        if id % 2 == 1 && id < self.next_id {
            Ok(())
        } else {
            Err(ConnectionError::Violation("a frame for a stream that was never opened"))
        }
    }
}
