//! Cuts a stream of bytes into lines, in fixed memory.

use std::borrow::Cow;
use std::str::Utf8Chunk;

/// Longer lines are cut to this length. Servers refuse requests long before their log lines reach it.
pub const MAX_LINE_LENGTH: usize = 256 * 1024;

/// Holds the unfinished last line between one piece of a file and the next.
#[derive(Debug, Clone, Default)]
pub struct Lines {
    partial: Vec<u8>,
    /// Whether the unfinished line began before reading did.
    started_mid_line: bool,
    /// How many lines have ended.
    ended: u64,
    /// Whether the last line ended in a carriage return, so that a line feed now is the rest of that end.
    after_return: bool,
}

impl Lines {
    /// For reading that begins in the middle of a line, which is then left out.
    pub fn from_mid_line() -> Self {
        Self { started_mid_line: true, ..Self::default() }
    }

    /// Calls `each` with each line that `piece` completes, trimmed, unless it is blank.
    pub fn push(&mut self, piece: &[u8], each: &mut dyn FnMut(&str)) {
        self.push_numbered(piece, &mut |_, line| each(line));
    }

    /// The same, with each line's number as an editor shows it.
    pub fn push_numbered(&mut self, piece: &[u8], each: &mut dyn FnMut(u64, &str)) {
        let mut start = 0;
        for end in memchr::memchr2_iter(b'\n', b'\r', piece) {
            self.append(&piece[start..end]);
            self.ended += u64::from(!(self.after_return && piece[end] == b'\n' && self.partial.is_empty()));
            self.after_return = piece[end] == b'\r';
            let number = self.ended;
            self.end_line(&mut |line| each(number, line));
            start = end + 1;
        }
        self.append(&piece[start..]);
    }

    /// Ends the current line, as the end of a finished file does.
    pub fn end_line(&mut self, each: &mut dyn FnMut(&str)) {
        let text = text_of(&self.partial);
        let line = text.trim_start_matches('\u{feff}').trim();
        if !self.started_mid_line && !line.is_empty() {
            each(line);
        }
        self.partial.clear();
        self.started_mid_line = false;
    }

    fn append(&mut self, bytes: &[u8]) {
        // A server that does not append leaves a hole of zeros when its log is truncated.
        let hole = bytes.iter().take_while(|byte| **byte == 0).count();
        let capacity = MAX_LINE_LENGTH - self.partial.len();
        self.partial.extend_from_slice(&bytes[hole..bytes.len().min(hole + capacity)]);
    }
}

/// Bytes that are not UTF-8 become `\xHH`, as most servers would have written them, so that none is lost.
fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    let escaped = |chunk: Utf8Chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii());
    str::from_utf8(bytes).map_or_else(|_| bytes.utf8_chunks().map(escaped).collect(), Cow::Borrowed)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines_of<'a>(mut lines: Lines, pieces: impl IntoIterator<Item = &'a [u8]>) -> Vec<String> {
        let mut seen = Vec::new();
        pieces.into_iter().for_each(|piece| lines.push(piece, &mut |line| seen.push(line.to_owned())));
        seen
    }

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        let text = "\u{feff}one é\r\n\r\n\0\0two\runfinished".as_bytes();
        for size in 1..=text.len() {
            assert_eq!(lines_of(Lines::default(), text.chunks(size)), ["one é", "two"]);
        }
    }

    #[test]
    fn lines_are_numbered_whatever_ends_them_and_keep_bytes_that_are_not_text() {
        let (mut lines, mut seen) = (Lines::default(), Vec::new());
        for piece in b"a\r\n\r\nb\rc\n\ncaf\xe9\n".chunks(1) {
            lines.push_numbered(piece, &mut |number, line| seen.push(format!("{number} {line}")));
        }
        assert_eq!(seen, ["1 a", "3 b", "4 c", "6 caf\\xe9"]);
    }

    #[test]
    fn the_rest_of_an_earlier_line_is_left_out() {
        assert_eq!(lines_of(Lines::from_mid_line(), [&b"rest\nwhole\n"[..]]), ["whole"]);
    }

    #[test]
    fn an_endless_line_is_cut() {
        let long = vec![b'x'; MAX_LINE_LENGTH];
        let seen = lines_of(Lines::default(), [&long[..], &long, b"\nnext\n"]);
        assert_eq!(seen.iter().map(String::len).collect::<Vec<_>>(), [MAX_LINE_LENGTH, 4]);
    }
}
