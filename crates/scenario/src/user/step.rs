//! A request step in progress: its fetch, and the checks and extractions of its response.

use std::time::Duration;

use plimsoll_client::{
    Body, Event, Fetch, Nanos, ParseAs, PendingRequest, Problem, Redirected, Request, RequestId, Response,
};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::OnError;
use plimsoll_model::secrets;

use super::context::Context;
use super::data::UserData;
use crate::inspect::{Redirect, RequestText, Subject};
use crate::metrics::RequestCount;
use crate::program::RequestStep;
use crate::session::Session;
use crate::trace;

pub(super) struct ActiveStep<'p> {
    step: &'p RequestStep,
    fetch: Fetch<'p>,
    began: Nanos,
    /// The redirects that it has followed, if the step searches them.
    redirects: Vec<Redirect>,
}

/// A request of a step has failed.
pub(super) struct Failure {
    pub problem: Problem,
    /// A missing image fails its page, but a person would still continue to the next one.
    pub is_asset: bool,
}

impl<'p> ActiveStep<'p> {
    pub fn new(step: &'p RequestStep, fetch: Fetch<'p>, began: Nanos) -> Self {
        Self { step, fetch, began, redirects: Vec::new() }
    }

    pub fn start_next(&mut self, user: &mut UserData) -> Option<RequestId> {
        self.fetch.start_next(&user.session.browser).inspect(|_| user.spans.count(RequestCount::Sent))
    }

    pub fn is_waiting(&self) -> bool {
        self.fetch.has_requests_in_flight()
    }

