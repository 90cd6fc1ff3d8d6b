//! Saved results. One that can be read must also be readable after it is saved again.

#![no_main]

use plimsoll_formats::saved;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(result) = saved::read_whole("result", bytes) else { return };
    let json = serde_json::to_vec(&result).expect("a result can be saved");
    saved::read_whole("result", &json).expect("a saved result reads back");
});
