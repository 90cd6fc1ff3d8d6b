//! One step's requests: the first, the redirects that follow it, and a page's assets.

use std::collections::{HashSet, VecDeque};
use std::rc::Rc;
use std::sync::Arc;

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::Caching;
use plimsoll_model::secrets;
use slab::Slab;

use super::{Next, Shared, Ticket, VirtualUser};
use crate::browser::{Address, CacheRequest, Content, Jar, Rules};
use crate::content::Sent;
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
    /// Whether the user's cookies go with them.
    pub cookies: bool,
    pub cache_rules: Rules,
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
    /// Headers that come from the user's cookies and cache.
    pub extra: Vec<(&'static str, Vec<u8>)>,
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

    /// The value that the step gives to a header that is only for its own origin.
    fn given_at_home(&self, wanted: &str) -> Option<&str> {
        let found = self.given.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.filter(|_| self.origin == self.given.home).map(|(_, value)| &value[..])
    }

    pub fn address(&self) -> Address<'_> {
        Address::of(&self.target, self.given_at_home("host"))
    }

    /// Replaces the extra headers by the cookies that it would be sent with now.
    fn take_cookies(&mut self, jar: &Jar) {
        let gave = self.given_at_home("cookie");
        let cookies = match self.given.cookies && !jar.is_empty() {
            true => jar.header(&self.address(), gave),
            false => gave.filter(|gave| !gave.is_empty()).map(Vec::from),
        };
        self.extra = cookies.map(|cookies| ("Cookie", cookies)).into_iter().collect();
    }

    /// Whether the user's cache asks with it if a copy is still good.
    pub fn revalidates(&self) -> bool {
        self.extra.iter().any(|(name, _)| name.starts_with("If-"))
    }

    fn headers(&self) -> Vec<(&str, &[u8])> {
        let is_first = self.main && self.redirects == 0;
        let travels = |name: &str| {
            let is = |other: &str| name.eq_ignore_ascii_case(other);
            let about_body = name.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("content-"));
            !is("cookie")
                && (self.body.is_some() || !is("transfer-encoding"))
                && (is_first || self.body.is_some() || !about_body)
                && (self.origin == self.given.home || (secrets::is_harmless_header(name) && !is("host")))
        };
        let given = self.given.headers.iter().filter(|(name, _)| travels(name));
        let extra = self.extra.iter().map(|(name, value)| (*name, &value[..]));
        given.map(|(name, value)| (&name[..], value.as_bytes())).chain(extra).collect()
    }

    pub fn for_cache(&self) -> CacheRequest<'_> {
        CacheRequest {
            target: &self.target,
            headers: self.headers(),
            reading: self.reading,
            rules: self.given.cache_rules,
        }
    }

    /// For a step that searches its own request.
    pub fn as_sent(&self) -> Sent {
        let lines = self.headers().into_iter().filter(|(_, value)| !value.is_empty());
        let headers = lines.map(|(name, value)| format!("{name}: {}\n", String::from_utf8_lossy(value)));
        let body = String::from_utf8_lossy(self.body.as_deref().map_or(&[], Vec::as_slice));
        Sent { text: format!("{} {}\n\n{body}", self.method, self.target.url()), headers: headers.collect() }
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

impl VirtualUser {
    /// Returns the user's next move, if that is not to go on with the step.
    pub(super) fn begin_fetching(
        &mut self,
        shared: &mut Shared,
        operation: &FetchOperation,
        now: Nanos,
    ) -> Option<Next> {
        shared.tell(|| vec![format!("step {}", operation.fetch.name)]);
        let due = self.due(now);
        let mut filled = self.fill_in(shared, operation, due, now);
        self.session.last_failed = false;
        if filled.as_mut().is_ok_and(|fetching| self.has_fresh(shared, &mut fetching.queue[0], now)) {
            shared.tell(|| vec!["  not sent: the user's cache has it".to_owned()]);
            self.spans.count(&mut shared.figures.parts, |part| part.assets_cached += 1);
            self.spans.leave_out(PAUSE_AFTER_CACHED_STEP);
            return Some(Next::Think(PAUSE_AFTER_CACHED_STEP));
        }
        self.late = self.late.filter(|_| self.in_once);
        self.spans.open(&mut shared.figures, operation.part, due, now >= shared.warmup_ends);
        match filled.map_err(|problem| problem.in_step(&operation.fetch.name)) {
            Ok(fetching) => {
                self.fetching = Some(Box::new(fetching));
                None
            }
            Err(problem) => {
                self.fail_step(shared, &problem);
                self.spans.close(&mut shared.figures, now, shared.warmup_ends);
                Some(Next::Refuse { problem, once: self.in_once })
            }
        }
    }

    /// Whether a step's own request need not be sent.
    pub(super) fn has_fresh(&self, shared: &Shared, main: &mut Resource, now: Nanos) -> bool {
        self.user_options(shared).cache == Caching::Everything
            && main.method == "GET"
            && matches!(self.fresh_copy(main, now), Some(Content::Assets(_)))
    }

    pub(super) fn fresh_copy(&self, resource: &mut Resource, now: Nanos) -> Option<&Content> {
        if !self.session.cache.has(&resource.target) {
            return None;
        }
        // The copy may vary by them.
        resource.take_cookies(&self.session.jar);
        self.session.cache.fresh(&resource.for_cache(), now)
    }

    /// The next move of the step under way. `None` when there is no such step, or it has just ended.
    pub(super) fn continue_fetching(&mut self, shared: &mut Shared, now: Nanos) -> Option<Next> {
        let (caching, width) =
            (self.user_options(shared).cache, shared.program.routines[self.scenario].width);
        let fetching = self.fetching.as_mut()?;
        let Some(mut resource) =
            fetching.first_with_room(width as usize).and_then(|index| fetching.queue.remove(index))
        else {
            if !fetching.under_way.is_empty() {
                return Some(Next::Wait);
            }
            self.fetching = None;
            self.spans.close(&mut shared.figures, now, shared.warmup_ends);
            return None;
        };
        resource.take_cookies(&self.session.jar);
        let operation = shared.fetch_operation(fetching);
        // JMeter asks whatever the method, and whatever the step needs of the response.
        let may_ask = resource.given.cache_rules != Rules::Browser
            || (resource.is_cached(caching, operation.fetch.page)
                && !(resource.main && operation.inspection.is_particular()));
        if may_ask
            && self.session.cache.has(&resource.target)
            && let Some(held) = self.session.cache.get(&resource.for_cache())
        {
            resource.extra.extend(held.conditions.iter().cloned());
        }
        self.spans.count(&mut shared.figures.parts, |part| part.requests += 1);
        Some(Next::Send(Ticket(fetching.under_way.insert(resource) as u32)))
    }

    pub(super) fn request<'a>(&'a self, shared: &Shared, ticket: Ticket) -> Request<'a> {
        let fetching = self.fetching.as_ref().expect("a ticket is for a step under way");
        let (resource, operation) =
            (&fetching.under_way[ticket.0 as usize], shared.fetch_operation(fetching));
        Request {
            user: self.number,
            origin: resource.origin,
            method: &resource.method,
            target: &resource.target,
            headers: resource.headers(),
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
