//! What a response does to a user: its cookies and cache, the step's checks, and the requests that it leads to.

use std::sync::Arc;
use std::time::Duration;

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::CssAssets;
use plimsoll_model::plan::script::{Caching, OnError};
use plimsoll_model::result::{ErrorKind, Note};
use plimsoll_model::secrets;

use super::fetching::{Fetching, Resource};
use super::{Shared, Ticket, VirtualUser};
use crate::browser::{Content, Rules};
use crate::content::assets::{Asset, MOST_ASSETS, Reading};
use crate::content::{Body, link};
use crate::exchange::Notice;
use crate::inspect::{Redirect, refuse_error_status};
use crate::{Nanos, Problem, Response, trace};

/// As browsers do.
const MOST_REDIRECTS: u8 = 20;

impl Shared<'_> {
    /// Where a request for `target` goes, unless that is somewhere that load may not.
    fn route_or_skip(&mut self, target: Target) -> Option<(usize, Target)> {
        let routed = self.program.route(target);
        let skip = |target: &Target| {
            let url = || secrets::mask_server_url(target.url().as_str());
            self.tell(|| vec![format!("  skipped {}, which is not on a host that was named", url())]);
            self.figures.skip(target);
        };
        routed.inspect_err(skip).ok()
    }

    /// They are counted in the warm-up too, since a user goes on with what it kept then.
    fn note(&mut self, fetching: &Fetching, notices: impl IntoIterator<Item = Notice>) {
        for Notice { text, example } in notices {
            self.tell(|| vec![format!("  note: {text}. {example}")]);
            let part = self.fetch_operation(fetching).part;
            Note::add(&mut self.figures.parts[part].notes, text, &example, 1);
        }
    }
}

impl VirtualUser {
    pub(super) fn on_failure(&mut self, shared: &mut Shared, ticket: Ticket, problem: Problem) {
        let Some(fetching) = &mut self.fetching else { return };
        let (main, operation) =
            (fetching.under_way.remove(ticket.0 as usize).main, shared.fetch_operation(fetching));
        if main && self.user_options(shared).on_error == OnError::Continue {
            operation.inspection.give_defaults(&mut self.scope(shared));
        }
        self.fail_request(shared, &problem.in_step(&operation.fetch.name), main);
    }

    /// A missing image spoils the page, but a person would go on to the next.
    fn fail_request(&mut self, shared: &mut Shared, problem: &Problem, main: bool) {
        if main { self.fail_step(shared, problem) } else { self.note_problem(shared, problem) }
    }

    pub(super) fn on_response(
        &mut self,
        shared: &mut Shared,
        ticket: Ticket,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        let Some(mut fetching) = self.fetching.take() else { return Ok(()) };
        let resource = fetching.under_way.remove(ticket.0 as usize);
        if self.user_options(shared).cookies
            && resource.given.cookies
            && response.values("set-cookie").next().is_some()
        {
            shared.note(&fetching, self.session.jar.store(response, &resource.address()));
        }
        if resource.given.cache_rules == Rules::Browser {
            self.session.cache.invalidate(&resource.method, &resource.target, response);
        }
        self.spans.count(&mut shared.figures.parts, |part| {
            part.cache_hits += u64::from(response.cache_hit == Some(true));
            part.cache_misses += u64::from(response.cache_hit == Some(false));
            part.not_modified += u64::from(response.status == 304);
        });
        let outcome = self.read(shared, &mut fetching, &resource, response, now).map_err(|mut problem| {
            if !resource.main {
                let path: String =
                    secrets::mask_server_url(resource.target.path_and_query()).chars().take(200).collect();
                problem = problem.in_step(&path);
            }
            problem.in_step(&shared.fetch_operation(&fetching).fetch.name)
        });
        let is_redirected = fetching.queue.front().is_some_and(|next| next.main);
        if resource.main && !is_redirected {
            self.spans.note_status(response.status);
            self.testify(shared, &fetching, response.status, outcome.as_ref().err());
        }
        self.fetching = Some(fetching);
        outcome.inspect_err(|problem| self.fail_request(shared, problem, resource.main))
    }

    /// Tells the witness, if there is one, of a step's final response.
    fn testify(&self, shared: &Shared, fetching: &Fetching, status: u16, problem: Option<&Problem>) {
        let Some(witness) = &shared.program.witness else { return };
        witness.responded(&self.session.rows, status, problem);
        let (remember, initial) =
            (&shared.fetch_operation(fetching).fetch.remember, &shared.program.script.initial);
        if problem.is_none() && !remember.is_empty() {
            let value = |index: &usize| self.session.get(*index).or(initial.get(*index).map(Into::into));
            witness.acknowledged(remember.iter().map(value).collect::<Option<Vec<_>>>().as_deref());
        }
    }

