//! A request's head as a header block. It is encoded once, and is the same on every connection.

use super::hpack::write_field;
use crate::http1::{Request, RequestError};

/// These speak of one HTTP/1 connection, and make an HTTP/2 request malformed.
const CONNECTION_SPECIFIC: [&str; 6] =
    ["connection", "http2-settings", "keep-alive", "proxy-connection", "transfer-encoding", "upgrade"];

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RequestHead {
    pub(super) block: Vec<u8>,
    /// The response to a HEAD has no body, whatever its headers say.
    pub(super) is_head: bool,
}

impl RequestHead {
    /// The request's body gives the Content-Length; its bytes go to [`super::Connection::open`].
    pub fn new(request: &Request<impl AsRef<[u8]>>, secure: bool) -> Result<Self, RequestError> {
        let mut head = Self::default();
        head.rebuild(request, secure)?;
        Ok(head)
    }

    /// Becomes the head of another request, in the same memory.
    pub fn rebuild(&mut self, request: &Request<impl AsRef<[u8]>>, secure: bool) -> Result<(), RequestError> {
        let chunked = request.check_framing(request.body.unwrap_or_default().len())?;
        self.is_head = request.method == "HEAD";
        let block = &mut self.block;
        block.clear();
        write_field(block, ":method", request.method);
        write_field(block, ":scheme", if secure { "https" } else { "http" });
        write_field(block, ":path", request.path_and_query);
        // Host comes first, so the pseudo-headers stay before the others.
        request.each_header(chunked, |name, value| {
            let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
            let value = value.trim_ascii();
            if is("host") {
                write_field(block, ":authority", value);
            } else if is("te") {
                if value
                    .split(|byte| *byte == b',')
                    .any(|coding| coding.trim_ascii().eq_ignore_ascii_case(b"trailers"))
                {
                    write_field(block, name, "trailers");
                }
            } else if !CONNECTION_SPECIFIC.into_iter().any(is) {
                write_field(block, name, value);
            }
        });
        Ok(())
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::http2::hpack::{Decoder, Fields};

    pub const GET: Request = Request {
        method: "GET",
        path_and_query: "/a?b",
        authority: "[::1]:8080",
        authorization: None,
        headers: &[],
        body: None,
        http_1_0: false,
        keep_alive: true,
        verbatim: false,
    };

    fn fields(head: &RequestHead) -> Vec<String> {
        let mut fields = Fields::default();
        assert_eq!(Decoder::default().decode(&head.block, &mut fields), Ok(false));
        fields
            .iter()
            .map(|(name, value)| format!("{} {}", name.escape_ascii(), value.escape_ascii()))
            .collect()
    }

    #[test]
    fn has_one_authority_and_nothing_about_the_connection() {
        let headers = &[
            ("X-A", " 1 "),
            ("host", "a.test"),
            ("User-Agent", ""),
            ("Keep-Alive", "5"),
            ("TE", "gzip, Trailers"),
            ("Transfer-Encoding", "chunked"),
        ];
        let head = RequestHead::new(&Request { headers, keep_alive: false, ..GET }, true).unwrap();
        assert_eq!(
            fields(&head),
            [
                ":method GET",
                ":scheme https",
                ":path /a?b",
                ":authority a.test",
                "accept */*",
                "x-a 1",
                "te trailers"
            ]
        );
    }

    #[test]
    fn a_rebuilt_head_keeps_nothing_of_the_last() {
        let mut head = RequestHead::new(&Request { method: "HEAD", ..GET }, true).unwrap();
        let put = Request { method: "PUT", body: Some(&[0; 300]), authorization: Some("Basic eDp5"), ..GET };
        head.rebuild(&put, false).unwrap();
        assert_eq!(head, RequestHead::new(&put, false).unwrap());
        assert_eq!(fields(&head)[3], ":authority [::1]:8080");
        assert_eq!(fields(&head)[6..], ["authorization Basic eDp5", "content-length 300"]);
    }

    #[test]
    fn headers_that_contradict_the_request_are_refused() {
        let twice = Request { headers: &[("Host", "a"), ("host", "b")], ..GET };
        assert_eq!(RequestHead::new(&twice, false), Err(RequestError::Repeated("Host")));
    }
}
