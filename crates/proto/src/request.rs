//! A request in the form in which it is sent.

use std::sync::Arc;

use crate::http1::{Framed, RawError, Request, RequestError};
use crate::http2::header_block;

/// A pipeline's requests are laid end to end up to this size, so that they go in one send.
const LARGEST_PIPELINE: usize = 256 * 1024;
/// A larger body is not copied in behind its head.
const LARGEST_JOINED_BODY: usize = 64 * 1024;

/// One request, or several HTTP/1 requests that are sent together. It is for the protocol that it was encoded in.
#[derive(Debug, Clone)]
pub struct EncodedRequest {
    /// In HTTP/1: the request one or more times over, or only its head if `body` follows. In HTTP/2: the header block.
    pub(crate) wire: Vec<u8>,
    pub(crate) body: Option<Arc<Vec<u8>>>,
    /// Of one copy, with its body.
    length: usize,
    first: Member,
    /// The requests in `wire`, if there are several that differ.
    batch: Vec<Member>,
    /// It is safe to send again after a connection was lost.
    pub(crate) is_idempotent: bool,
}

/// What a session must know of one request to read its response.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Member {
    start: usize,
    /// The response to a HEAD has no body, whatever its headers say.
    pub is_head: bool,
    pub keep_alive: bool,
}

/// RFC 9110, section 9.2.2.
fn is_idempotent(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "PUT" | "DELETE" | "OPTIONS" | "TRACE")
}

impl EncodedRequest {
    /// `body` holds the bytes that `request` borrows, so that a large body is shared and not copied.
    pub fn http1(
        request: &Request<impl AsRef<[u8]>>,
        body: Option<&Arc<Vec<u8>>>,
    ) -> Result<Self, RequestError> {
        Ok(match body.filter(|body| body.len() > LARGEST_JOINED_BODY && !request.is_chunked()) {
            Some(body) => Self::new(request, request.encode_head()?, Some(body.clone())),
            None => Self::new(request, request.encode()?, None),
        })
    }

    pub fn http2(
        request: &Request<impl AsRef<[u8]>>,
        body: Option<&Arc<Vec<u8>>>,
        is_secure: bool,
    ) -> Result<Self, RequestError> {
        Ok(Self::new(request, header_block(request, is_secure)?, body.cloned()))
    }

    fn new(request: &Request<impl AsRef<[u8]>>, wire: Vec<u8>, body: Option<Arc<Vec<u8>>>) -> Self {
        Self {
            length: wire.len() + body.as_ref().map_or(0, |body| body.len()),
            wire,
            body,
            first: Member { start: 0, is_head: request.method == "HEAD", keep_alive: request.keeps_alive() },
            batch: Vec::new(),
            is_idempotent: is_idempotent(request.method),
        }
    }

    /// One or more HTTP/1 requests that are sent as they are. Any after the first `max` are left out.
    pub fn raw(mut wire: Vec<u8>, max: u64) -> Result<Self, RawError> {
        let member = |start, framed: &Framed| Member {
            start,
            is_head: framed.method == "HEAD",
            keep_alive: framed.keep_alive,
        };
        let framed = Framed::first(&wire)?;
        let (mut length, mut all_idempotent) = (framed.length, is_idempotent(framed.method));
        let (first, mut batch) = (member(0, &framed), Vec::new());
        while length < wire.len() && (batch.len().max(1) as u64) < max {
            let next = Framed::first(&wire[length..])?;
            batch.extend(batch.is_empty().then_some(first).into_iter().chain([member(length, &next)]));
            all_idempotent &= is_idempotent(next.method);
            length += next.length;
        }
        wire.truncate(length);
        Ok(Self { wire, body: None, length, first, batch, is_idempotent: all_idempotent })
    }

    /// Prepares an HTTP/1 request to be sent `depth` at a time.
    pub fn pipelined(mut self, depth: u32) -> Self {
        if self.body.is_none() {
            self.wire = self.wire.repeat((LARGEST_PIPELINE / self.length.max(1)).clamp(1, depth as usize));
        }
        self
    }

    /// How many different requests it holds.
    #[inline]
    pub fn count(&self) -> u32 {
        self.batch.len().max(1) as u32
    }

    /// Whether the connection is meant to outlive the response.
    #[inline]
    pub fn keeps_alive(&self) -> bool {
        self.first.keep_alive
    }

    /// The size of the last `count` requests.
    #[inline]
    pub fn length_of(&self, count: u32) -> u64 {
        self.in_batch(count)
            .map_or(self.length as u64 * u64::from(count), |next| (self.length - next.start) as u64)
    }

    /// One copy of it, whole.
    pub fn to_bytes(&self) -> Vec<u8> {
        let body = self.body.as_ref().map_or(&[][..], |body| body);
        [&self.wire[..self.length - body.len()], body].concat()
    }

    /// The request whose response is next when `pending` have none.
    #[inline]
    pub(crate) fn member(&self, pending: u32) -> Member {
        *self.in_batch(pending).unwrap_or(&self.first)
    }

    #[inline]
    fn in_batch(&self, pending: u32) -> Option<&Member> {
        self.batch.get(self.batch.len().checked_sub(pending as usize)?)
    }

    /// The next bytes, at most `max`, of HTTP/1 requests of which `unsent` bytes are left.
    #[inline]
    pub(crate) fn next_bytes(&self, unsent: u64, max: usize) -> &[u8] {
        let body = self.body.as_ref().map_or(&[][..], |body| body);
        let size = (self.wire.len() + body.len()) as u64;
        let to_end = if unsent <= size { unsent } else { (unsent - 1) % size + 1 } as usize;
        let rest = match to_end.checked_sub(body.len()) {
            Some(of_wire @ 1..) => &self.wire[self.wire.len() - of_wire..],
            _ => &body[body.len() - to_end..],
        };
        &rest[..rest.len().min(max)]
    }
}
