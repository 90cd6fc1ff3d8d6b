//! HTTP/1 responses.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| plimsoll_fuzz::session::check(
    plimsoll_proto::Protocol::Http1,
    bytes
));
