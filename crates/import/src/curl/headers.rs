//! The headers of a curl command: those of `-H`, and those that other options stand for.

use plimsoll_model::Invalid;

use super::{Options, Reading};
use crate::draft::{Map, Request};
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

pub(super) fn add(request: &mut Request, options: &Options, reading: &mut Reading) -> Result<(), Invalid> {
    let mut given = Vec::new();
    for line in options.all("header") {
        let lines = match line.strip_prefix('@') {
            Some(path) => reading.contents(path)?.lines().map(str::to_owned).collect(),
            None => vec![line.to_owned()],
        };
        for line in lines.iter().filter(|line| !line.trim().is_empty()) {
            given.extend(parse(line, reading)?);
        }
    }
    given.iter().for_each(|header| add_given(request, header, reading));
    let is_given = |name: &str| given.iter().any(|header| header.name.eq_ignore_ascii_case(name));
    for (name, value) in implied(options).into_iter().filter(|(name, _)| !is_given(name)) {
        if let Some(value) = value.filter(|value| !value.is_empty() || is_default(name)) {
            request.add_header(name, &word::template(&value));
        }
    }
    if !is_given("authorization") {
        request.rest = std::mem::take(&mut request.rest).with_any("auth", auth(options, reading));
    }
    if request.headers.iter().any(|(_, value)| !word::is_text(value)) {
        return Err(Invalid::new("a header holds bytes that are not UTF-8", "write it in UTF-8"));
    }
    Ok(())
}

fn is_default(name: &str) -> bool {
    DEFAULTS.contains(&&name.to_ascii_lowercase()[..])
}

fn parse(line: &str, reading: &mut Reading) -> Result<Option<Given>, Invalid> {
    if line.starts_with(':') {
        reading.warn("HTTP/2's pseudo-headers are left out");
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
    Ok(Some(Given { name: word::resolved(name.trim(), reading.sources), value: value.map(str::to_owned) }))
}

fn add_given(request: &mut Request, Given { name, value }: &Given, reading: &mut Reading) {
    let Some(value) = value.as_deref().map(word::template) else {
        if is_default(name) {
            request.default_header(name, "");
        }
        return;
    };
    if value.is_empty() && (is_default(name) || name.eq_ignore_ascii_case("authorization")) {
        reading.warn(format!("an empty {name} header cannot be sent, and is left out"));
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
                reading.warn(format!("the {name} headers are sent as one, with commas between their values"));
            }
            request.add_header(name, &value);
        }
    }
}

/// Whether the value of `-b` is cookies, and not the name of a file.
pub(super) fn is_cookies(value: &str) -> bool {
    value.contains('=') || (word::begins_with_variable(value) && !value.contains('/'))
}

/// Each gives way to a `-H` of its name.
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

fn auth(options: &Options, reading: &mut Reading) -> Option<Map> {
    if let Some(token) = options.last("oauth2-bearer") {
        return Some(Map::default().with("bearer", word::template(token)));
    }
    let user = options.last("user")?;
    // A variable with no value yet may stand for both.
    let value = word::resolved(user, reading.sources);
    let has_password = value.contains(':') || value.is_empty();
    if !has_password {
        reading.warn("curl would ask for the password of -u, and an empty one is sent; write USER:PASSWORD");
    }
    Some(Map::default().with("basic", word::template(user) + if has_password { "" } else { ":" }))
}
