//! What a response's status line and headers say.

use std::mem::MaybeUninit;

use httparse::{Header, ParserConfig, Status};

use super::ResponseError;

/// All that the engine needs from a head.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Head {
    pub status: u16,
    /// The connection cannot be used for another request.
    pub closes: bool,
    /// The body has a Content-Encoding.
    pub encoded: bool,
    pub cache: Cache,
}

/// What a cache on the way said of a response. Where several spoke, the greatest counts: one hit spares the origin.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cache {
    #[default]
    Unmarked,
    Miss,
    Hit,
}

/// How the headers say that the body ends.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Framing {
    Length(u64),
    Chunked,
    #[default]
    UntilClose,
    /// An error, unless the response is of a kind that has no body.
    BadLength,
}

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Parsed {
    pub head: Head,
    pub framing: Framing,
    /// The bytes that the head took.
    pub length: usize,
}

/// What describes the server: the first value seen of each of these headers, and its limit on streams.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Labels {
    pub version: Option<&'static str>,
    pub server: Option<String>,
    pub content_encoding: Option<String>,
    pub redirect: Option<String>,
    /// An HTTP/2 server's, once it has held a request back.
    pub stream_limit: Option<usize>,
}

/// Parses heads for all of one thread's connections.
///
/// Under load a server sends the same head again and again, and comparing it costs a tenth of parsing it.
#[derive(Debug, Default)]
pub struct HeadReader {
    last_bytes: Vec<u8>,
    last: Parsed,
    pub labels: Labels,
}

impl HeadReader {
    /// The head that was read last.
    #[inline]
    pub(super) fn last_bytes(&self) -> &[u8] {
        &self.last_bytes
    }

    /// Reads the head at the start of `bytes`, if it is all there.
    #[inline]
    pub(super) fn read(&mut self, bytes: &[u8]) -> Result<Option<Parsed>, ResponseError> {
        if !self.last_bytes.is_empty() && bytes.starts_with(&self.last_bytes) {
            return Ok(Some(self.last));
        }
        match self.parse(bytes, &mut [const { MaybeUninit::uninit() }; 64]) {
            Err(ResponseError::Head(httparse::Error::TooManyHeaders)) => {
                let lines = memchr::memchr_iter(b'\n', bytes).count();
                self.parse(bytes, &mut vec![MaybeUninit::uninit(); lines])
            }
            outcome => outcome,
        }
    }

    fn parse<'b>(
        &mut self,
        bytes: &'b [u8],
        room: &mut [MaybeUninit<Header<'b>>],
    ) -> Result<Option<Parsed>, ResponseError> {
        let mut response = httparse::Response::new(&mut []);
        let outcome = ParserConfig::default()
            .allow_spaces_after_header_name_in_responses(true)
            .allow_multiple_spaces_in_response_status_delimiters(true)
            .allow_obsolete_multiline_headers_in_responses(true)
            .ignore_invalid_headers_in_responses(true)
            .parse_response_with_uninit_headers(&mut response, bytes, room);
        let length = match outcome {
            Ok(Status::Complete(length)) => length,
            Ok(Status::Partial) => return Ok(None),
            Err(httparse::Error::Version | httparse::Error::NewLine) if response.version.is_none() => {
                return Err(match bytes {
                    [0x15, 3, ..] => ResponseError::Tls,
                    [0, 0, _, 4 | 7, 0, ..] => ResponseError::Http2,
                    _ => ResponseError::NotHttp(bytes[..bytes.len().min(24)].escape_ascii().to_string()),
                });
            }
            Err(error) => return Err(ResponseError::Head(error)),
        };
        let status =
            response.code.filter(|code| *code >= 100).ok_or(ResponseError::Head(httparse::Error::Status))?;
        let http_1_0 = response.version == Some(0);
        self.labels.version.get_or_insert(if http_1_0 { "HTTP/1.0" } else { "HTTP/1.1" });
        let (head, framing) = interpret(status, http_1_0, response.headers.iter().copied(), &mut self.labels);
        self.last = Parsed { head, framing, length };
        self.last_bytes.clear();
        self.last_bytes.extend_from_slice(&bytes[..length]);
        Ok(Some(self.last))
    }
}

