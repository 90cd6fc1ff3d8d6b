//! What a page says about a result, apart from the form that it is set in.
//!
//! Each kind of result has a module that makes its [`View`]; the others here hold the parts that kinds share.

mod capacity;
mod compare;
mod crash;
mod curve;
mod percentiles;
mod repeat;
mod run;
mod server;
mod sweep;
mod timeline;
mod traffic;
mod verdict;
mod visits;
mod watch;
mod workers;

use plimsoll_model::result::{AnyResult, SavedResult};
pub use repeat::moment;

pub use timeline::{logged_rate, mean_during};
pub use traffic::period_starts;

use crate::chart::Chart;
use crate::table::{Column, Table, Tone};
use crate::words::join;

#[derive(Default)]
pub struct View {
    /// The kind of result, in words.
    pub kind: &'static str,
    pub version: String,
    /// In seconds since 1970-01-01 UTC.
    pub when: Option<f64>,
    /// What was tested.
    pub subject: String,
    /// The verdict, in a sentence.
    pub headline: String,
    /// What a reader must know before quoting the headline.
    pub caveats: Vec<Caveat>,
    /// The few figures that matter most.
    pub tiles: Vec<Tile>,
    pub sections: Vec<Section>,
}

impl View {
    pub fn of(saved: &SavedResult) -> Self {
        let provenance = saved.provenance.as_ref();
        let mut view = match &saved.result {
            AnyResult::Run(result) => crash::lead(run::view(result, provenance), &result.measurement),
            AnyResult::Capacity(result) => capacity::view(result, provenance),
            AnyResult::Sweep(result) => sweep::view(result, provenance),
            AnyResult::Compare(result) => compare::view(result, provenance),
            AnyResult::Traffic(result) => traffic::view(result, provenance),
            AnyResult::Watch(result) => watch::view(result, provenance),
        };
        saved.result.fleet().into_iter().for_each(|fleet| workers::add(&mut view, fleet));
        view.when = view.when.or(provenance.and_then(|made| made.ended_at));
        view.sections.retain(|section| !section.blocks.is_empty());
        view
    }
}

pub struct Caveat {
    pub tone: Tone,
    pub label: String,
    pub text: String,
}

impl Caveat {
    fn new(tone: Tone, label: impl Into<String>, text: impl Into<String>) -> Self {
        Self { tone, label: label.into(), text: text.into() }
    }
}

pub struct Tile {
    pub label: String,
    /// None when it was not measured.
    pub figure: Option<String>,
    pub note: String,
    pub tone: Tone,
}

impl Tile {
    fn new(label: impl Into<String>, figure: Option<String>, note: Option<String>) -> Self {
        Self { label: label.into(), figure, note: note.unwrap_or_default(), tone: Tone::Plain }
    }

    fn bad_if(self, is_bad: bool) -> Self {
        Self { tone: if is_bad { Tone::Bad } else { Tone::Plain }, ..self }
    }
}

pub struct Section {
    pub title: String,
    /// Whether a short form of the page may fold it away.
    pub is_detail: bool,
    pub blocks: Vec<Block>,
}

impl Section {
    fn new(title: impl Into<String>, blocks: impl IntoIterator<Item = Option<Block>>) -> Self {
        Self { title: title.into(), is_detail: false, blocks: blocks.into_iter().flatten().collect() }
    }

    fn detail(title: impl Into<String>, blocks: impl IntoIterator<Item = Option<Block>>) -> Self {
        Self { is_detail: true, ..Self::new(title, blocks) }
    }
}

pub enum Block {
    Chart(Chart),
    Table(Table),
    /// Names and their values.
    Facts(Vec<(String, String)>),
    Notes(Vec<Note>),
    Text(String),
    /// A command line, or what a program printed.
    Code(String),
    /// Shown only when asked for.
    Folded(String, Vec<Block>),
}

impl Block {
    /// Keeps the facts that are known.
    fn facts<N: Into<String>>(facts: impl IntoIterator<Item = (N, Option<String>)>) -> Option<Self> {
        let known = facts.into_iter().filter_map(|(name, value)| Some((name.into(), value?)));
        let known: Vec<_> = known.filter(|(_, value)| !value.is_empty()).collect();
        (!known.is_empty()).then_some(Self::Facts(known))
    }

    fn table(columns: impl IntoIterator<Item = Column>) -> Option<Self> {
        Some(Table::of(columns)).filter(|table| !table.columns.is_empty()).map(Self::Table)
    }

    fn notes(notes: impl IntoIterator<Item = Note>) -> Option<Self> {
        let notes: Vec<Note> = notes.into_iter().collect();
        (!notes.is_empty()).then_some(Self::Notes(notes))
    }

    fn folded(title: impl Into<String>, blocks: impl IntoIterator<Item = Option<Block>>) -> Option<Self> {
        let blocks: Vec<Block> = blocks.into_iter().flatten().collect();
        (!blocks.is_empty()).then(|| Self::Folded(title.into(), blocks))
    }
}

/// A finding, or something told in the same way.
pub struct Note {
    pub tone: Tone,
    pub title: String,
    /// Its id, and whatever else classes it.
    pub tags: Vec<String>,
    pub seen: String,
    /// Empty when there is no advice.
    pub next: String,
}

/// `a`, `a and b`, `a, b and c`.
fn listed(items: &[String]) -> String {
    match items {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// Only for words of our own: a program's name keeps its case.
fn capitalised(words: &str) -> String {
    let mut chars = words.chars();
    chars.next().map(|first| first.to_uppercase().chain(chars).collect()).unwrap_or_default()
}

/// Each item once, in the order first seen.
fn distinct<T: PartialEq>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
