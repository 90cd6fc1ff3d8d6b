//! The frames that make up responses.

use super::{Event, RECEIVE_WINDOW, State, Stream};
use crate::http1::{Framing, LARGEST_HEAD, Labels, Response};
use crate::http2::frame::{
    self, CONTINUATION, END_HEADERS, END_STREAM, HEADERS, Header, Piece, WINDOW_UPDATE,
};
use crate::http2::response::Meaning;
use crate::http2::{Code, ConnectionError, StreamError};

type Outcome<'input> = Result<Option<(u32, Event<'input>)>, ConnectionError>;

impl State {
    /// Returns a head, data or trailers. A stream's last event goes to `ended` instead.
    #[inline]
    pub(super) fn receive<'input>(
        &mut self,
        piece: Piece<'_, 'input>,
        labels: &mut Labels,
    ) -> Outcome<'input> {
        if self.unfinished.is_some() {
            return self.continue_block(piece, labels);
        }
        match piece {
            Piece::Data { header, bytes, ends_frame } => self.receive_data(header, bytes, ends_frame),
            Piece::Whole(header @ Header { kind: HEADERS, .. }, payload) => {
                let fragment = header.fragment(payload)?;
                if header.has(END_HEADERS) {
                    return self.receive_block(header, fragment, labels);
                }
                self.unfinished = Some((header, fragment.to_vec()));
                Ok(None)
            }
            Piece::Whole(header, payload) => self.receive_control(header, payload).map(|()| None),
        }
    }

    #[cold]
    fn continue_block(&mut self, piece: Piece, labels: &mut Labels) -> Outcome<'static> {
        match (piece, self.unfinished.take()) {
            (Piece::Whole(next, fragment), Some((first, mut block)))
                if next.kind == CONTINUATION && next.stream == first.stream =>
            {
                if block.len() + fragment.len() > LARGEST_HEAD {
                    return Err(ConnectionError::HeadTooLong);
                }
                block.extend_from_slice(fragment);
                if next.has(END_HEADERS) {
                    return self.receive_block(first, &block, labels);
                }
                self.unfinished = Some((first, block));
                Ok(None)
            }
            _ => Err(ConnectionError::Violation("another frame in the middle of a head")),
        }
    }

    #[inline]
    fn receive_block(&mut self, header: Header, block: &[u8], labels: &mut Labels) -> Outcome<'static> {
        let id = header.stream;
        let meaning = self.blocks.read(block, labels)?;
        let Some(stream) = self.streams.get_mut(&id) else { return self.check_was_opened(id).map(|()| None) };
        let tag = stream.tag;
        match stream.take_block(meaning, header.has(END_STREAM)) {
            Ok(event) => {
                if header.has(END_STREAM) {
                    let (outcome, is_uploading) = (stream.outcome(), stream.upload.is_some());
                    self.end(id, outcome, is_uploading);
                }
                Ok(event.map(|event| (tag, event)))
            }
            Err(error) => {
                self.reject(id, error);
                Ok(None)
            }
        }
    }

    #[inline]
    fn receive_data<'input>(
        &mut self,
        header: Header,
        bytes: &'input [u8],
        ends_frame: bool,
    ) -> Outcome<'input> {
        let id = header.stream;
        // Padding counts against the windows, and so does data for a stream that we have given up.
        let counted = if ends_frame { header.length as u32 } else { 0 };
        top_up(&mut self.received, counted, 0, &mut self.outbox);
        let Some(stream) = self.streams.get_mut(&id) else { return self.check_was_opened(id).map(|()| None) };
        let tag = stream.tag;
        if let Err(error) = stream.take_data(bytes) {
            self.reject(id, error);
            return Ok(None);
        }
        if ends_frame && header.has(END_STREAM) {
            let (outcome, is_uploading) = (stream.outcome(), stream.upload.is_some());
            self.end(id, outcome, is_uploading);
        } else {
            top_up(&mut stream.received, counted, id, &mut self.outbox);
        }
        Ok((!bytes.is_empty()).then_some((tag, Event::Data(bytes))))
    }

    /// The server has ended its half of a stream.
    #[inline]
    fn end(&mut self, id: u32, outcome: Event<'static>, is_uploading: bool) {
        self.ended.push_back((id, outcome));
        // It answered without waiting for the whole body. Our half would otherwise stay open for ever.
        if is_uploading {
            self.send_reset(id, Code::CANCEL);
        }
    }

    #[cold]
    pub(super) fn reject(&mut self, id: u32, error: StreamError) {
        self.ended.push_back((id, Event::Malformed(error)));
        self.send_reset(id, Code::PROTOCOL_ERROR);
    }
}

impl Stream {
    /// Returns an event for the final head and for trailers, and none for an interim head.
    #[inline]
    fn take_block(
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
    fn take_data(&mut self, bytes: &[u8]) -> Result<(), StreamError> {
        let response = self.response.as_mut().ok_or(StreamError::Order)?;
        response.body_bytes += bytes.len() as u64;
        if self.length.is_some_and(|length| response.body_bytes > length) {
            Err(StreamError::Long)
        } else {
            Ok(())
        }
    }

    #[inline]
    fn outcome(&self) -> Event<'static> {
        match self.response {
            None => Event::Malformed(StreamError::Status),
            Some(response) if self.length.is_some_and(|length| response.body_bytes < length) => {
                Event::Malformed(StreamError::Short)
            }
            Some(response) => Event::End(response),
        }
    }
}

/// Counts bytes against the window of a stream, or of the connection if `id` is 0, and refills it when half is used.
#[inline]
fn top_up(received: &mut u32, bytes: u32, id: u32, outbox: &mut Vec<u8>) {
    *received += bytes;
    if *received >= RECEIVE_WINDOW / 2 {
        frame::write(outbox, WINDOW_UPDATE, 0, id, &std::mem::take(received).to_be_bytes());
    }
}
