//! One step's requests: the first, the redirects that follow it, and a page's assets.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::Caching;
use plimsoll_model::secrets;
use slab::Slab;

use super::{Next, Shared, Ticket, Visitor};
use crate::content::assets::Reading;
use crate::inspect::Redirect;
use crate::program::{FetchOperation, Operation};
use crate::{Nanos, Request};

/// So that a user whose cache holds all that it wants does not spin.
const PAUSE_AFTER_CACHED_STEP: Nanos = 1_000_000;

pub(super) struct Fetching {
    /// The index of its operation.
    pub operation: usize,
    pub began: Nanos,
    pub queue: VecDeque<Resource>,
    pub under_way: Slab<Resource>,
    /// The assets that the step lists, until the page has come.
    pub listed: Vec<Resource>,
    /// The redirects that it has followed, if the step searches them.
    pub redirects: Vec<Redirect>,
    /// The assets that have been asked for.
    pub seen: HashSet<Target>,
}

/// The headers that a step gives.
pub(super) struct Given {
    pub headers: Vec<(String, String)>,
    /// The origin that they are meant for. Others get only the harmless ones.
    pub home: usize,
}

pub(super) struct Resource {
    pub origin: usize,
    pub target: Target,
    pub method: String,
    pub body: Option<Arc<Vec<u8>>>,
    /// It is the step's own request, or one that a redirect of that led to.
    pub main: bool,
    pub reading: Reading,
    pub redirects: u8,
    pub due: Option<Nanos>,
    pub given: Rc<Given>,
    /// Headers that are this request's alone.
    pub extra: Vec<(&'static str, String)>,
}

impl Resource {
    pub fn get((origin, target): (usize, Target), reading: Reading, given: Rc<Given>) -> Self {
        let (body, main, redirects, due, extra) = Default::default();
        Self { origin, target, method: "GET".to_owned(), body, main, reading, redirects, due, given, extra }
    }

    /// Whether a user's cache takes an interest in it.
    pub fn is_cached(&self, caching: Caching, of_page: bool) -> bool {
        self.method == "GET" && caching != Caching::Nothing && (caching != Caching::Assets || of_page)
    }
}

impl Fetching {
    /// The first in the queue whose origin has fewer than `width` requests under way.
    fn first_with_room(&self, width: usize) -> Option<usize> {
        let mut full = Vec::new();
        self.queue.iter().position(|&Resource { origin, .. }| {
            let under_way = || self.under_way.iter().filter(|(_, other)| other.origin == origin).count();
            if self.under_way.len() >= width && !full.contains(&origin) && under_way() >= width {
                full.push(origin);
            }
            !full.contains(&origin)
        })
    }
}

impl<'p> Shared<'p> {
    pub(super) fn fetch_operation(&self, fetching: &Fetching) -> &'p FetchOperation {
        match &self.program.operations[fetching.operation] {
            Operation::Fetch(operation) => operation,
            _ => unreachable!("a fetching is made by a fetch"),
        }
    }
}

impl Visitor {
    /// Returns the user's next move, if that is not to go on with the step.
    pub(super) fn begin_fetching(
        &mut self,
        shared: &mut Shared,
        operation: &FetchOperation,
        now: Nanos,
    ) -> Option<Next> {
        shared.tell(|| vec![format!("step {}", operation.fetch.name)]);
        let due = self.due(now);
        let filled = self.fill_in(shared, operation, due, now);
        self.session.last_failed = false;
        if filled.as_ref().is_ok_and(|fetching| self.has_fresh(shared, &fetching.queue[0], now)) {
            shared.tell(|| vec!["  not sent: the user's cache has it".to_owned()]);
            self.spans.count(&mut shared.figures.parts, |part| part.assets_cached += 1);
            self.spans.leave_out(PAUSE_AFTER_CACHED_STEP);
            return Some(Next::Think(PAUSE_AFTER_CACHED_STEP));
        }
        self.late = self.late.filter(|_| self.in_once);
        self.spans.open(&mut shared.figures.parts, operation.part, due, now >= shared.warmup_ends);
        match filled.map_err(|problem| problem.in_step(&operation.fetch.name)) {
            Ok(fetching) => {
                self.fetching = Some(Box::new(fetching));
                None
            }
            Err(problem) => {
                self.fail_step(shared, &problem);
                self.spans.close(&mut shared.figures.parts, now, shared.warmup_ends);
                Some(Next::Refuse { problem, once: self.in_once })
            }
        }
    }

