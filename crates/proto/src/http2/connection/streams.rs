//! The streams that are open, and what has come of each response so far.

use std::collections::VecDeque;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::http1::{Framing, Head, Response};
use crate::http2::response::Meaning;
use crate::http2::{Code, ConnectionError, StreamError};

/// What happens to a request: `Head`, any number of `Data`, perhaps `Trailers`, and `End`, unless one of the others cuts it short.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Event<'input> {
    /// The final head. Until the next read, [`headers`](super::Connection::headers) has its headers.
    Head(Head),
    Data(&'input [u8]),
    /// Until the next read, [`headers`](super::Connection::headers) has them.
    Trailers,
    End(Response),
    /// The server gave up on the request, which it may have acted on.
    Reset(Code),
    /// The server has not acted on the request, so it is safe to send again, whatever its method.
    Refused,
    Malformed(StreamError),
}

#[derive(Debug)]
pub(super) struct Streams {
    pub open: FxHashMap<u32, Stream>,
    pub next_id: u32,
    /// Those that have met their last event and have yet to report it. Until then they can be cancelled.
    pub ended: VecDeque<(u32, Event<'static>)>,
}

#[derive(Debug)]
pub(super) struct Stream {
    pub tag: u32,
    pub is_head: bool,
    pub upload: Option<Upload>,
    /// From the final head on.
    pub response: Option<Response>,
    /// The size that the body must have.
    pub length: Option<u64>,
    /// Bytes received since the stream's window was last topped up.
    pub received: u32,
}

/// A body that has not all been sent.
#[derive(Debug)]
pub(super) struct Upload {
    pub body: Arc<Vec<u8>>,
    pub sent: usize,
    /// It goes below 0 if the server shrinks windows that were already used.
    pub window: i64,
}

impl Streams {
    pub fn new() -> Self {
        Self { open: FxHashMap::default(), next_id: 1, ended: VecDeque::new() }
    }

    /// A frame for a stream that has closed may have crossed our reset. One for a stream yet to come is a fault.
    #[inline]
    pub fn check_was_opened(&self, id: u32) -> Result<(), ConnectionError> {
        if id % 2 == 1 && id < self.next_id {
            Ok(())
        } else {
            Err(ConnectionError::Violation("a frame for a stream that was never opened"))
        }
    }

    /// The server has reset the stream, or will never look at it.
    pub fn reset(&mut self, id: u32, code: Code) {
        if let Some(stream) = self.open.get(&id) {
            // A server that has begun to answer has acted on the request, whatever it says now.
            let is_refusal = code == Code::REFUSED_STREAM && stream.response.is_none();
            self.ended.push_back((id, if is_refusal { Event::Refused } else { Event::Reset(code) }));
        }
    }
}

impl Stream {
    /// Returns an event for the final head and for trailers, and none for an interim head.
    #[inline]
    pub fn take_block(
        &mut self,
        meaning: Meaning,
        ends_stream: bool,
    ) -> Result<Option<Event<'static>>, StreamError> {
        if self.response.is_some() {
            return if ends_stream { Ok(Some(Event::Trailers)) } else { Err(StreamError::Order) };
        }
        let (head, framing) = meaning?;
        self.length = match (head.status, framing) {
            (101, _) => return Err(StreamError::Status),
            (..200, _) => return Ok(None),
            (204 | 304, _) => Some(0),
            _ if self.is_head => Some(0),
            (_, Framing::Length(length)) => Some(length),
            (_, Framing::BadLength) => return Err(StreamError::Length),
            (_, Framing::Chunked | Framing::UntilClose) => None,
        };
        self.response = Some(Response { head, body_bytes: 0 });
        Ok(Some(Event::Head(head)))
    }

    #[inline]
    pub fn take_data(&mut self, bytes: &[u8]) -> Result<(), StreamError> {
        let response = self.response.as_mut().ok_or(StreamError::Order)?;
        response.body_bytes += bytes.len() as u64;
        if self.length.is_some_and(|length| response.body_bytes > length) {
            Err(StreamError::Long)
        } else {
            Ok(())
        }
    }

    #[inline]
    pub fn outcome(&self) -> Event<'static> {
        match self.response {
            None => Event::Malformed(StreamError::Status),
            Some(response) if self.length.is_some_and(|length| response.body_bytes < length) => {
                Event::Malformed(StreamError::Short)
            }
            Some(response) => Event::End(response),
        }
    }
}
