//! Tables, built column by column.

use super::tone::Tone;

pub struct Table {
    /// At least one, and all of the same length.
    pub columns: Vec<Column>,
    /// The rows after these are detail.
    pub main_rows: usize,
}

impl Table {
    pub fn row_count(&self) -> usize {
        self.columns[0].cells.len()
    }
}

pub struct Column {
    pub heading: String,
    /// Numbers are aligned to the right.
    pub is_numeric: bool,
    pub is_detail: bool,
    /// The characters of a cell after these are detail.
    pub main_chars: usize,
    /// None where nothing was measured.
    cells: Vec<Option<String>>,
    /// One for each cell, or empty.
    tones: Vec<Tone>,
}

impl Column {
    pub fn text<R>(heading: &str, rows: &[R], cell: impl Fn(&R) -> Option<String>) -> Self {
        Self {
            heading: heading.to_owned(),
            is_numeric: false,
            is_detail: false,
            main_chars: usize::MAX,
            cells: rows.iter().map(cell).collect(),
            tones: Vec::new(),
        }
    }

    pub fn numeric<R>(heading: &str, rows: &[R], cell: impl Fn(&R) -> Option<String>) -> Self {
        Self { is_numeric: true, ..Self::text(heading, rows, cell) }
    }

    pub fn tones<R>(self, rows: &[R], tone: impl Fn(&R) -> Tone) -> Self {
        Self { tones: rows.iter().map(tone).collect(), ..self }
    }

    pub fn detail(self) -> Self {
        Self { is_detail: true, ..self }
    }

    pub fn clipped(self, main_chars: usize) -> Self {
        Self { main_chars, ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.cells.iter().all(Option::is_none)
    }

    /// `missing` stands for a number that was not measured.
    pub fn cell<'a>(&'a self, row: usize, missing: &'a str) -> &'a str {
        self.cells[row].as_deref().unwrap_or(if self.is_numeric { missing } else { "" })
    }

    pub fn tone(&self, row: usize) -> Tone {
        self.tones.get(row).copied().unwrap_or_default()
    }
}
