//! A step's checks and extractions, applied to its final response.

use std::ops::RangeInclusive;
use std::time::Duration;

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{
    Check, Extraction, Fetch, Finder, Missing, Pick, Sizes, Source, WhichResponses,
};
use plimsoll_model::plan::template::Template;
use plimsoll_model::result::ErrorKind;
use plimsoll_model::{Invalid, show};

use crate::content::{ALL, Body, Match, Search};
use crate::render::Scope;
use crate::{CapturedResponse, Problem, Response};

pub(crate) struct Inspection {
    statuses: Vec<RangeInclusive<u16>>,
    tests: Vec<Test>,
    extractions: Vec<(Extraction, Seeker)>,
    extracts_first: bool,
}

/// A redirect that a step has followed, and will search when it has its final response.
pub(crate) struct Redirect {
    status: u16,
    kept: CapturedResponse,
    url: String,
}

impl Redirect {
    pub fn of(response: Response, target: &Target) -> Self {
        Self { status: response.status, kept: response.kept.clone(), url: target.url().to_string() }
    }

    fn body(&self) -> Body<'_> {
        Body::of(Response { status: self.status, cache_hit: None, kept: &self.kept }).at(&self.url)
    }
}

/// All the responses of a step.
#[derive(Clone, Copy)]
struct Chain<'c, 'a> {
    redirects: &'c [Body<'a>],
    last: &'c Body<'a>,
}

impl<'c, 'a> Chain<'c, 'a> {
    fn searched_by(self, seeker: &Seeker) -> impl Iterator<Item = &'c Body<'a>> {
        seeker.finder.responses.iter().flat_map(move |which| match which {
            WhichResponses::Final => [].iter().chain(Some(self.last)),
            WhichResponses::Redirects => {
                self.redirects.iter().chain(Some(self.last).filter(|_| !self.redirects.is_empty()))
            }
        })
    }
}

enum Test {
    Body { text: Template, wanted: bool },
    Finds { seeker: Seeker, wanted: bool },
    Value { seeker: Seeker, text: Template, whole: bool },
    Within(Duration),
    Bytes { sizes: Sizes, of_head: bool, of_body: bool },
}

struct Seeker {
    finder: Finder,
    /// `None` if a pattern has a slot, and so is compiled each time.
    search: Option<Search>,
    skips_null: bool,
}

impl Seeker {
    fn new(finder: &Finder, skips_null: bool, place: &str) -> Result<Self, Invalid> {
        let fixed = |pattern: &Template| Some(String::from_utf8_lossy(pattern.fixed()?).into_owned());
        let patterns: Option<Vec<String>> = finder.patterns().map(fixed).collect();
        let search = patterns.map(|patterns| Search::compile(finder, &patterns, skips_null)).transpose();
        Ok(Self { finder: finder.clone(), search: search.map_err(|invalid| invalid.at(place))?, skips_null })
    }

    fn reads_body(&self) -> bool {
        let Finder { source, within, .. } = &self.finder;
        within.is_none() && matches!(source, Source::Body | Source::Css { .. } | Source::JsonPath(_))
    }

    /// A search that `may_lack` a match finds none where there is nothing to search. One that was begun and could
    /// not be finished always fails.
    fn find(
        &self,
        body: &Body,
        scope: &mut Scope,
        most: usize,
        extraction: Option<&Extraction>,
        may_lack: bool,
    ) -> Result<Vec<Match>, Problem> {
        let (filled, other) = match self.fill_in(scope) {
            Err(_) if may_lack => return Ok(Vec::new()),
            filled => filled?,
        };
        let search =
            filled.as_ref().or(self.search.as_ref()).expect("it is compiled now if it was not before");
        let other = other.map(|text| body.replaced(text));
        let body = other.as_ref().unwrap_or(body);
        if may_lack && search.is_misplaced(body) {
            return Ok(Vec::new());
        }
        let also: Vec<&str> =
            extraction.iter().flat_map(|one| &one.also).map(|(_, form)| &form[..]).collect();
        search.find(body, most, extraction.and_then(|one| one.form.as_deref()), &also)
    }

    /// The search, if its patterns have slots, and the text that stands in for the body, if any does.
    fn fill_in(&self, scope: &mut Scope) -> Result<(Option<Search>, Option<String>), Problem> {
        let compile = || {
            let patterns = self.finder.patterns().map(|pattern| scope.text(pattern).map(Into::into));
            Search::compile(&self.finder, &patterns.collect::<Result<Vec<_>, _>>()?, self.skips_null)
                .map_err(|_| Problem::check(format!("what was filled in spoils the search for the {self}")))
        };
        let search = self.search.is_none().then(compile).transpose()?;
        let other = self.finder.within.as_ref().map(|text| scope.text(text)).transpose()?;
        Ok((search, other.map(Into::into)))
    }
}

impl std::fmt::Display for Seeker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&Search::describe(&self.finder))
    }
}

