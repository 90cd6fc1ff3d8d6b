//! Translates other tools' plans and recordings into plimsoll's.
//!
//! Each reader makes a [`draft`], which is written out as a plan. That text is both what `import` prints and what
//! `run` reads, so the two cannot differ. [`jmx`] and [`taurus`] both mean what JMeter would do, and so share the tree
//! in [`jmeter`]. Nothing here sends a request or runs a script.

mod curl;
mod draft;
mod har;
mod jmeter;
mod jmx;
mod kind;
mod remarks;
mod shell;
pub mod siege;
mod taurus;
#[cfg(test)]
mod tests;
mod url_list;
mod word;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub use kind::Kind;
use plimsoll_formats::plan::Files;
use plimsoll_model::Invalid;
use remarks::Remarks;
pub use remarks::{Remark, Weight};

/// All that a translation may draw on from outside its file.
#[derive(Clone, Copy)]
pub struct Sources<'a> {
    /// Found from the folder of the file that is translated.
    pub files: Files<'a>,
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    /// JMeter's properties.
    pub properties: &'a [(String, String)],
    /// Values that replace those of the file's variables, or stand in for those that it lacks.
    pub variables: &'a [(String, String)],
    /// Third-party hosts whose recorded requests are kept.
    pub hosts: &'a [String],
    /// All requests will be sent to one origin, whichever they name.
    pub has_base: bool,
    /// Every GET will fetch its assets.
    pub page: bool,
}

#[derive(Debug, Clone)]
pub struct Translation {
    pub plan: String,
    /// For each of its lines, the place that it was made from.
    pub places: Vec<String>,
    pub remarks: Vec<Remark>,
}

pub fn translate(kind: Kind, name: &str, bytes: &[u8], sources: Sources) -> Result<Translation, Invalid> {
    let mut remarks = Remarks::default();
    let text = if kind == Kind::Har {
        plimsoll_formats::decode(name, bytes)?
    } else {
        remarks.decode(name, bytes)?
    };
    let read = RefCell::new(BTreeMap::new());
    let environment = |name: &str| {
        (sources.environment)(name)
            .inspect(|value| drop(read.borrow_mut().insert(name.to_owned(), value.clone())))
    };
    let sources = Sources { environment: &environment, ..sources };
    let mut draft = match kind {
        Kind::Jmx => {
            jmeter::lower(&[jmx::read(name, &text, "", sources, &mut remarks)?], sources, &mut remarks)
        }
        Kind::Taurus => taurus::read(name, &text, sources, &mut remarks)?,
        Kind::Har => har::read(name, &text, sources, &mut remarks)?,
        Kind::Curl => curl::read(name, &text, sources, &mut remarks)?,
        Kind::UrlList => url_list::read(name, &text, sources, &mut remarks)?,
    };
    draft.environment.extend(read.take());
    Ok(draft.finish(name, sources, remarks))
}

/// A regular expression that is written in this crate's source.
fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is fixed")
}