    pub fn request(&self, id: RequestId, user: u64, once: bool, is_traced: bool) -> Request<'_> {
        let pending = self.fetch.request(id);
        Request {
            user,
            origin: pending.origin,
            method: &pending.method,
            target: &pending.target,
            headers: pending.headers(),
            body: pending.body.as_ref(),
            timeout: self.step.fetch.timeout.map(|timeout| timeout.as_nanos() as Nanos),
            due: pending.due,
            once,
            is_asset: !pending.is_main,
            needs_body: pending.parse_as != ParseAs::Nothing
                || (pending.is_main && (self.step.inspection.reads_body() || is_traced)),
        }
    }

    /// A request has ended without a response.
    pub fn on_failure(
        &mut self,
        context: &mut Context,
        user: &mut UserData,
        id: RequestId,
        problem: Problem,
    ) -> Failure {
        let is_main = self.fetch.fail(id).is_main;
        if is_main && user.options(context).on_error == OnError::Continue {
            self.step.inspection.set_defaults(&mut user.scope(context));
        }
        Failure { problem: problem.at(&self.step.fetch.name), is_asset: !is_main }
    }

    pub fn on_response(
        &mut self,
        context: &mut Context,
        user: &mut UserData,
        id: RequestId,
        response: Response,
        now: Nanos,
    ) -> Result<(), Failure> {
        let request = self.fetch.receive(&mut context.client, &mut user.session.browser, id, response);
        self.record_events(context, user);
        if let Some(is_hit) = response.cache_hit {
            user.spans.count(if is_hit { RequestCount::CacheHit } else { RequestCount::CacheMiss });
        }
        if response.status == 304 {
            user.spans.count(RequestCount::NotModified);
        }
        let outcome = self.read(context, user, &request, response, now).map_err(|mut problem| {
            if !request.is_main {
                let path = secrets::mask_server_url(request.target.path_and_query());
                problem = problem.at(&path.chars().take(200).collect::<String>());
            }
            problem.at(&self.step.fetch.name)
        });
        if request.is_main && !self.fetch.is_redirecting() {
            user.spans.set_status(response.status);
            self.notify_observer(context, &user.session, response.status, outcome.as_ref().err());
        }
        outcome.map_err(|problem| Failure { problem, is_asset: !request.is_main })
    }

    fn read(
        &mut self,
        context: &mut Context,
        user: &mut UserData,
        request: &PendingRequest<'p>,
        response: Response,
        now: Nanos,
    ) -> Result<(), Problem> {
        let RequestStep { fetch: written, inspection, .. } = self.step;
        let follows = match request.is_main {
            true => written.follow && !inspection.expects_status(response.status),
            false => written.follow || written.listed.is_none(),
        };
        if follows {
            let browser = &mut user.session.browser;
            let redirected = self.fetch.follow_redirect(&mut context.client, browser, request, response, now);
            self.record_events(context, user);
            if let Some(redirected) = redirected? {
                if request.is_main && inspection.searches_redirects() {
                    self.redirects.push(Redirect::of(response, &request.target));
                }
                if let Redirected::ToCache(target) = redirected {
                    user.session.location = Some(target);
                }
                return Ok(());
            }
        }
        let redirects = std::mem::take(&mut self.redirects);
        let mut subject = Subject::new(response, request.target.url().as_str());
        if request.is_main && inspection.searches_request() {
            subject.request = Some(Box::new(RequestText::of(request)));
        }
        let outcome = self.read_final(context, user, request, &subject, &redirects, now);
        self.record_events(context, user);
        subject
            .body
            .into_notices()
            .into_iter()
            .for_each(|notice| self.record(context, user, Event::Notice(notice)));
        outcome
    }

    /// Handles a response that is not followed as a redirect.
    fn read_final<'a>(
        &mut self,
        context: &mut Context,
        user: &mut UserData,
        request: &PendingRequest<'p>,
        subject: &Subject<'a>,
        redirects: &'a [Redirect],
        now: Nanos,
    ) -> Result<(), Problem> {
        let (inspection, status) = (&self.step.inspection, subject.body.response.status);
        let mut outcome = Ok(());
        if request.is_main {
            user.session.location = Some(request.target.clone());
            let took = Duration::from_nanos(now - self.began);
            let continues = user.options(context).on_error == OnError::Continue;
            outcome = inspection.apply(subject, redirects, took, continues, &mut user.scope(context));
            if inspection.variables().next().is_some() {
                outcome = outcome.and(set_link_base(&mut user.session, &request.target, &subject.body));
            }
            if outcome.is_err() && (!continues || status >= 400) {
                return outcome;
            }
            let names = &context.program.script.variables;
            let line =
                |index: usize| trace::value(&names[index], &user.session.get(index).unwrap_or_default());
            context.trace.add(|| inspection.variables().map(line));
        } else {
            Problem::check_status(status)?;
        }
        let (client, browser) = (&mut context.client, &mut user.session.browser);
        let assets = self.fetch.find_assets(client, browser, request, &subject.body, now)?;
        outcome.and(self.fetch.queue_assets(client, browser, request, assets, now))
    }

    fn record_events(&self, context: &mut Context, user: &mut UserData) {
        context.client.take_events().into_iter().for_each(|event| self.record(context, user, event));
    }

    fn record(&self, context: &mut Context, user: &mut UserData, event: Event) {
        match event {
            Event::ServedFromCache => user.spans.count(RequestCount::ServedFromCache),
            Event::Notice(notice) => {
                context.trace.add(|| [format!("  note: {}. {}", notice.text, notice.example)]);
                context.recorder.note(self.step.part, notice);
            }
            Event::Skipped(target) => {
                let url = || secrets::mask_server_url(target.url().as_str());
                context.trace.add(|| [format!("  skipped {}, which is not on a host that was named", url())]);
                context.recorder.skip(&target);
            }
        }
    }

    /// Reports the step's final response to the observer, if there is one.
    fn notify_observer(&self, context: &Context, session: &Session, status: u16, problem: Option<&Problem>) {
        let Some(observer) = &context.program.observer else { return };
        observer.responded(&session.rows, status, problem);
        let (remember, initial) = (&self.step.fetch.remember, &context.program.script.initial);
        if problem.is_none() && !remember.is_empty() {
            let value = |index: &usize| session.get(*index).or(initial.get(*index).map(Into::into));
            observer.acknowledged(remember.iter().map(value).collect::<Option<Vec<_>>>().as_deref());
        }
    }
}

/// A value that is extracted from a page may be a link, which must be resolved and encoded as on that page.
fn set_link_base(session: &mut Session, page: &Target, body: &Body) -> Result<(), Problem> {
    if let Some(encoding) = body.encoding() {
        session.link_encoding = body.response.may_have_type("html").then_some(encoding);
    }
    if let Some(base) = body.base()?.and_then(|base| page.join(&base)) {
        session.location = Some(base);
    }
    Ok(())
}