    fn read(
        &mut self,
        shared: &mut Shared,
        fetching: &mut Fetching,
        resource: &Resource,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        let (operation, user_options) = (shared.fetch_operation(fetching), self.user_options(shared));
        let (fetch, inspection) = (&operation.fetch, &operation.inspection);
        let follows = match resource.main {
            true => fetch.follow && !inspection.waits_for(response.status),
            false => fetch.follow || fetch.listed.is_none(),
        };
        if follows && let Some(next) = redirect(shared, resource, response, fetch.follow_with_get)? {
            if resource.main && inspection.searches_redirects() {
                fetching.redirects.push(Redirect::of(response, &resource.target));
            }
            if !resource.main && resource.is_cached(user_options.cache, fetch.page) {
                let content = Content::Redirect(Box::new((next.origin, next.target.clone())));
                shared
                    .note(fetching, self.session.cache.store(&resource.for_cache(), response, content, now));
            }
            return self.follow(shared, fetching, resource, next, now);
        }
        let redirects = std::mem::take(&mut fetching.redirects);
        let mut body = Body::of(response).at(resource.target.url().as_str());
        body.request = (resource.main && inspection.searches_request()).then(|| Box::new(resource.as_sent()));
        let outcome = self.read_final(shared, fetching, resource, &body, &redirects, now);
        shared.note(fetching, body.into_notices());
        outcome
    }

