//! Data files, as spreadsheets and people save them.

use std::borrow::Cow;
use std::io::Read as _;

use csv::{ReaderBuilder, StringRecord};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use plimsoll_model::plan::{RowOrder, Table};
use plimsoll_model::{Invalid, show};

const SEPARATORS: [u8; 4] = *b",;\t|";
/// How far down the header is looked for.
const FIRST_ROWS: usize = 20;

/// What the plan says of the file.
#[derive(Default)]
pub(crate) struct Hints<'a> {
    /// The columns that it uses.
    pub wanted: &'a [&'a str],
    /// All the columns, if the file has no header.
    pub columns: &'a [String],
    pub separator: Option<char>,
    /// Rows to leave out at the top.
    pub skip: usize,
    /// Quotes and spaces are part of a cell.
    pub plain: bool,
    /// A row may have more cells than there are columns.
    pub spare_cells: bool,
}

pub(crate) fn read(
    name: &str,
    order: RowOrder,
    path: &str,
    bytes: &[u8],
    hints: &Hints,
) -> Result<Table, Invalid> {
    let text = decode(bytes).map_err(|invalid| invalid.at(path))?;
    let (text, declared) = without_declaration(&text);
    let separators = match hints.separator.map(|given| u8::try_from(given).ok().filter(u8::is_ascii)) {
        Some(None) => {
            return Err(Invalid::new("the separator is not an ASCII character", "use one such as ; or |"));
        }
        given => given.flatten().or(declared).map_or(SEPARATORS.to_vec(), |one| vec![one]),
    };
    let (separator, header_row) = lay_out(text, &separators, hints).map_err(|invalid| invalid.at(path))?;
    let mut rows = rows(text, separator, hints).skip(header_row);
    let mut columns = hints.columns.to_vec();
    if columns.is_empty() {
        columns.extend(
            rows.next()
                .iter()
                .flat_map(|header| header.iter().take(width(header)))
                .map(|cell| cell.trim().to_owned()),
        );
    }
    let used =
        (0..columns.len()).rfind(|index| is_wanted(&columns[*index], hints)).map_or(0, |last| last + 1);
    let mut table = Table::new(name, order, columns);
    for row in rows {
        let place =
            || format!("{path}:{}", row.position().map_or(0, |at| at.line()) + u64::from(declared.is_some()));
        if row.as_slice().ends_with(END) {
            let remedy = "close it, or write a quote within a value as two";
            return Err(Invalid::new("a quote that opens in this row is never closed", remedy).at(place()));
        }
        if (width(&row) > table.columns.len() && !hints.spare_cells) || row.len() < used {
            let (cells, columns) = (
                show::counted(row.len() as u64, "cell"),
                show::counted(table.columns.len() as u64, "column"),
            );
            let remedy = format!(
                "put quotes around a value that holds {:?}, and close each quote",
                char::from(separator)
            );
            return Err(
                Invalid::new(format!("this row has {cells}, and there are {columns}"), remedy).at(place())
            );
        }
        // Two exports laid end to end repeat their header.
        if !row.iter().map(str::trim).take(width(&row)).eq(table.columns.iter().map(String::as_str)) {
            let padding: &[char] = if hints.plain { &[] } else { &[' ', '\u{a0}'] };
            table.push_row(row.iter().map(|cell| cell.trim_matches(padding)));
        }
    }
    if table.rows() == 0 {
        return Err(Invalid::new("the file has no rows of data", "add some below its header").at(path));
    }
    Ok(table)
}

fn decode(bytes: &[u8]) -> Result<Cow<'_, str>, Invalid> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or_else(|| match bytes {
        [1..=255, 0, ..] => (UTF_16LE, 0),
        [0, 1..=255, ..] => (UTF_16BE, 0),
        _ => (if str::from_utf8(bytes).is_ok() { UTF_8 } else { WINDOWS_1252 }, 0),
    });
    let (text, damaged) = encoding.decode_without_bom_handling(&bytes[mark..]);
    if damaged || text.contains('\0') || bytes.starts_with(b"PK\x03\x04") {
        return Err(Invalid::new("this is not a text file", "save it as CSV, in UTF-8"));
    }
    Ok(if text.contains('\r') {
        text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n").into()
    } else {
        text
    })
}

/// Excel may begin a file with `sep=;`.
fn without_declaration(text: &str) -> (&str, Option<u8>) {
    let (first, rest) = text.split_once('\n').unwrap_or((text, ""));
    match first.trim_matches('"').as_bytes() {
        [b's', b'e', b'p', b'=', separator] => (rest, Some(*separator)),
        _ => (text.trim_end_matches('\u{1a}'), None),
    }
}

/// A last row that no text holds. The reader lets the file end inside quotes, and this shows when it has.
const END: &str = "\0";

fn rows<'a>(text: &'a str, separator: u8, hints: &Hints) -> impl Iterator<Item = StringRecord> + use<'a> {
    let reader = ReaderBuilder::new()
        .delimiter(separator)
        .has_headers(false)
        .flexible(true)
        .quoting(!hints.plain)
        .from_reader(text.as_bytes().chain(&b"\n"[..]).chain(END.as_bytes()));
    // Text in memory can be neither unreadable nor wrongly encoded.
    reader.into_records().flatten().filter(|row| width(row) > 0 && row.as_slice() != END).skip(hints.skip)
}

