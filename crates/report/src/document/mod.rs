//! A report as content, with no layout and no knowledge of results.
//!
//! Anything described here as *detail* is left out in a terminal, and shown in HTML and Markdown.

mod block;
mod table;
mod tone;

pub use block::{Block, Fact, Finding};
pub use table::{Column, Table};
pub use tone::Tone;

#[derive(Default)]
pub struct Document {
    /// Such as "Load test".
    pub kind: &'static str,
    /// The shortest name for what was tested.
    pub subject: String,
    /// What was tested and how. The first line is the title.
    pub heading: Vec<String>,
    /// The version of plimsoll that produced the result.
    pub version: String,
    pub started_at: Option<jiff::Timestamp>,
    /// The answer, in one sentence.
    pub headline: String,
    /// Detail: the `verdict` in short, for the top of a page.
    pub badges: Vec<Fact>,
    /// What a reader must know before quoting the headline.
    pub alerts: Vec<Fact>,
    /// Detail: the most important metrics, in large type.
    pub tiles: Vec<Tile>,
    pub overview: Section,
    /// A page shows these straight after the overview. A terminal prints them last, where they stay in view.
    pub verdict: Vec<Section>,
    pub sections: Vec<Section>,
}

impl Document {
    /// The sections that have content, in the order of a page.
    pub fn page_sections(&self) -> impl Iterator<Item = &Section> {
        let all = [&self.overview].into_iter().chain(&self.verdict).chain(&self.sections);
        all.filter(|section| !section.blocks.is_empty())
    }

    /// The start, to the minute.
    pub fn date(&self) -> Option<String> {
        let start = self.started_at.filter(|start| start.as_second() > 0)?;
        Some(start.strftime("%Y-%m-%d %H:%M UTC").to_string())
    }
}

pub struct Tile {
    pub label: String,
    /// None when it was not measured.
    pub value: Option<String>,
    pub note: String,
    pub tone: Tone,
}

impl Tile {
    pub fn new(label: impl Into<String>, value: Option<String>, note: Option<String>) -> Self {
        Self { label: label.into(), value, note: note.unwrap_or_default(), tone: Tone::Plain }
    }

    pub fn bad_if(self, is_bad: bool) -> Self {
        Self { tone: Tone::bad_if(is_bad), ..self }
    }
}

#[derive(Default)]
pub struct Section {
    /// Detail.
    pub title: String,
    pub priority: Priority,
    pub blocks: Vec<Block>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Priority {
    #[default]
    Main,
    /// Markdown collapses it.
    Supporting,
    /// Markdown collapses it, and a terminal leaves it out.
    Detail,
}

impl Section {
    /// Keeps the blocks that exist.
    pub fn new(title: &str, blocks: impl IntoIterator<Item = Option<Block>>) -> Self {
        let blocks = blocks.into_iter().flatten().collect();
        Self { title: title.to_owned(), priority: Priority::Main, blocks }
    }

    pub fn supporting_if(self, is_supporting: bool) -> Self {
        Self { priority: if is_supporting { Priority::Supporting } else { Priority::Main }, ..self }
    }

    pub fn supporting(self) -> Self {
        self.supporting_if(true)
    }

    pub fn detail(self) -> Self {
        Self { priority: Priority::Detail, ..self }
    }
}
