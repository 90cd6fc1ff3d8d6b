//! One request, with the redirects that follow it and, for a page, its assets.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{Caching, CssAssets};
use slab::Slab;

use crate::Nanos;
use crate::assets::{Asset, MAX_ASSETS, ParseAs};
use crate::body::Body;
use crate::browser::Browser;
use crate::cache::{CachePolicy, Content};
use crate::client::{Client, Event};
use crate::problem::Problem;
use crate::redirect::{self, MAX_REDIRECTS};
use crate::request::PendingRequest;
use crate::response::Response;

/// Identifies a request of one fetch while it is in flight.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct RequestId(u32);

/// Chooses among the assets that a page links to.
pub trait AssetFilter {
    fn wants(&self, asset: &Target) -> Result<bool, Problem>;
}

#[derive(Clone, Copy)]
pub struct FetchOptions<'a> {
    /// Whether the assets of the response are fetched too.
    pub is_page: bool,
    /// Redirects are followed with GET whatever their status, as JMeter does.
    pub redirects_with_get: bool,
    /// The caller reads the main response, so a 304 or a cached one will not do.
    pub needs_full_response: bool,
    pub stores_cookies: bool,
    pub caching: Caching,
    pub css_assets: CssAssets,
    pub asset_filter: &'a dyn AssetFilter,
    /// How many requests may be in flight to one origin.
    pub max_parallel: u32,
}

/// What became of a redirect that was followed.
pub enum Redirected {
    Followed,
    /// The main request led to this URL, which is fresh in the user's cache.
    ToCache(Target),
}

/// The caller sends each request of [`Fetch::start_next`], and ends it with [`Fetch::receive`] or [`Fetch::fail`]. A
/// response then goes to [`Fetch::follow_redirect`], or to [`Fetch::find_assets`] and [`Fetch::queue_assets`].
pub struct Fetch<'a> {
    options: FetchOptions<'a>,
    queue: VecDeque<PendingRequest<'a>>,
    in_flight: Slab<PendingRequest<'a>>,
    /// Assets that the caller has listed. They wait for the page.
    listed: Vec<PendingRequest<'a>>,
    /// The URLs that have been requested.
    seen: HashSet<Target>,
}

impl<'a> Fetch<'a> {
    pub fn new(main: PendingRequest<'a>, listed: Vec<PendingRequest<'a>>, options: FetchOptions<'a>) -> Self {
        let (queue, in_flight) = (VecDeque::from([main]), Slab::with_capacity(1));
        Self { options, queue, in_flight, listed, seen: HashSet::new() }
    }

    /// Whether the cache makes a new fetch unnecessary.
    pub fn is_cached(&mut self, browser: &Browser, now: Nanos) -> bool {
        self.options.can_skip(&mut self.queue[0], browser, now)
    }

    /// Starts the first queued request whose origin has room for it.
    pub fn start_next(&mut self, browser: &Browser) -> Option<RequestId> {
        let mut request = self.queue.remove(self.first_with_room()?)?;
        // JMeter revalidates whatever the method, and whatever is needed of the response.
        let may_revalidate = request.options.cache_policy != CachePolicy::Browser
            || (self.options.caches(&request) && !(request.is_main && self.options.needs_full_response));
        browser.prepare(&mut request, may_revalidate);
        Some(RequestId(self.in_flight.insert(request) as u32))
    }

    fn first_with_room(&self) -> Option<usize> {
        let (limit, mut full) = (self.options.max_parallel as usize, Vec::new());
        self.queue.iter().position(|&PendingRequest { origin, .. }| {
            let in_flight = || self.in_flight.iter().filter(|(_, other)| other.origin == origin).count();
            if self.in_flight.len() >= limit && !full.contains(&origin) && in_flight() >= limit {
                full.push(origin);
            }
            !full.contains(&origin)
        })
    }

