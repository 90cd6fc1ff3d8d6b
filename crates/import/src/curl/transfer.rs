//! The requests that one set of curl's options makes: one for each URL.

use std::sync::LazyLock;

use plimsoll_model::Invalid;
use regex::Regex;

use super::context::Context;
use super::data::{self, Data};
use super::glob::{self, GlobError};
use super::options::Options;
use super::{form, headers};
use crate::builder::{self, Request};
use crate::regexes::pattern;
use crate::{url_list, word};

/// What "Copy all" lists besides HTTP requests.
const OTHER_SCHEMES: [&str; 6] = ["data:", "blob:", "ws://", "wss://", "chrome-extension:", "moz-extension:"];

static DOT_SEGMENT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[^?]*/\.\.?(/|\?|$)"));
static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| pattern(r"(^|[^\\])\{[^,{}\\]+\}"));

pub(super) fn requests(options: &Options, context: &mut Context) -> Result<Vec<Request>, Invalid> {
    let mut prototype = Request { place: context.place.to_owned(), ..Request::default() };
    headers::add(&mut prototype, options, context)?;
    let (mut data, form) = (data::read(options, context)?, form::read(options, context)?);
    let query = match data.take_if(|_| options.has("get")) {
        Some(Data::Word(query)) => query,
        _ => url_query(options, context)?,
    };
    let bodies =
        [data.is_some(), form.is_some(), options.has("upload-file")].into_iter().filter(|has| *has).count();
    if bodies > 1 {
        return Err(Invalid::new("the body is given in more than one way", "keep one"));
    }
    if let Some(other) = ["head", "range"].into_iter().find(|option| bodies > 0 && options.has(option)) {
        return Err(Invalid::new(format!("--{other} cannot go with a body"), "keep one of them"));
    }
    let implied = if data.is_some() || form.is_some() {
        "POST"
    } else if options.has("head") {
        "HEAD"
    } else {
        "GET"
    };
    if let Some(data) = data {
        prototype.default_header("Content-Type", builder::FORM);
        data.set_as_body(&mut prototype, context)?;
    }
    let follows = (options.has("location") || options.has("location-trusted"))
        && options.last("max-redirs") != Some("0");
    (prototype.keys.multipart, prototype.keys.follow) = (form, (!follows).then_some(false));
    prototype.timeout = options
        .last("max-time")
        .filter(|time| time.parse() != Ok(0.0))
        .map(|time| word::template(time) + "s");

    let (mut requests, mut uploads) = (Vec::new(), options.all("upload-file"));
    for written in options.all("url") {
        let upload = uploads.next().map(|path| upload(path, context)).transpose()?;
        let method = options.last("request").unwrap_or(if upload.is_some() { "PUT" } else { implied });
        let mut prototype = Request { method: word::resolved(method, context.sources), ..prototype.clone() };
        if let Some((data, _)) = &upload {
            prototype.default_header("Content-Type", "");
            data.set_as_body(&mut prototype, context)?;
        }
        let mut own = Vec::new();
        for url in urls(written, options, context)? {
            let url = complete(&url, upload.as_ref().map_or("", |(_, name)| name), &query, context);
            let (origin, path) = url_list::origin_and_path(&url, context.sources);
            if options.has("path-as-is") && DOT_SEGMENT.is_match(&path) {
                return Err(Invalid::new(
                    "--path-as-is is not supported: . and .. are always resolved",
                    "take it out",
                ));
            }
            own.push(Request { origin, path, ..prototype.clone() });
        }
        url_list::name_together(&mut own, "from a range of URLs");
        requests.append(&mut own);
    }
    if !options.has("url") {
        return Err(Invalid::new("the command has no URL", "paste the whole command"));
    }
    Ok(requests)
}

