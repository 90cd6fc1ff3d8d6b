//! What we send: requests, their bodies as flow control allows, and the answers to the server's frames.

use std::collections::VecDeque;
use std::sync::Arc;

use super::streams::{Event, Stream, Streams, Upload};
use crate::EncodedRequest;
use crate::http1::LARGEST_HEAD;
use crate::http2::frame::{
    self, ACK, CONTINUATION, DATA, END_HEADERS, END_STREAM, HEADERS, LARGEST_31_BITS, LARGEST_PAYLOAD,
    RST_STREAM, SETTINGS, WINDOW_UPDATE,
};
use crate::http2::hpack::{EMPTY_THE_TABLE, TABLE_BYTES};
use crate::http2::{Code, ConnectionError, StreamError};

// The settings of RFC 9113, section 6.5.2.
pub(super) const HEADER_TABLE_SIZE: u16 = 1;
const ENABLE_PUSH: u16 = 2;
pub(super) const MAX_CONCURRENT_STREAMS: u16 = 3;
pub(super) const INITIAL_WINDOW_SIZE: u16 = 4;
const MAX_HEADER_LIST_SIZE: u16 = 6;

/// Every window's size until a frame says otherwise.
const DEFAULT_WINDOW: u32 = 65_535;
/// Our windows. Bodies are handed on as they arrive, so there is never a reason to hold a server back.
pub(super) const RECEIVE_WINDOW: u32 = 1 << 30;
/// More requests than this that ended before they were written mean a server that has stopped reading.
const MAX_ENDED_UNWRITTEN: usize = 1_000;
/// More answers than this, waiting to be written, mean a server that asks and does not listen.
const MAX_ANSWERS_WAITING: u32 = 10_000;
pub(super) const BAD_WINDOW: ConnectionError =
    ConnectionError::Violation("an impossible flow-control window");

#[derive(Debug)]
pub(super) struct Sender {
    /// Whole frames that flow control does not hold back, in order.
    outbox: Vec<u8>,
    /// How many of the server's frames have been answered since the outbox was last empty.
    answers_waiting: u32,
    /// The first stream whose head is still in the outbox.
    first_unwritten: u32,
    /// The streams whose bodies only the connection's window holds back. They take turns.
    pub uploads: VecDeque<u32>,
    send_window: i64,
    initial_send_window: i64,
    table: ServerTable,
}

/// The server's table of our fields. We put nothing in it, but a server that shrinks it must hear us agree.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum ServerTable {
    Untouched,
    ToEmpty,
    Emptied,
}

fn preface() -> Vec<u8> {
    let settings = [
        // This is the default. But on hearing any size nginx stops adding each response's fields to the table,
        // which it never refers to, and only then can a repeated head be recognised without decoding it.
        (HEADER_TABLE_SIZE, TABLE_BYTES as u32),
        (ENABLE_PUSH, 0),
        (INITIAL_WINDOW_SIZE, RECEIVE_WINDOW),
        (MAX_HEADER_LIST_SIZE, LARGEST_HEAD as u32),
    ];
    let settings = settings.map(|(name, value)| [&name.to_be_bytes()[..], &value.to_be_bytes()].concat());
    let mut out = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n".to_vec();
    frame::write(&mut out, SETTINGS, 0, 0, &settings.concat());
    frame::write(&mut out, WINDOW_UPDATE, 0, 0, &(RECEIVE_WINDOW - DEFAULT_WINDOW).to_be_bytes());
    out
}

impl Sender {
    pub fn new() -> Self {
        Self {
            outbox: preface(),
            answers_waiting: 0,
            first_unwritten: 1,
            uploads: VecDeque::new(),
            send_window: DEFAULT_WINDOW.into(),
            initial_send_window: DEFAULT_WINDOW.into(),
            table: ServerTable::Untouched,
        }
    }

    /// Whether the server has stopped reading, as judged before stream `id` is opened.
    #[inline]
    pub fn is_stuck(&self, id: u32, open_streams: usize) -> bool {
        (id - self.first_unwritten) as usize / 2 > open_streams + MAX_ENDED_UNWRITTEN
    }

    /// Queues the head of a request, and returns its stream.
    #[inline]
    pub fn open(
        &mut self,
        id: u32,
        tag: u32,
        request: &EncodedRequest,
        body: Option<Arc<Vec<u8>>>,
    ) -> Stream {
        let window = self.initial_send_window;
        let upload = body.filter(|body| !body.is_empty()).map(|body| Upload { body, sent: 0, window });
        let flags = if upload.is_some() { 0 } else { END_STREAM };
        if self.table == ServerTable::ToEmpty {
            self.table = ServerTable::Emptied;
            self.send_block(id, flags, &[&[EMPTY_THE_TABLE], &request.wire[..]].concat());
        } else {
            self.send_block(id, flags, &request.wire);
        }
        if upload.is_some() && window > 0 {
            self.uploads.push_back(id);
        }
        Stream { tag, is_head: request.member(1).is_head, upload, response: None, length: None, received: 0 }
    }

