//! The connection against a server that is a script of frames.

mod any_input;
mod control;
mod responses;

use super::sender::RECEIVE_WINDOW;
use super::*;
use crate::http1::{Head, Request};
use crate::http2::StreamError;
use crate::http2::frame::*;
use crate::http2::tests::{GET, block, frame, headers};

/// An event that owns its bytes, with neighbouring pieces of a body joined.
#[derive(Debug, Clone, PartialEq, Eq)]
enum Seen {
    Head(u16),
    Data(Vec<u8>),
    Trailers,
    End(u64),
    Other(Event<'static>),
}

/// A frame's kind, flags, stream and payload.
type Frame = (u8, u8, u32, Vec<u8>);

fn setting(name: u8, value: u32) -> Vec<u8> {
    frame(SETTINGS, 0, 0, &[&[0, name][..], &value.to_be_bytes()].concat())
}

fn word(kind: u8, stream: u32, value: u32) -> Vec<u8> {
    frame(kind, 0, stream, &value.to_be_bytes())
}

const OK: &[(&str, &str)] = &[(":status", "200")];

impl Connection {
    /// Greeted, and with `count` GETs written. A request's tag is its stream's id.
    fn with_requests(count: usize) -> Self {
        let mut connection = Self::new();
        connection.feed(&frame(SETTINGS, 0, 0, &[])).unwrap();
        (0..count).for_each(|_| _ = connection.request(GET));
        connection.write(&mut Vec::new(), usize::MAX);
        connection
    }

    fn request(&mut self, request: Request) -> StreamId {
        let body = request.body.map(|body| Arc::new(body.to_vec()));
        self.open(self.streams.next_id, &EncodedRequest::http2(&request, None, false).unwrap(), body)
    }

    fn feed(&mut self, bytes: &[u8]) -> Result<Vec<(u32, Seen)>, ConnectionError> {
        self.feed_pieces([bytes])
    }

    fn feed_pieces<'b>(
        &mut self,
        pieces: impl IntoIterator<Item = &'b [u8]>,
    ) -> Result<Vec<(u32, Seen)>, ConnectionError> {
        let mut all = Vec::new();
        for mut input in pieces {
            while let Some((tag, event)) = self.read(&mut input, &mut Labels::default())? {
                let seen = match (event, all.last_mut()) {
                    (Event::Data(more), Some((last, Seen::Data(bytes)))) if *last == tag => {
                        bytes.extend_from_slice(more);
                        continue;
                    }
                    (Event::Data(bytes), _) => Seen::Data(bytes.to_vec()),
                    (Event::Head(head), _) => Seen::Head(head.status),
                    (Event::End(response), _) => Seen::End(response.body_bytes),
                    (Event::Reset(code), _) => Seen::Other(Event::Reset(code)),
                    (Event::Trailers, _) => Seen::Trailers,
                    (Event::Refused, _) => Seen::Other(Event::Refused),
                    (Event::Malformed(error), _) => Seen::Other(Event::Malformed(error)),
                };
                all.push((tag, seen));
            }
            assert!(input.is_empty());
        }
        Ok(all)
    }

    fn written(&mut self) -> Vec<Frame> {
        let (mut out, mut frames) = (Vec::new(), Vec::new());
        let wanted = self.wants_to_write();
        self.write(&mut out, usize::MAX);
        assert_eq!((wanted, self.wants_to_write()), (!out.is_empty(), false));
        let mut rest = &out[..];
        while let Some((&[_, high, low, kind, flags, stream @ ..], after)) = rest.split_first_chunk::<9>() {
            let (payload, after) = after.split_at(u16::from_be_bytes([high, low]).into());
            frames.push((kind, flags, u32::from_be_bytes(stream), payload.to_vec()));
            rest = after;
        }
        frames
    }

    /// How much of a body is written now.
    fn uploaded(&mut self) -> usize {
        self.written().iter().filter(|frame| frame.0 == DATA).map(|frame| frame.3.len()).sum()
    }
}
