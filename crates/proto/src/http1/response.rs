//! Finds where each response on a connection ends, however the network has split it.

use std::mem;

use super::ResponseError;
use super::chunked::Chunked;
use super::head::{Framing, Head, HeadReader, Parsed};

/// The longest head accepted, in bytes.
pub const LARGEST_HEAD: usize = 256 * 1024;
/// A head is parsed at every arrival while it is this short, so that garbage is named at once; after that, only
/// when its end has come, so that a trickle cannot cost quadratic time.
const SHORT_HEAD: usize = 256;

/// A complete response.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Response {
    pub head: Head,
    /// After de-chunking.
    pub body_bytes: u64,
}

/// Is given a response as it is read. `()` keeps nothing, and costs nothing.
pub trait Sink {
    /// A whole head, from its status line on. That of an interim response is followed by another.
    fn head(&mut self, _head: &[u8]) {}
    fn body(&mut self, _piece: &[u8]) {}
}

impl Sink for () {}

/// The state of one connection's responses. It counts a body and keeps none of it.
#[derive(Debug, Default)]
pub struct ResponseReader {
    position: Position,
    head: Head,
    body_bytes: u64,
    /// The start of a head whose end has not come.
    partial_head: Vec<u8>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Position {
    #[default]
    Head,
    Sized(u64),
    Chunked(Chunked),
    UntilClose,
}

impl ResponseReader {
    /// Consumes bytes from the front of `input`, up to the end of the next final response.
    /// `answers_head` says that the request was a HEAD, whose response has no body whatever its headers say.
    #[inline]
    pub fn read(
        &mut self,
        input: &mut &[u8],
        answers_head: bool,
        heads: &mut HeadReader,
        sink: &mut impl Sink,
    ) -> Result<Option<Response>, ResponseError> {
        while self.position == Position::Head {
            let Some(Parsed { head, framing, .. }) = self.read_head(input, heads)? else { return Ok(None) };
            sink.head(heads.last_bytes());
            (self.head, self.body_bytes) = (head, 0);
            self.position = match (head.status, framing) {
                (100 | 102..200, _) => Position::Head,
                (101 | 204 | 304, _) => Position::Sized(0),
                _ if answers_head => Position::Sized(0),
                (_, Framing::Length(length)) => Position::Sized(length),
                (_, Framing::Chunked) => Position::Chunked(Chunked::default()),
                (_, Framing::UntilClose) => Position::UntilClose,
                (_, Framing::BadLength) => return Err(ResponseError::Length),
            };
        }
        let ended = match &mut self.position {
            Position::Sized(left) => {
                let taken = (*left).min(input.len() as u64);
                sink.body(&input[..taken as usize]);
                *input = &input[taken as usize..];
                self.body_bytes += taken;
                *left -= taken;
                *left == 0
            }
            Position::Chunked(chunked) => chunked.advance(input, &mut self.body_bytes, sink)?,
            Position::UntilClose | Position::Head => {
                sink.body(input);
                self.body_bytes += mem::take(input).len() as u64;
                false
            }
        };
        Ok(ended.then(|| self.take_response()))
    }

    /// The server has closed the connection in good order. Returns the response that this completes, if any.
    pub fn read_close(&mut self) -> Option<Response> {
        self.head.closes = true;
        (self.position == Position::UntilClose).then(|| self.take_response())
    }

    /// Whether some of a final response has come, leaving aside blank lines and interim responses.
    pub fn has_begun(&self) -> bool {
        self.position != Position::Head || !self.partial_head.trim_ascii_start().is_empty()
    }

    /// How much of the body has come, if a response's head has been read and its body has not ended.
    pub fn body_so_far(&self) -> Option<u64> {
        (self.position != Position::Head).then_some(self.body_bytes)
    }

    #[inline]
    fn take_response(&mut self) -> Response {
        self.position = Position::Head;
        Response { head: self.head, body_bytes: self.body_bytes }
    }

