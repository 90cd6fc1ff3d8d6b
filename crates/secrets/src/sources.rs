//! Registers the values that are certain to be secrets.

use url::{Position, Url};

use crate::appearance::{is_address, looks_random};
use crate::names::{is_secret_name, mask_url};
use crate::registry::{MASK, register_possible, secrets_mut};

/// Reads an environment variable for a plan, an experiment or another tool's file. Its value is a secret from now on.
pub fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok().inspect(|value| register(value, &format!("${{env.{name}}}")))
}

/// `value` is a secret, and `shown` is written in its place.
pub fn register(value: &str, shown: &str) {
    secrets_mut().register(value, shown);
    // A URL is written in its normal form, and without its credentials.
    let is_http = |url: &Url| ["http", "https"].contains(&url.scheme()) && value.contains("://");
    if let Some(url) = Url::parse(value).ok().filter(is_http) {
        let has_slash = value.trim_end().ends_with('/');
        let without_login =
            format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterQuery]);
        for form in [url.as_str(), &mask_url(url.as_str()), &without_login] {
            secrets_mut().register(if has_slash { form } else { form.trim_end_matches('/') }, shown);
        }
    }
    let parts = value.split(|c: char| c.is_whitespace() || r"/\?&=:@;,#".contains(c));
    parts
        .filter(|part| looks_random(part) && !is_address(part))
        .for_each(|part| register_possible(part, MASK));
}

/// A value that the user gave a name to. Its name or its appearance decides whether it is certain to be a secret.
pub fn register_named(name: &str, value: &str, shown: &str) {
    let is_certain = is_secret_name(name) || (looks_random(value) && !is_address(value));
    if is_certain { register(value, shown) } else { register_possible(value, shown) }
}
