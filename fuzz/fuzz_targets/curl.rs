//! curl command lines.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| plimsoll_fuzz::files::check_import(
    plimsoll_import::Kind::Curl,
    bytes
));
