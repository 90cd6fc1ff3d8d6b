//! Cookies, by RFC 6265.

mod address;
mod cookie;
mod jar;

pub(crate) use address::Address;
pub(crate) use cookie::name_and_value;
pub use jar::CookieJar;
