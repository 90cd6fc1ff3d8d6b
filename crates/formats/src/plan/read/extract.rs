//! A step's `extract`: what to search in a response, and which variables get the result.

use plimsoll_model::Invalid;
use plimsoll_model::plan::script::{Extraction, Finder, Missing, Pick, Source, WhichResponses};

use super::scope::Scope;
use super::template::PLAIN;
use crate::plan::schema::{Extract, Located};

pub(super) fn read(scope: &mut Scope, name: &str, extract: &Located<Extract>) -> Result<Extraction, Invalid> {
    let (source, place) = (scope.source, scope.source.location(extract));
    source.at(extract, |extract| {
        let Extract { value, also, default, optional, regex, .. } = extract;
        if regex.is_none() && (value.is_some() || !also.is_empty()) {
            return Err(Invalid::new(
                "only a regular expression has groups",
                "add `regex`, or drop `value` and `also`",
            ));
        }
        let missing = match (default, optional) {
            (Some(_), true) => return Err(Invalid::new("it has a default and is optional too", "keep one")),
            (Some(default), false) => Missing::Default(default.0.clone()),
            (None, true) => Missing::Ignore,
            (None, false) => Missing::Fail,
        };
        let (finder, variable) = (finder(scope, extract)?, scope.symbols.assign(name)?);
        let also = also.iter().map(|(name, form)| Ok((scope.symbols.assign(name)?, form.clone())));
        let also = also.collect::<Result<_, Invalid>>()?;
        let pick = pick(extract.pick.as_ref().map_or("first", AsRef::as_ref))?;
        Ok(Extraction { variable, finder, pick, form: value.clone(), also, missing, place })
    })
}

pub(super) fn finder(scope: &Scope, extract: &Extract) -> Result<Finder, Invalid> {
    let Extract { css, attribute, json, regex, header, headers, status, url, in_, .. } = extract;
    let Extract { head, reason, request, request_headers, responses, style, .. } = extract;
    let template = |text: &Option<String>| text.as_ref().map(|text| scope.template(text, PLAIN)).transpose();
    let in_body = [
        template(css)?.map(|selector| Source::Css { selector, attribute: attribute.clone() }),
        template(json)?.map(Source::JsonPath),
    ];
    let outside_body = [
        header.clone().map(Source::Header),
        headers.then_some(Source::Headers),
        head.then_some(Source::Head),
        status.then_some(Source::Status),
        reason.then_some(Source::Reason),
        url.then_some(Source::Url),
        request.then_some(Source::Request),
        request_headers.then_some(Source::RequestHeaders),
    ];
    let has_stray_key = (attribute.is_some() && css.is_none())
        || (!style.is_empty() && json.is_none())
        || ((in_.is_some() || *request || *request_headers) && responses.is_some())
        || (in_.is_some() && outside_body.iter().any(Option::is_some));
    let mut sources = in_body.into_iter().chain(outside_body).flatten();
    match (sources.next().or(regex.as_ref().map(|_| Source::Body)), sources.next()) {
        (Some(source), None) if !has_stray_key => Ok(Finder {
            source,
            regex: template(regex)?,
            within: template(in_)?,
            responses: responses.clone().unwrap_or(vec![WhichResponses::Final]),
            json_style: style.clone(),
        }),
        _ => Err(Invalid::new(
            "this must give exactly one way to extract",
            "give one of css (with attribute), json (with style), header, headers, head, status, reason, url, \
             request and request_headers; or regex, alone or with one of those",
        )),
    }
}

fn pick(text: &str) -> Result<Pick, Invalid> {
    match (text, text.parse()) {
        ("first", _) => Ok(Pick::Nth(1)),
        ("last", _) => Ok(Pick::Last),
        ("random", _) => Ok(Pick::Random),
        ("all", _) => Ok(Pick::All),
        (_, Ok(number @ 1..)) => Ok(Pick::Nth(number)),
        _ => Err(Invalid::new(
            format!("{text:?} picks no match"),
            "give first, last, random, all or a number from 1",
        )),
    }
}
