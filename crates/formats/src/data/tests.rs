use proptest::prelude::*;

use super::*;

fn notes(bytes: &[u8], hints: &Hints) -> String {
    let mut notes = Vec::new();
    read("t", RowOrder::Sequential, "t.csv", bytes, hints, &mut notes).unwrap();
    notes.join("\n")
}

fn cells(bytes: &[u8], hints: &Hints) -> Result<Vec<Vec<String>>, String> {
    let table = read("t", RowOrder::Sequential, "t.csv", bytes, hints, &mut Vec::new())
        .map_err(|invalid| invalid.to_string())?;
    let row = |row| (0..table.columns.len()).map(|column| table.cell(row, column).to_owned()).collect();
    Ok([table.columns.clone()].into_iter().chain((0..table.rows()).map(row)).collect())
}

const USES_BOTH: Hints = Hints {
    wanted: &["user", "note"],
    columns: &[],
    encoding: None,
    separator: None,
    skip: 0,
    plain: false,
    spare_cells: false,
};

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let clean = "user,note\nzoë,\"a,b;\nc\"\nbo,\n";
    let expected = [["user", "note"], ["zoë", "a,b;\nc"], ["bo", ""]];
    for bytes in [
        clean.as_bytes().to_vec(),
        format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(clean).0.into_owned(),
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
fn a_value_that_resembles_the_name_of_the_only_column_is_kept() {
    let hints = Hints { wanted: &["role"], ..Hints::default() };
    assert_eq!(cells(b"role\nAdmin\nrole\nRole\n", &hints).unwrap(), [["role"], ["Admin"], ["Role"]]);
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
    assert!(cells(b"user,note\nann\n", &USES_BOTH).unwrap_err().starts_with("t.csv:2: this row has 1 cell"));
    assert!(cells(b"user,note\n\n", &USES_BOTH).unwrap_err().contains("no rows"));
}

#[test]
fn a_given_encoding_settles_how_the_file_is_read() {
    let text = "user,note\nЯн,Омск\n";
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    for (bytes, name) in
        [(encoding_rs::WINDOWS_1251.encode(text).0.into_owned(), "Cp1251"), (utf16, "utf-16le")]
    {
        let hints = Hints { encoding: name.parse().ok(), ..USES_BOTH };
        assert_eq!(cells(&bytes, &hints).unwrap()[1], ["Ян", "Омск"]);
        assert_eq!(notes(&bytes, &hints), "");
    }
    let guessed = notes(b"user,note\nRen\xe9e,M\xfcller\n", &USES_BOTH);
    assert!(guessed.contains("windows-1252") && guessed.contains("`encoding`"), "{guessed}");
    let mixed = cells(b"user,note\nJos\xc3\xa9,x\nAndr\xe9,y\n", &USES_BOTH).unwrap_err();
    assert!(mixed.starts_with("t.csv:3: this line is not UTF-8"), "{mixed}");
}

#[test]
fn utf16_without_a_byte_order_mark_needs_its_encoding() {
    let text = "user,note\nzoë,a\n";
    for (to_bytes, name) in [(u16::to_le_bytes as fn(u16) -> _, "utf-16le"), (u16::to_be_bytes, "utf-16be")] {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(to_bytes).collect();
        assert!(cells(&bytes, &USES_BOTH).unwrap_err().contains("UTF-16 without a byte-order mark"));
        assert_eq!(
            cells(&bytes, &Hints { encoding: name.parse().ok(), ..USES_BOTH }).unwrap()[1],
            ["zoë", "a"]
        );
    }
}

#[test]
fn a_stray_quote_swallows_no_row() {
    for (text, error) in [
        (
            "user,note\n\neve,\"pw\nfay,f\ngus,5\"x\nhal,h\n",
            "t.csv:3: a quote that opens in this row closes in the middle of a value, on line 5",
        ),
        ("sep=,\nuser,note\neve,\"pw\nfay,f\n", "t.csv:3: a quote that opens in this row is never closed"),
        ("user,note\n\"Big\" Al,x\n", "t.csv:2: a quote that opens"),
        ("user,note\neve,\"a\\\"b\"\n", "t.csv:2: a quote that opens"),
    ] {
        let found = cells(text.as_bytes(), &USES_BOTH).unwrap_err();
        assert!(found.starts_with(error), "{found}");
        assert!(cells(text.as_bytes(), &Hints { plain: true, ..USES_BOTH }).is_ok());
    }
    assert!(
        notes(b"user,note\neve,\"pw\nfay,f\ngus,5\"\n", &USES_BOTH).starts_with("t.csv:2: quotes make one")
    );
    assert_eq!(notes(b"user,note\neve,\"two\nlines\"\ngus,5\"\n", &USES_BOTH), "");
    assert_eq!(
        cells(b"user, \"note\"\n\"eve\" , \"a \"\"b\"\"\"\n", &USES_BOTH).unwrap()[1],
        ["eve", "a \"b\""]
    );
}

#[test]
fn the_header_of_a_joined_file_is_not_data() {
    let columns = ["a".to_owned(), "b".to_owned()];
    for (text, hints) in [
        ("\u{feff}user,note\neve,e\n\u{feff}user,note\nfay,f\n", USES_BOTH),
        ("user,note\r\neve,e\r\n\u{feff}\"User\",\"Note\"\r\nfay,f\r\n", USES_BOTH),
        ("sep=;\nStaff;\nuser;note\neve;e\nsep=;\nStaff;\nuser;note\nfay;f\n", USES_BOTH),
        ("user,note\neve,e\nuser,note\nfay,f\n", Hints { columns: &columns, skip: 1, ..Hints::default() }),
    ] {
        assert_eq!(cells(text.as_bytes(), &hints).unwrap()[1..], [["eve", "e"], ["fay", "f"]], "{text}");
        assert!(notes(text.as_bytes(), &hints).contains("repeats the header"));
    }
    for text in ["user,note\neve,e\nnote,user\nf,fay\n", "user\neve\nfay\u{feff}user\ngus\n"] {
        assert!(cells(text.as_bytes(), &USES_BOTH).unwrap_err().starts_with("t.csv:3: "), "{text}");
    }
}

#[test]
fn rows_above_the_header_that_may_be_data_are_noted() {
    assert!(
        notes(b"eve,e\nuser,f\ngus,g\n", &USES_BOTH).starts_with("t.csv:2: this row is taken for the header")
    );
    assert_eq!(notes(b"WorkerPool\nuser,note\ngus,g\n", &USES_BOTH), "");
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
