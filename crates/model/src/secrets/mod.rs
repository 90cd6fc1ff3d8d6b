//! Keeps secrets out of all that plimsoll prints or saves.
//!
//! A secret is known first by where it came from. Whatever reads one hands it to a `keep` function, with the text to
//! show in its place, and every output passes through [`mask`] or [`masked`]. There is one list for the process, so
//! that no output can be given the wrong one. What has no known origin is masked by its [name](names).

mod encodings;
mod names;
mod plan;
mod values;

use std::borrow::Cow;
use std::sync::{LazyLock, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub use names::{
    is_harmless_header, is_password_name, is_secret_name, mask_fields, mask_header, mask_line,
    mask_server_url, mask_url,
};
pub use plan::{keep_fields, keep_header, keep_plan};
use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use values::{SHORTEST, is_address, looks_random};
use values::{Secrets, Writer};

use crate::result::SavedResult;

/// What stands in place of a secret that has no template.
pub const MASK: &str = "***";

static SECRETS: LazyLock<RwLock<Secrets>> = LazyLock::new(RwLock::default);

fn secrets() -> RwLockReadGuard<'static, Secrets> {
    SECRETS.read().unwrap_or_else(PoisonError::into_inner)
}

fn secrets_mut() -> RwLockWriteGuard<'static, Secrets> {
    SECRETS.write().unwrap_or_else(PoisonError::into_inner)
}

/// Reads an environment variable for a plan, an experiment or another tool's file. Its value is a secret from now on.
pub fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok().inspect(|value| keep(value, &format!("${{env.{name}}}")))
}

/// `value` is a secret, and `shown` is written in its place.
pub fn keep(value: &str, shown: &str) {
    secrets_mut().keep(value, shown);
    // A URL is written in its normal form, and without its credentials.
    if let Ok(target) = value.parse::<crate::plan::Target>() {
        let has_slash = value.trim_end().ends_with('/');
        let without_login = target.origin() + target.path_and_query();
        for form in [target.url().as_str(), &target.to_string(), &without_login] {
            secrets_mut().keep(if has_slash { form } else { form.trim_end_matches('/') }, shown);
        }
    }
    let parts = value.split(|c: char| c.is_whitespace() || r"/\?&=:@;,#".contains(c));
    parts.filter(|part| looks_random(part) && !is_address(part)).for_each(|part| keep_possible(part, MASK));
}

/// `value` came by a way that carries secrets and ordinary values alike, such as a header or a data file.
pub fn keep_possible(value: &str, shown: &str) {
    secrets_mut().keep_possible(value, shown);
}

/// A value that the user gave a name to. The name or the look of it tells whether it is sure to be a secret.
pub fn keep_named(name: &str, value: &str, shown: &str) {
    let is_sure = is_secret_name(name) || (looks_random(value) && !is_address(value));
    if is_sure { keep(value, shown) } else { keep_possible(value, shown) }
}

/// `value` was filled in between these texts. If it is a secret that is too short or too ordinary to be searched
/// for alone, it is found by what stands beside it.
pub fn keep_between(before: &str, value: &str, after: &str) {
    secrets_mut().keep_between(before, value, after);
}

/// `name` tells things apart and holds no secret, so it is shown whole even if a secret has the same letters.
pub fn allow(name: &str) {
    secrets_mut().allow(name);
}

/// Text that plimsoll wrote, without the secrets in it.
pub fn mask(text: &str) -> Cow<'_, str> {
    secrets().mask(text, Writer::Plimsoll)
}

/// A request, a response or a part of one, without the secrets in it. None of its words are plimsoll's, so values
/// that look like ordinary words are masked too.
pub fn mask_traffic(text: &str) -> Cow<'_, str> {
    secrets().mask(text, Writer::Other)
}

/// A result with [`mask`] applied to each text in it. Every form of a result is made from this copy, because
/// escaping, wrapping or shortening would hide a secret from a later search.
pub fn masked<T: Clone + Serialize + DeserializeOwned>(result: &T) -> serde_json::Result<Cow<'_, T>> {
    if secrets().is_empty() {
        return Ok(Cow::Borrowed(result));
    }
    let json = serde_json::to_string(result)?;
    let masked = mask_json(&json, &secrets());
    if masked == json { Ok(Cow::Borrowed(result)) } else { serde_json::from_str(&masked).map(Cow::Owned) }
}

fn mask_json<'a>(json: &'a str, secrets: &Secrets) -> Cow<'a, str> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    // The format's own keys and words, such as `"kind": "capacity"`, stay what they are whatever a secret is.
    static SCHEMA: LazyLock<String> =
        LazyLock::new(|| schemars::schema_for!(SavedResult).as_value().to_string());
    STRING.replace_all(json, |found: &Captures| {
        let (quoted, is_histogram) = (&found[0], found[0].starts_with("\"HISTF"));
        let text: String = serde_json::from_str(quoted).unwrap_or_default();
        match (!is_histogram).then(|| secrets.mask(&text, Writer::Plimsoll)) {
            Some(Cow::Owned(masked)) if !SCHEMA.contains(quoted) => {
                serde_json::Value::from(masked).to_string()
            }
            _ => quoted.to_owned(),
        }
    })
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_results_numbers_keys_and_own_words_are_never_masked() {
        let mut secrets = Secrets::default();
        for value in ["worker-pool", "ok_per_second", "123456789", "t0k\"en!"] {
            secrets.keep(value, "${env.A}");
        }
        let json = r#"{"id":"worker-pool","ok_per_second":123456789,"url":"/123456789/t0k\"en!"}"#;
        let wanted = r#"{"id":"worker-pool","ok_per_second":123456789,"url":"/${env.A}/${env.A}"}"#;
        assert_eq!(mask_json(json, &secrets), wanted);
    }
}
