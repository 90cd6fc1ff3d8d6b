//! What a plan says about a data file.

use crate::encoding::Encoding;

#[derive(Default)]
pub(crate) struct Hints<'a> {
    /// The columns that it uses.
    pub wanted: &'a [&'a str],
    /// All the columns, if the file has no header.
    pub columns: &'a [String],
    pub encoding: Option<Encoding>,
    pub separator: Option<char>,
    /// Rows to leave out at the top.
    pub skip: usize,
    /// Quotes and spaces are part of a cell.
    pub plain: bool,
    /// A row may have more cells than there are columns.
    pub spare_cells: bool,
}

impl Hints<'_> {
    pub(super) fn wants(&self, column: &str) -> bool {
        self.wanted.iter().any(|name| is_same_name(name, column))
    }
}

pub(super) fn is_same_name(a: &str, b: &str) -> bool {
    a.trim().chars().flat_map(char::to_lowercase).eq(b.trim().chars().flat_map(char::to_lowercase))
}
