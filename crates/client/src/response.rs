//! A response: what is captured of it as it arrives, and access to its headers.

use std::borrow::Cow;

/// The largest body that can be read, before decompression and after it.
pub const MAX_BODY_BYTES: usize = 32 * 1024 * 1024;

/// The head of a response, and its body if that is needed.
#[derive(Debug, Clone, Default)]
pub struct CapturedResponse {
    /// Lines of `name: value`, from `headers_at` on.
    head: Vec<u8>,
    headers_at: usize,
    body: Vec<u8>,
    /// Of the whole body, captured or not.
    length: u64,
    needs_body: bool,
    overflowed: bool,
}

impl CapturedResponse {
    pub fn new(needs_body: bool) -> Self {
        Self { needs_body, ..Self::default() }
    }

    /// A whole response with these header lines, for tests.
    pub fn with(headers: &str, body: &[u8]) -> Self {
        let mut captured = Self::new(true);
        captured.set_head(format!("HTTP/1.1 200 OK\r\n{headers}\r\n\r\n").as_bytes());
        captured.add_body(body);
        captured
    }

    pub fn response(&self, status: u16) -> Response<'_> {
        Response { status, cache_hit: None, captured: self }
    }

    /// An HTTP/1 head, which replaces that of any interim response.
    pub fn set_head(&mut self, head: &[u8]) {
        let head = head.trim_ascii_start();
        self.headers_at = memchr::memchr(b'\n', head).map_or(head.len(), |end| end + 1);
        self.head = head.to_vec();
        // A line that begins with white space continues the header before it.
        for end in memchr::memchr_iter(b'\n', head).skip(1) {
            if matches!(head.get(end + 1), Some(b' ' | b'\t')) {
                self.head[end - usize::from(head[end - 1] == b'\r')..=end].fill(b' ');
            }
        }
    }

    /// The head and the body, as received.
    pub fn bytes(&self) -> (&[u8], &[u8]) {
        (&self.head, &self.body)
    }

    pub fn add_header(&mut self, name: &[u8], value: &[u8]) {
        [name, b": ", value, b"\r\n"].iter().for_each(|chunk| self.head.extend_from_slice(chunk));
    }

    pub fn add_body(&mut self, chunk: &[u8]) {
        self.length += chunk.len() as u64;
        if self.needs_body && self.body.len() + chunk.len() > MAX_BODY_BYTES {
            (self.needs_body, self.overflowed, self.body) = (false, true, Vec::new());
        } else if self.needs_body {
            self.body.extend_from_slice(chunk);
        }
    }
}

/// A complete response.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    pub status: u16,
    /// Whether a cache on the server's side marked it as a hit, or as a miss.
    pub cache_hit: Option<bool>,
    pub captured: &'a CapturedResponse,
}

impl<'a> Response<'a> {
    pub fn headers(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let (head, mut start) = (&self.captured.head[self.captured.headers_at..], 0);
        memchr::memchr_iter(b'\n', head).filter_map(move |end| {
            let line = &head[std::mem::replace(&mut start, end + 1)..end];
            let colon = memchr::memchr(b':', line)?;
            Some((line[..colon].trim_ascii_end(), line[colon + 1..].trim_ascii()))
        })
    }

    /// HTTP/2 has no status line, so it gets one with an empty reason phrase.
    pub fn status_line(self) -> String {
        match self.captured.head[..self.captured.headers_at].trim_ascii_end() {
            [] => format!("HTTP/2 {} ", self.status),
            line => header_text(line).into_owned(),
        }
    }

    /// The value of each header of this name.
    pub fn values(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let named = self.headers().filter(move |(found, _)| found.eq_ignore_ascii_case(name.as_bytes()));
        named.map(|(_, value)| value)
    }

    /// Whether its media type contains `kind`.
    pub fn has_type(self, kind: &str) -> bool {
        let essence =
            self.values("content-type").last().and_then(|value| value.split(|byte| *byte == b';').next());
        essence.unwrap_or_default().windows(kind.len()).any(|part| part.eq_ignore_ascii_case(kind.as_bytes()))
    }

    /// Whether its media type contains `kind`, or is not given.
    pub fn may_have_type(self, kind: &str) -> bool {
        self.has_type(kind) || self.values("content-type").all(<[u8]>::is_empty)
    }

    /// The size of the body before decompression.
    pub fn body_length(self) -> u64 {
        self.captured.length
    }

    /// The body before decompression, or `None` if it was too large to capture.
    pub fn raw_body(self) -> Option<&'a [u8]> {
        (!self.captured.overflowed).then_some(&self.captured.body)
    }
}

/// A header that is not UTF-8 is read as Latin-1, which loses no byte.
pub fn header_text(value: &[u8]) -> Cow<'_, str> {
    str::from_utf8(value).map_or_else(|_| encoding_rs::mem::decode_latin1(value), Cow::Borrowed)
}
