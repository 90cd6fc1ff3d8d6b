//! One connection. The [`receiver`] reads responses and the [`sender`] writes requests, over the same [`streams`].
//! [`control`] acts on the frames that belong to neither.

mod control;
mod receiver;
mod sender;
mod streams;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use control::Control;
use receiver::Receiver;
use sender::Sender;
pub use streams::Event;
use streams::Streams;

use super::frame::{FrameReader, HEADERS, LARGEST_31_BITS, Piece};
use super::{Code, ConnectionError};
use crate::EncodedRequest;
use crate::http1::{Labels, Response};

/// Assumed until the server's settings come: the least that the protocol recommends.
const ASSUMED_MAX_STREAMS: usize = 100;

/// Names a request on its connection. It is never used twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct StreamId(u32);

/// The client's side of a connection.
#[derive(Debug)]
pub struct Connection {
    frames: FrameReader,
    streams: Streams,
    receiver: Receiver,
    sender: Sender,
    control: Control,
}

impl Default for Connection {
    fn default() -> Self {
        Self::new()
    }
}

impl Connection {
    /// A connection with its preface waiting to be written. Requests may follow at once.
    pub fn new() -> Self {
        let (frames, receiver, control) = Default::default();
        Self { frames, streams: Streams::new(), receiver, sender: Sender::new(), control }
    }

    pub fn can_open(&self) -> bool {
        !self.is_spent() && self.open_streams() < self.control.max_streams.unwrap_or(ASSUMED_MAX_STREAMS)
    }

    /// Opens no more streams from now on.
    pub fn retire(&mut self) {
        self.control.going_away = true;
    }

    /// Whether no stream can ever be opened again. Those that are open may still finish.
    pub fn is_spent(&self) -> bool {
        self.control.going_away || self.streams.next_id > LARGEST_31_BITS
    }

    pub fn open_streams(&self) -> usize {
        self.streams.open.len()
    }

    /// How many streams the server allows at once, when it has said. It is `usize::MAX` if there is no limit.
    pub fn max_streams(&self) -> Option<usize> {
        self.control.max_streams
    }

    /// Queues a request with this `body`. Its events will carry `tag`. The caller has checked [`Self::can_open`].
    #[inline]
    pub fn open(&mut self, tag: u32, request: &EncodedRequest, body: Option<Arc<Vec<u8>>>) -> StreamId {
        debug_assert!(self.can_open());
        let id = self.streams.next_id;
        self.streams.next_id += 2;
        self.control.going_away |= self.sender.is_stuck(id, self.open_streams());
        self.streams.open.insert(id, self.sender.open(id, tag, request, body));
        StreamId(id)
    }

    /// Gives up on a request, which has no more events. Nothing happens if it has had its last.
    pub fn cancel(&mut self, StreamId(id): StreamId) {
        let has_ended = self.streams.ended.iter().any(|(ended, _)| *ended == id);
        if self.forget(id).is_some() && !has_ended {
            self.sender.send_reset(id, Code::CANCEL);
        }
    }

    /// Whether [`Self::write`] has anything to give. Opening, cancelling and reading can all make it so.
    pub fn wants_to_write(&self) -> bool {
        self.sender.wants_to_write()
    }

    /// Appends what can be sent now. It takes no more from the bodies once `out` has grown by `max` bytes.
    #[inline]
    pub fn write(&mut self, out: &mut Vec<u8>, max: usize) {
        self.sender.write(&mut self.streams, out, max);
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
            while let Some((id, event)) = self.streams.ended.pop_front() {
                if let Some(tag) = self.forget(id) {
                    return Ok(Some((tag, event)));
                }
            }
            let Some(piece) = self.frames.read(input)? else { return Ok(None) };
            let (receiver, streams, sender) = (&mut self.receiver, &mut self.streams, &mut self.sender);
            let event = match piece {
                _ if receiver.is_in_block() => receiver.continue_block(piece, streams, sender, labels)?,
                Piece::Data { header, bytes, ends_frame } => {
                    receiver.receive_data(header, bytes, ends_frame, streams, sender)?
                }
                Piece::Whole(header, payload) if header.kind == HEADERS => {
                    receiver.receive_headers(header, payload, streams, sender, labels)?
                }
                Piece::Whole(header, payload) => {
                    self.control.receive(header, payload, streams, sender).map(|()| None)?
                }
            };
            if event.is_some() {
                return Ok(event);
            }
        }
    }

    /// The names and values in the head or the trailers that [`Self::read`] has just returned.
    pub fn headers(&self) -> impl Iterator<Item = (&[u8], &[u8])> + Clone {
        self.receiver.blocks.headers()
    }

    /// The tags of the requests that have not had their last event, oldest first, each with its response so far.
    pub fn unfinished(&self) -> Vec<(u32, Option<Response>)> {
        let mut streams: Vec<_> = self.streams.open.iter().collect();
        streams.sort_unstable_by_key(|(id, _)| **id);
        streams.iter().map(|(_, stream)| (stream.tag, stream.response)).collect()
    }

    /// The error that the server gave when it said that it would close, if it gave one.
    pub fn goaway_error(&self) -> Option<&ConnectionError> {
        self.control.goaway_error.as_ref()
    }

    /// Returns the stream's tag, if it was still open.
    #[inline]
    fn forget(&mut self, id: u32) -> Option<u32> {
        let stream = self.streams.open.remove(&id)?;
        self.sender.forget(id, &stream);
        Some(stream.tag)
    }
}
