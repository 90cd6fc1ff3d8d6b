//! Detects a data file's separator and header from the columns that the plan uses.

use plimsoll_model::Invalid;

use super::hints::{Hints, is_same_name};
use super::rows::rows;

/// How far down the header is looked for.
const FIRST_ROWS: usize = 20;

/// The separator, and how many rows come before the header.
pub(super) fn find(text: &str, separators: &[u8], hints: &Hints) -> Result<(u8, usize), Invalid> {
    let first_rows = |separator| rows(text, separator, hints.plain).skip(hints.skip).take(FIRST_ROWS);
    if !hints.columns.is_empty() {
        let fits = |separator: &&u8| {
            first_rows(**separator).all(|row| (row.width()..=row.cells.len()).contains(&hints.columns.len()))
        };
        return match separators.iter().filter(fits).collect::<Vec<_>>()[..] {
            [one, other, ..] if hints.columns.len() > 1 => Err(Invalid::new(
                format!(
                    "its cells could be separated by {:?} or by {:?}",
                    char::from(*one),
                    char::from(*other)
                ),
                "give the data a `separator`",
            )),
            ref fitting => Ok((fitting.first().map_or(separators[0], |one| **one), 0)),
        };
    }
    // Best is the row that names most of what is wanted; then the widest, the first, and the most common separator.
    let candidates = separators.iter().flat_map(|&separator| {
        first_rows(separator).enumerate().map(move |(index, row)| {
            let named =
                hints.wanted.iter().filter(|name| row.filled().any(|cell| is_same_name(name, cell))).count();
            ((named, if named > 0 || index == 0 { row.width() } else { 0 }), (separator, index))
        })
    });
    let best = candidates.reduce(|best, other| if other.0 > best.0 { other } else { best });
    best.map(|(_, layout)| layout)
        .ok_or_else(|| Invalid::new("the file is empty", "give it a header and some rows"))
}
