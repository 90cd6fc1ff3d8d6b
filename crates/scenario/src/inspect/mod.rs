//! A step's checks and extractions, applied to its final response.

mod check;
mod end_tags;
mod extract;
mod html;
mod json;
mod pattern;
mod quota;
mod search;
mod searcher;
mod subject;

use std::ops::RangeInclusive;
use std::time::Duration;

use check::CompiledCheck;
use extract::{assign, extract};
pub(crate) use pattern::{Pattern, regex};
use plimsoll_client::Problem;
use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Extraction, Fetch, Source, WhichResponses};
use searcher::Searcher;
use subject::Chain;
pub(crate) use subject::{Redirect, RequestText, Subject};

use crate::template::Scope;

pub(crate) struct Inspection {
    statuses: Vec<RangeInclusive<u16>>,
    checks: Vec<CompiledCheck>,
    extractions: Vec<(Extraction, Searcher)>,
    extracts_first: bool,
}

impl Inspection {
    pub fn compile(fetch: &Fetch) -> Result<Self, Invalid> {
        let extraction = |one: &Extraction| Ok((one.clone(), Searcher::new(&one.finder, true, &one.place)?));
        Ok(Self {
            statuses: fetch.statuses.clone(),
            checks: fetch
                .checks
                .iter()
                .map(|check| CompiledCheck::new(check, &fetch.place))
                .collect::<Result<_, Invalid>>()?,
            extractions: fetch.extractions.iter().map(extraction).collect::<Result<_, Invalid>>()?,
            extracts_first: fetch.extracts_first,
        })
    }

    pub fn reads_body(&self) -> bool {
        self.checks.iter().any(CompiledCheck::reads_body)
            || self.extractions.iter().any(|(_, searcher)| searcher.reads_body())
    }

    fn searchers(&self) -> impl Iterator<Item = &Searcher> {
        let of_checks = self.checks.iter().filter_map(|check| match check {
            CompiledCheck::Finds { searcher, .. } => Some(searcher),
            _ => None,
        });
        of_checks.chain(self.extractions.iter().map(|(_, searcher)| searcher))
    }

    pub fn searches_redirects(&self) -> bool {
        self.searchers().any(|searcher| searcher.finder.responses.contains(&WhichResponses::Redirects))
    }

    pub fn searches_request(&self) -> bool {
        self.searchers()
            .any(|searcher| matches!(searcher.finder.source, Source::Request | Source::RequestHeaders))
    }

    /// Whether anything depends on the response being the full one, and not a 304.
    pub fn needs_full_response(&self) -> bool {
        !(self.statuses.is_empty() && self.checks.is_empty() && self.extractions.is_empty())
    }

    /// Whether the step lists this status among those that it expects.
    pub fn expects_status(&self, status: u16) -> bool {
        self.statuses.iter().any(|range| range.contains(&status) && *range != Fetch::ANY_STATUS)
    }

    /// The variables that it sets.
    pub fn variables(&self) -> impl Iterator<Item = usize> {
        self.extractions
            .iter()
            .flat_map(|(one, _)| one.also.iter().map(|(also, _)| *also).chain([one.variable]))
    }

    /// Checks a response that took this long, and sets the variables. A user that `continues` after a failure needs
    /// them even then.
    pub fn apply<'a>(
        &self,
        subject: &Subject<'a>,
        redirects: &'a [Redirect],
        took: Duration,
        continues: bool,
        scope: &mut Scope,
    ) -> Result<(), Problem> {
        let redirects: Vec<Subject> = redirects.iter().map(Redirect::subject).collect();
        let chain = Chain { redirects: &redirects, last: subject };
        let check =
            |scope: &mut Scope| self.checks.iter().try_for_each(|check| check.apply(chain, took, scope));
        let mut outcome = self.check_status(subject.body.response.status);
        if !self.extracts_first {
            outcome = outcome.and_then(|()| check(scope));
        }
        for (extraction, searcher) in &self.extractions {
            if outcome.is_ok() || continues {
                outcome = outcome.and(extract(extraction, searcher, chain, scope));
            }
        }
        if self.extracts_first { outcome.and_then(|()| check(scope)) } else { outcome }
    }

    /// Sets the defaults of the extractions, when there was no response.
    pub fn set_defaults(&self, scope: &mut Scope) {
        self.extractions.iter().for_each(|(extraction, _)| _ = assign(extraction, Vec::new(), scope));
    }

    fn check_status(&self, status: u16) -> Result<(), Problem> {
        if self.statuses.iter().any(|range| range.contains(&status)) {
            return Ok(());
        }
        Problem::check_status(status)?;
        if self.statuses.is_empty() {
            return Ok(());
        }
        Err(Problem::mismatch(format!("the status was {status}, which is not the one expected")))
    }
}