/// The cells up to the last that holds something.
fn width(row: &StringRecord) -> usize {
    row.len() - row.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

fn is_wanted(cell: &str, hints: &Hints) -> bool {
    hints.wanted.iter().any(|name| name.to_lowercase() == cell.trim().to_lowercase())
}

/// The separator, and how many rows come before the header.
fn lay_out(text: &str, separators: &[u8], hints: &Hints) -> Result<(u8, usize), Invalid> {
    let first_rows = |separator| rows(text, separator, hints).take(FIRST_ROWS);
    if !hints.columns.is_empty() {
        let fits = |separator: &&u8| {
            first_rows(**separator).all(|row| (width(&row)..=row.len()).contains(&hints.columns.len()))
        };
        return match separators.iter().filter(fits).collect::<Vec<_>>()[..] {
            [one, other, ..] if hints.columns.len() > 1 => Err(Invalid::new(
                format!("its cells could be parted by {:?} or by {:?}", char::from(*one), char::from(*other)),
                "give the data a `separator`",
            )),
            ref fitting => Ok((fitting.first().map_or(separators[0], |one| **one), 0)),
        };
    }
    // Best is the row that names most of what is wanted; then the widest, the first, and the commonest separator.
    let candidates = separators.iter().flat_map(|&separator| {
        first_rows(separator).enumerate().map(move |(index, row)| {
            let named = row.iter().filter(|cell| is_wanted(cell, hints)).count();
            ((named, if named > 0 || index == 0 { width(&row) } else { 0 }), (separator, index))
        })
    });
    let best = candidates.reduce(|best, other| if other.0 > best.0 { other } else { best });
    best.map(|(_, layout)| layout)
        .ok_or_else(|| Invalid::new("the file is empty", "give it a header and some rows"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cells(bytes: &[u8], hints: &Hints) -> Result<Vec<Vec<String>>, String> {
        let table =
            read("t", RowOrder::Sequential, "t.csv", bytes, hints).map_err(|invalid| invalid.to_string())?;
        let row = |row| (0..table.columns.len()).map(|column| table.cell(row, column).to_owned()).collect();
        Ok([table.columns.clone()].into_iter().chain((0..table.rows()).map(row)).collect())
    }

    const USES_BOTH: Hints = Hints {
        wanted: &["user", "note"],
        columns: &[],
        separator: None,
        skip: 0,
        plain: false,
        spare_cells: false,
    };

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let clean = "user,note\nzoë,\"a,b;\nc\"\nbo,\n";
        let expected = [["user", "note"], ["zoë", "a,b;\nc"], ["bo", ""]];
        let utf16 = |mark: &str| {
            format!("{mark}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()
        };
        for bytes in [
            clean.as_bytes().to_vec(),
            format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into_bytes(),
            utf16("\u{feff}"),
            utf16(""),
            WINDOWS_1252.encode(clean).0.into_owned(),
            "Accounts, May;;\n;;\nuser;note;\nzoë;\"a,b;\nc\";\n;;\nbo;;\n".into(),
            "sep=|\nuser|note\nzoë|\"a,b;\nc\"\nbo|".into(),
            "Accounts\n\n user \tnote\nzoë\t\"a,b;\nc\"\n\nuser\tnote\nbo\t\n".into(),
        ] {
            assert_eq!(cells(&bytes, &USES_BOTH).unwrap(), expected, "{}", bytes.escape_ascii());
        }
    }

    #[test]
    fn a_single_column_is_found_below_its_title() {
        let hints = Hints { wanted: &["id"], ..Hints::default() };
        assert_eq!(cells(b"Orders\nid\n1;2\n", &hints).unwrap(), [["id"], ["1;2"]]);
    }

    #[test]
    fn what_is_unclear_is_named() {
        let columns = ["a".to_owned(), "b".to_owned()];
        let headless = Hints { columns: &columns, ..Hints::default() };
        assert!(cells(b"1,5;2\n3,5;4\n", &headless).unwrap_err().contains("',' or by ';'"));
        assert_eq!(cells(b"1,5;2\n", &Hints { separator: Some(';'), ..headless }).unwrap()[1], ["1,5", "2"]);
        assert!(
            cells(b"user,note\nann,x\nbo,y,z\n", &USES_BOTH)
                .unwrap_err()
                .starts_with("t.csv:3: this row has 3 cells")
        );
        assert!(
            cells(b"user,note\nann\n", &USES_BOTH).unwrap_err().starts_with("t.csv:2: this row has 1 cell")
        );
        assert!(cells(b"user,note\n\n", &USES_BOTH).unwrap_err().contains("no rows"));
    }

    proptest! {
        #[test]
        fn any_cells_survive_any_separator(
            rows in prop::collection::vec(("[a-z][a-zé,;|\"\n]{0,5}", "[a-zé,;|\t\"\n]{0,5}"), 1..6),
            separator in prop::sample::select(SEPARATORS.to_vec()),
        ) {
            let mut writer = csv::WriterBuilder::new().delimiter(separator).from_writer(Vec::new());
            let rows: Vec<Vec<String>> = [("user".to_owned(), "note".to_owned())].into_iter().chain(rows).map(|(a, b)| vec![a, b]).collect();
            rows.iter().for_each(|row| writer.write_record(row).unwrap());
            prop_assert_eq!(cells(&writer.into_inner().unwrap(), &USES_BOTH), Ok(rows));
        }
    }
}
