//! The frames that govern the connection: settings, windows, pings, resets and GOAWAY.

use super::{DEFAULT_WINDOW, Event, RECEIVE_WINDOW, ServerTable, State};
use crate::http1::LARGEST_HEAD;
use crate::http2::ConnectionError::{self, Violation};
use crate::http2::frame::{
    self, ACK, CONTINUATION, GOAWAY, Header, LARGEST_31_BITS, PING, PUSH_PROMISE, RST_STREAM, SETTINGS,
    WINDOW_UPDATE,
};
use crate::http2::hpack::TABLE_BYTES;
use crate::http2::{Code, StreamError};

const HEADER_TABLE_SIZE: u16 = 1;
const ENABLE_PUSH: u16 = 2;
const MAX_CONCURRENT_STREAMS: u16 = 3;
const INITIAL_WINDOW_SIZE: u16 = 4;
const MAX_HEADER_LIST_SIZE: u16 = 6;

/// More answers than this, waiting to be written, mean a server that asks and does not listen.
const MAX_ANSWERS_WAITING: u32 = 10_000;
const LONGEST_DETAIL: usize = 200;
const BAD_WINDOW: ConnectionError = Violation("an impossible flow-control window");

pub(super) fn preface() -> Vec<u8> {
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

impl State {
    pub(super) fn receive_control(&mut self, header: Header, payload: &[u8]) -> Result<(), ConnectionError> {
        let word = u32::from_be_bytes;
        match (header.kind, header.stream, payload.as_chunks()) {
            (SETTINGS, 0, ([], [])) | (PING, 0, ([_, _], [])) if header.has(ACK) => Ok(()),
            (SETTINGS, 0, _) if !header.has(ACK) && payload.len().is_multiple_of(6) => {
                self.apply_settings(payload)
            }
            (PING, 0, ([_, _], [])) => self.acknowledge(PING, payload),
            (WINDOW_UPDATE, id, (&[more], [])) => self.widen(id, word(more) & LARGEST_31_BITS),
            (RST_STREAM, id, (&[code], [])) => self.receive_reset(id, Code(word(code))),
            (GOAWAY, 0, (&[last, code, ..], _)) => {
                self.go_away(word(last) & LARGEST_31_BITS, Code(word(code)), &payload[8..]);
                Ok(())
            }
            (SETTINGS | PING | WINDOW_UPDATE | RST_STREAM | GOAWAY, ..) => {
                Err(Violation("a control frame of the wrong size or on the wrong stream"))
            }
            (PUSH_PROMISE, ..) => Err(Violation("a push, which was turned off")),
            (CONTINUATION, ..) => Err(Violation("the rest of a head that it had not begun")),
            // Priorities and extensions ask nothing of a client.
            _ => Ok(()),
        }
    }

    fn apply_settings(&mut self, payload: &[u8]) -> Result<(), ConnectionError> {
        self.max_streams.get_or_insert(usize::MAX);
        let mut window = self.initial_send_window;
        for &[high, low, value @ ..] in payload.as_chunks::<6>().0 {
            match (u16::from_be_bytes([high, low]), u32::from_be_bytes(value)) {
                (HEADER_TABLE_SIZE, _) if self.table == ServerTable::Untouched => {
                    self.table = ServerTable::ToEmpty
                }
                (MAX_CONCURRENT_STREAMS, max) => self.max_streams = Some(max as usize),
                (INITIAL_WINDOW_SIZE, size @ ..=LARGEST_31_BITS) => window = size.into(),
                (INITIAL_WINDOW_SIZE, _) => return Err(BAD_WINDOW),
                _ => {}
            }
        }
        if window != self.initial_send_window {
            self.resize_windows(window);
        }
        self.acknowledge(SETTINGS, &[])
    }

    /// A new initial size moves the windows of the streams that are already open.
    fn resize_windows(&mut self, initial: i64) {
        self.uploads.clear();
        for (id, stream) in &mut self.streams {
            if let Some(upload) = &mut stream.upload {
                upload.window += initial - self.initial_send_window;
                self.uploads.extend((upload.window > 0).then_some(*id));
            }
        }
        self.uploads.make_contiguous().sort_unstable();
        self.initial_send_window = initial;
    }

    fn acknowledge(&mut self, kind: u8, payload: &[u8]) -> Result<(), ConnectionError> {
        self.answers_waiting += 1;
        if self.answers_waiting > MAX_ANSWERS_WAITING {
            return Err(ConnectionError::Flood);
        }
        frame::write(&mut self.outbox, kind, ACK, 0, payload);
        Ok(())
    }

    fn widen(&mut self, id: u32, more: u32) -> Result<(), ConnectionError> {
        let widened = |window: i64| {
            Some(window + i64::from(more)).filter(|wider| more > 0 && *wider <= LARGEST_31_BITS.into())
        };
        if id == 0 {
            self.send_window = widened(self.send_window).ok_or(BAD_WINDOW)?;
        } else if let Some(upload) = self.streams.get_mut(&id).and_then(|stream| stream.upload.as_mut()) {
            match widened(upload.window) {
                Some(wider) => {
                    self.uploads.extend((upload.window <= 0 && wider > 0).then_some(id));
                    upload.window = wider;
                }
                None => self.reject(id, StreamError::Window),
            }
        }
        Ok(())
    }

    fn receive_reset(&mut self, id: u32, code: Code) -> Result<(), ConnectionError> {
        self.check_was_opened(id)?;
        self.cut_short(id, code);
        Ok(())
    }

    /// The streams up to `last` go on to their end. The server will never look at the others.
    fn go_away(&mut self, last: u32, code: Code, detail: &[u8]) {
        self.going_away = true;
        if code != Code::NO_ERROR {
            let detail = detail[..detail.len().min(LONGEST_DETAIL)].escape_ascii().to_string();
            self.goaway_error = Some(ConnectionError::GoAway { code, detail });
        }
        let mut ignored: Vec<u32> = self.streams.keys().copied().filter(|id| *id > last).collect();
        ignored.sort_unstable();
        ignored.into_iter().for_each(|id| self.cut_short(id, Code::REFUSED_STREAM));
    }

    fn cut_short(&mut self, id: u32, code: Code) {
        if let Some(stream) = self.streams.get(&id) {
            // A server that has begun to answer has acted on the request, whatever it says now.
            let is_refusal = code == Code::REFUSED_STREAM && stream.response.is_none();
            self.ended.push_back((id, if is_refusal { Event::Refused } else { Event::Reset(code) }));
        }
    }
}
