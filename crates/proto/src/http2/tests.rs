//! Requests and frames that several modules' tests use.

use super::Code;
use super::frame::{self, DATA, END_HEADERS, END_STREAM, HEADERS, RST_STREAM, SETTINGS};
use super::hpack::write_field;
use crate::http1::Request;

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

pub fn frame(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    frame::write(&mut out, kind, flags, stream, payload);
    out
}

pub fn block(fields: &[(&str, &str)]) -> Vec<u8> {
    let mut block = Vec::new();
    fields.iter().for_each(|(name, value)| write_field(&mut block, name, value));
    block
}

pub fn headers(stream: u32, flags: u8, fields: &[(&str, &str)]) -> Vec<u8> {
    frame(HEADERS, flags | END_HEADERS, stream, &block(fields))
}

/// A server's settings, and its response to the first stream.
pub fn server_frames(body: &[u8], trailers: &[(&str, &str)]) -> Vec<u8> {
    let end = match trailers {
        [] => frame(DATA, END_STREAM, 1, body),
        _ => [frame(DATA, 0, 1, body), headers(1, END_STREAM, trailers)].concat(),
    };
    [frame(SETTINGS, 0, 0, &[]), headers(1, 0, &[(":status", "200")]), end].concat()
}

/// A server's settings with a limit of one stream, and its refusal of the second.
pub fn refusal_at_limit() -> Vec<u8> {
    let refusal = frame(RST_STREAM, 0, 3, &Code::REFUSED_STREAM.0.to_be_bytes());
    [frame(SETTINGS, 0, 0, &[0, 3, 0, 0, 0, 1]), refusal].concat()
}
