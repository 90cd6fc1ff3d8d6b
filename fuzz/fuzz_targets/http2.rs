//! HTTP/2 frames and HPACK.

#![no_main]

/// A server's first frame.
const EMPTY_SETTINGS: &[u8] = &[0, 0, 0, 4, 0, 0, 0, 0, 0];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    plimsoll_fuzz::session::check(plimsoll_proto::Protocol::Http2, &[EMPTY_SETTINGS, bytes].concat());
});
