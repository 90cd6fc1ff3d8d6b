//! The frames that make up responses.

use super::sender::Sender;
use super::streams::{Event, Streams};
use crate::http1::{LARGEST_HEAD, Labels};
use crate::http2::frame::{CONTINUATION, END_HEADERS, END_STREAM, Header, Piece};
use crate::http2::response::BlockReader;
use crate::http2::{Code, ConnectionError};

/// A head, data or trailers, with their request's tag. A stream's last event goes to [`Streams::ended`] instead.
type Outcome<'input> = Result<Option<(u32, Event<'input>)>, ConnectionError>;

#[derive(Debug, Default)]
pub(super) struct Receiver {
    pub blocks: BlockReader,
    /// A HEADERS frame whose CONTINUATION frames are due, and its block so far.
    unfinished: Option<(Header, Vec<u8>)>,
    /// Bytes received since the connection's window was last topped up.
    received: u32,
}

impl Receiver {
    #[inline]
    pub fn is_in_block(&self) -> bool {
        self.unfinished.is_some()
    }

    #[inline]
    pub fn receive_headers(
        &mut self,
        header: Header,
        payload: &[u8],
        streams: &mut Streams,
        sender: &mut Sender,
        labels: &mut Labels,
    ) -> Outcome<'static> {
        let fragment = header.fragment(payload)?;
        if header.has(END_HEADERS) {
            return self.receive_block(header, fragment, streams, sender, labels);
        }
        self.unfinished = Some((header, fragment.to_vec()));
        Ok(None)
    }

    #[cold]
    pub fn continue_block(
        &mut self,
        piece: Piece,
        streams: &mut Streams,
        sender: &mut Sender,
        labels: &mut Labels,
    ) -> Outcome<'static> {
        match (piece, self.unfinished.take()) {
            (Piece::Whole(next, fragment), Some((first, mut block)))
                if next.kind == CONTINUATION && next.stream == first.stream =>
            {
                if block.len() + fragment.len() > LARGEST_HEAD {
                    return Err(ConnectionError::HeadTooLong);
                }
                block.extend_from_slice(fragment);
                if next.has(END_HEADERS) {
                    return self.receive_block(first, &block, streams, sender, labels);
                }
                self.unfinished = Some((first, block));
                Ok(None)
            }
            _ => Err(ConnectionError::Violation("another frame in the middle of a head")),
        }
    }

    #[inline]
    fn receive_block(
        &mut self,
        header: Header,
        block: &[u8],
        streams: &mut Streams,
        sender: &mut Sender,
        labels: &mut Labels,
    ) -> Outcome<'static> {
        let id = header.stream;
        let meaning = self.blocks.read(block, labels)?;
        let Some(stream) = streams.open.get_mut(&id) else {
            return streams.check_was_opened(id).map(|()| None);
        };
        let tag = stream.tag;
        match stream.take_block(meaning, header.has(END_STREAM)) {
            Ok(event) => {
                if header.has(END_STREAM) {
                    let (outcome, is_uploading) = (stream.outcome(), stream.upload.is_some());
                    end(id, outcome, is_uploading, streams, sender);
                }
                Ok(event.map(|event| (tag, event)))
            }
            Err(error) => {
                sender.reject(streams, id, error);
                Ok(None)
            }
        }
    }

    #[inline]
    pub fn receive_data<'input>(
        &mut self,
        header: Header,
        bytes: &'input [u8],
        ends_frame: bool,
        streams: &mut Streams,
        sender: &mut Sender,
    ) -> Outcome<'input> {
        let id = header.stream;
        // Padding counts against the windows, and so does data for a stream that we have given up.
        let counted = if ends_frame { header.length as u32 } else { 0 };
        sender.top_up(&mut self.received, counted, 0);
        let Some(stream) = streams.open.get_mut(&id) else {
            return streams.check_was_opened(id).map(|()| None);
        };
        let tag = stream.tag;
        if let Err(error) = stream.take_data(bytes) {
            sender.reject(streams, id, error);
            return Ok(None);
        }
        if ends_frame && header.has(END_STREAM) {
            let (outcome, is_uploading) = (stream.outcome(), stream.upload.is_some());
            end(id, outcome, is_uploading, streams, sender);
        } else {
            sender.top_up(&mut stream.received, counted, id);
        }
        Ok((!bytes.is_empty()).then_some((tag, Event::Data(bytes))))
    }
}

/// The server has ended its half of a stream.
#[inline]
fn end(id: u32, outcome: Event<'static>, is_uploading: bool, streams: &mut Streams, sender: &mut Sender) {
    streams.ended.push_back((id, outcome));
    // It answered without waiting for the whole body. Our half would otherwise stay open for ever.
    if is_uploading {
        sender.send_reset(id, Code::CANCEL);
    }
}
