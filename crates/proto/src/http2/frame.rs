//! Cuts a stream of bytes into frames, however the network has split it, and writes frames.

use super::ConnectionError;

pub const DATA: u8 = 0;
pub const HEADERS: u8 = 1;
pub const RST_STREAM: u8 = 3;
pub const SETTINGS: u8 = 4;
pub const PUSH_PROMISE: u8 = 5;
pub const PING: u8 = 6;
pub const GOAWAY: u8 = 7;
pub const WINDOW_UPDATE: u8 = 8;
pub const CONTINUATION: u8 = 9;

pub const END_STREAM: u8 = 0x1;
pub const ACK: u8 = 0x1;
pub const END_HEADERS: u8 = 0x4;
pub const PADDED: u8 = 0x8;
pub const PRIORITY: u8 = 0x20;

pub const HEADER_BYTES: usize = 9;
/// The size that every peer must accept. We neither send nor ask for more.
pub const LARGEST_PAYLOAD: usize = 16_384;
/// The greatest stream id and the greatest window: both have 31 bits.
pub const LARGEST_31_BITS: u32 = u32::MAX >> 1;

const BAD_PADDING: ConnectionError = ConnectionError::Violation("padding longer than its frame");

#[derive(Debug, Clone, Copy, Default)]
pub struct Header {
    pub length: usize,
    pub kind: u8,
    pub flags: u8,
    pub stream: u32,
}

impl Header {
    #[inline]
    fn parse(&[a, b, c, kind, flags, stream @ ..]: &[u8; HEADER_BYTES]) -> Result<Self, ConnectionError> {
        let length = u32::from_be_bytes([0, a, b, c]) as usize;
        if length > LARGEST_PAYLOAD {
            return Err(ConnectionError::Violation("a frame larger than was agreed"));
        }
        Ok(Self { length, kind, flags, stream: u32::from_be_bytes(stream) & LARGEST_31_BITS })
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The compressed headers in the payload of a HEADERS frame.
    #[inline]
    pub fn fragment<'p>(&self, mut payload: &'p [u8]) -> Result<&'p [u8], ConnectionError> {
        let padding = if self.has(PADDED) { *payload.split_off_first().ok_or(BAD_PADDING)? } else { 0 };
        let end = payload.len().checked_sub(padding.into()).ok_or(BAD_PADDING)?;
        payload.get(if self.has(PRIORITY) { 5 } else { 0 }..end).ok_or(BAD_PADDING)
    }
}

#[inline]
pub fn write(out: &mut Vec<u8>, kind: u8, flags: u8, stream: u32, payload: &[u8]) {
    let ([_, a, b, c], [d, e, f, g]) = ((payload.len() as u32).to_be_bytes(), stream.to_be_bytes());
    out.extend_from_slice(&[a, b, c, kind, flags, d, e, f, g]);
    out.extend_from_slice(payload);
}

pub enum Piece<'reader, 'input> {
    /// A frame other than DATA, with all of its payload.
    Whole(Header, &'reader [u8]),
    /// As much of a DATA frame as has come, without padding. It may be empty.
    Data { header: Header, bytes: &'input [u8], ends_frame: bool },
}

/// Hands on DATA as it arrives and other frames when they are whole. It copies only what was split.
#[derive(Debug, Default)]
pub struct FrameReader {
    position: Position,
    header: Header,
    /// The start of a frame's header or payload, whose end has not come.
    partial: Vec<u8>,
}

#[derive(Debug, Clone, Copy, Default)]
enum Position {
    /// Nothing has yet shown that the server speaks HTTP/2.
    #[default]
    Greeting,
    Header,
    Payload,
    /// A split payload has been lent out of `partial`.
    Lent,
    PadLength,
    Data {
        left: usize,
        padding: usize,
    },
}

impl FrameReader {
    /// Consumes the next piece from the front of `input`, or all of `input` if it completes none.
    #[inline]
    pub fn read<'reader, 'input: 'reader>(
        &'reader mut self,
        input: &mut &'input [u8],
    ) -> Result<Option<Piece<'reader, 'input>>, ConnectionError> {
        loop {
            self.position = match self.position {
                Position::Greeting => {
                    if !self.gather(input, 4) {
                        return Ok(None);
                    }
                    check_greeting(&self.partial)?;
                    Position::Header
                }
                Position::Header => {
                    let Some(bytes) = self.take_header(input) else { return Ok(None) };
                    self.header = Header::parse(&bytes)?;
                    match self.header {
                        Header { kind: DATA, length: 0, .. } if self.header.has(PADDED) => {
                            return Err(BAD_PADDING);
                        }
                        Header { kind: DATA, .. } if self.header.has(PADDED) => Position::PadLength,
                        Header { kind: DATA, length, .. } => Position::Data { left: length, padding: 0 },
                        _ => Position::Payload,
                    }
                }
                Position::Payload => {
                    if self.partial.is_empty()
                        && let Some(payload) = input.split_off(..self.header.length)
                    {
                        self.position = Position::Header;
                        return Ok(Some(Piece::Whole(self.header, payload)));
                    }
                    if !self.gather(input, self.header.length) {
                        return Ok(None);
                    }
                    self.position = Position::Lent;
                    return Ok(Some(Piece::Whole(self.header, &self.partial)));
                }
                Position::Lent => {
                    self.partial.clear();
                    Position::Header
                }
                Position::PadLength => {
                    let Some(&padding) = input.split_off_first() else { return Ok(None) };
                    let padding = usize::from(padding);
                    Position::Data {
                        left: self.header.length.checked_sub(padding + 1).ok_or(BAD_PADDING)?,
                        padding,
                    }
                }
                Position::Data { left, padding } => {
                    if input.is_empty() && left + padding > 0 {
                        return Ok(None);
                    }
                    let bytes = take(input, left);
                    let (left, padding) = (left - bytes.len(), padding - take(input, padding).len());
                    let ends_frame = left + padding == 0;
                    self.position =
                        if ends_frame { Position::Header } else { Position::Data { left, padding } };
                    return Ok(Some(Piece::Data { header: self.header, bytes, ends_frame }));
                }
            };
        }
    }

    #[inline]
    fn take_header(&mut self, input: &mut &[u8]) -> Option<[u8; HEADER_BYTES]> {
        if self.partial.is_empty()
            && let Some((bytes, rest)) = input.split_first_chunk()
        {
            *input = rest;
            return Some(*bytes);
        }
        self.gather(input, HEADER_BYTES);
        let bytes = *self.partial.first_chunk()?;
        self.partial.clear();
        Some(bytes)
    }

    /// Returns whether `partial` now holds `wanted` bytes.
    fn gather(&mut self, input: &mut &[u8], wanted: usize) -> bool {
        self.partial.extend_from_slice(take(input, wanted - self.partial.len()));
        self.partial.len() == wanted
    }
}

fn take<'i>(input: &mut &'i [u8], max: usize) -> &'i [u8] {
    let (taken, rest) = input.split_at(max.min(input.len()));
    *input = rest;
    taken
}

/// A server begins with SETTINGS, or with GOAWAY if it turns us away. Four bytes reach the frame's kind.
fn check_greeting(start: &[u8]) -> Result<(), ConnectionError> {
    match start {
        [0, _, _, SETTINGS | GOAWAY] => Ok(()),
        b"HTTP" => Err(ConnectionError::Http1),
        [0x15 | 0x16, 3, ..] => Err(ConnectionError::Tls),
        _ => Err(ConnectionError::NotHttp2(start.escape_ascii().to_string())),
    }
}
