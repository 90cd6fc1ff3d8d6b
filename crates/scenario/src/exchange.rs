//! What passes between a user and the engine.

use std::borrow::Cow;
use std::sync::Arc;

use plimsoll_model::plan::Target;
use plimsoll_model::result::ErrorKind;

use crate::Nanos;
use crate::content::LARGEST_BODY;

/// A request to send. No header holds a line break, or gives the length of the body.
pub struct Request<'a> {
    /// The number of its user, from 1.
    pub user: u64,
    /// An index into [`Program::origins`](crate::Program::origins).
    pub origin: usize,
    pub method: &'a str,
    pub target: &'a Target,
    pub headers: Vec<(&'a str, &'a [u8])>,
    pub body: Option<&'a Arc<Vec<u8>>>,
    pub timeout: Option<Nanos>,
    /// When it should have been sent, if that is before now.
    pub due: Option<Nanos>,
    /// It belongs to `once` steps.
    pub once: bool,
    pub is_asset: bool,
    pub needs_body: bool,
}

/// As much of a response as its step will read.
#[derive(Debug, Clone, Default)]
pub struct CapturedResponse {
    /// Lines of `name: value`, from `headers_at` on.
    head: Vec<u8>,
    headers_at: usize,
    body: Vec<u8>,
    /// Of all the body, kept or not.
    length: u64,
    needs_body: bool,
    overflowed: bool,
}

impl CapturedResponse {
    pub fn new(needs_body: bool) -> Self {
        Self { needs_body, ..Self::default() }
    }

    /// An HTTP/1 head, which replaces that of any interim response.
    pub fn keep_head(&mut self, head: &[u8]) {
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

    /// The head and the body, as they came.
    pub fn bytes(&self) -> (&[u8], &[u8]) {
        (&self.head, &self.body)
    }

    pub fn keep_header(&mut self, name: &[u8], value: &[u8]) {
        [name, b": ", value, b"\r\n"].iter().for_each(|piece| self.head.extend_from_slice(piece));
    }

    pub fn keep_body(&mut self, piece: &[u8]) {
        self.length += piece.len() as u64;
        if self.needs_body && self.body.len() + piece.len() > LARGEST_BODY {
            (self.needs_body, self.overflowed, self.body) = (false, true, Vec::new());
        } else if self.needs_body {
            self.body.extend_from_slice(piece);
        }
    }
}

/// A complete response.
#[derive(Clone, Copy)]
pub struct Response<'a> {
    pub status: u16,
    /// Whether a cache on the server's side marked it as a hit, or as a miss.
    pub cache_hit: Option<bool>,
    pub kept: &'a CapturedResponse,
}

impl<'a> Response<'a> {
    pub fn headers(self) -> impl Iterator<Item = (&'a [u8], &'a [u8])> {
        let (head, mut start) = (&self.kept.head[self.kept.headers_at..], 0);
        memchr::memchr_iter(b'\n', head).filter_map(move |end| {
            let line = &head[std::mem::replace(&mut start, end + 1)..end];
            let colon = memchr::memchr(b':', line)?;
            Some((line[..colon].trim_ascii_end(), line[colon + 1..].trim_ascii()))
        })
    }

    /// HTTP/2 has none, so one is made up with no reason in it.
    pub(crate) fn status_line(self) -> String {
        match self.kept.head[..self.kept.headers_at].trim_ascii_end() {
            [] => format!("HTTP/2 {} ", self.status),
            line => header_text(line).into_owned(),
        }
    }

    /// Those of each header of this name.
    pub(crate) fn values(self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let named = self.headers().filter(move |(found, _)| found.eq_ignore_ascii_case(name.as_bytes()));
        named.map(|(_, value)| value)
    }

    /// Whether its media type has this in it.
    pub(crate) fn is(self, kind: &str) -> bool {
        let essence =
            self.values("content-type").last().and_then(|value| value.split(|byte| *byte == b';').next());
        essence.unwrap_or_default().windows(kind.len()).any(|part| part.eq_ignore_ascii_case(kind.as_bytes()))
    }

    /// The same, or it has no media type.
    pub(crate) fn may_be(self, kind: &str) -> bool {
        self.is(kind) || self.values("content-type").all(<[u8]>::is_empty)
    }

    /// The size of the body as it came.
    pub(crate) fn length(self) -> u64 {
        self.kept.length
    }

    /// As it came, or `None` if it was too large to keep.
    pub fn raw_body(self) -> Option<&'a [u8]> {
        (!self.kept.overflowed).then_some(&self.kept.body)
    }
}

/// A header that is not UTF-8 is read as Latin-1, which loses no byte.
pub(crate) fn header_text(value: &[u8]) -> Cow<'_, str> {
    str::from_utf8(value).map_or_else(|_| encoding_rs::mem::decode_latin1(value), Cow::Borrowed)
}

/// Something in a response that was dropped or guessed, and that fails no step. It becomes a note in the result.
#[derive(Debug)]
pub(crate) struct Notice {
    pub text: &'static str,
    /// What it was about, such as a cookie's name. It is never a value.
    pub example: String,
}

impl Notice {
    pub fn new(text: &'static str, example: &[u8]) -> Self {
        Self { text, example: example[..example.len().min(60)].escape_ascii().to_string() }
    }
}

/// Why a step failed. The words never hold a value that was filled into a template.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Problem {
    pub kind: ErrorKind,
    pub words: String,
    /// The response was read, and is not what the step expects. Other problems, such as a body that is too large to
    /// search, leave that open.
    pub is_mismatch: bool,
}

impl Problem {
    pub fn new(kind: ErrorKind, words: impl Into<String>) -> Self {
        Self { kind, words: words.into(), is_mismatch: false }
    }

    pub(crate) fn check(words: impl Into<String>) -> Self {
        Self::new(ErrorKind::Check, words)
    }

    pub(crate) fn mismatch(words: String) -> Self {
        Self { is_mismatch: true, ..Self::check(words) }
    }

    pub(crate) fn in_step(self, name: &str) -> Self {
        Self { words: format!("{name}: {}", self.words), ..self }
    }
}

#[cfg(test)]
pub(crate) fn kept(head: &str, body: &[u8]) -> CapturedResponse {
    let mut kept = CapturedResponse::new(true);
    kept.keep_head(format!("HTTP/1.1 200 OK\r\n{head}\r\n\r\n").as_bytes());
    kept.keep_body(body);
    kept
}
