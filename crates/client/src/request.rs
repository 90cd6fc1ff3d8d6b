//! A request: as it waits in a fetch, and as it is passed to the caller to be sent.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use plimsoll_model::plan::Target;
use plimsoll_model::secrets;

use crate::Nanos;
use crate::assets::ParseAs;
use crate::cache::{CachePolicy, CacheRequest};
use crate::cookies::{Address, CookieJar};

/// A request to send. No header holds a line break, or gives the length of the body.
pub struct Request<'a> {
    /// The number of its virtual user, from 1.
    pub user: u64,
    /// The index of its origin: see [`Client::route`](crate::Client::route).
    pub origin: usize,
    pub method: &'a str,
    pub target: &'a Target,
    pub headers: Vec<(&'a str, &'a [u8])>,
    pub body: Option<&'a Arc<Vec<u8>>>,
    pub timeout: Option<Nanos>,
    /// When it should have been sent, if that is before now. Its latency counts from then.
    pub due: Option<Nanos>,
    /// It is part of a login, and is counted separately.
    pub once: bool,
    pub is_asset: bool,
    /// Whether the body of its response must be captured.
    pub needs_body: bool,
}

pub type Headers<'a> = Vec<(Cow<'a, str>, Cow<'a, str>)>;

/// What a request passes on to its redirects and assets.
pub struct RequestOptions<'a> {
    pub headers: Headers<'a>,
    /// The origin that the headers are meant for. Other origins get only those that cannot hold a credential.
    pub home: usize,
    /// Whether the user's cookies are sent.
    pub cookies: bool,
    pub cache_policy: CachePolicy,
}

/// A request that is queued or in flight.
pub struct PendingRequest<'a> {
    pub origin: usize,
    pub target: Target,
    pub method: Cow<'a, str>,
    pub body: Option<Arc<Vec<u8>>>,
    /// It is the first request of its fetch, or a redirect of that. The others are assets.
    pub is_main: bool,
    pub parse_as: ParseAs,
    pub due: Option<Nanos>,
    /// How many redirects led to it.
    pub(crate) redirects: u8,
    pub(crate) options: Rc<RequestOptions<'a>>,
    /// Headers that come from the user's cookies and cache.
    pub(crate) added_headers: Vec<(&'static str, Vec<u8>)>,
}

impl<'a> PendingRequest<'a> {
    /// A GET. It is an asset unless the caller sets `is_main`.
    pub fn get(
        (origin, target): (usize, Target),
        parse_as: ParseAs,
        options: Rc<RequestOptions<'a>>,
    ) -> Self {
        let (body, is_main, redirects, due, added_headers) = Default::default();
        Self {
            origin,
            target,
            method: "GET".into(),
            body,
            is_main,
            parse_as,
            due,
            redirects,
            options,
            added_headers,
        }
    }

    /// The value of a header that is sent only to the home origin.
    fn home_header(&self, wanted: &str) -> Option<&str> {
        let found = self.options.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted));
        found.filter(|_| self.origin == self.options.home).map(|(_, value)| &value[..])
    }

    pub(crate) fn cookie_address(&self) -> Address<'_> {
        Address::of(&self.target, self.home_header("host"))
    }

    /// Replaces the added headers by the cookies that it would be sent with now.
    pub(crate) fn set_cookies(&mut self, jar: &CookieJar) {
        let explicit = self.home_header("cookie");
        let cookies = match self.options.cookies && !jar.is_empty() {
            true => jar.header(&self.cookie_address(), explicit),
            false => explicit.filter(|explicit| !explicit.is_empty()).map(Vec::from),
        };
        self.added_headers = cookies.map(|cookies| ("Cookie", cookies)).into_iter().collect();
    }

    /// Whether the cache has made it conditional.
    pub(crate) fn revalidates(&self) -> bool {
        self.added_headers.iter().any(|(name, _)| name.starts_with("If-"))
    }

    /// The headers that are sent.
    pub fn headers(&self) -> Vec<(&str, &[u8])> {
        let is_first = self.is_main && self.redirects == 0;
        let is_sent = |name: &str| {
            let is = |other: &str| name.eq_ignore_ascii_case(other);
            let about_body = name.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("content-"));
            !is("cookie")
                && (self.body.is_some() || !is("transfer-encoding"))
                && (is_first || self.body.is_some() || !about_body)
                && (self.origin == self.options.home || (secrets::is_harmless_header(name) && !is("host")))
        };
        let explicit = self.options.headers.iter().filter(|(name, _)| is_sent(name));
        let added = self.added_headers.iter().map(|(name, value)| (*name, &value[..]));
        explicit.map(|(name, value)| (&name[..], value.as_bytes())).chain(added).collect()
    }

    pub(crate) fn for_cache(&self) -> CacheRequest<'_> {
        let (headers, policy) = (self.headers(), self.options.cache_policy);
        CacheRequest { target: &self.target, headers, parse_as: self.parse_as, policy }
    }
}
