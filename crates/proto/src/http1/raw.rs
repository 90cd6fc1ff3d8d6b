//! Requests that come as bytes. They are sent as they are, so no more is read than where each ends and what its
//! response will be like.

use memchr::memchr;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Framed<'a> {
    pub method: &'a str,
    pub length: usize,
    pub keep_alive: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum RawError {
    #[error("it does not begin with a line like GET / HTTP/1.1")]
    FirstLine,
    #[error("its headers do not end with an empty line")]
    Head,
    #[error("its body is shorter than its Content-Length or its chunks say")]
    Body,
    /// A server and its proxy could disagree on where such a request ends (RFC 9112, section 6.3).
    #[error("it has both a Content-Length and a Transfer-Encoding")]
    LengthAndCoding,
    #[error("it has two Content-Length headers that differ")]
    TwoLengths,
    #[error("its Transfer-Encoding does not end with chunked")]
    NotChunked,
}

/// Takes a line off the front, and returns it without its end.
fn line<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (line, rest) = bytes.split_at(memchr(b'\n', bytes)? + 1);
    *bytes = rest;
    Some(line.trim_ascii_end())
}

fn number(digits: &[u8], radix: u32) -> Option<usize> {
    usize::from_str_radix(str::from_utf8(digits).ok()?.trim(), radix).ok()
}

fn skip_chunks(rest: &mut &[u8]) -> Option<()> {
    while let size @ 1.. = number(line(rest)?.split(|byte| *byte == b';').next()?, 16)? {
        *rest = rest.get(size..)?;
        line(rest)?;
    }
    while !line(rest)?.is_empty() {}
    Some(())
}

impl<'a> Framed<'a> {
    /// The first request in `bytes`, with any empty lines that follow it.
    pub fn first(bytes: &'a [u8]) -> Result<Self, RawError> {
        let mut rest = bytes.trim_ascii_start();
        let first = line(&mut rest).ok_or(RawError::FirstLine)?;
        let method = memchr(b' ', first).and_then(|end| str::from_utf8(&first[..end]).ok());
        let (method, mut keep_alive) = match (method, first.last_chunk()) {
            (Some(method), Some(b" HTTP/1.1")) => (method, true),
            (Some(method), Some(b" HTTP/1.0")) => (method, false),
            _ => return Err(RawError::FirstLine),
        };
        let (mut length, mut chunked) = (None, None);
        while let header @ [_, ..] = line(&mut rest).ok_or(RawError::Head)? {
            let value = |name: &[u8]| {
                let (start, value) = header.split_at_checked(name.len())?;
                start.eq_ignore_ascii_case(name).then(|| value.trim_ascii())
            };
            if let Some(digits) = value(b"content-length:") {
                let stated = number(digits, 10).ok_or(RawError::Body)?;
                if length.replace(stated).is_some_and(|earlier| earlier != stated) {
                    return Err(RawError::TwoLengths);
                }
            } else if let Some(wish) = value(b"connection:") {
                keep_alive = wish.eq_ignore_ascii_case(b"keep-alive")
                    || (keep_alive && !wish.eq_ignore_ascii_case(b"close"));
            } else if let Some(coding) = value(b"transfer-encoding:") {
                chunked =
                    Some(coding.last_chunk::<7>().is_some_and(|last| last.eq_ignore_ascii_case(b"chunked")));
            }
        }
        match (chunked, length) {
            (None, length) => rest = rest.get(length.unwrap_or(0)..).ok_or(RawError::Body)?,
            (Some(true), None) => skip_chunks(&mut rest).ok_or(RawError::Body)?,
            (Some(false), None) => return Err(RawError::NotChunked),
            (Some(_), Some(_)) => return Err(RawError::LengthAndCoding),
        }
        Ok(Self { method, length: bytes.len() - rest.trim_ascii_start().len(), keep_alive })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const REQUESTS: [(&str, &str, bool); 5] = [
        ("HEAD / HTTP/1.1\r\nHost: a\r\n\r\n", "HEAD", true),
        ("POST /a b HTTP/1.1\ncontent-LENGTH:  4\nConnection: Close\n\n\r\n\r\n", "POST", false),
        ("PUT / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2;x\r\n\r\n\r\n0\r\nA: b\r\n\r\n", "PUT", true),
        ("GET / HTTP/1.0\r\n\r\n\r\n", "GET", false),
        ("PURGE / HTTP/1.0\r\nConnection: keep-alive\r\n\r\n", "PURGE", true),
    ];

    #[test]
    fn a_request_that_is_cut_short_is_named() {
        let error = |text: &str| Framed::first(text.as_bytes()).unwrap_err();
        assert_eq!(error("/index.html\r\n\r\n"), RawError::FirstLine);
        assert_eq!(error("GET / HTTP/1.1\r\nHost: a\r\n"), RawError::Head);
        assert_eq!(error("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\na"), RawError::Body);
    }

    #[test]
    fn a_request_that_could_end_in_two_places_is_refused() {
        for (headers, error) in [
            ("Content-Length: 5\r\nTransfer-Encoding: gzip, chunked", RawError::LengthAndCoding),
            ("Content-Length: 5\r\ncontent-length: 1", RawError::TwoLengths),
            ("Transfer-Encoding: gzip", RawError::NotChunked),
        ] {
            let request = format!("POST / HTTP/1.1\r\n{headers}\r\n\r\n0\r\n\r\n");
            assert_eq!(Framed::first(request.as_bytes()), Err(error));
        }
    }

    proptest! {
        #[test]
        fn requests_laid_end_to_end_come_apart(picks in prop::collection::vec(0..REQUESTS.len(), 1..6)) {
            let all: String = picks.iter().map(|pick| REQUESTS[*pick].0).collect();
            let mut rest = all.as_bytes();
            for (text, method, keep_alive) in picks.into_iter().map(|pick| REQUESTS[pick]) {
                prop_assert_eq!(Framed::first(rest), Ok(Framed { method, length: text.len(), keep_alive }));
                rest = &rest[text.len()..];
            }
        }

        #[test]
        fn damage_never_frames_more_than_there_is(pick in 0..REQUESTS.len(), at in 0_usize..80, byte: u8) {
            let mut bytes = REQUESTS[pick].0.as_bytes().to_vec();
            bytes.insert(at.min(bytes.len()), byte);
            prop_assert!(Framed::first(&bytes).map_or(true, |framed| (1..=bytes.len()).contains(&framed.length)));
        }
    }
}
