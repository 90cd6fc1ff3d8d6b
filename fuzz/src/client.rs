//! Builds the requests and responses of the HTTP client.

use std::rc::Rc;

use plimsoll_client::{
    AssetFilter, CachePolicy, CapturedResponse, Fetch, FetchOptions, ParseAs, PendingRequest, Problem,
    RequestOptions,
};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{Caching, CssAssets, Origins};

pub const PAGE: &str = "https://www.a.test/shop/page";

struct AllAssets;

impl AssetFilter for AllAssets {
    fn wants(&self, _: &Target) -> Result<bool, Problem> {
        Ok(true)
    }
}

/// Only the origin of [`PAGE`].
pub fn origins() -> Origins {
    Origins { named: vec![PAGE.parse().unwrap()], allowed: Vec::new(), moved: Vec::new() }
}

/// A GET of a page, with cookies and a cache.
pub fn fetch(url: &str) -> Fetch<'static> {
    let options =
        RequestOptions { headers: Vec::new(), home: 0, cookies: true, cache_policy: CachePolicy::Browser };
    let mut main = PendingRequest::get((0, url.parse().unwrap()), ParseAs::Html, Rc::new(options));
    main.is_main = true;
    let options = FetchOptions {
        is_page: true,
        redirects_with_get: false,
        needs_full_response: false,
        stores_cookies: true,
        caching: Caching::Everything,
        css_assets: CssAssets::All,
        asset_filter: &AllAssets,
        max_parallel: u32::MAX,
    };
    Fetch::new(main, Vec::new(), options)
}

pub fn response<'h>(
    headers: impl IntoIterator<Item = (&'h [u8], &'h [u8])>,
    body: &[u8],
) -> CapturedResponse {
    let mut response = CapturedResponse::new(true);
    headers.into_iter().for_each(|(name, value)| response.add_header(name, value));
    response.add_body(body);
    response
}
