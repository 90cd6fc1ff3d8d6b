//! HTTP/1.0 and HTTP/1.1, from the client's side.

mod chunked;
mod head;
mod raw;
mod reply;
mod request;

pub use head::{Cache, Head, HeadReader, Labels};
pub(crate) use head::{Framing, interpret};
pub use raw::{Framed, RawError};
pub use reply::{Keep, LARGEST_HEAD, Reply, ReplyReader};
pub use request::{Request, RequestError};

/// Why a stream of bytes is not a reply. Nothing more can be read from its connection.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ReplyError {
    #[error("the reply is not HTTP/1: it begins \"{0}\"")]
    NotHttp(String),
    #[error("the server answered in TLS; use https://")]
    Tls,
    #[error("the server answered in HTTP/2; add --http2")]
    Http2,
    #[error("the reply's head is malformed: {0}")]
    Head(httparse::Error),
    #[error("the reply's head is longer than {} KiB", LARGEST_HEAD / 1024)]
    HeadTooLong,
    #[error("the reply's Content-Length is not one number")]
    Length,
    #[error("the reply's chunks are malformed")]
    Chunk,
}