    pub fn request(&self, id: RequestId) -> &PendingRequest<'a> {
        &self.in_flight[id.0 as usize]
    }

    pub fn has_requests_in_flight(&self) -> bool {
        !self.in_flight.is_empty()
    }

    /// Whether a redirect of the main request is waiting to be sent.
    pub fn is_redirecting(&self) -> bool {
        self.queue.front().is_some_and(|next| next.is_main)
    }

    /// Ends a request that got no response.
    pub fn fail(&mut self, id: RequestId) -> PendingRequest<'a> {
        self.in_flight.remove(id.0 as usize)
    }

    /// Ends a request, stores the cookies of its response, and drops the cache entries that it invalidates.
    pub fn receive(
        &mut self,
        client: &mut Client,
        browser: &mut Browser,
        id: RequestId,
        response: Response,
    ) -> PendingRequest<'a> {
        let request = self.in_flight.remove(id.0 as usize);
        let stores_cookies = self.options.stores_cookies && request.options.cookies;
        if stores_cookies && response.values("set-cookie").next().is_some() {
            client.notify(browser.cookies.store(response, &request.cookie_address()));
        }
        if request.options.cache_policy == CachePolicy::Browser {
            browser.cache.invalidate(&request.method, &request.target, response);
        }
        request
    }

    /// Queues the request that a redirect leads to, unless the cache can answer it. `None` if the response is final.
    pub fn follow_redirect(
        &mut self,
        client: &mut Client,
        browser: &mut Browser,
        from: &PendingRequest<'a>,
        response: Response,
        now: Nanos,
    ) -> Result<Option<Redirected>, Problem> {
        let options = self.options;
        let Some(mut next) = redirect::next_request(client, from, response, options.redirects_with_get)?
        else {
            return Ok(None);
        };
        if !from.is_main {
            if options.caches(from) {
                let content = Content::Redirect(Box::new((next.origin, next.target.clone())));
                client.notify(browser.cache.store(&from.for_cache(), response, content, now));
            }
            if let Some(assets) = self.queue_unless_cached(client, browser, next, now) {
                self.queue_linked(client, browser, from, assets, now)?;
            }
        } else if options.is_page || options.needs_full_response || !options.can_skip(&mut next, browser, now)
        {
            self.queue.push_front(next);
        } else {
            client.events.push(Event::ServedFromCache);
            return Ok(Some(Redirected::ToCache(next.target)));
        }
        Ok(Some(Redirected::Followed))
    }

    /// The assets that a final response links to. The response is also stored in the cache.
    pub fn find_assets(
        &self,
        client: &mut Client,
        browser: &mut Browser,
        request: &PendingRequest,
        body: &Body,
        now: Nanos,
    ) -> Result<Arc<[Asset]>, Problem> {
        let response = body.response;
        let assets = match response.status {
            304 if request.revalidates() => {
                browser.cache.renew(&request.for_cache(), response, now).unwrap_or_else(|| Arc::from([]))
            }
            _ => client.assets.find(request.parse_as, &request.target, body)?,
        };
        if matches!(response.status, 200 | 203 | 204) && self.options.caches(request) {
            let content = Content::Assets(assets.clone());
            client.notify(browser.cache.store(&request.for_cache(), response, content, now));
        }
        Ok(assets)
    }

    /// For a page, queues these assets of a response, and after the main response the listed ones too.
    pub fn queue_assets(
        &mut self,
        client: &mut Client,
        browser: &Browser,
        from: &PendingRequest<'a>,
        assets: Arc<[Asset]>,
        now: Nanos,
    ) -> Result<(), Problem> {
        if !self.options.is_page {
            return Ok(());
        }
        if from.is_main {
            self.seen.insert(from.target.clone());
            for listed in std::mem::take(&mut self.listed) {
                self.queue_unless_cached(client, browser, listed, now);
            }
        }
        self.queue_linked(client, browser, from, assets, now)
    }

    /// Queues the assets that are wanted and not requested yet, and those that cached style sheets among them link to.
    fn queue_linked(
        &mut self,
        client: &mut Client,
        browser: &Browser,
        from: &PendingRequest<'a>,
        assets: Arc<[Asset]>,
        now: Nanos,
    ) -> Result<(), Problem> {
        let FetchOptions { css_assets, asset_filter, .. } = self.options;
        let mut lists = vec![(assets, from.parse_as == ParseAs::Css)];
        while let Some((list, is_sheet)) = lists.pop() {
            let only_sheets = is_sheet && css_assets == CssAssets::Imports;
            for asset in list.iter().filter(|asset| !only_sheets || asset.parse_as == ParseAs::Css) {
                if asset_filter.wants(&asset.target)?
                    && self.seen.insert(asset.target.clone())
                    && let Some(route) = client.route_or_skip(asset.target.clone())
                {
                    let parse_as =
                        if css_assets == CssAssets::None { ParseAs::Nothing } else { asset.parse_as };
                    let request = PendingRequest::get(route, parse_as, from.options.clone());
                    let cached = self.queue_unless_cached(client, browser, request, now);
                    lists.extend(cached.map(|list| (list, parse_as == ParseAs::Css)));
                }
            }
            if self.seen.len() > MAX_ASSETS + 1 {
                self.queue.clear();
                return Err(Problem::check(format!("the page has more than {MAX_ASSETS} assets")));
            }
        }
        Ok(())
    }

    /// Queues an asset. If it is fresh in the cache, returns instead the assets that it links to.
    fn queue_unless_cached(
        &mut self,
        client: &mut Client,
        browser: &Browser,
        mut asset: PendingRequest<'a>,
        now: Nanos,
    ) -> Option<Arc<[Asset]>> {
        while self.options.caching != Caching::Bodies
            && asset.redirects < MAX_REDIRECTS
            && let Some(content) = browser.fresh_content(&mut asset, now)
        {
            client.events.push(Event::ServedFromCache);
            match content {
                Content::Assets(assets) => return Some(assets.clone()),
                Content::Redirect(route) => (asset.origin, asset.target) = (**route).clone(),
            }
            asset.redirects += 1;
        }
        self.queue.push_back(asset);
        None
    }
}

impl FetchOptions<'_> {
    /// Whether the response to this request belongs in the cache.
    fn caches(&self, request: &PendingRequest) -> bool {
        request.method == "GET"
            && self.caching != Caching::Nothing
            && (self.caching != Caching::Assets || self.is_page)
    }

    /// Whether the cache can answer a main request.
    fn can_skip(&self, main: &mut PendingRequest, browser: &Browser, now: Nanos) -> bool {
        self.caching == Caching::Everything
            && main.method == "GET"
            && matches!(browser.fresh_content(main, now), Some(Content::Assets(_)))
    }
}
