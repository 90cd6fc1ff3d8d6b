//! Masks every string in a structure, by way of its JSON.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::appearance::pattern;
use crate::matcher::{Author, Secrets};
use crate::registry::secrets;

/// A copy with [`mask`](crate::mask) applied to each string. `is_reserved` is given a string in its JSON quotes, and
/// says whether it belongs to the format, and so must stay as it is.
pub fn mask_strings<T>(value: &T, is_reserved: impl Fn(&str) -> bool) -> serde_json::Result<Cow<'_, T>>
where
    T: Clone + Serialize + DeserializeOwned,
{
    if secrets().is_empty() {
        return Ok(Cow::Borrowed(value));
    }
    let json = serde_json::to_string(value)?;
    let masked = mask_json(&json, &secrets(), is_reserved);
    if masked == json { Ok(Cow::Borrowed(value)) } else { serde_json::from_str(&masked).map(Cow::Owned) }
}

fn mask_json<'a>(json: &'a str, secrets: &Secrets, is_reserved: impl Fn(&str) -> bool) -> Cow<'a, str> {
    static STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));
    STRING.replace_all(json, |found: &Captures| {
        let (quoted, is_histogram) = (&found[0], found[0].starts_with("\"HISTF"));
        let text: String = serde_json::from_str(quoted).unwrap_or_default();
        match (!is_histogram).then(|| secrets.mask(&text, Author::Plimsoll)) {
            Some(Cow::Owned(masked)) if !is_reserved(quoted) => serde_json::Value::from(masked).to_string(),
            _ => quoted.to_owned(),
        }
    })
}