fn url_query(options: &Options, context: &mut Context) -> Result<String, Invalid> {
    let field = |written: &str| {
        written.strip_prefix('+').map_or_else(|| data::encoded(written, context), |raw| Ok(raw.to_owned()))
    };
    Ok(options.all("url-query").map(field).collect::<Result<Vec<_>, _>>()?.join("&"))
}

/// The body of `-T`, and the name that it adds to a URL that ends in a slash.
fn upload(written: &str, context: &mut Context) -> Result<(Data, String), Invalid> {
    if glob::expand(written).is_ok_and(|paths| paths.len() > 1) {
        return Err(Invalid::new("-T names a set of files", "give each with its own -T and URL"));
    }
    let Some(path) = context.path(written)? else {
        return Ok((Data::Word(context.contents(written)?), String::new()));
    };
    context.file(&path);
    let named = word::resolved(if written == "-" { "" } else { written }, context.sources);
    let name =
        builder::form_encoded(named.rsplit(['/', '\\']).next().unwrap_or_default()).replace('+', "%20");
    Ok((Data::File(path), name))
}

/// The URLs that one word expands to.
fn urls(written: &str, options: &Options, context: &mut Context) -> Result<Vec<String>, Invalid> {
    if OTHER_SCHEMES.iter().any(|other| written.starts_with(other)) {
        context.warn("a URL that is not HTTP's is left out");
        return Ok(Vec::new());
    }
    // curl would take it for a host, but it is most often the rest of a value that has lost its quotes.
    if options.all("url").count() > 1
        && !has_scheme(written)
        && !word::has_variables(written)
        && !url_list::begins_with_host(written)
    {
        let remedy = "put quotes around a value that contains a space, or begin a URL with http://";
        return Err(Invalid::new("a word is neither an option nor a URL", remedy));
    }
    if options.has("globoff") {
        return Ok(vec![written.to_owned()]);
    }
    match glob::expand(written) {
        Ok(urls) => {
            if PLACEHOLDER.is_match(written) {
                context.warn("as in curl, {word} in a URL is sent without its braces; add -g to keep them");
            }
            Ok(urls)
        }
        Err(GlobError::TooMany) => {
            let remedy = "the limit is 10,000; in a plan, write ${random(1, 99999)} or use a data file";
            Err(Invalid::new("the URL stands for too many URLs", remedy))
        }
        Err(GlobError::Malformed) if written.contains("{{") => {
            Err(Invalid::new("the URL has a placeholder in {{ and }}", "put a value in its place, or add -g"))
        }
        Err(GlobError::Malformed) => {
            context.warn("the URL's brackets are sent as they are, though curl would refuse them without -g");
            Ok(vec![written.to_owned()])
        }
    }
}

fn has_scheme(url: &str) -> bool {
    !builder::split_url(url).0.is_empty()
}

/// Adds the scheme, the name of an uploaded file and the query.
fn complete(url: &str, upload: &str, query: &str, context: &Context) -> String {
    let resolved = word::resolved(url, context.sources);
    // A variable that has no value yet most likely holds a scheme. A bare path goes to --base.
    let is_whole = has_scheme(&resolved) || resolved.starts_with('/') || resolved.is_empty();
    let scheme = if is_whole { "" } else { "http://" };
    let url = url.split('#').next().unwrap_or_default();
    let (path, own_query) = url.split_at(url.find('?').unwrap_or(url.len()));
    // Parsers of URLs turn a backslash into a slash, and curl does not.
    let mut whole = format!("{scheme}{}", path.replace('\\', "%5C"));
    if !upload.is_empty() && builder::split_url(&word::resolved(&whole, context.sources)).1.ends_with('/') {
        whole.extend([if whole.ends_with('/') { "" } else { "/" }, upload]);
    }
    let separator = match own_query {
        _ if query.is_empty() || own_query.ends_with(['?', '&']) => "",
        "" => "?",
        _ => "&",
    };
    whole.extend([own_query, separator, &query.replace('#', "%23")]);
    word::with_bytes_escaped(&whole)
}
