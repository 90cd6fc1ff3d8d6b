//! A data file's rows, each with the text that it was read from. The CSV reader takes any quotes without complaint,
//! and only that text shows when it has run rows together or dropped a quote.

use std::borrow::Cow;

use csv::{ReaderBuilder, StringRecord};
use plimsoll_model::Invalid;

const PADDING: [char; 2] = [' ', '\u{a0}'];

pub(super) struct Row<'a> {
    pub cells: StringRecord,
    pub written: &'a str,
    pub line: u64,
    pub separator: char,
    /// Quotes and spaces are part of a cell.
    plain: bool,
}

/// The rows that are not blank.
pub(super) fn rows(text: &str, separator: u8, plain: bool) -> impl Iterator<Item = Row<'_>> {
    let mut reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .quoting(!plain)
        .from_reader(text.as_bytes());
    let next = move || {
        let (start, mut cells) = (reader.position().clone(), StringRecord::new());
        // Text in memory can be neither unreadable nor wrongly encoded.
        reader.read_record(&mut cells).ok().filter(|found| *found)?;
        let passed = &text[start.byte() as usize..reader.position().byte() as usize];
        let written = passed.trim_start_matches('\n');
        let line = start.line() + (passed.len() - written.len()) as u64;
        Some(Row { cells, written, line, separator: separator.into(), plain })
    };
    std::iter::from_fn(next).filter(|row| row.width() > 0)
}

impl Row<'_> {
    /// How many cells there are, up to the last that is not blank.
    pub fn width(&self) -> usize {
        self.cells.len() - self.cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
    }

    /// Those cells, as names.
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().take(self.width()).map(|cell| quoted_after_space(cell).unwrap_or(cell).trim())
    }

    pub fn values(&self) -> impl Iterator<Item = Cow<'_, str>> {
        self.cells.iter().map(|cell| match quoted_after_space(cell) {
            _ if self.plain => cell.into(),
            Some(inside) => inside.replace("\"\"", "\"").into(),
            None => cell.trim_matches(PADDING).into(),
        })
    }

    /// A value that begins with a quote must end with one.
    pub fn check_quotes(&self) -> Result<(), Invalid> {
        let remedy =
            "put the value in quotes and write each quote within it as two, or give the data `plain: true`";
        let mut rest = if self.plain || !self.written.contains('"') { "" } else { self.written };
        while !rest.is_empty() {
            let (opened, mut after) = (rest.starts_with('"'), rest);
            // A doubled quote reads as one that closes and one that opens.
            while let Some(inside) = after.strip_prefix('"') {
                let unclosed = || Invalid::new("a quote that opens in this row is never closed", remedy);
                after = inside.split_once('"').ok_or_else(unclosed)?.1;
            }
            let (tail, next) = after.split_once(self.separator).unwrap_or((after, ""));
            if opened && !tail.trim().is_empty() {
                let line =
                    self.line + self.written[..self.written.len() - after.len()].matches('\n').count() as u64;
                let cause =
                    format!("a quote that opens in this row closes in the middle of a value, on line {line}");
                return Err(Invalid::new(cause, remedy));
            }
            rest = next;
        }
        Ok(())
    }

    /// Whether it spans lines of which each has as many cells as the whole: two stray quotes may have joined them.
    pub fn seems_to_span_rows(&self) -> bool {
        let mut lines = self.written.lines().filter(|line| !line.is_empty());
        self.cells.len() > 1
            && lines.clone().nth(1).is_some()
            && lines.all(|line| line.split(self.separator).count() == self.cells.len())
    }
}

/// People type `a, "b"`, and the CSV reader sees a quote only directly after the separator.
fn quoted_after_space(cell: &str) -> Option<&str> {
    let inside = cell.strip_prefix(PADDING)?.trim_matches(PADDING).strip_prefix('"')?.strip_suffix('"')?;
    (!inside.replace("\"\"", "").contains('"')).then_some(inside)
}
