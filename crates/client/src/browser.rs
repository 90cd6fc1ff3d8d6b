//! What one virtual user keeps between requests.

use crate::Nanos;
use crate::cache::{Cache, Content};
use crate::cookies::CookieJar;
use crate::request::PendingRequest;

#[derive(Default)]
pub struct Browser {
    pub cookies: CookieJar,
    pub cache: Cache,
}

impl Browser {
    /// What the request would lead to, if the cache can answer it.
    pub(crate) fn fresh_content(&self, request: &mut PendingRequest, now: Nanos) -> Option<&Content> {
        if !self.cache.has(&request.target) {
            return None;
        }
        // The entry may vary by them.
        request.set_cookies(&self.cookies);
        self.cache.fresh(&request.for_cache(), now)
    }

    /// Adds the user's cookies and, if the request `may_revalidate`, the validators of a stale cache entry.
    pub(crate) fn prepare(&self, request: &mut PendingRequest, may_revalidate: bool) {
        request.set_cookies(&self.cookies);
        if may_revalidate
            && self.cache.has(&request.target)
            && let Some(entry) = self.cache.get(&request.for_cache())
        {
            request.added_headers.extend(entry.conditions.iter().cloned());
        }
    }
}
