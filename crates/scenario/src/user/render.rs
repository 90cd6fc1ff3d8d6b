//! Builds a step's requests, by rendering its templates for one user.

use std::borrow::Cow;
use std::rc::Rc;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine as _};
use plimsoll_client::{
    CachePolicy, Fetch, FetchOptions, Headers, Nanos, ParseAs, PendingRequest, Problem, RequestOptions, link,
};
use plimsoll_model::plan::Target;
use plimsoll_model::plan::script::{CacheRules, Caching};
use plimsoll_model::plan::template::{Escape, Part, Template};

use super::context::Context;
use super::data::UserData;
use crate::program::RequestStep;
use crate::template::Scope;

pub(super) fn fetch<'p>(
    context: &mut Context<'p>,
    user: &mut UserData,
    step: &'p RequestStep,
    due: Nanos,
) -> Result<Fetch<'p>, Problem> {
    let (written, mut scope) = (&*step.fetch, user.scope(context));
    let url = step.fixed_target.clone().map_or_else(|| target(&mut scope, &written.url), Ok)?;
    let mut main_headers = headers(&mut scope, &written.headers)?;
    let basic = written.basic.as_ref().map(|pair| scope.bytes(pair)).transpose()?;
    let basic = basic
        .map(|pair| format!("Basic {}", BASE64_STANDARD.encode(pair)))
        .or_else(|| url.basic_authorization());
    if !main_headers.iter().any(|(name, _)| name.eq_ignore_ascii_case("authorization")) {
        main_headers.extend(basic.map(|value| ("Authorization".into(), value.into())));
    }
    let (body, method) = (body(&mut scope, step)?, scope.text(&written.method)?);
    let mut main = request(context, user, step, url, main_headers)?;
    (main.method, main.body, main.is_main, main.due) = (method, body, true, Some(due));
    if written.page && written.listed.is_none() {
        main.parse_as = ParseAs::Html;
    }

    let mut listed = Vec::new();
    for assets in written.listed.iter().flatten() {
        let headers = headers(&mut user.scope(context), &assets.headers)?;
        for url in &assets.urls {
            let url = target(&mut user.scope(context), url)?;
            listed.push(request(context, user, step, url, headers.clone())?);
        }
    }

    let (user_options, scenario) = (user.options(context), &context.program.scenarios[user.scenario]);
    let options = FetchOptions {
        is_page: written.page,
        redirects_with_get: written.follow_with_get,
        needs_full_response: step.inspection.needs_full_response(),
        stores_cookies: user_options.cookies,
        caching: user_options.cache,
        css_assets: user_options.assets.of_css,
        asset_filter: scenario,
        max_parallel: scenario.max_parallel,
    };
    Ok(Fetch::new(main, listed, options))
}

/// A GET of a URL that the step names.
fn request<'p>(
    context: &mut Context,
    user: &UserData,
    step: &RequestStep,
    target: Target,
    headers: Headers<'p>,
) -> Result<PendingRequest<'p>, Problem> {
    let route = context.client.route(target).map_err(|target| {
        context.recorder.skip(&target);
        Problem::check(format!(
            "it leads to {}, which was not named; allow that with --allow-host",
            target.origin()
        ))
    })?;
    // An extracted link may lead to a host that is only allowed, and must not get the step's credentials.
    let home = Some(route.0).filter(|origin| *origin < context.program.named_origins()).unwrap_or(0);
    let user_options = user.options(context);
    let cache_policy = match user_options.cache_rules {
        CacheRules::Browser => CachePolicy::Browser,
        CacheRules::Jmeter => CachePolicy::Jmeter { uses_expiry: user_options.cache != Caching::Bodies },
    };
    let options = RequestOptions { headers, home, cookies: step.fetch.cookies, cache_policy };
    Ok(PendingRequest::get(route, ParseAs::Nothing, Rc::new(options)))
}

fn target(scope: &mut Scope, url: &Template) -> Result<Target, Problem> {
    let link = scope.text(url)?;
    if adds_dot_segment(url, &link) {
        return Err(Problem::check("what was filled into the path is . or .., which names another path"));
    }
    let base = scope.session.location.as_ref().unwrap_or(&scope.script.origins.named[0]);
    let link = match scope.session.link_encoding.filter(|_| url.beginning().is_empty()) {
        Some(encoding) => link::from_document(&link, encoding),
        None => link[..].into(),
    };
    let target = base.join(&link).filter(|_| !link.trim().is_empty());
    target.ok_or_else(|| Problem::check("what was filled in does not make an http or https URL"))
}

/// Whether an escaped value has made a `.` or `..` segment, for which URLs have no escape.
fn adds_dot_segment(url: &Template, rendered: &str) -> bool {
    let dots = |text: &str| {
        let path = text.split(['?', '#']).next().unwrap_or_default();
        path.split('/').filter(|segment| matches!(*segment, "." | "..")).count()
    };
    let is_raw = |part: &Part| matches!(part, Part::Slot(_, Escape::None));
    rendered.contains("/.") && !url.parts().iter().any(is_raw) && dots(rendered) > dots(&url.to_string())
}

fn headers<'p>(scope: &mut Scope, written: &'p [(String, Template)]) -> Result<Headers<'p>, Problem> {
    let mut headers = Vec::with_capacity(written.len() + 1);
    for (name, template) in written {
        let value = scope.text(template)?;
        if value.contains(|c: char| c.is_ascii_control() && c != '\t') {
            return Err(Problem::check(format!("what was filled into the header {name} holds a line break")));
        }
        let value =
            if value.trim().len() == value.len() { value } else { Cow::Owned(value.trim().to_owned()) };
        headers.push((name.into(), value));
    }
    Ok(headers)
}

fn body(scope: &mut Scope, step: &RequestStep) -> Result<Option<Arc<Vec<u8>>>, Problem> {
    let encoding =
        step.fetch.encoding.as_ref().and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()));
    Ok(match (&step.fixed_body, &step.fetch.body) {
        (_, Some(template)) if let Some(encoding) = encoding => {
            Some(Arc::new(encoding.encode(&scope.text(template)?).0.into_owned()))
        }
        (None, Some(template)) => Some(Arc::new(scope.bytes(template)?.into_owned())),
        (fixed, _) => fixed.clone(),
    })
}
