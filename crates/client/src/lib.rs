//! What an HTTP client does above the protocol, with no sockets and no clock.
//!
//! A [`Fetch`] is one request with all that it leads to: its redirects, and the assets of a page. It uses the cookies
//! and cache in a virtual user's [`Browser`], and the [`Client`] that a thread's users share. The caller sends each
//! [`Request`], and passes in each [`Response`]. [`Body`] decodes one on demand.

mod assets;
mod body;
mod browser;
mod cache;
mod client;
mod cookies;
mod date;
mod fetch;
pub mod html;
pub mod link;
mod problem;
mod redirect;
mod request;
mod response;

pub use assets::ParseAs;
pub use body::Body;
pub use browser::Browser;
pub use cache::{Cache, CachePolicy};
pub use client::{Client, Event};
pub use cookies::CookieJar;
pub use fetch::{AssetFilter, Fetch, FetchOptions, Redirected, RequestId};
pub use problem::{Notice, Problem};
pub use request::{Headers, PendingRequest, Request, RequestOptions};
pub use response::{CapturedResponse, MAX_BODY_BYTES, Response, header_text};

/// Nanoseconds since the load began.
pub type Nanos = u64;
