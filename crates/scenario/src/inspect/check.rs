//! One check of a step's response.

use std::time::Duration;

use plimsoll_client::Problem;
use plimsoll_model::plan::script::{Check, Finder, Sizes};
use plimsoll_model::plan::template::Template;
use plimsoll_model::{Invalid, show};

use super::search::{ALL, Match};
use super::searcher::Searcher;
use super::subject::{Chain, Subject};
use crate::template::Scope;

pub(super) enum CompiledCheck {
    Body { text: Template, wanted: bool },
    Finds { searcher: Searcher, wanted: bool },
    Value { searcher: Searcher, text: Template, whole: bool },
    Within(Duration),
    Bytes { sizes: Sizes, counts_head: bool, counts_body: bool },
}

/// As text, or as numbers of which one has a fraction: 10.0 is 10, but 010 is not.
fn is_same(found: &str, wanted: &str) -> bool {
    let number = |text: &str| text.parse::<serde_json::Number>().ok()?.as_f64().filter(|n| n.abs() < 1e15);
    found == wanted || number(found).is_some_and(|found| Some(found) == number(wanted))
}

impl CompiledCheck {
    pub fn new(check: &Check, place: &str) -> Result<Self, Invalid> {
        let searcher = |finder: &Finder| Searcher::new(finder, false, place);
        Ok(match check {
            Check::BodyContains(text) => Self::Body { text: text.clone(), wanted: true },
            Check::BodyLacks(text) => Self::Body { text: text.clone(), wanted: false },
            Check::Finds(finder) => Self::Finds { searcher: searcher(finder)?, wanted: true },
            Check::Misses(finder) => Self::Finds { searcher: searcher(finder)?, wanted: false },
            Check::Equals(finder, text) => {
                Self::Value { searcher: searcher(finder)?, text: text.clone(), whole: true }
            }
            Check::Contains(finder, text) => {
                Self::Value { searcher: searcher(finder)?, text: text.clone(), whole: false }
            }
            Check::Within(limit) => Self::Within(*limit),
            Check::Bytes(sizes) => {
                Self::Bytes { sizes: sizes.clone(), counts_head: false, counts_body: true }
            }
            Check::HeadBytes(sizes) => {
                Self::Bytes { sizes: sizes.clone(), counts_head: true, counts_body: false }
            }
            Check::TotalBytes(sizes) => {
                Self::Bytes { sizes: sizes.clone(), counts_head: true, counts_body: true }
            }
        })
    }

    pub fn reads_body(&self) -> bool {
        match self {
            Self::Body { .. } => true,
            Self::Finds { searcher, .. } | Self::Value { searcher, .. } => searcher.reads_body(),
            Self::Within(_) | Self::Bytes { .. } => false,
        }
    }

    pub fn apply(&self, chain: Chain, took: Duration, scope: &mut Scope) -> Result<(), Problem> {
        match self {
            Self::Finds { searcher, .. } => chain
                .select(&searcher.finder.responses)
                .try_for_each(|subject| self.apply_to(subject, took, scope)),
            _ => self.apply_to(chain.last, took, scope),
        }
    }

    fn apply_to(&self, subject: &Subject, took: Duration, scope: &mut Scope) -> Result<(), Problem> {
        let message = match self {
            Self::Body { text, wanted } if subject.body.text()?.contains(&*scope.text(text)?) != *wanted => {
                format!(
                    "the body {} {:?}",
                    if *wanted { "does not contain" } else { "contains" },
                    text.to_string()
                )
            }
            Self::Finds { searcher, wanted }
                if searcher.find(subject, scope, 1, None, false)?.is_empty() == *wanted =>
            {
                format!("the response has {} {searcher}", if *wanted { "no" } else { "the unwanted" })
            }
            Self::Value { searcher, text, whole } => {
                let wanted = scope.text(text)?;
                let fits = |found: &Match| {
                    if *whole { is_same(&found.text, &wanted) } else { found.text.contains(&*wanted) }
                };
                if searcher.find(subject, scope, ALL, None, false)?.iter().any(fits) {
                    return Ok(());
                }
                format!(
                    "the response has no {searcher} that {} {:?}",
                    if *whole { "is" } else { "contains" },
                    text.to_string()
                )
            }
            Self::Within(limit) if took > *limit => {
                format!("it took longer than {}", show::seconds(limit.as_secs_f64()))
            }
            Self::Bytes { sizes, counts_head, counts_body } => {
                let head = subject.body.response.captured.bytes().0.len() as u64;
                let content = subject.body.response.body_length();
                let (what, size) = match (counts_head, counts_body) {
                    (true, true) => ("response", head + content),
                    (true, false) => ("head", head),
                    (false, _) => ("body", content),
                };
                if sizes.contains(&size) {
                    return Ok(());
                }
                format!("the {what} has {}, which is not the size expected", show::counted(size, "byte"))
            }
            _ => return Ok(()),
        };
        Err(Problem::mismatch(message))
    }
}