    fn has_fresh(&self, shared: &Shared, main: &Resource, now: Nanos) -> bool {
        self.habits(shared).cache == Caching::Everything
            && main.method == "GET"
            && self.session.cache.get(&main.target).is_some_and(|held| held.fresh_until > now)
    }

    /// The next move of the step under way. `None` when there is no such step, or it has just ended.
    pub(super) fn continue_fetching(&mut self, shared: &mut Shared, now: Nanos) -> Option<Next> {
        let (caching, width) = (self.habits(shared).cache, shared.program.routines[self.scenario].width);
        let fetching = self.fetching.as_mut()?;
        let Some(mut resource) =
            fetching.first_with_room(width as usize).and_then(|index| fetching.queue.remove(index))
        else {
            if !fetching.under_way.is_empty() {
                return Some(Next::Wait);
            }
            self.fetching = None;
            self.spans.close(&mut shared.figures.parts, now, shared.warmup_ends);
            return None;
        };
        let Given { headers, home } = &*resource.given;
        let gave = headers.iter().find(|(name, _)| name.eq_ignore_ascii_case("cookie"));
        let gave = gave.filter(|_| resource.origin == *home).map(|(_, value)| value.as_str());
        let operation = shared.fetch_operation(fetching);
        let cookies = match operation.fetch.cookies {
            true => self.session.jar.header(&resource.target, gave),
            false => gave.map(str::to_owned),
        };
        resource.extra.extend(cookies.map(|cookies| ("Cookie", cookies)));
        if resource.is_cached(caching, operation.fetch.page)
            && !(resource.main && operation.inspection.is_particular())
        {
            let question = self.session.cache.get(&resource.target).and_then(|held| held.question.as_ref());
            resource.extra.extend(question.map(|(name, value)| (*name, value.to_string())));
        }
        self.spans.count(&mut shared.figures.parts, |part| part.requests += 1);
        Some(Next::Send(Ticket(fetching.under_way.insert(resource) as u32)))
    }

    pub(super) fn request<'a>(&'a self, shared: &Shared, ticket: Ticket) -> Request<'a> {
        let fetching = self.fetching.as_ref().expect("a ticket is for a step under way");
        let (resource, operation) =
            (&fetching.under_way[ticket.0 as usize], shared.fetch_operation(fetching));
        let is_first = resource.main && resource.redirects == 0;
        let travels = |name: &str| {
            let is = |other: &str| name.eq_ignore_ascii_case(other);
            let about_body = name.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("content-"));
            !is("cookie")
                && !resource.extra.iter().any(|(extra, _)| is(extra))
                && (is_first || resource.body.is_some() || !about_body)
                && (resource.origin == resource.given.home
                    || (secrets::is_harmless_header(name) && !is("host")))
        };
        let given = resource
            .given
            .headers
            .iter()
            .filter(|(name, _)| travels(name))
            .map(|(name, value)| (&name[..], &value[..]));
        Request {
            user: self.number,
            origin: resource.origin,
            method: &resource.method,
            target: &resource.target,
            headers: given.chain(resource.extra.iter().map(|(name, value)| (*name, &value[..]))).collect(),
            body: resource.body.as_ref(),
            timeout: operation.fetch.timeout.map(|timeout| timeout.as_nanos() as Nanos),
            due: resource.due,
            once: self.in_once,
            is_asset: !resource.main,
            needs_body: resource.reading != Reading::Nothing
                || (resource.main && (operation.inspection.reads_body() || shared.trace.is_some())),
        }
    }
}
