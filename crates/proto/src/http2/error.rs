//! What can go wrong, with one request or with a whole connection.

use std::fmt;

use crate::http1::LARGEST_HEAD;

/// Why nothing more can be read from a connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ConnectionError {
    #[error("the server answered in HTTP/1; turn HTTP/2 on there, or leave out --http2")]
    Http1,
    #[error("the server answered in TLS; use https://")]
    Tls,
    #[error("the response is not HTTP/2: it begins \"{0}\"; if the server speaks HTTP/1, leave out --http2")]
    NotHttp2(String),
    #[error("the server broke the rules of HTTP/2: it sent {0}")]
    Violation(&'static str),
    #[error("the response's compressed headers cannot be decoded")]
    Compression,
    #[error("the response's headers are longer than {} KiB", LARGEST_HEAD / 1024)]
    HeadTooLong,
    #[error("the server keeps sending frames that need an answer, and does not read the answers")]
    Flood,
    /// A GOAWAY with an error, and the text that came with it.
    #[error("the server ended the connection with {code}{}{detail}", if detail.is_empty() { "" } else { ": " })]
    GoAway { code: Code, detail: String },
}

/// Why one response is not valid. The other streams are unharmed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum StreamError {
    #[error("the response has no valid status")]
    Status,
    #[error("the response has a header with a character that is not allowed")]
    Header,
    #[error("the response's Content-Length is not one number")]
    Length,
    #[error("the response ended before its Content-Length was reached")]
    Short,
    #[error("the response's body is longer than its headers allow")]
    Long,
    #[error("the response's headers, body and trailers are out of order")]
    Order,
    #[error("the server gave the request an impossible flow-control window")]
    Window,
}

/// The reason in a RST_STREAM or GOAWAY frame.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Code(pub u32);

impl Code {
    pub const NO_ERROR: Self = Self(0);
    pub const PROTOCOL_ERROR: Self = Self(1);
    pub const INTERNAL_ERROR: Self = Self(2);
    pub const REFUSED_STREAM: Self = Self(7);
    pub const CANCEL: Self = Self(8);
}

impl fmt::Display for Code {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const NAMES: [&str; 14] = [
            "NO_ERROR",
            "PROTOCOL_ERROR",
            "INTERNAL_ERROR",
            "FLOW_CONTROL_ERROR",
            "SETTINGS_TIMEOUT",
            "STREAM_CLOSED",
            "FRAME_SIZE_ERROR",
            "REFUSED_STREAM",
            "CANCEL",
            "COMPRESSION_ERROR",
            "CONNECT_ERROR",
            "ENHANCE_YOUR_CALM (one of its limits was passed; see its error log)",
            "INADEQUATE_SECURITY",
            "HTTP_1_1_REQUIRED (leave out --http2)",
        ];
        match NAMES.get(self.0 as usize) {
            Some(name) => out.write_str(name),
            None => write!(out, "error code {}", self.0),
        }
    }
}
