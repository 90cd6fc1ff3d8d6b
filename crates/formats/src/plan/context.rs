//! What a plan may use from outside its file.

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::Visitors;
use plimsoll_model::plan::{Header, Target};

/// The largest plan that is read, in bytes.
pub const MAX_BYTES: u64 = 20_000_000;
/// The largest file that is sent as a body, in bytes.
pub const MAX_BODY_BYTES: u64 = 1_000_000_000;

/// Reads a file that a plan names, of at most this many bytes.
pub type Files<'a> = &'a dyn Fn(&str, u64) -> Result<Vec<u8>, Invalid>;

pub struct Context<'a> {
    pub environment: &'a dyn Fn(&str) -> Option<String>,
    pub files: Files<'a>,
    pub overrides: &'a Overrides,
}

/// Options from the command line, which override the plan.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    pub base: Option<Target>,
    pub headers: Vec<Header>,
    pub variables: Vec<(String, String)>,
    pub hosts: Vec<String>,
    pub visitors: Option<Visitors>,
    pub cookies: Option<bool>,
    /// Every `get` fetches a page with its assets.
    pub page: bool,
    /// A bare URL's redirects are followed.
    pub follow: bool,
}
