//! The headers that Header, Cookie and Authorization Managers add to a request. A `url` here is only the part of the
//! request's URL that is known before the run.

use plimsoll_formats::plan::schema::Auth;

use crate::builder::{Request, split_url};
use crate::jmeter::eval::Evaluator;
use crate::jmeter::log::Reason;
use crate::jmeter::scope::Scope;
use crate::jmeter::syntax::{self, Token};
use crate::jmeter::tree::{Cookie, Element, Kind};

pub(super) fn add_headers(eval: &mut Evaluator, request: &mut Request, scope: &Scope) -> Result<(), Reason> {
    for manager in scope.nearest_first() {
        let Kind::Headers(headers) = &*manager.kind else { continue };
        eval.log.move_to(&manager.place);
        // Only the nearest manager can repeat a header.
        let is_nearest = request.headers.is_empty();
        let is_shared = scope.innermost().iter().all(|own| own.id() != manager.id());
        for (index, (name, source)) in headers.iter().enumerate() {
            let name = eval.constant(name)?.trim().to_owned();
            if name.is_empty() || (!is_nearest && request.header(&name).is_some()) {
                continue;
            }
            if is_shared && needs_later_variable(eval, source) {
                eval.log.warn(format!(
                    "the header {name} is left off the requests before its variable has a value, where JMeter would send the variable's name"
                ));
                continue;
            }
            let key = format!("{} {index}", manager.id());
            let value = eval.with_shared_counters(key, |eval| eval.text(source.trim()))?;
            request.add_header(&name, value.template().trim());
        }
    }
    Ok(())
}

/// Such as a token that a later sampler extracts.
fn needs_later_variable(eval: &Evaluator, source: &str) -> bool {
    let mut tokens = syntax::parse(source, false).into_iter();
    tokens.any(|token| matches!(token, Token::Variable(name) if eval.variables.is_assigned_later(name)))
}

/// Adds a Cookie Manager's user-defined cookies, longest path first.
pub(super) fn add_cookies(
    eval: &mut Evaluator,
    request: &mut Request,
    url: &str,
    manager: &Element,
    cookies: &[Cookie],
) -> Result<(), Reason> {
    eval.log.move_to(&manager.place);
    let mut matching = Vec::new();
    for Cookie { name, value, domain, path, is_secure } in cookies {
        let (domain, path) = (eval.constant(domain.trim())?, eval.constant(path.trim())?);
        if cookie_matches(url, &domain, &path, *is_secure) {
            matching.push((path.len(), eval.text(&format!("{name}={value}"))?.template()));
        }
    }
    matching.sort_by_key(|(length, _)| std::cmp::Reverse(*length));
    matching.iter().for_each(|(_, cookie)| request.add_header("Cookie", cookie));
    Ok(())
}

fn cookie_matches(url: &str, domain: &str, path: &str, is_secure: bool) -> bool {
    let (host, target) = (url.split(['/', ':']).nth(3).unwrap_or_default(), split_url(url).1);
    let below_path = target.strip_prefix(path.trim_end_matches('/'));
    host.is_empty()
        || (format!(".{host}").ends_with(&format!(".{}", domain.trim_start_matches('.')))
            && (!is_secure || url.starts_with("https:"))
            && below_path.is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '?'])))
}

pub(super) fn add_authorization(
    eval: &mut Evaluator,
    request: &mut Request,
    url: &str,
    scope: &Scope,
) -> Result<(), Reason> {
    let manager = scope.manager(|kind| matches!(kind, Kind::Authorizations(_)));
    let Some(manager) = manager.filter(|_| request.header("Authorization").is_none()) else { return Ok(()) };
    let Kind::Authorizations(entries) = &*manager.kind else { return Ok(()) };
    eval.log.move_to(&manager.place);
    let normalized = |url: &str| format!("{}/", url.trim()).replace(":80/", "/").replace(":443/", "/");
    for entry in entries {
        let prefix = normalized(&eval.constant(&entry.url)?);
        if normalized(url).starts_with(&prefix[..prefix.len() - 1]) {
            let (user, password) =
                (eval.text(&entry.user)?.template(), eval.text(&entry.password)?.template());
            request.keys.auth =
                Some(Auth { user: Some(user), password: Some(password), ..Auth::default() }.into());
            break;
        }
    }
    Ok(())
}
