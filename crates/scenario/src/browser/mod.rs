//! What a browser keeps between requests.

mod cache;
mod cookies;
mod date;
mod set_cookie;

pub(crate) use cache::{Cache, CacheRequest, Content, Rules};
pub(crate) use cookies::{Address, Jar};
