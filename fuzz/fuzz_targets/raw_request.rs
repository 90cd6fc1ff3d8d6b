//! The raw requests of a wrk script. They are sent unchanged, and two copies count twice.

#![no_main]

use plimsoll_proto::EncodedRequest;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(request) = EncodedRequest::raw(bytes.to_vec(), u64::MAX) else { return };
    assert_eq!(request.to_bytes(), bytes);
    let twice = EncodedRequest::raw(bytes.repeat(2), u64::MAX).expect("whole requests can follow each other");
    assert_eq!(twice.count(), 2 * request.count());
});