    #[inline]
    fn read_head(
        &mut self,
        input: &mut &[u8],
        heads: &mut HeadReader,
    ) -> Result<Option<Parsed>, ResponseError> {
        if input.is_empty() {
            return Ok(None);
        }
        if self.partial_head.is_empty()
            && let Some(parsed) = heads.read(&input[..input.len().min(LARGEST_HEAD)])?
        {
            *input = &input[parsed.length..];
            return Ok(Some(parsed));
        }
        self.read_split_head(input, heads)
    }

    #[cold]
    fn read_split_head(
        &mut self,
        input: &mut &[u8],
        heads: &mut HeadReader,
    ) -> Result<Option<Parsed>, ResponseError> {
        let held = self.partial_head.len();
        self.partial_head.extend_from_slice(&input[..input.len().min(LARGEST_HEAD - held)]);
        let fresh = &self.partial_head[held.saturating_sub(2)..];
        let may_end = [&b"\n\r\n"[..], b"\n\n"].iter().any(|end| memchr::memmem::find(fresh, end).is_some());
        // Blank lines before a head look like its end, and must not be parsed over and over.
        let begun = || self.partial_head.iter().take(SHORT_HEAD).any(|byte| !b"\r\n".contains(byte));
        if held >= SHORT_HEAD && !begun() {
            return Err(ResponseError::NotHttp("\\r\\n\\r\\n".to_owned()));
        }
        if (held < SHORT_HEAD || may_end)
            && let Some(parsed) = heads.read(&self.partial_head)?
        {
            *input = &input[parsed.length - held..];
            self.partial_head = Vec::new();
            return Ok(Some(parsed));
        }
        *input = &[];
        if self.partial_head.len() == LARGEST_HEAD { Err(ResponseError::HeadTooLong) } else { Ok(None) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each response's status, body size and whether it closes, for `bytes` arriving in `piece`s and then a close.
    fn read_all(
        bytes: &[u8],
        piece: usize,
        answers_head: bool,
    ) -> Result<Vec<(u16, u64, bool)>, ResponseError> {
        let (mut reader, mut heads, mut responses) =
            (ResponseReader::default(), HeadReader::default(), Vec::new());
        for mut input in bytes.chunks(piece) {
            while !input.is_empty() {
                responses.extend(reader.read(&mut input, answers_head, &mut heads, &mut ())?);
            }
        }
        responses.extend(reader.read_close());
        Ok(responses
            .iter()
            .map(|response| (response.head.status, response.body_bytes, response.head.closes))
            .collect())
    }

    const GOOD: &[(&str, (u16, u64, bool))] = &[
        ("HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nabc", (200, 3, false)),
        ("HTTP/1.1 404\r\ncontent-LENGTH :  0 \r\n\r\n", (404, 0, false)),
        ("\r\nHTTP/1.1 200 OK\nContent-Length: 1\n\nx", (200, 1, false)),
        ("HTTP/1.1 200 OK\r\nContent-Length: 2, 2\r\nContent-Length: 2\r\n\r\nab", (200, 2, false)),
        ("HTTP/1.1 200 OK\r\nA: b\r\n c\r\nno colon\r\nContent-Length: 0\r\n\r\n", (200, 0, false)),
        ("HTTP/1.1 200 OK\r\nContent-Length: 17\r\n\r\nHTTP/1.1 502 \r\n\r\n", (200, 17, false)),
        ("HTTP/1.1 204 None\r\nContent-Length: x\r\n\r\n", (204, 0, false)),
        ("HTTP/1.1 304 Same\r\nContent-Length: 70\r\n\r\n", (304, 0, false)),
        (
            "HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 103 Hint\r\n\r\nHTTP/1.1 201 Made\r\nContent-Length: 0\r\n\r\n",
            (201, 0, false),
        ),
        ("HTTP/1.0 200 OK\r\nContent-Length: 0\r\n\r\n", (200, 0, true)),
        ("HTTP/1.0 200 OK\r\nConnection: Keep-Alive\r\nContent-Length: 0\r\n\r\n", (200, 0, false)),
        ("HTTP/1.1 200 OK\r\nConnection: upgrade, Close\r\nContent-Length: 0\r\n\r\n", (200, 0, true)),
        (
            "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n0A ;x=y\r\n0123456789\r\n1\nz\n0\r\nT: 1\r\n\r\n",
            (200, 11, false),
        ),
        (
            "HTTP/1.1 200 OK\r\nContent-Length: 99\r\nTransfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
            (200, 0, false),
        ),
    ];

    #[test]
    fn a_response_and_the_next_read_the_same_in_pieces_of_any_size() {
        for ((first, first_expected), (second, second_expected)) in
            GOOD.iter().flat_map(|a| GOOD.iter().map(move |b| (a, b)))
        {
            let bytes = [*first, *second].concat();
            for piece in 1..=bytes.len() {
                assert_eq!(
                    read_all(bytes.as_bytes(), piece, false),
                    Ok(vec![*first_expected, *second_expected]),
                    "{bytes:?} by {piece}"
                );
            }
        }
    }

    #[test]
    fn a_close_ends_only_a_body_with_no_length() {
        assert_eq!(read_all(b"HTTP/1.1 200 OK\r\n\r\nabcd", 3, false), Ok(vec![(200, 4, true)]));
        assert_eq!(read_all(b"HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabcd", 3, false), Ok(vec![]));
        assert_eq!(
            read_all(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n", 3, false),
            Ok(vec![])
        );
    }

    #[test]
    fn the_response_to_a_head_has_no_body() {
        assert_eq!(
            read_all(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n", 5, true),
            Ok(vec![(200, 0, false)])
        );
    }

    #[test]
    fn uncertain_framing_is_an_error() {
        let error =
            |rest: &str| read_all(format!("HTTP/1.1 200 OK\r\n{rest}").as_bytes(), 7, false).unwrap_err();
        for length in ["1\r\nContent-Length: 2", "-1", "+1", "", "99999999999999999999"] {
            assert_eq!(
                error(&format!("Content-Length: {length}\r\n\r\n")),
                ResponseError::Length,
                "{length}"
            );
        }
        for chunks in ["x\r\n", "\r\n", "1 1\r\n", "1\r\nab\r\n", "11111111111111111\r\n"] {
            assert_eq!(
                error(&format!("Transfer-Encoding: chunked\r\n\r\n{chunks}")),
                ResponseError::Chunk,
                "{chunks}"
            );
        }
        assert_eq!(
            read_all(b"220 mail\x1b", 99, false),
            Err(ResponseError::NotHttp("220 mail\\x1b".to_owned()))
        );
    }

    #[test]
    fn a_head_may_be_long_but_not_endless() {
        let head = |lines| format!("HTTP/1.1 204 OK\r\n{}\r\n", "Set-Cookie: a=b\r\n".repeat(lines));
        for piece in [1_000, 1_000_000] {
            assert_eq!(read_all(head(10_000).as_bytes(), piece, false), Ok(vec![(204, 0, false)]));
            assert_eq!(read_all(head(20_000).as_bytes(), piece, false), Err(ResponseError::HeadTooLong));
        }
        assert!(read_all(&[b'\n'; 1_000], 1, false).is_err());
    }

    proptest! {
        #[test]
        fn damaged_responses_read_the_same_wherever_they_are_split(
            picks in prop::collection::vec(0..GOOD.len(), 1..4),
            damage in prop::collection::vec(any::<(usize, u8)>(), 0..4),
            piece in 1..40usize,
        ) {
            let mut bytes: Vec<u8> = picks.iter().flat_map(|pick| GOOD[*pick].0.bytes()).collect();
            for (place, byte) in damage {
                let place = place % bytes.len();
                bytes[place] = byte;
            }
            prop_assert_eq!(read_all(&bytes, piece, false).ok(), read_all(&bytes, bytes.len(), false).ok());
        }
    }
}
