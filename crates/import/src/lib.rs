//! Translates other tools' plans and recordings into plimsoll's.
//!
//! Each importer fills a [`builder::PlanBuilder`], which is written out as YAML. That text is both what `import`
//! prints and what `run` reads, so the two cannot differ. [`jmx`] and [`taurus`] both mean what JMeter would do, and so
//! share the tree in [`jmeter`]. Nothing here sends a request or runs a script.

mod builder;
mod curl;
mod har;
mod jmeter;
mod jmx;
mod kind;
mod regexes;
mod remarks;
mod shell;
pub mod siege;
mod sources;
mod taurus;
#[cfg(test)]
mod tests;
mod url_list;
mod word;

use std::cell::RefCell;
use std::collections::BTreeMap;

pub use builder::Translation;
pub use kind::Kind;
use plimsoll_model::Invalid;
use remarks::Remarks;
pub use remarks::{Remark, Severity};
pub use sources::Sources;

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
    let mut builder = match kind {
        Kind::Jmx => {
            jmeter::translate(&[jmx::read(name, &text, "", sources, &mut remarks)?], sources, &mut remarks)
        }
        Kind::Taurus => taurus::read(name, &text, sources, &mut remarks)?,
        Kind::Har => har::read(name, &text, sources, &mut remarks)?,
        Kind::Curl => curl::read(name, &text, sources, &mut remarks)?,
        Kind::UrlList => url_list::read(name, &text, sources, &mut remarks)?,
    };
    builder.environment.extend(read.take());
    builder.finish(name, sources, remarks)
}
