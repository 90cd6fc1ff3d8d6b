//! A request, ready for the wire.

use std::sync::Arc;

use plimsoll_model::Invalid;
use plimsoll_model::plan::{HttpVersion, Method, Request, Target};
use plimsoll_proto::{http1, http2};

use crate::clock::Nanos;

/// A pipeline's requests are laid end to end up to this size, so that they go in one send.
const LARGEST_RUN_OF_REQUESTS: usize = 256 * 1024;
/// A larger body is not copied in behind its head.
const LARGEST_JOINED_BODY: usize = 64 * 1024;

#[derive(Clone)]
pub(crate) struct Message {
    /// An index into [`Program::origins`](super::Program::origins).
    pub origin: usize,
    /// In HTTP/1: the request one or more times over, or only its head if `body` follows.
    wire: Vec<u8>,
    length: usize,
    pub http2: http2::RequestHead,
    pub body: Option<Arc<Vec<u8>>>,
    pub timeout: Nanos,
    is_head: bool,
    pub idempotent: bool,
    pub keep_alive: bool,
    /// The requests of `wire`, where there are several that differ.
    batch: Vec<Member>,
}

#[derive(Clone, Copy)]
struct Member {
    start: usize,
    is_head: bool,
    keep_alive: bool,
}

/// What all of a run's messages have in common.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Wording {
    pub version: HttpVersion,
    pub keep_alive: bool,
    pub timeout: Nanos,
    /// A proxy is given the whole URL.
    pub proxied: bool,
    pub verbatim: bool,
}

impl Wording {
    /// The request of a plan that has only one, sent `pipeline` at a time.
    pub(super) fn fixed(self, request: &Request, pipeline: u32) -> Result<Message, Invalid> {
        let headers: Vec<_> = request.headers.iter().map(|header| (header.name(), header.value())).collect();
        let authorization = request.target.basic_authorization();
        let (method, body) = (request.method.as_str(), request.body.as_ref());
        let mut message = self
            .encode(method, &request.target, authorization.as_deref(), &headers, body)
            .map_err(|error| Invalid::new(error.to_string(), "correct it, or leave it out"))?;
        if pipeline > 1 && !message.keep_alive {
            return Err(Invalid::new(
                "a pipeline needs a kept connection",
                "drop --pipeline, or allow keep-alive",
            ));
        }
        if message.body.is_none() {
            let copies = (LARGEST_RUN_OF_REQUESTS / message.length.max(1)).clamp(1, pipeline as usize);
            message.wire = message.wire.repeat(copies);
        }
        Ok(message)
    }

    pub fn of_visit(self, request: &plimsoll_client::Request) -> Result<Message, http1::RequestError> {
        let message = self.encode(request.method, request.target, None, &request.headers, request.body)?;
        Ok(Message { origin: request.origin, timeout: request.timeout.unwrap_or(self.timeout), ..message })
    }

    /// One or more requests as they are, of which any after the first `most` are left out.
    pub fn of_bytes(self, mut wire: Vec<u8>, most: u64) -> Result<Message, http1::RawError> {
        let first = http1::Framed::first(&wire)?;
        let member = |start, framed: &http1::Framed| Member {
            start,
            is_head: framed.method == "HEAD",
            keep_alive: framed.keep_alive,
        };
        let (mut length, mut idempotent) = (first.length, Method::is_idempotent(first.method));
        let (leader, mut batch) = (member(0, &first), Vec::new());
        while length < wire.len() && (batch.len().max(1) as u64) < most {
            let next = http1::Framed::first(&wire[length..])?;
            batch.extend(batch.is_empty().then_some(leader).into_iter().chain([member(length, &next)]));
            idempotent &= Method::is_idempotent(next.method);
            length += next.length;
        }
        wire.truncate(length);
        let (Member { is_head, keep_alive, .. }, http2, timeout) = (leader, Default::default(), self.timeout);
        Ok(Message {
            origin: 0,
            wire,
            length,
            http2,
            body: None,
            timeout,
            is_head,
            idempotent,
            keep_alive,
            batch,
        })
    }

    fn encode(
        self,
        method: &str,
        target: &Target,
        authorization: Option<&str>,
        headers: &[(&str, impl AsRef<[u8]>)],
        body: Option<&Arc<Vec<u8>>>,
    ) -> Result<Message, http1::RequestError> {
        let whole = self.proxied.then(|| target.origin() + target.path_and_query());
        let parts = http1::Request {
            method,
            path_and_query: whole.as_deref().unwrap_or(target.path_and_query()),
            authority: target.authority(),
            authorization,
            headers,
            body: body.map(|body| body.as_slice()),
            http_1_0: self.version == HttpVersion::Http10,
            keep_alive: self.keep_alive,
            verbatim: self.verbatim,
        };
        let (wire, http2, body) = match body {
            _ if self.version == HttpVersion::Http2 => {
                (Vec::new(), http2::RequestHead::new(&parts, target.is_secure())?, body.cloned())
            }
            Some(body) if body.len() > LARGEST_JOINED_BODY && !parts.is_chunked() => {
                (parts.encode_head()?, Default::default(), Some(body.clone()))
            }
            _ => (parts.encode()?, Default::default(), None),
        };
        Ok(Message {
            origin: 0,
            length: wire.len() + body.as_ref().map_or(0, |body| body.len()),
            wire,
            http2,
            body,
            timeout: self.timeout,
            is_head: method == "HEAD",
            idempotent: Method::is_idempotent(method),
            keep_alive: parts.keeps_alive(),
            batch: Vec::new(),
        })
    }
}

impl Message {
    /// How many different requests it holds.
    pub fn count(&self) -> u32 {
        self.batch.len().max(1) as u32
    }

    /// The request of a batch that is next when `left` are unanswered.
    #[inline]
    fn member(&self, left: u32) -> Option<&Member> {
        self.batch.get(self.batch.len().checked_sub(left as usize)?)
    }

    /// Whether that request is a HEAD, and whether its connection is meant to outlive it.
    #[inline]
    pub fn manner(&self, left: u32) -> (bool, bool) {
        self.member(left).map_or((self.is_head, self.keep_alive), |next| (next.is_head, next.keep_alive))
    }

    /// The size of the last `count` requests in HTTP/1.
    #[inline]
    pub fn length_of(&self, count: u32) -> u64 {
        self.member(count)
            .map_or(self.length as u64 * u64::from(count), |next| (self.length - next.start) as u64)
    }

    /// One request in HTTP/1, whole.
    pub fn bytes(&self) -> Vec<u8> {
        let body = self.body.as_ref().map_or(&[][..], |body| body);
        [&self.wire[..self.length - body.len()], body].concat()
    }

    /// The next bytes, at most `most`, of a run of HTTP/1 requests of which `unsent` bytes are left.
    #[inline]
    pub fn next_bytes(&self, unsent: u64, most: usize) -> &[u8] {
        let body = self.body.as_ref().map_or(&[][..], |body| body);
        let size = (self.wire.len() + body.len()) as u64;
        let to_end = if unsent <= size { unsent } else { (unsent - 1) % size + 1 } as usize;
        let rest = match to_end.checked_sub(body.len()) {
            Some(of_wire @ 1..) => &self.wire[self.wire.len() - of_wire..],
            _ => &body[body.len() - to_end..],
        };
        &rest[..rest.len().min(most)]
    }
}
