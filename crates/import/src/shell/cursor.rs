//! The text that is still to be read, and its line.

use plimsoll_model::Invalid;

pub(super) struct Cursor<'a> {
    pub rest: &'a str,
    pub line: usize,
}

impl<'a> Cursor<'a> {
    pub fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    pub fn advance(&mut self, length: usize) -> &'a str {
        let taken;
        (taken, self.rest) = self.rest.split_at(length);
        self.line += taken.matches('\n').count();
        taken
    }

    pub fn next(&mut self) -> Option<char> {
        self.peek().inspect(|c| _ = self.advance(c.len_utf8()))
    }

    pub fn next_in_quotes(&mut self) -> Result<char, Invalid> {
        self.next().ok_or_else(|| Invalid::new("a quote is never closed", "paste the whole command"))
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.rest.starts_with(text).then(|| self.advance(text.len())).is_some()
    }

    pub fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(|c| !wanted(c)).unwrap_or(self.rest.len()))
    }

    /// Skips the end of the line, if only spaces come before it.
    pub fn eat_line_end(&mut self) -> bool {
        let after = self.rest.trim_start_matches([' ', '\t']);
        let is_end = after.is_empty() || after.starts_with('\n');
        is_end.then(|| self.advance((self.rest.len() - after.len() + 1).min(self.rest.len()))).is_some()
    }
}
