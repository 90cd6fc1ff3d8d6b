//! The headers of a curl command: those of `-H`, and those that other options stand for.

use plimsoll_formats::plan::schema::Auth;
use plimsoll_model::Invalid;

use super::context::Context;
use super::options::Options;
use crate::builder::Request;
use crate::word;

/// What curl offers when it is built with every decoder.
const CODINGS: &str = "deflate, gzip, br, zstd";
/// A plan sends these unless it is given an empty one.
const DEFAULTS: [&str; 5] = ["accept", "accept-encoding", "content-type", "host", "user-agent"];

/// A header, or with no value the absence of one.
struct Given {
    name: String,
    value: Option<String>,
}

pub(super) fn add(request: &mut Request, options: &Options, context: &mut Context) -> Result<(), Invalid> {
    let mut given = Vec::new();
    for line in options.all("header") {
        let lines = match line.strip_prefix('@') {
            Some(path) => context.contents(path)?.lines().map(str::to_owned).collect(),
            None => vec![line.to_owned()],
        };
        for line in lines.iter().filter(|line| !line.trim().is_empty()) {
            given.extend(parse(line, context)?);
        }
    }
    given.iter().for_each(|header| add_given(request, header, context));
    let is_given = |name: &str| given.iter().any(|header| header.name.eq_ignore_ascii_case(name));
    for (name, value) in implied(options).into_iter().filter(|(name, _)| !is_given(name)) {
        if let Some(value) = value.filter(|value| !value.is_empty() || is_default(name)) {
            request.add_header(name, &word::template(&value));
        }
    }
    if !is_given("authorization") {
        request.keys.auth = auth(options, context).map(Into::into);
    }
    if request.headers.iter().any(|(_, value)| !word::is_text(value)) {
        return Err(Invalid::new("a header contains bytes that are not UTF-8", "write it in UTF-8"));
    }
    Ok(())
}

fn is_default(name: &str) -> bool {
    DEFAULTS.contains(&&name.to_ascii_lowercase()[..])
}

fn parse(line: &str, context: &mut Context) -> Result<Option<Given>, Invalid> {
    if line.starts_with(':') {
        context.warn("HTTP/2's pseudo-headers are left out");
        return Ok(None);
    }
    let (name, value) = match (line.split_once(':'), line.strip_suffix(';')) {
        (Some((name, value)), _) => (name, Some(value.trim()).filter(|value| !value.is_empty())),
        (None, Some(name)) => (name, Some("")),
        (None, None) if word::has_variables(line) => {
            let remedy = "write the name out, and take only the value from the environment";
            return Err(Invalid::new("a header's name is in a variable", remedy));
        }
        (None, None) => {
            return Err(Invalid::new("a header has no colon", "write it like 'Accept: text/html'"));
        }
    };
    Ok(Some(Given { name: word::resolved(name.trim(), context.sources), value: value.map(str::to_owned) }))
}

fn add_given(request: &mut Request, Given { name, value }: &Given, context: &mut Context) {
    let Some(value) = value.as_deref().map(word::template) else {
        if is_default(name) {
            request.default_header(name, "");
        }
        return;
    };
    if value.is_empty() && (is_default(name) || name.eq_ignore_ascii_case("authorization")) {
        context.warn(format!("an empty {name} header cannot be sent, and is left out"));
    }
    match (&name.to_ascii_lowercase()[..], request.header(name)) {
        ("transfer-encoding" | "host", _) => request.default_header(name, &value),
        // Postman prints some twice. These have no list of values to join.
        ("content-type" | "authorization" | "user-agent", Some(known)) if known == value => {}
        (_, Some("")) => {
            request.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
            request.add_header(name, &value);
        }
        (lower, known) => {
            if known.is_some() && lower != "cookie" {
                context.warn(format!("the {name} headers are sent as one, with commas between their values"));
            }
            request.add_header(name, &value);
        }
    }
}

/// Whether the value of `-b` is cookies, and not the name of a file.
pub(super) fn is_cookies(value: &str) -> bool {
    value.contains('=') || (word::begins_with_variable(value) && !value.contains('/'))
}

/// A `-H` of the same name overrides each.
fn implied(options: &Options) -> [(&'static str, Option<String>); 7] {
    let cookies: Vec<&str> = options.all("cookie").filter(|value| is_cookies(value)).collect();
    let for_json = || options.has("json").then(|| "application/json".to_owned());
    let range = |range: &str| {
        format!("bytes={range}{}", if range.contains('-') || word::has_variables(range) { "" } else { "-" })
    };
    [
        ("User-Agent", options.last("user-agent").map(str::to_owned)),
        ("Referer", options.last("referer").map(|url| url.trim_end_matches(";auto").to_owned())),
        ("Range", options.last("range").map(range)),
        ("Cookie", Some(cookies.join("; "))),
        ("Content-Type", for_json()),
        ("Accept", for_json()),
        ("Accept-Encoding", Some(if options.has("compressed") { CODINGS } else { "" }.to_owned())),
    ]
}

fn auth(options: &Options, context: &mut Context) -> Option<Auth> {
    if let Some(token) = options.last("oauth2-bearer") {
        return Some(Auth { bearer: Some(word::template(token)), ..Auth::default() });
    }
    let user = options.last("user")?;
    // A variable with no value yet may stand for both.
    let value = word::resolved(user, context.sources);
    let has_password = value.contains(':') || value.is_empty();
    if !has_password {
        context.warn("curl would ask for the password of -u, and an empty one is sent; write USER:PASSWORD");
    }
    Some(Auth { basic: Some(word::template(user) + if has_password { "" } else { ":" }), ..Auth::default() })
}
