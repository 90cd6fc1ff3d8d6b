//! What the controller and its workers send each other. A message must survive being framed and read again.

#![no_main]

use plimsoll_fleet::wire::{FromWorker, ToWorker, frame, greeting};
use plimsoll_model::plan::Plan;
use serde::Serialize;
use serde::de::DeserializeOwned;

const MAX_FRAME_BYTES: u64 = 1 << 24;

fn check<T: Serialize + DeserializeOwned>(mut bytes: &[u8]) {
    // A fuzzer cannot guess the checksum, so the input is also tried as a bare message.
    if let Ok(message) = frame::unpack::<T>(bytes) {
        frame::read::<T>(&mut &frame::encode(&message)[..], MAX_FRAME_BYTES).expect("a frame reads back");
    }
    _ = frame::read::<T>(&mut bytes, MAX_FRAME_BYTES);
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = greeting::read(&mut &bytes[..]);
    check::<ToWorker>(bytes);
    check::<FromWorker>(bytes);
    check::<Plan>(bytes);
});
