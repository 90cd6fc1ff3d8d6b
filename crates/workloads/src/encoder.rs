//! Encodes requests in the way that a plan's transport asks for.

use std::sync::Arc;

use plimsoll_model::plan::{HttpVersion, Target, Transport};
use plimsoll_proto::EncodedRequest;
use plimsoll_proto::http1::{Request, RequestError};

#[derive(Debug, Clone, Copy)]
pub(crate) struct RequestEncoder {
    version: HttpVersion,
    keep_alive: bool,
    /// A proxy is given the whole URL.
    is_proxied: bool,
    /// The headers are written just as they are given, with no default among them.
    pub verbatim: bool,
}

impl RequestEncoder {
    pub fn new(transport: &Transport) -> Self {
        let (version, keep_alive) = (transport.version, transport.keep_alive);
        Self { version, keep_alive, is_proxied: transport.proxy.is_some(), verbatim: false }
    }

    pub fn encode(
        self,
        method: &str,
        target: &Target,
        authorization: Option<&str>,
        headers: &[(&str, impl AsRef<[u8]>)],
        body: Option<&Arc<Vec<u8>>>,
    ) -> Result<EncodedRequest, RequestError> {
        let whole_url = self.is_proxied.then(|| target.origin() + target.path_and_query());
        let request = Request {
            method,
            path_and_query: whole_url.as_deref().unwrap_or(target.path_and_query()),
            authority: target.authority(),
            authorization,
            headers,
            body: body.map(|body| body.as_slice()),
            http_1_0: self.version == HttpVersion::Http10,
            keep_alive: self.keep_alive,
            verbatim: self.verbatim,
        };
        match self.version {
            HttpVersion::Http2 => EncodedRequest::http2(&request, body, target.is_secure()),
            HttpVersion::Http10 | HttpVersion::Http11 => EncodedRequest::http1(&request, body),
        }
    }
}
