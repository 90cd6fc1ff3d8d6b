//! The content of a section. Each constructor returns `None` when there is nothing to show.

use super::table::{Column, Table};
use super::tone::Tone;
use crate::chart::Chart;
use crate::chart::diagram::Diagram;

pub enum Block {
    Facts(Vec<Fact>),
    /// Facts under a title.
    Group(String, Vec<Fact>),
    Table(Table),
    Findings(Vec<Finding>),
    /// A command line, or a program's output.
    Code(String),
    /// Only HTML can draw it.
    Chart(Chart),
    /// A drawing in HTML, and a tree of text elsewhere.
    Diagram(Diagram),
    /// Detail: a remark on the block before it.
    Footnote(String),
    /// Detail: blocks under a title, which open on a click.
    Collapsed(String, Vec<Block>),
}

impl Block {
    pub fn facts(facts: impl IntoIterator<Item = Fact>) -> Option<Self> {
        non_empty(Fact::known(facts)).map(Self::Facts)
    }

    pub fn group(title: String, facts: impl IntoIterator<Item = Fact>) -> Option<Self> {
        non_empty(Fact::known(facts)).map(|facts| Self::Group(title, facts))
    }

    pub fn table(columns: impl IntoIterator<Item = Column>) -> Option<Self> {
        Self::long_table(columns, usize::MAX)
    }

    /// A table whose rows after the first `main_rows` are detail.
    pub fn long_table(columns: impl IntoIterator<Item = Column>, main_rows: usize) -> Option<Self> {
        let columns = non_empty(columns.into_iter().filter(|column| !column.is_empty()).collect())?;
        Some(Self::Table(Table { columns, main_rows }))
    }

    pub fn findings(findings: impl IntoIterator<Item = Finding>) -> Option<Self> {
        non_empty(findings.into_iter().collect()).map(Self::Findings)
    }

    pub fn code(text: String) -> Option<Self> {
        (!text.is_empty()).then_some(Self::Code(text))
    }

    pub fn collapsed(title: &str, blocks: impl IntoIterator<Item = Option<Block>>) -> Option<Self> {
        non_empty(blocks.into_iter().flatten().collect())
            .map(|blocks| Self::Collapsed(title.to_owned(), blocks))
    }
}

fn non_empty<T>(items: Vec<T>) -> Option<Vec<T>> {
    (!items.is_empty()).then_some(items)
}

/// A label and its value. A fact with no value is not shown.
pub struct Fact {
    pub label: String,
    pub values: Vec<String>,
    /// Whether the values share a line.
    pub is_inline: bool,
    pub tone: Tone,
}

impl Fact {
    pub fn new(label: &str, value: impl Into<Option<String>>) -> Self {
        Self::lines(label, value.into())
    }

    /// One value on each line.
    pub fn lines(label: &str, values: impl IntoIterator<Item = String>) -> Self {
        let values = values.into_iter().filter(|value| !value.is_empty()).collect();
        Self { label: label.to_owned(), values, is_inline: false, tone: Tone::Plain }
    }

    /// Short values side by side.
    pub fn inline(label: &str, values: impl IntoIterator<Item = String>) -> Self {
        Self { is_inline: true, ..Self::lines(label, values) }
    }

    pub fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// The facts that have a value.
    pub fn known(facts: impl IntoIterator<Item = Self>) -> Vec<Self> {
        facts.into_iter().filter(|fact| !fact.values.is_empty()).collect()
    }
}

pub struct Finding {
    /// What to search the manual for, such as `worker-pool (php-fpm)`.
    pub name: String,
    /// Detail: the same in plain words.
    pub title: String,
    pub tone: Tone,
    pub evidence: String,
    pub advice: String,
    /// Of a minor finding, all but the evidence is detail.
    pub is_minor: bool,
}
