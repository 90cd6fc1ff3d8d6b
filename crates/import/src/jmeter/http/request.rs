//! Puts the parts of a request together.

use super::assertions::Checks;
use super::browser::Browser;
use super::extractors::Extractions;
use super::{body, headers, url};
use crate::builder::{self, Request, Step};
use crate::jmeter::data::Tables;
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::scope::Scope;
use crate::jmeter::tree::{Element, Http, Kind};

/// JMeter waits forever, which would hide a server that hangs.
const DEFAULT_TIMEOUT: &str = "1m";

/// The request, after a comment for each extractor or assertion that is left out of it.
pub(crate) fn request(
    eval: &mut Evaluator,
    tables: &mut Tables,
    browser: &mut Browser,
    (element, own): (&Element, &Http),
    scope: &Scope,
) -> Result<Vec<Step>, Reason> {
    let mut http = with_defaults(own, scope);
    if let Some(setting) = http.unsupported {
        return Err(format!("{setting} is not supported"));
    }
    let method = eval.constant(&http.method)?.trim().to_ascii_uppercase();
    let path = eval.text(http.path.trim())?;
    http.keeps_absolute_url &= url::is_absolute(&path);
    let url = url::resolve(eval, tables, &http, path)?;
    let mut request = Request {
        place: element.place.clone(),
        method: if method.is_empty() { "GET".to_owned() } else { method },
        origin: url.origin.template(),
        path: url.path_template(),
        page: http.embedded == Some(true),
        timeout: Some(timeout(eval, &http)?),
        ..Request::default()
    };
    let name = element.name.trim().to_owned();
    let is_generic = ["", "HTTP Request", http.path.trim()].contains(&&name[..]);
    request.keys.name = (!is_generic || eval.inputs.plan.criteria_labels.contains(&name)).then_some(name);

    let known_url = url.origin.concat(url.path).known_prefix();
    headers::add_headers(eval, &mut request, scope)?;
    match browser.use_managers(scope) {
        Some((manager, cookies)) => headers::add_cookies(eval, &mut request, &known_url, manager, cookies)?,
        None => request.keys.cookies = Some(false),
    }
    headers::add_authorization(eval, &mut request, &known_url, scope)?;
    eval.log.move_to(&element.place);
    body::add_body(eval, &mut request, &http)?;
    if http.keep_alive != Some(true) {
        request.default_header("Connection", "close");
    }
    // JMeter sends neither, and an empty header is not sent.
    ["Accept", "Accept-Encoding"].iter().for_each(|name| request.default_header(name, ""));
    if !http.follows_redirects() {
        request.keys.follow = Some(false);
    } else if http.records_redirects() && !["GET", "HEAD"].contains(&&request.method[..]) {
        request.keys.follow_with_get = Some(true);
    }
    if request.page {
        browser.use_embedded_resources(eval, &http)?;
    }
    let skipped = read_response(eval, &mut request, &http, scope);
    Ok([skipped, vec![request.into()]].concat())
}

/// A sampler's own settings, with those of the nearest HTTP Request Defaults where it has none.
fn with_defaults(own: &Http, scope: &Scope) -> Http {
    let mut http = own.clone();
    for element in scope.nearest_first() {
        let Kind::Defaults(defaults) = &*element.kind else { continue };
        macro_rules! inherit_strings {
            ($($field:ident)*) => { $(if http.$field.trim().is_empty() { http.$field.clone_from(&defaults.$field) })* };
        }
        macro_rules! inherit_options {
            ($($field:ident)*) => { $(http.$field = http.$field.or(defaults.$field);)* };
        }
        inherit_strings!(method protocol domain port path encoding timeout connect_timeout pool include exclude);
        inherit_options!(is_multipart follow_redirects auto_redirects keep_alive md5_body embedded is_parallel unsupported);
        http.arguments.extend(defaults.arguments.iter().cloned());
        http.files.extend(defaults.files.iter().cloned());
    }
    http
}

fn timeout(eval: &mut Evaluator, http: &Http) -> Result<String, Reason> {
    let (response, connect) = (eval.number(&http.timeout)?, eval.number(&http.connect_timeout)?);
    if connect.is_some_and(|ms| ms >= 1.0) && connect != response {
        eval.log.warn_once(
            "HTTPSampler.connect_timeout is not a limit of its own: connecting counts towards the response timeout",
        );
    }
    Ok(response.filter(|ms| *ms >= 1.0).map_or(DEFAULT_TIMEOUT.to_owned(), |ms| builder::time(ms / 1e3)))
}

/// Adds the extractors and assertions in scope. Returns a comment for each one that is left out.
fn read_response(eval: &mut Evaluator, request: &mut Request, http: &Http, scope: &Scope) -> Vec<Step> {
    let (mut extractions, mut checks, mut skipped) = (Extractions::default(), Checks::default(), Vec::new());
    for element in scope.outermost_first() {
        let Kind::Extractor(extractor) = &*element.kind else { continue };
        eval.log.move_to(&element.place);
        skipped.extend(extractions.add(eval, extractor, http).err().map(|why| eval.log.skip(element, &why)));
    }
    let read_before = std::mem::take(&mut eval.variables.locals.read);
    for element in scope.outermost_first() {
        let Kind::Assertion(assertion) = &*element.kind else { continue };
        eval.log.move_to(&element.place);
        skipped.extend(checks.add(eval, assertion, http).err().map(|why| eval.log.skip(element, &why)));
    }
    // JMeter always extracts first, but a plan's failures are clearer if it checks first wherever it can.
    let read = &mut eval.variables.locals.read;
    request.keys.expect = checks.finish(read.iter().any(|name| extractions.may_assign(name)));
    request.keys.extract = extractions.finish();
    read.extend(read_before);
    skipped
}
