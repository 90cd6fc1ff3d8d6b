//! Extracts values from a step's responses into variables.

use plimsoll_client::Problem;
use plimsoll_model::plan::script::{Extraction, Missing, Pick};

use super::search::{ALL, Match};
use super::searcher::Searcher;
use super::subject::Chain;
use crate::template::Scope;

pub(super) fn extract(
    extraction: &Extraction,
    searcher: &Searcher,
    chain: Chain,
    scope: &mut Scope,
) -> Result<(), Problem> {
    let limit = if let Pick::Nth(place) = extraction.pick { place } else { ALL };
    let mut found = Vec::new();
    for subject in chain.select(&searcher.finder.responses) {
        // A redirect's body is seldom of the kind that is searched for.
        let is_optional = extraction.missing != Missing::Fail || !std::ptr::eq(subject, chain.last);
        let more = searcher.find(subject, scope, limit, Some(extraction), is_optional);
        // A user that continues after the failure has the default, as when there was no response.
        found.extend(more.inspect_err(|_| _ = assign(extraction, Vec::new(), scope))?);
    }
    let name = &scope.script.variables[extraction.variable];
    found.iter().for_each(|one| chain.last.body.note_if_garbled(name, &one.text));
    assign(extraction, found, scope).ok_or_else(|| {
        Problem::mismatch(format!("{name} cannot be extracted: the response has no {searcher}"))
    })
}

/// Assigns what was found to the variables. `None` if a match was required and there is none.
pub(super) fn assign(extraction: &Extraction, mut found: Vec<Match>, scope: &mut Scope) -> Option<()> {
    let Extraction { variable, pick, also, missing, .. } = extraction;
    let index = match pick {
        Pick::All if !found.is_empty() || *missing == Missing::Ignore => {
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
        None if let Missing::Default(default) = missing => scope.session.set(*variable, default.clone()),
        None => return (*missing == Missing::Ignore).then_some(()),
    }
    Some(())
}
