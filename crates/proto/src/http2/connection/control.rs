//! The frames that govern the connection: settings, windows, pings, resets and GOAWAY.

use super::sender::{BAD_WINDOW, HEADER_TABLE_SIZE, INITIAL_WINDOW_SIZE, MAX_CONCURRENT_STREAMS, Sender};
use super::streams::Streams;
use crate::http2::Code;
use crate::http2::ConnectionError::{self, Violation};
use crate::http2::frame::{
    ACK, CONTINUATION, GOAWAY, Header, LARGEST_31_BITS, PING, PUSH_PROMISE, RST_STREAM, SETTINGS,
    WINDOW_UPDATE,
};

const LONGEST_DETAIL: usize = 200;

/// What the server allows.
#[derive(Debug, Default)]
pub(super) struct Control {
    /// Unknown until its first settings.
    pub max_streams: Option<usize>,
    pub going_away: bool,
    pub goaway_error: Option<ConnectionError>,
}

impl Control {
    pub fn receive(
        &mut self,
        header: Header,
        payload: &[u8],
        streams: &mut Streams,
        sender: &mut Sender,
    ) -> Result<(), ConnectionError> {
        let word = u32::from_be_bytes;
        match (header.kind, header.stream, payload.as_chunks()) {
            (SETTINGS, 0, ([], [])) | (PING, 0, ([_, _], [])) if header.has(ACK) => Ok(()),
            (SETTINGS, 0, _) if !header.has(ACK) && payload.len().is_multiple_of(6) => {
                self.apply_settings(payload, streams, sender)
            }
            (PING, 0, ([_, _], [])) => sender.acknowledge(PING, payload),
            (WINDOW_UPDATE, id, (&[more], [])) => sender.widen(streams, id, word(more) & LARGEST_31_BITS),
            (RST_STREAM, id, (&[code], [])) => {
                streams.check_was_opened(id).map(|()| streams.reset(id, Code(word(code))))
            }
            (GOAWAY, 0, (&[last, code, ..], _)) => {
                self.go_away(word(last) & LARGEST_31_BITS, Code(word(code)), &payload[8..], streams);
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

    fn apply_settings(
        &mut self,
        payload: &[u8],
        streams: &mut Streams,
        sender: &mut Sender,
    ) -> Result<(), ConnectionError> {
        self.max_streams.get_or_insert(usize::MAX);
        let mut window = None;
        for &[high, low, value @ ..] in payload.as_chunks::<6>().0 {
            match (u16::from_be_bytes([high, low]), u32::from_be_bytes(value)) {
                (HEADER_TABLE_SIZE, _) => sender.note_table_size(),
                (MAX_CONCURRENT_STREAMS, max) => self.max_streams = Some(max as usize),
                (INITIAL_WINDOW_SIZE, size @ ..=LARGEST_31_BITS) => window = Some(size),
                (INITIAL_WINDOW_SIZE, _) => return Err(BAD_WINDOW),
                _ => {}
            }
        }
        if let Some(size) = window {
            sender.resize_windows(streams, size.into());
        }
        sender.acknowledge(SETTINGS, &[])
    }

    /// The streams up to `last` go on to their end. The server will never look at the others.
    fn go_away(&mut self, last: u32, code: Code, detail: &[u8], streams: &mut Streams) {
        self.going_away = true;
        if code != Code::NO_ERROR {
            let detail = detail[..detail.len().min(LONGEST_DETAIL)].escape_ascii().to_string();
            self.goaway_error = Some(ConnectionError::GoAway { code, detail });
        }
        let mut ignored: Vec<u32> = streams.open.keys().copied().filter(|id| *id > last).collect();
        ignored.sort_unstable();
        ignored.into_iter().for_each(|id| streams.reset(id, Code::REFUSED_STREAM));
    }
}
