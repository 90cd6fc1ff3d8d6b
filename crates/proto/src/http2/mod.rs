//! HTTP/2 (RFC 9113), from the client's side.
//!
//! A [`Connection`] is told of requests and of the bytes that arrive. It answers with the bytes to send, and
//! with an [`Event`] for each thing that happens to a request. Once warm, it allocates nothing.

mod connection;
mod error;
mod frame;
mod hpack;
mod request;
mod response;
#[cfg(test)]
pub(crate) mod tests;

pub use connection::{Connection, Event, StreamId};
pub use error::{Code, ConnectionError, StreamError};
pub(crate) use request::header_block;
