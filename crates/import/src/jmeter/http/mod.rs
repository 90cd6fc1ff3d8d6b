//! An HTTP sampler, with all that its scope adds to it, as a request step.

mod assertions;
mod body;
mod browser;
mod extractors;
mod headers;
mod request;
mod search;
mod url;

pub(crate) use browser::{Browser, clears_cookies};
pub(crate) use request::request;
