//! Access logs. They have the same lines however the file is split into reads.

#![no_main]

use plimsoll_formats::access_log::{Lines, Parser};
use plimsoll_fuzz::PIECE_SIZES;

fn lines(bytes: &[u8], piece_size: usize) -> Vec<String> {
    let (mut splitter, mut lines) = (Lines::default(), Vec::new());
    let mut add = |line: &str| lines.push(line.to_owned());
    bytes.chunks(piece_size).for_each(|piece| splitter.push(piece, &mut add));
    splitter.end_line(&mut add);
    lines
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let (whole, mut parser) = (lines(bytes, usize::MAX), Parser::new(None));
    whole.iter().for_each(|line| _ = parser.parse(line));
    // Zeros at the start of a read are skipped, as the hole that truncating a log leaves.
    if !bytes.contains(&0) {
        PIECE_SIZES.into_iter().for_each(|size| assert_eq!(lines(bytes, size), whole, "in pieces of {size}"));
    }
});
