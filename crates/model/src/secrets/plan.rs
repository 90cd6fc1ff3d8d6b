//! The credentials in a plan's requests. A result leaves them out of its `setup`, but a server may send them back.

use std::collections::HashSet;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::percent_decode_str;

use super::{MASK, is_harmless_header, keep_possible, names};
use crate::plan::template::{Part, Template};
use crate::plan::{Plan, Request, Work};

/// A long recording has new cookies and tokens in each request, and each value is kept in several spellings.
const MOST_TEXTS: usize = 2_000;
/// A larger body is an upload, and not a form with a password in it.
const LARGEST_BODY: usize = 65_536;

pub fn keep_plan(plan: &Plan) {
    plan.targets().iter().for_each(|target| keep_url(target.url().as_str()));
    let script = match &plan.work {
        Work::Request(request) => return keep_request(request),
        Work::Lua(lua) => {
            lua.arguments.iter().for_each(|argument| keep_possible(argument, MASK));
            return keep_request(&lua.request);
        }
        Work::Script(script) => script,
    };
    let mut seen = HashSet::new();
    let mut each_text = |template: &Template, keep: &dyn Fn(&str)| {
        for part in template.parts() {
            if let Part::Bytes(bytes) = part
                && bytes.len() <= LARGEST_BODY
                && seen.len() < MOST_TEXTS
                && seen.insert(bytes.clone())
            {
                keep(&String::from_utf8_lossy(bytes));
            }
        }
    };
    for fetch in script.fetches() {
        fetch.basic.iter().for_each(|pair| each_text(pair, &keep_login));
        // Requests are often tagged with their step's name, for a server's monitoring.
        let headers = fetch.headers.iter().filter(|(_, value)| value.fixed() != Some(fetch.name.as_bytes()));
        headers.for_each(|(name, value)| each_text(value, &|value| keep_header(name, value)));
        fetch.body.iter().for_each(|body| each_text(body, &keep_fields));
        if fetch.url.beginning().iter().any(|byte| b"?@".contains(byte)) {
            each_text(&fetch.url, &keep_url);
        }
    }
}

fn keep_request(request: &Request) {
    request.headers.iter().for_each(|header| keep_header(header.name(), header.value()));
    let body = request.body.iter().filter(|body| body.len() <= LARGEST_BODY);
    body.for_each(|body| keep_fields(&String::from_utf8_lossy(body)));
}

/// A header of a request.
pub fn keep_header(name: &str, value: &str) {
    let name = name.to_ascii_lowercase();
    match value.split_once(' ') {
        _ if is_harmless_header(&name) => {}
        _ if name == "cookie" => keep_cookies(value),
        Some((scheme, credential)) if name.ends_with("authorization") => {
            let pair =
                BASE64_STANDARD.decode(credential).ok().filter(|_| scheme.eq_ignore_ascii_case("basic"));
            pair.iter().for_each(|pair| keep_login(&String::from_utf8_lossy(pair)));
            keep_possible(credential, MASK);
        }
        _ => keep_possible(value, MASK),
    }
}

/// `name=value; name=value`.
fn keep_cookies(cookies: &str) {
    let values = cookies.split(';').map(|cookie| cookie.split_once('=').map_or(cookie, |(_, value)| value));
    values.for_each(|value| keep_possible(value.trim().trim_matches('"'), MASK));
}

/// `user:password`. Some APIs take their key as the user.
fn keep_login(pair: &str) {
    let (user, password) = pair.split_once(':').unwrap_or(("", pair));
    [password, user, pair].into_iter().for_each(|value| keep_possible(value, MASK));
}

fn keep_url(url: &str) {
    if let Some(login) = names::login_in(url) {
        keep_login(&percent_decode_str(&url[login]).decode_utf8_lossy());
    }
    keep_fields(url);
}

/// The values in a text that [`mask_fields`](super::mask_fields) would mask.
pub fn keep_fields(text: &str) {
    names::secret_fields(text).for_each(|value| keep_possible(&text[value], MASK));
}
