//! Data files, as spreadsheets and people save them.

mod hints;
mod layout;
mod rows;
#[cfg(test)]
mod tests;

pub(crate) use hints::Hints;
use hints::is_same_name;
use plimsoll_model::plan::{RowOrder, Table};
use plimsoll_model::{Invalid, show};
use rows::{Row, rows};

use crate::encoding::Encoding;
use crate::text::Decoded;

const SEPARATORS: [u8; 4] = *b",;\t|";

/// Whatever is guessed or left out is added to `notes`.
pub(crate) fn read(
    name: &str,
    order: RowOrder,
    path: &str,
    bytes: &[u8],
    hints: &Hints,
    notes: &mut Vec<String>,
) -> Result<Table, Invalid> {
    let decoded = decode(path, bytes, hints.encoding, notes)?;
    let (text, declared) = without_declaration(&decoded.text);
    let separators = match hints.separator.map(|given| u8::try_from(given).ok().filter(u8::is_ascii)) {
        Some(None) => {
            return Err(Invalid::new("the separator is not an ASCII character", "use one such as ; or |"));
        }
        given => given.flatten().or(declared).map_or(SEPARATORS.to_vec(), |one| vec![one]),
    };
    let (separator, titles) = layout::find(text, &separators, hints).map_err(|invalid| invalid.at(path))?;
    let place = |row: &Row| format!("{path}:{}", row.line);
    let mut rows = rows(text, separator, hints.plain);
    // A file that has one row to skip has a header that the plan does not use.
    let mut above: Vec<Row> = rows.by_ref().take(hints.skip).filter(|_| hints.skip == 1).collect();
    let titles: Vec<Row> = rows.by_ref().take(titles).collect();
    let mut columns = hints.columns.to_vec();
    if columns.is_empty()
        && let Some(header) = rows.next()
    {
        header.check_quotes().map_err(|invalid| invalid.at(place(&header)))?;
        columns.extend(header.filled().map(str::to_owned));
        if titles.iter().any(|title| title.width() >= columns.len().max(2)) {
            notes.push(format!(
                "{}: this row is taken for the header, and those above it are left out; \
                 if the file has no header, give the data its `columns`",
                place(&header)
            ));
        }
        let is_twice =
            |(at, column): &(usize, &String)| hints.wants(column) && columns[..*at].contains(column);
        if let Some((_, column)) = columns.iter().enumerate().find(is_twice) {
            notes.push(format!("{}: two columns are named {column}, and the first is used", place(&header)));
        }
    }
    above.extend(titles);
    let used = columns.iter().rposition(|column| hints.wants(column)).map_or(0, |last| last + 1);
    let mut table = Table::new(name, order, columns);
    let (mut repeated, mut joined) = (None, None);
    for row in rows {
        if is_heading(&row, &table.columns, &above).map_err(|invalid| invalid.at(place(&row)))? {
            repeated.get_or_insert_with(|| (place(&row), 0)).1 += 1;
            continue;
        }
        check(&row, table.columns.len(), used, hints).map_err(|invalid| invalid.at(place(&row)))?;
        if joined.is_none() && row.seems_to_span_rows() {
            joined = Some(place(&row));
        }
        table.push_row(row.values().collect::<Vec<_>>().iter().map(|value| &value[..]));
    }
    notes.extend(repeated.map(|(place, count)| {
        let count = show::counted(count, "row");
        format!("{place}: this row repeats the header or a title, and is left out ({count} in all)")
    }));
    notes.extend(joined.map(|place| {
        format!(
            "{place}: quotes make one value of several lines that look like rows; \
             if the quotes belong to the values, give the data `plain: true`"
        )
    }));
    if table.rows() == 0 {
        return Err(Invalid::new("the file has no rows of data", "add some below its header").at(path));
    }
    Ok(table)
}

fn decode<'a>(
    path: &str,
    bytes: &'a [u8],
    given: Option<Encoding>,
    notes: &mut Vec<String>,
) -> Result<Decoded<'a>, Invalid> {
    const OR_NAME_IT: &str = ", or give the data its `encoding`";
    // The first bytes of .xlsx and .ods, and of .xls.
    if bytes.starts_with(b"PK\x03\x04") || bytes.starts_with(b"\xd0\xcf\x11\xe0") {
        return Err(Invalid::new("this is not a text file", "save it as CSV, in UTF-8").at(path));
    }
    let decoded = Decoded::new(path, bytes, given)
        .map_err(|invalid| Invalid { remedy: invalid.remedy + OR_NAME_IT, ..invalid })?;
    notes.extend(decoded.note.as_ref().map(|note| format!("{path}: {note}{OR_NAME_IT}")));
    Ok(decoded)
}

/// Excel may begin a file with `sep=;`. Its line stays, empty, so that the others keep their numbers.
fn without_declaration(text: &str) -> (&str, Option<u8>) {
    let text = text.trim_end_matches('\u{1a}');
    let (first, rest) = text.split_at(text.find('\n').unwrap_or(text.len()));
    declared_separator(first).map_or((text, None), |separator| (rest, Some(separator)))
}

fn declared_separator(line: &str) -> Option<u8> {
    match line.trim_matches(['"', '\n']).as_bytes() {
        [b's', b'e', b'p', b'=', separator] => Some(*separator),
        _ => None,
    }
}

/// Exports that were concatenated repeat their header, and the rows `above` it.
fn is_heading(row: &Row, columns: &[String], above: &[Row]) -> Result<bool, Invalid> {
    let is_column = |cell: &str| columns.iter().any(|column| is_same_name(column, cell));
    if row
        .filled()
        .any(|cell| cell.split_once('\u{feff}').is_some_and(|(_, rest)| is_column(rest.trim_matches('"'))))
    {
        return Err(Invalid::new("another file begins in the middle of this row", "add a line break there"));
    }
    if let [column] = columns {
        // One word is easily a value too, as User is in a column named user.
        if row.filled().eq([column]) {
            return Ok(true);
        }
    } else if row.width() == columns.len() && row.filled().all(is_column) {
        if row.filled().zip(columns).all(|(cell, column)| is_same_name(cell, column)) {
            return Ok(true);
        }
        if columns.iter().all(|column| row.filled().any(|cell| is_same_name(cell, column))) {
            let cause = "this row is the header again, with its columns in another order";
            return Err(Invalid::new(cause, "give all rows the same order of columns"));
        }
    }
    Ok(declared_separator(row.written).is_some() || above.iter().any(|known| known.filled().eq(row.filled())))
}

/// The row must have the first `used` of the columns.
fn check(row: &Row, columns: usize, used: usize, hints: &Hints) -> Result<(), Invalid> {
    row.check_quotes()?;
    if (row.width() > columns && !hints.spare_cells) || row.cells.len() < used {
        let cells = show::counted(row.cells.len() as u64, "cell");
        let columns = show::counted(columns as u64, "column");
        let remedy =
            format!("put quotes around a value that contains {:?}, and close each quote", row.separator);
        return Err(Invalid::new(format!("this row has {cells}, and there are {columns}"), remedy));
    }
    Ok(())
}
