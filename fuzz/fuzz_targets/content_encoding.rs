//! Compressed bodies. Decoding is bounded, and a gzipped body has the same text as a plain one.

#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use plimsoll_client::{Body, MAX_BODY_BYTES};
use plimsoll_fuzz::client::response;

fn text(encoding: &str, bytes: &[u8]) -> Option<String> {
    let captured = response([(&b"content-encoding"[..], encoding.as_bytes())], bytes);
    Body::new(captured.response(200)).text().ok().map(str::to_owned)
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for encoding in ["gzip", "deflate", "br", "zstd", "gzip, br"] {
        // A byte of a legacy encoding takes up to three in UTF-8.
        assert!(text(encoding, bytes).is_none_or(|text| text.len() <= 3 * MAX_BODY_BYTES));
    }
    let mut gzip = GzEncoder::new(Vec::new(), Compression::fast());
    gzip.write_all(bytes).unwrap();
    assert_eq!(text("gzip", &gzip.finish().unwrap()), text("identity", bytes));
});
