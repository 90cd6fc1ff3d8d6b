//! The protocols as state machines: bytes and time go in, bytes and events come out. Nothing here touches a socket
//! or a clock.
//!
//! A [`session::Session`] gives every protocol the same shape. [`http1`] and [`http2`] hold the wire formats.

pub mod http1;
pub mod http2;
mod request;
pub mod session;
pub mod tls;

pub use request::EncodedRequest;

/// A time or a duration, in nanoseconds.
pub type Nanos = u64;

/// What a connection speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Protocol {
    Http1,
    Http2,
}
