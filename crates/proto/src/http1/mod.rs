//! HTTP/1.0 and HTTP/1.1, from the client's side.

mod chunked;
mod head;
mod raw;
mod request;
mod response;

pub use head::{Cache, Head, HeadReader, Labels};
pub(crate) use head::{Framing, interpret};
pub use raw::{Framed, RawError};
pub use request::{Request, RequestError};
pub use response::{LARGEST_HEAD, Response, ResponseReader, Sink};

/// Why a stream of bytes is not a response. Nothing more can be read from its connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ResponseError {
    #[error("the response is not HTTP/1: it begins \"{0}\"")]
    NotHttp(String),
    #[error("the server answered in TLS; use https://")]
    Tls,
    #[error("the server answered in HTTP/2; add --http2")]
    Http2,
    #[error("the response's status line or headers are malformed: {0}")]
    Head(httparse::Error),
    #[error("the response's headers are longer than {} KiB", LARGEST_HEAD / 1024)]
    HeadTooLong,
    #[error("the response's Content-Length is not one number")]
    Length,
    #[error("the response's chunks are malformed")]
    Chunk,
}
