//! A search whose patterns may be templates.

use plimsoll_client::Problem;
use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Extraction, Finder, Source};
use plimsoll_model::plan::template::Template;

use super::search::{Match, Search};
use super::subject::Subject;
use crate::template::Scope;

pub(super) struct Searcher {
    pub finder: Finder,
    /// `None` if a pattern has a slot, and so is compiled each time.
    search: Option<Search>,
    skips_null: bool,
}

impl Searcher {
    pub fn new(finder: &Finder, skips_null: bool, place: &str) -> Result<Self, Invalid> {
        let fixed = |pattern: &Template| Some(String::from_utf8_lossy(pattern.fixed()?).into_owned());
        let patterns: Option<Vec<String>> = finder.patterns().map(fixed).collect();
        let search = patterns.map(|patterns| Search::compile(finder, &patterns, skips_null)).transpose();
        Ok(Self { finder: finder.clone(), search: search.map_err(|invalid| invalid.at(place))?, skips_null })
    }

    pub fn reads_body(&self) -> bool {
        let Finder { source, within, .. } = &self.finder;
        within.is_none() && matches!(source, Source::Body | Source::Css { .. } | Source::JsonPath(_))
    }

    /// A search that `is_optional` finds nothing, and does not fail, where there is nothing to search. One that cannot be
    /// run to its end always fails.
    pub fn find(
        &self,
        subject: &Subject,
        scope: &mut Scope,
        limit: usize,
        extraction: Option<&Extraction>,
        is_optional: bool,
    ) -> Result<Vec<Match>, Problem> {
        let (filled, other) = match self.render(scope) {
            Err(_) if is_optional => return Ok(Vec::new()),
            filled => filled?,
        };
        let search =
            filled.as_ref().or(self.search.as_ref()).expect("it is compiled now if it was not before");
        let other = other.map(|text| subject.replaced(text));
        let subject = other.as_ref().unwrap_or(subject);
        if is_optional && search.is_wrong_format(subject) {
            return Ok(Vec::new());
        }
        let also: Vec<&str> =
            extraction.iter().flat_map(|one| &one.also).map(|(_, form)| &form[..]).collect();
        search.find(subject, limit, extraction.and_then(|one| one.form.as_deref()), &also)
    }

    /// The search, if its patterns have slots, and the text that it searches instead of the body, if any.
    fn render(&self, scope: &mut Scope) -> Result<(Option<Search>, Option<String>), Problem> {
        let compile = || {
            let patterns = self.finder.patterns().map(|pattern| scope.text(pattern).map(Into::into));
            Search::compile(&self.finder, &patterns.collect::<Result<Vec<_>, _>>()?, self.skips_null).map_err(
                |_| {
                    Problem::check(format!(
                        "a value that was filled in makes the search for the {self} invalid"
                    ))
                },
            )
        };
        let search = self.search.is_none().then(compile).transpose()?;
        let other = self.finder.within.as_ref().map(|text| scope.text(text)).transpose()?;
        Ok((search, other.map(Into::into)))
    }
}

impl std::fmt::Display for Searcher {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Search::describe(&self.finder))
    }
}