impl Inspection {
    pub fn compile(fetch: &Fetch) -> Result<Self, Invalid> {
        let seeker = |finder: &Finder| Seeker::new(finder, false, &fetch.place);
        let test = |check: &Check| {
            Ok(match check {
                Check::BodyContains(text) => Test::Body { text: text.clone(), wanted: true },
                Check::BodyLacks(text) => Test::Body { text: text.clone(), wanted: false },
                Check::Finds(finder) => Test::Finds { seeker: seeker(finder)?, wanted: true },
                Check::Misses(finder) => Test::Finds { seeker: seeker(finder)?, wanted: false },
                Check::Equals(finder, text) => {
                    Test::Value { seeker: seeker(finder)?, text: text.clone(), whole: true }
                }
                Check::Holds(finder, text) => {
                    Test::Value { seeker: seeker(finder)?, text: text.clone(), whole: false }
                }
                Check::Within(limit) => Test::Within(*limit),
                Check::Bytes(sizes) => Test::Bytes { sizes: sizes.clone(), of_head: false, of_body: true },
                Check::HeadBytes(sizes) => {
                    Test::Bytes { sizes: sizes.clone(), of_head: true, of_body: false }
                }
                Check::TotalBytes(sizes) => {
                    Test::Bytes { sizes: sizes.clone(), of_head: true, of_body: true }
                }
            })
        };
        let extraction = |one: &Extraction| Ok((one.clone(), Seeker::new(&one.finder, true, &one.place)?));
        Ok(Self {
            statuses: fetch.statuses.clone(),
            tests: fetch.checks.iter().map(test).collect::<Result<_, Invalid>>()?,
            extractions: fetch.extractions.iter().map(extraction).collect::<Result<_, Invalid>>()?,
            extracts_first: fetch.extracts_first,
        })
    }

    pub fn reads_body(&self) -> bool {
        let test_reads = |test: &Test| match test {
            Test::Body { .. } => true,
            Test::Finds { seeker, .. } | Test::Value { seeker, .. } => seeker.reads_body(),
            Test::Within(_) | Test::Bytes { .. } => false,
        };
        self.tests.iter().any(test_reads) || self.extractions.iter().any(|(_, seeker)| seeker.reads_body())
    }

    fn seekers(&self) -> impl Iterator<Item = &Seeker> {
        let of_tests = self.tests.iter().filter_map(|test| match test {
            Test::Finds { seeker, .. } => Some(seeker),
            _ => None,
        });
        of_tests.chain(self.extractions.iter().map(|(_, seeker)| seeker))
    }

    pub fn searches_redirects(&self) -> bool {
        self.seekers().any(|seeker| seeker.finder.responses.contains(&WhichResponses::Redirects))
    }

    pub fn searches_request(&self) -> bool {
        self.seekers().any(|seeker| matches!(seeker.finder.source, Source::Request | Source::RequestHeaders))
    }

    /// Whether anything depends on the response being the full one, and not a 304.
    pub fn is_particular(&self) -> bool {
        !(self.statuses.is_empty() && self.tests.is_empty() && self.extractions.is_empty())
    }

    /// Whether the step names this status as one that it is waiting for.
    pub fn waits_for(&self, status: u16) -> bool {
        self.statuses.iter().any(|range| range.contains(&status) && *range != Fetch::ANY_STATUS)
    }

    /// The variables that it gives values to.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.extractions
            .iter()
            .flat_map(|(one, _)| one.also.iter().map(|(also, _)| *also).chain([one.variable]))
    }

    /// Checks a response that took this long, and gives the variables their new values. A user that `goes_on` after a
    /// failure needs them even then.
    pub fn apply<'a>(
        &self,
        body: &Body<'a>,
        redirects: &'a [Redirect],
        took: Duration,
        goes_on: bool,
        scope: &mut Scope,
    ) -> Result<(), Problem> {
        let redirects: Vec<Body> = redirects.iter().map(Redirect::body).collect();
        let chain = Chain { redirects: &redirects, last: body };
        let check = |scope: &mut Scope| self.tests.iter().try_for_each(|test| test.apply(chain, took, scope));
        let mut outcome = self.check_status(body.response.status);
        if !self.extracts_first {
            outcome = outcome.and_then(|()| check(scope));
        }
        for (extraction, seeker) in &self.extractions {
            if outcome.is_ok() || goes_on {
                outcome = outcome.and(extract(extraction, seeker, chain, scope));
            }
        }
        if self.extracts_first { outcome.and_then(|()| check(scope)) } else { outcome }
    }

    /// There was no response, so nothing is found.
    pub fn give_defaults(&self, scope: &mut Scope) {
        self.extractions.iter().for_each(|(extraction, _)| _ = take(extraction, Vec::new(), scope));
    }

    fn check_status(&self, status: u16) -> Result<(), Problem> {
        if self.statuses.iter().any(|range| range.contains(&status)) {
            return Ok(());
        }
        refuse_error_status(status)?;
        if self.statuses.is_empty() {
            return Ok(());
        }
        Err(Problem::mismatch(format!("the status was {status}, which is not the one expected")))
    }
}

