//! All of `plimsoll_secrets`, and the two functions that need the model: for a plan's credentials, and for a result.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

pub use plimsoll_secrets::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::plan::template::{Part, Template};
use crate::plan::{Plan, Request, Work};
use crate::result::SavedResult;

/// A long recording has new cookies and tokens in each request, and each value is registered in several encodings.
const MAX_TEXTS: usize = 2_000;
/// A larger body is an upload, and not a form with a password in it.
const MAX_BODY_BYTES: usize = 65_536;

/// Registers the credentials in the plan's requests. A result leaves them out, but a server may send them back.
pub fn register_plan(plan: &Plan) {
    plan.targets().iter().for_each(|target| register_url(target.url().as_str()));
    let script = match &plan.work {
        Work::Request(request) => return register_request(request),
        Work::Lua(lua) => {
            lua.arguments.iter().for_each(|argument| register_possible(argument, MASK));
            return register_request(&lua.request);
        }
        Work::Script(script) => script,
    };
    let mut seen = HashSet::new();
    let mut each_text = |template: &Template, register: &dyn Fn(&str)| {
        for part in template.parts() {
            if let Part::Bytes(bytes) = part
                && bytes.len() <= MAX_BODY_BYTES
                && seen.len() < MAX_TEXTS
                && seen.insert(bytes.clone())
            {
                register(&String::from_utf8_lossy(bytes));
            }
        }
    };
    for fetch in script.fetches() {
        fetch.basic.iter().for_each(|pair| each_text(pair, &register_login));
        // Requests are often tagged with their step's name, for a server's monitoring.
        let headers = fetch.headers.iter().filter(|(_, value)| value.fixed() != Some(fetch.name.as_bytes()));
        headers.for_each(|(name, value)| each_text(value, &|value| register_header(name, value)));
        fetch.body.iter().for_each(|body| each_text(body, &register_fields));
        if fetch.url.beginning().iter().any(|byte| b"?@".contains(byte)) {
            each_text(&fetch.url, &register_url);
        }
    }
}

fn register_request(request: &Request) {
    request.headers.iter().for_each(|header| register_header(header.name(), header.value()));
    let body = request.body.iter().filter(|body| body.len() <= MAX_BODY_BYTES);
    body.for_each(|body| register_fields(&String::from_utf8_lossy(body)));
}

/// A result with [`mask`] applied to each text in it. Every export is made from this copy, because escaping, wrapping
/// or shortening would hide a secret from a later search.
pub fn masked<T: Clone + Serialize + DeserializeOwned>(result: &T) -> serde_json::Result<Cow<'_, T>> {
    // The format's own keys and words, such as `"kind": "capacity"`, stay as they are whatever a secret is.
    static SCHEMA: LazyLock<String> =
        LazyLock::new(|| schemars::schema_for!(SavedResult).as_value().to_string());
    mask_strings(result, |quoted| SCHEMA.contains(quoted))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_results_numbers_keys_and_own_words_are_never_masked() {
        for value in ["worker-pool", "ok_per_second", "123456789", "t0k\"en!"] {
            register(value, "${env.A}");
        }
        let result = json!({"id": "worker-pool", "ok_per_second": 123456789, "url": "/123456789/t0k\"en!"});
        let wanted = json!({"id": "worker-pool", "ok_per_second": 123456789, "url": "/${env.A}/${env.A}"});
        assert_eq!(*masked(&result).unwrap(), wanted);
    }
}
