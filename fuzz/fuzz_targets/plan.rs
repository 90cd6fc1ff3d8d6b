//! Plans. One that is valid must also be valid after it is written out again.

#![no_main]

use plimsoll_formats::plan::{Document, schema};
use plimsoll_formats::yaml;
use plimsoll_fuzz::files::{only_csv, read_plan};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (Ok(_), Ok(text)) = (read_plan(bytes, &only_csv), str::from_utf8(bytes)) else { return };
    let Ok(plan) = yaml::read::<schema::Plan>("plan", text) else { return };
    let written = Document::new(&plan).expect("a valid plan can be written").write(&[], "plan").text;
    if let Err(invalid) = read_plan(written.as_bytes(), &only_csv) {
        panic!("the written plan does not read back: {invalid}\n{written}");
    }
});
