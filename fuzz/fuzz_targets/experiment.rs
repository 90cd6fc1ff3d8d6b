//! Experiments. A matrix may not expand beyond the limit on variants.

#![no_main]

use plimsoll_formats::experiment;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(experiment) = experiment::read("experiment", bytes, &|_| None) {
        assert!((1..=experiment::MAX_VARIANTS).contains(&experiment.variants.len()));
    }
});