fn extract(extraction: &Extraction, seeker: &Seeker, chain: Chain, scope: &mut Scope) -> Result<(), Problem> {
    let most = if let Pick::Nth(place) = extraction.pick { place } else { ALL };
    let mut found = Vec::new();
    for body in chain.searched_by(seeker) {
        // A redirect's body is seldom of the kind that is searched for.
        let may_lack = extraction.missing != Missing::Fails || !std::ptr::eq(body, chain.last);
        let more = seeker.find(body, scope, most, Some(extraction), may_lack);
        // A user that goes on after the failure has the default, as when there was no response.
        found.extend(more.inspect_err(|_| _ = take(extraction, Vec::new(), scope))?);
    }
    let name = &scope.program.script.variables[extraction.variable];
    found.iter().for_each(|one| chain.last.note_if_garbled(name, &one.text));
    take(extraction, found, scope)
        .ok_or_else(|| Problem::mismatch(format!("{name} cannot be extracted: the response has no {seeker}")))
}

/// Gives the variables what was found. `None` if that is nothing, and something was needed.
fn take(extraction: &Extraction, mut found: Vec<Match>, scope: &mut Scope) -> Option<()> {
    let Extraction { variable, pick, also, missing, .. } = extraction;
    let index = match pick {
        Pick::All if !found.is_empty() || *missing == Missing::IsIgnored => {
            for (index, (variable, _)) in also.iter().enumerate() {
                scope.session.set_list(*variable, found.iter().map(|one| one.also[index].clone()).collect());
            }
            scope.session.set_list(*variable, found.into_iter().map(|one| one.text).collect());
            return Some(());
        }
        Pick::Nth(place) => place - 1,
        Pick::Random if !found.is_empty() => scope.random.usize(..found.len()),
        _ => found.len().saturating_sub(1),
    };
    match (index < found.len()).then(|| found.swap_remove(index)) {
        Some(picked) => {
            scope.session.set(*variable, picked.text);
            also.iter().zip(picked.also).for_each(|((variable, _), text)| scope.session.set(*variable, text));
        }
        None if let Missing::Gives(default) = missing => scope.session.set(*variable, default.clone()),
        None => return (*missing == Missing::IsIgnored).then_some(()),
    }
    Some(())
}

pub(crate) fn refuse_error_status(status: u16) -> Result<(), Problem> {
    match status {
        ..400 => Ok(()),
        _ => Err(Problem {
            kind: ErrorKind::Status,
            ..Problem::mismatch(format!("the server answered with status {status}"))
        }),
    }
}

/// As text, or as numbers of which one has a fraction: 10.0 is 10, but 010 is not.
fn is_same(found: &str, wanted: &str) -> bool {
    let number = |text: &str| text.parse::<serde_json::Number>().ok()?.as_f64().filter(|n| n.abs() < 1e15);
    found == wanted || number(found).is_some_and(|found| Some(found) == number(wanted))
}

impl Test {
    fn apply(&self, chain: Chain, took: Duration, scope: &mut Scope) -> Result<(), Problem> {
        match self {
            Self::Finds { seeker, .. } => {
                chain.searched_by(seeker).try_for_each(|body| self.apply_to(body, took, scope))
            }
            _ => self.apply_to(chain.last, took, scope),
        }
    }

    fn apply_to(&self, body: &Body, took: Duration, scope: &mut Scope) -> Result<(), Problem> {
        let words = match self {
            Self::Body { text, wanted } if body.text()?.contains(&*scope.text(text)?) != *wanted => {
                format!(
                    "the body {} {:?}",
                    if *wanted { "does not contain" } else { "contains" },
                    text.to_string()
                )
            }
            Self::Finds { seeker, wanted }
                if seeker.find(body, scope, 1, None, false)?.is_empty() == *wanted =>
            {
                format!("the response has {} {seeker}", if *wanted { "no" } else { "the unwanted" })
            }
            Self::Value { seeker, text, whole } => {
                let wanted = scope.text(text)?;
                let fits = |found: &Match| {
                    if *whole { is_same(&found.text, &wanted) } else { found.text.contains(&*wanted) }
                };
                if seeker.find(body, scope, ALL, None, false)?.iter().any(fits) {
                    return Ok(());
                }
                format!(
                    "the response has no {seeker} that {} {:?}",
                    if *whole { "is" } else { "contains" },
                    text.to_string()
                )
            }
            Self::Within(limit) if took > *limit => {
                format!("it took longer than {}", show::seconds(limit.as_secs_f64()))
            }
            Self::Bytes { sizes, of_head, of_body } => {
                let head = body.response.kept.bytes().0.len() as u64;
                let content = body.response.length();
                let (what, size) = match (of_head, of_body) {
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
        Err(Problem::mismatch(words))
    }
}
