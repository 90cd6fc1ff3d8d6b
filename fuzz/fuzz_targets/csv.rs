//! Data files. A byte-order mark must not change what a UTF-8 file holds.

#![no_main]

use plimsoll_fuzz::files::read_plan;

const PLAN: &[u8] = b"data: {rows: {file: rows.csv}}\nsteps: [{get: 'http://a.test/${rows.user}'}]";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let read = |mark: &str| {
        read_plan(PLAN, &|_, _| Ok([mark.as_bytes(), bytes].concat())).ok().map(|plan| plan.script)
    };
    let plain = read("");
    if plain.is_some() && bytes.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        assert_eq!(read("\u{feff}"), plain);
    }
});