    /// The stream has been removed.
    #[inline]
    pub fn forget(&mut self, id: u32, stream: &Stream) {
        if stream.upload.is_some() {
            self.uploads.retain(|uploading| *uploading != id);
        }
    }

    pub fn wants_to_write(&self) -> bool {
        !self.outbox.is_empty() || (self.send_window > 0 && !self.uploads.is_empty())
    }

    #[inline]
    fn send_block(&mut self, id: u32, mut flags: u8, mut block: &[u8]) {
        let mut kind = HEADERS;
        while block.len() > LARGEST_PAYLOAD {
            frame::write(&mut self.outbox, kind, flags, id, &block[..LARGEST_PAYLOAD]);
            (kind, flags, block) = (CONTINUATION, 0, &block[LARGEST_PAYLOAD..]);
        }
        frame::write(&mut self.outbox, kind, flags | END_HEADERS, id, block);
    }

    pub fn send_reset(&mut self, id: u32, code: Code) {
        frame::write(&mut self.outbox, RST_STREAM, 0, id, &code.0.to_be_bytes());
    }

    #[inline]
    pub fn write(&mut self, streams: &mut Streams, out: &mut Vec<u8>, max: usize) {
        let full = out.len().saturating_add(max);
        out.append(&mut self.outbox);
        (self.answers_waiting, self.first_unwritten) = (0, streams.next_id);
        while self.send_window > 0
            && out.len() < full
            && let Some(id) = self.uploads.pop_front()
        {
            self.write_data(streams, id, out, full - out.len());
        }
    }

    fn write_data(&mut self, streams: &mut Streams, id: u32, out: &mut Vec<u8>, room: usize) {
        let Some(stream) = streams.open.get_mut(&id) else { return };
        let Some(upload) = &mut stream.upload else { return };
        let rest = &upload.body[upload.sent..];
        let size =
            rest.len().min(room).min(LARGEST_PAYLOAD).min(upload.window.min(self.send_window) as usize);
        let is_last = size == rest.len();
        frame::write(out, DATA, if is_last { END_STREAM } else { 0 }, id, &rest[..size]);
        upload.sent += size;
        upload.window -= size as i64;
        self.send_window -= size as i64;
        if is_last {
            stream.upload = None;
        } else if upload.window > 0 {
            self.uploads.push_back(id);
        }
    }

    /// Ends a stream whose response is not valid.
    #[cold]
    pub fn reject(&mut self, streams: &mut Streams, id: u32, error: StreamError) {
        streams.ended.push_back((id, Event::Malformed(error)));
        self.send_reset(id, Code::PROTOCOL_ERROR);
    }

    /// Counts bytes against the window of a stream, or of the connection if `id` is 0, and refills it when half is used.
    #[inline]
    pub fn top_up(&mut self, received: &mut u32, bytes: u32, id: u32) {
        *received += bytes;
        if *received >= RECEIVE_WINDOW / 2 {
            frame::write(&mut self.outbox, WINDOW_UPDATE, 0, id, &std::mem::take(received).to_be_bytes());
        }
    }

    /// The server has given a size for its table of our fields.
    pub fn note_table_size(&mut self) {
        if self.table == ServerTable::Untouched {
            self.table = ServerTable::ToEmpty;
        }
    }

    /// A new initial size moves the windows of the streams that are already open.
    pub fn resize_windows(&mut self, streams: &mut Streams, initial: i64) {
        if initial == self.initial_send_window {
            return;
        }
        self.uploads.clear();
        for (id, stream) in &mut streams.open {
            if let Some(upload) = &mut stream.upload {
                upload.window += initial - self.initial_send_window;
                self.uploads.extend((upload.window > 0).then_some(*id));
            }
        }
        self.uploads.make_contiguous().sort_unstable();
        self.initial_send_window = initial;
    }

    pub fn acknowledge(&mut self, kind: u8, payload: &[u8]) -> Result<(), ConnectionError> {
        self.answers_waiting += 1;
        if self.answers_waiting > MAX_ANSWERS_WAITING {
            return Err(ConnectionError::Flood);
        }
        frame::write(&mut self.outbox, kind, ACK, 0, payload);
        Ok(())
    }

    pub fn widen(&mut self, streams: &mut Streams, id: u32, more: u32) -> Result<(), ConnectionError> {
        let widened = |window: i64| {
            Some(window + i64::from(more)).filter(|wider| more > 0 && *wider <= LARGEST_31_BITS.into())
        };
        if id == 0 {
            self.send_window = widened(self.send_window).ok_or(BAD_WINDOW)?;
        } else if let Some(upload) = streams.open.get_mut(&id).and_then(|stream| stream.upload.as_mut()) {
            match widened(upload.window) {
                Some(wider) => {
                    self.uploads.extend((upload.window <= 0 && wider > 0).then_some(id));
                    upload.window = wider;
                }
                None => self.reject(streams, id, StreamError::Window),
            }
        }
        Ok(())
    }
}