    /// Takes in a response that leads to no other in its place.
    fn read_final<'a>(
        &mut self,
        shared: &mut Shared,
        fetching: &mut Fetching,
        resource: &Resource,
        body: &Body<'a>,
        redirects: &'a [Redirect],
        now: Nanos,
    ) -> Result<(), Problem> {
        let (response, operation, user_options) =
            (body.response, shared.fetch_operation(fetching), self.user_options(shared));
        let (fetch, inspection) = (&operation.fetch, &operation.inspection);
        let mut outcome = Ok(());
        if resource.main {
            self.session.location = Some(resource.target.clone());
            let (took, goes_on) =
                (Duration::from_nanos(now - fetching.began), user_options.on_error == OnError::Continue);
            outcome = inspection.apply(body, redirects, took, goes_on, &mut self.scope(shared));
            if inspection.variables().next().is_some() {
                outcome = outcome.and(self.prepare_for_links(&resource.target, body));
            }
            if outcome.is_err() && (!goes_on || response.status >= 400) {
                return outcome;
            }
            let names = &shared.program.script.variables;
            let line =
                |index: usize| trace::value(&names[index], &self.session.get(index).unwrap_or_default());
            shared.tell(|| inspection.variables().map(line).collect());
        } else {
            refuse_error_status(response.status)?;
        }
        let assets = match response.status {
            304 if resource.revalidates() => {
                self.session.cache.renew(&resource.for_cache(), response, now).unwrap_or_default()
            }
            _ => shared.assets.find(resource.reading, &resource.target, body)?,
        };
        if matches!(response.status, 200 | 203 | 204) && resource.is_cached(user_options.cache, fetch.page) {
            let content = Content::Assets(assets.clone());
            shared.note(fetching, self.session.cache.store(&resource.for_cache(), response, content, now));
        }
        if !fetch.page {
            return outcome;
        }
        if resource.main {
            fetching.seen.insert(resource.target.clone());
            for listed in std::mem::take(&mut fetching.listed) {
                self.unless_fresh(shared, fetching, listed, now);
            }
        }
        outcome.and(self.ask_for(shared, fetching, resource, assets, now))
    }

    /// What was extracted from a page may be a link, which is read as that page would have it.
    fn prepare_for_links(&mut self, page: &Target, body: &Body) -> Result<(), Problem> {
        if let Some(encoding) = body.encoding() {
            self.session.link_encoding = body.response.may_be("html").then_some(encoding);
        }
        if let Some(base) = body.base()?.and_then(|base| page.join(&base)) {
            self.session.location = Some(base);
        }
        Ok(())
    }

    /// Queues the request that a redirect calls for, unless the user's cache has the answer.
    fn follow(
        &mut self,
        shared: &mut Shared,
        fetching: &mut Fetching,
        from: &Resource,
        mut next: Resource,
        now: Nanos,
    ) -> Result<(), Problem> {
        let operation = shared.fetch_operation(fetching);
        if !next.main {
            let cached = self.unless_fresh(shared, fetching, next, now);
            return cached.map_or(Ok(()), |assets| self.ask_for(shared, fetching, from, assets, now));
        }
        if operation.fetch.page
            || operation.inspection.is_particular()
            || !self.has_fresh(shared, &mut next, now)
        {
            fetching.queue.push_front(next);
        } else {
            self.spans.count(&mut shared.figures.parts, |part| part.assets_cached += 1);
            self.session.location = Some(next.target);
        }
        Ok(())
    }

    /// Queues the assets that are wanted and not asked for already.
    fn ask_for(
        &mut self,
        shared: &mut Shared,
        fetching: &mut Fetching,
        from: &Resource,
        assets: Arc<[Asset]>,
        now: Nanos,
    ) -> Result<(), Problem> {
        let (routine, of_css) =
            (&shared.program.routines[self.scenario], self.user_options(shared).assets.of_css);
        let mut lists = vec![(assets, from.reading == Reading::Css)];
        while let Some((list, is_sheet)) = lists.pop() {
            let only_sheets = is_sheet && of_css == CssAssets::Imports;
            let wanted = list.iter().filter(|asset| !only_sheets || asset.reading == Reading::Css);
            for asset in wanted {
                if routine.wants_asset(&asset.target)?
                    && fetching.seen.insert(asset.target.clone())
                    && let Some(route) = shared.route_or_skip(asset.target.clone())
                {
                    let reading = if of_css == CssAssets::None { Reading::Nothing } else { asset.reading };
                    let resource = Resource::get(route, reading, from.given.clone());
                    let cached = self.unless_fresh(shared, fetching, resource, now);
                    lists.extend(cached.map(|list| (list, reading == Reading::Css)));
                }
            }
            if fetching.seen.len() > MOST_ASSETS + 1 {
                fetching.queue.clear();
                return Err(Problem::check(format!("the page has more than {MOST_ASSETS} assets")));
            }
        }
        Ok(())
    }

    /// Queues an asset. If the user's cache has it fresh, returns instead what it led to.
    fn unless_fresh(
        &self,
        shared: &mut Shared,
        fetching: &mut Fetching,
        mut asset: Resource,
        now: Nanos,
    ) -> Option<Arc<[Asset]>> {
        while self.user_options(shared).cache != Caching::Bodies
            && asset.redirects < MOST_REDIRECTS
            && let Some(content) = self.fresh_copy(&mut asset, now)
        {
            self.spans.count(&mut shared.figures.parts, |part| part.assets_cached += 1);
            match content {
                Content::Assets(assets) => return Some(assets.clone()),
                Content::Redirect(route) => (asset.origin, asset.target) = (**route).clone(),
            }
            asset.redirects += 1;
        }
        fetching.queue.push_back(asset);
        None
    }
}

/// The request that a redirect calls for. `None` if the response is no redirect, or leads where load may not go.
fn redirect(
    shared: &mut Shared,
    from: &Resource,
    response: Response,
    with_get: bool,
) -> Result<Option<Resource>, Problem> {
    let problem = |words: String| Problem::new(ErrorKind::Redirect, words);
    let keeps_method = match response.status {
        307 if with_get && !["GET", "HEAD"].contains(&&from.method[..]) => return Ok(None),
        301..=303 | 307 | 308 if with_get => from.method == "HEAD",
        301 | 302 => from.method != "POST",
        303 => from.method == "HEAD",
        307 | 308 => true,
        _ => return Ok(None),
    };
    let Some(location) = response.values("location").next() else { return Ok(None) };
    let target = from.target.join(&link::of_header(location));
    let target = target.ok_or_else(|| {
        problem("a redirect leads to something that is not an http or https URL".to_owned())
    })?;
    if from.redirects == MOST_REDIRECTS {
        let target = secrets::mask_server_url(target.url().as_str());
        return Err(problem(format!("still being redirected after {MOST_REDIRECTS} redirects, to {target}")));
    }
    Ok(shared.route_or_skip(target).map(|route| {
        let next = Resource {
            main: from.main,
            redirects: from.redirects + 1,
            ..Resource::get(route, from.reading, from.given.clone())
        };
        if keeps_method {
            Resource { method: from.method.clone(), body: from.body.clone(), ..next }
        } else {
            next
        }
    }))
}
