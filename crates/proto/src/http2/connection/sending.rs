//! Requests, and their bodies as flow control allows.

use std::sync::Arc;

use super::{ServerTable, State, Stream, Upload};
use crate::EncodedRequest;
use crate::http2::Code;
use crate::http2::frame::{
    self, CONTINUATION, DATA, END_HEADERS, END_STREAM, HEADERS, LARGEST_PAYLOAD, RST_STREAM,
};
use crate::http2::hpack::EMPTY_THE_TABLE;

/// More requests than this that ended before they were written mean a server that has stopped reading.
const MAX_ENDED_UNWRITTEN: usize = 1_000;

impl State {
    #[inline]
    pub(super) fn open(&mut self, tag: u32, request: &EncodedRequest, body: Option<Arc<Vec<u8>>>) -> u32 {
        let id = self.next_id;
        self.next_id += 2;
        self.going_away |=
            (id - self.first_unwritten) as usize / 2 > self.streams.len() + MAX_ENDED_UNWRITTEN;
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
        self.streams.insert(
            id,
            Stream {
                tag,
                is_head: request.member(1).is_head,
                upload,
                response: None,
                length: None,
                received: 0,
            },
        );
        id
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

    pub(super) fn send_reset(&mut self, id: u32, code: Code) {
        frame::write(&mut self.outbox, RST_STREAM, 0, id, &code.0.to_be_bytes());
    }

    #[inline]
    pub(super) fn write(&mut self, out: &mut Vec<u8>, max: usize) {
        let full = out.len().saturating_add(max);
        out.append(&mut self.outbox);
        (self.answers_waiting, self.first_unwritten) = (0, self.next_id);
        while self.send_window > 0
            && out.len() < full
            && let Some(id) = self.uploads.pop_front()
        {
            self.write_data(id, out, full - out.len());
        }
    }

    fn write_data(&mut self, id: u32, out: &mut Vec<u8>, room: usize) {
        let Some(stream) = self.streams.get_mut(&id) else { return };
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
}
