//! Columns of figures, which the text and the pages each set in their own way.

use plimsoll_model::result::{TrialMetrics, Trust};
use plimsoll_model::show;

use crate::words;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Tone {
    #[default]
    Plain,
    Good,
    Warning,
    Bad,
}

impl From<Trust> for Tone {
    fn from(trust: Trust) -> Self {
        match trust {
            Trust::Good => Self::Good,
            Trust::Doubtful => Self::Warning,
            Trust::Invalid => Self::Bad,
        }
    }
}

pub struct Table {
    pub columns: Vec<Column>,
}

pub struct Column {
    pub heading: String,
    /// None where nothing was measured.
    pub cells: Vec<Option<String>>,
    /// Figures are set to the right.
    pub is_figures: bool,
    /// One for each cell, or empty.
    tones: Vec<Tone>,
}

impl Table {
    /// Leaves out each column that has nothing in it.
    pub fn of(columns: impl IntoIterator<Item = Column>) -> Self {
        Self {
            columns: columns.into_iter().filter(|column| column.cells.iter().any(Option::is_some)).collect(),
        }
    }

    pub fn rows(&self) -> std::ops::Range<usize> {
        0..self.columns.first().map_or(0, |column| column.cells.len())
    }
}

impl Column {
    pub fn figures<R>(heading: &str, rows: &[R], cell: impl Fn(&R) -> Option<String>) -> Self {
        let cells = rows.iter().map(cell).collect();
        Self { heading: heading.to_owned(), cells, is_figures: true, tones: Vec::new() }
    }

    pub fn words<R>(heading: &str, rows: &[R], cell: impl Fn(&R) -> Option<String>) -> Self {
        Self { is_figures: false, ..Self::figures(heading, rows, cell) }
    }

    pub fn toned<R>(self, rows: &[R], tone: impl Fn(&R) -> Tone) -> Self {
        Self { tones: rows.iter().map(tone).collect(), ..self }
    }

    pub fn text(&self, row: usize) -> &str {
        self.cells[row].as_deref().unwrap_or(if self.is_figures { "–" } else { "" })
    }

    pub fn tone(&self, row: usize) -> Tone {
        self.tones.get(row).copied().unwrap_or_default()
    }
}

/// p50, the latency that is required or else p99 and, if any request failed, failures.
pub fn responses(rows: &[&TrialMetrics]) -> Vec<Column> {
    latency_and_failures(rows, &["p50"])
}

/// The same with p95 and p99, and then the load average under the heading given.
pub fn of_variants(rows: &[&TrialMetrics], load_average: &str) -> Vec<Column> {
    let mut columns = latency_and_failures(rows, &["p50", "p95", "p99"]);
    columns.push(Column::figures(load_average, rows, |figures| figures.load_average.map(show::number)));
    columns
}

fn latency_and_failures(rows: &[&TrialMetrics], usual: &[&str]) -> Vec<Column> {
    let latency = |name: String| Column::figures(&name, rows, |figures| words::shown_latency(figures, &name));
    let failed = |figures: &&TrialMetrics| figures.failed_share.is_some_and(|share| share > 0.0);
    let any_failed = rows.iter().any(failed);
    let failures = Column::figures("Failed", rows, |figures| {
        figures.failed_share.filter(|_| any_failed).map(show::percent)
    })
    .toned(rows, |figures| if failed(figures) { Tone::Bad } else { Tone::Plain });
    words::beside_judged(usual, rows.iter().copied()).into_iter().map(latency).chain([failures]).collect()
}