/// What the headers of a response mean, in any version of HTTP.
pub(crate) fn interpret<'h>(
    status: u16,
    http_1_0: bool,
    headers: impl Iterator<Item = Header<'h>>,
    labels: &mut Labels,
) -> (Head, Framing) {
    let mut head = Head { status, ..Head::default() };
    let (mut by_length, mut by_coding, mut says_keep_alive) = (None, None, false);
    for Header { name, value } in headers {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        if is("content-length") {
            // Repeats are harmless while they agree.
            for length in items(value).map(number) {
                let this = length.map_or(Framing::BadLength, Framing::Length);
                by_length =
                    Some(if by_length.is_none_or(|known| known == this) { this } else { Framing::BadLength });
            }
        } else if is("transfer-encoding") {
            by_coding = match items(value).last().unwrap_or_default() {
                last if last.eq_ignore_ascii_case(b"chunked") => Some(Framing::Chunked),
                last if last.is_empty() || last.eq_ignore_ascii_case(b"identity") => by_coding,
                _ => Some(Framing::UntilClose),
            };
        } else if is("connection") {
            head.closes |= items(value).any(|item| item.eq_ignore_ascii_case(b"close"));
            says_keep_alive |= items(value).any(|item| item.eq_ignore_ascii_case(b"keep-alive"));
        } else if is("content-encoding") && !value.is_empty() && !value.eq_ignore_ascii_case(b"identity") {
            head.encoded = true;
            labels.content_encoding.get_or_insert_with(|| label(value));
        } else if is("server") {
            labels.server.get_or_insert_with(|| label(value));
        } else if is("location") && (300..400).contains(&status) {
            labels.redirect.get_or_insert_with(|| label(value));
        } else {
            head.cache = head.cache.max(cache_mark(name, value));
        }
    }
    head.closes |= (http_1_0 && !says_keep_alive) || status == 101;
    (head, by_coding.or(by_length).unwrap_or(Framing::UntilClose))
}

/// Caches have no one header, but nearly all use a name with "cache" in it and the same few words.
fn cache_mark(name: &str, value: &[u8]) -> Cache {
    let words = || value.split(|byte| !byte.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let says = |any: &[&str]| {
        words().any(|word| any.iter().any(|wanted| word.eq_ignore_ascii_case(wanted.as_bytes())))
    };
    if name.eq_ignore_ascii_case("age") {
        if number(value).is_some_and(|age| age > 0) { Cache::Hit } else { Cache::Unmarked }
    } else if name.eq_ignore_ascii_case("x-varnish") {
        // A hit carries a second number: that of the request which filled the cache.
        if words().count() > 1 { Cache::Hit } else { Cache::Miss }
    } else if !mentions(name, b"cache") || mentions(name, b"control") {
        Cache::Unmarked
    } else if says(&["miss", "bypass", "expired", "dynamic", "fwd"]) && !says(&["hit"]) {
        Cache::Miss
    } else if says(&["hit", "stale", "updating"]) {
        Cache::Hit
    } else {
        Cache::Unmarked
    }
}

fn mentions(name: &str, word: &[u8]) -> bool {
    name.as_bytes().windows(word.len()).any(|window| window.eq_ignore_ascii_case(word))
}

fn items(value: &[u8]) -> impl Iterator<Item = &[u8]> {
    value.split(|byte| *byte == b',').map(<[u8]>::trim_ascii)
}

fn number(digits: &[u8]) -> Option<u64> {
    let push =
        |sum: u64, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?.into());
    digits.iter().try_fold(0, push).filter(|_| !digits.is_empty())
}

fn label(value: &[u8]) -> String {
    String::from_utf8_lossy(&value[..value.len().min(200)]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn cache_of(header: &str) -> Cache {
        let bytes = format!("HTTP/1.1 200 OK\r\n{header}\r\n\r\n");
        HeadReader::default().read(bytes.as_bytes()).unwrap().unwrap().head.cache
    }

    #[test]
    fn reads_the_marks_of_common_caches() {
        for hit in [
            "X-Cache: MISS, HIT",
            "X-Cache: TCP_MEM_HIT",
            "X-Varnish: 7 3",
            "Age: 4",
            "Cache-Status: edge; hit",
        ] {
            assert_eq!(cache_of(hit), Cache::Hit, "{hit}");
        }
        for miss in ["CF-Cache-Status: DYNAMIC", "X-Varnish: 7\r\nAge: 0", "Cache-Status: edge; fwd=stale"] {
            assert_eq!(cache_of(miss), Cache::Miss, "{miss}");
        }
        for neither in ["Cache-Control: stale-while-revalidate=5", "X-Note: hit", "Age: 0"] {
            assert_eq!(cache_of(neither), Cache::Unmarked, "{neither}");
        }
    }

    #[test]
    fn keeps_the_first_labels() {
        let mut reader = HeadReader::default();
        reader.read(b"HTTP/1.0 201 Made\r\nServer: a\r\nLocation: /new\r\n\r\n").unwrap();
        reader
            .read(b"HTTP/1.1 302 Found\r\nServer: b\r\nLocation: /in\r\nContent-Encoding: br\r\n\r\n")
            .unwrap();
        let Labels { version, server, content_encoding, redirect, .. } = reader.labels;
        assert_eq!(version, Some("HTTP/1.0"));
        assert_eq!([server, content_encoding, redirect].map(Option::unwrap), ["a", "br", "/in"]);
    }
}
