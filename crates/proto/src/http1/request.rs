//! A request as bytes.

const USER_AGENT: &str = concat!("plimsoll/", env!("CARGO_PKG_VERSION"));

/// The parts of a request. The caller has checked that none holds a line break.
///
/// A header's value may be bytes, since a cookie goes back as it came, in whatever encoding.
#[derive(Debug, Clone, Copy)]
pub struct Request<'a, Value = &'a str> {
    pub method: &'a str,
    pub path_and_query: &'a str,
    pub authority: &'a str,
    pub authorization: Option<&'a str>,
    /// Each replaces the default header of its name; an empty value only removes it.
    pub headers: &'a [(&'a str, Value)],
    pub body: Option<&'a [u8]>,
    pub http_1_0: bool,
    pub keep_alive: bool,
    /// The headers are written just as they are given, with no default among them.
    pub verbatim: bool,
}

/// Headers that would make the server read something other than the one request.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum RequestError {
    #[error("the header {0} is given twice")]
    Repeated(&'static str),
    #[error("the header Content-Length does not match the body of {0} bytes")]
    WrongLength(usize),
    #[error("the header Transfer-Encoding can only be 'chunked', in HTTP/1.1 and without Content-Length")]
    TransferEncoding,
}

impl<Value: AsRef<[u8]>> Request<'_, Value> {
    /// Whether the connection is meant to outlive the response.
    pub fn keeps_alive(&self) -> bool {
        let says_close = |value: &[u8]| {
            value.split(|byte| *byte == b',').any(|token| token.trim_ascii().eq_ignore_ascii_case(b"close"))
        };
        self.keep_alive && !self.given("connection").any(says_close)
    }

    pub fn encode(&self) -> Result<Vec<u8>, RequestError> {
        let body = self.body.unwrap_or_default();
        let mut bytes = self.encode_head()?;
        match (self.is_chunked(), body.len()) {
            (false, _) => bytes.extend_from_slice(body),
            (true, 0) => bytes.extend_from_slice(b"0\r\n\r\n"),
            (true, size) => {
                bytes.extend([format!("{size:x}\r\n").as_bytes(), body, b"\r\n0\r\n\r\n"].concat())
            }
        }
        Ok(bytes)
    }

    /// All that comes before the body, which may then be sent as it is unless the request [`Self::is_chunked`].
    pub fn encode_head(&self) -> Result<Vec<u8>, RequestError> {
        let chunked = self.check_framing(self.body.unwrap_or_default().len())?;
        let version = if self.http_1_0 { " HTTP/1.0\r\n" } else { " HTTP/1.1\r\n" };
        let mut head = Vec::with_capacity(384);
        let mut write = |pieces: [&[u8]; 4]| pieces.iter().for_each(|piece| head.extend_from_slice(piece));
        write([self.method, " ", self.path_and_query, version].map(str::as_bytes));
        self.each_header(chunked, |name, value| write([name.as_bytes(), b": ", value, b"\r\n"]));
        head.extend_from_slice(b"\r\n");
        Ok(head)
    }

    pub fn is_chunked(&self) -> bool {
        self.given("transfer-encoding").next().is_some()
    }

    /// Gives `write` the headers in order: the defaults or what replaces them, Host first, and then the rest.
    pub(crate) fn each_header(&self, chunked: bool, mut write: impl FnMut(&str, &[u8])) {
        if self.verbatim {
            return self.headers.iter().for_each(|(name, value)| write(name, value.as_ref()));
        }
        let expects_body = self.body.is_some() || ["POST", "PUT", "PATCH"].contains(&self.method);
        let mut digits = itoa::Buffer::new();
        let length = digits.format(self.body.unwrap_or_default().len());
        let defaults = [
            ("Host", Some(self.authority)),
            ("User-Agent", Some(USER_AGENT)),
            ("Accept", Some("*/*")),
            ("Authorization", self.authorization),
            ("Connection", self.default_connection()),
            ("Content-Length", (expects_body && !chunked).then_some(length)),
        ];
        for (name, default) in defaults {
            let mut given = self.given(name).peekable();
            let default = default.filter(|_| given.peek().is_none()).map(str::as_bytes);
            given.chain(default).filter(|value| !value.is_empty()).for_each(|value| write(name, value));
        }
        for (name, value) in self.headers {
            if !defaults.iter().any(|(default, _)| default.eq_ignore_ascii_case(name)) {
                write(name, value.as_ref());
            }
        }
    }

    /// Returns whether the body is to be chunked.
    pub(crate) fn check_framing(&self, body_length: usize) -> Result<bool, RequestError> {
        for name in ["Host", "Content-Length", "Transfer-Encoding"] {
            if self.given(name).count() > 1 {
                return Err(RequestError::Repeated(name));
            }
        }
        match (self.given("content-length").next(), self.given("transfer-encoding").next()) {
            (None, None) => Ok(false),
            (Some(length), None) if length == body_length.to_string().as_bytes() => Ok(false),
            (Some(_), None) => Err(RequestError::WrongLength(body_length)),
            (None, Some(coding)) if coding.eq_ignore_ascii_case(b"chunked") && !self.http_1_0 => Ok(true),
            _ => Err(RequestError::TransferEncoding),
        }
    }

    fn default_connection(&self) -> Option<&'static str> {
        match (self.http_1_0, self.keep_alive) {
            (true, true) => Some("keep-alive"),
            (false, false) => Some("close"),
            _ => None,
        }
    }

    fn given(&self, name: &'static str) -> impl Iterator<Item = &[u8]> {
        self.headers
            .iter()
            .filter(move |(given, _)| given.eq_ignore_ascii_case(name))
            .map(|(_, value)| value.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const BARE: Request = Request {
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

    fn text(request: Request) -> String {
        String::from_utf8(request.encode().unwrap()).unwrap()
    }

    #[test]
    fn given_headers_replace_or_remove_the_defaults() {
        let headers = &[("X-A", "1"), ("host", "a.test"), ("user-agent", ""), ("X-A", "")];
        assert_eq!(
            text(Request { headers, ..BARE }),
            "GET /a?b HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\nX-A: 1\r\nX-A: \r\n\r\n"
        );
    }

    #[test]
    fn the_connection_header_says_what_the_version_does_not_imply() {
        assert!(text(Request { http_1_0: true, ..BARE }).contains("Connection: keep-alive\r\n"));
        assert!(text(Request { keep_alive: false, ..BARE }).contains("Connection: close\r\n"));
        assert!(!text(BARE).contains("Connection"));
        assert!(!Request { headers: &[("Connection", "TE, Close")], ..BARE }.keeps_alive());
    }

    #[test]
    fn bodies_are_framed() {
        assert!(text(Request { method: "POST", ..BARE }).ends_with("Content-Length: 0\r\n\r\n"));
        let post = Request { method: "POST", body: Some(b"0123456789"), ..BARE };
        assert!(text(post).ends_with("Content-Length: 10\r\n\r\n0123456789"));
        let chunked = text(Request { headers: &[("Transfer-Encoding", "chunked")], ..post });
        assert!(
            chunked.ends_with("\r\n\r\na\r\n0123456789\r\n0\r\n\r\n") && !chunked.contains("Content-Length")
        );
    }

    #[test]
    fn headers_that_contradict_the_request_are_refused() {
        let error = |headers| Request { headers, ..BARE }.encode().unwrap_err();
        assert_eq!(error(&[("Content-Length", "3")]), RequestError::WrongLength(0));
        assert_eq!(error(&[("Host", "a"), ("host", "b")]), RequestError::Repeated("Host"));
        assert_eq!(error(&[("Transfer-Encoding", "gzip")]), RequestError::TransferEncoding);
    }
}
