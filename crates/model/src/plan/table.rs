//! The rows of a data file.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How rows are given to users.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum RowOrder {
    /// From the first to the last, and then from the first again.
    #[default]
    #[serde(alias = "in-order")]
    Sequential,
    Random,
    /// Each row once. The run ends when they have all been taken.
    Unique,
    /// Each user goes through all of them, from the first.
    PerUser,
    /// Each user goes through all of them once, and then stops.
    UniquePerUser,
}

/// The cells are concatenated in one string, so that a million rows cost little more than their text.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub order: RowOrder,
    pub columns: Vec<String>,
    text: String,
    ends: Vec<u32>,
}

impl Table {
    /// The most bytes of text that a table can hold.
    pub const MAX_BYTES: u64 = 1_000_000_000;

    pub fn new(name: &str, order: RowOrder, columns: Vec<String>) -> Self {
        Self { name: name.to_owned(), order, columns, text: String::new(), ends: Vec::new() }
    }

    /// Cells beyond the last column are left out, and missing ones are empty.
    pub fn push_row<'a>(&mut self, cells: impl IntoIterator<Item = &'a str>) {
        for cell in cells.into_iter().chain(std::iter::repeat("")).take(self.columns.len()) {
            self.text.push_str(cell);
            self.ends.push(self.text.len() as u32);
        }
    }

    pub fn rows(&self) -> usize {
        self.ends.len() / self.columns.len().max(1)
    }

    pub fn cell(&self, row: usize, column: usize) -> &str {
        let index = row * self.columns.len() + column;
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.text[start as usize..self.ends[index] as usize]
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { name, order, columns, text, .. } = self;
        write!(f, "{name} {order:?} {columns:?}: {} rows, {} bytes", self.rows(), text.len())
    }
}
