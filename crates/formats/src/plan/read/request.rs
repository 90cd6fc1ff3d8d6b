//! A step that sends a request.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use plimsoll_model::plan::Method;
use plimsoll_model::plan::script::{AssetGroup, Fetch};
use plimsoll_model::plan::template::{Escape, Template, Value};
use plimsoll_model::{Invalid, secrets, units};

use super::expression::{Resolved, bare_name, resolve};
use super::headers::{self, ACCEPT_ENCODING, HeaderStack, RawHeader};
use super::origins::OriginResolver;
use super::scope::Scope;
use super::template::Escaping;
use super::{body, checks, extract};
use crate::plan::schema::{Assets, Located, OneOrMany, Step, Text};

const MAX_NAME_LENGTH: usize = 120;

pub(super) struct RequestReader<'a> {
    pub headers: HeaderStack<'a>,
    pub origins: OriginResolver,
    /// Every `get` is a `page`.
    pub all_pages: bool,
}

impl RequestReader<'_> {
    /// `key` is the one under which the `url` was written.
    pub fn read(
        &mut self,
        scope: &mut Scope,
        step: &Located<Step>,
        key: &str,
        url: &Text,
    ) -> Result<Fetch, Invalid> {
        let method = method(scope, step, key)?;
        let page = key == "page" || (self.all_pages && key == "get");
        let verb = if page && method == Method::get() { "page" } else { method.as_str() };
        let name = step.name.as_deref().map_or_else(|| default_name(verb, url), masked_name);

        let encoding = scope.optional_setting(&step.encoding, |label| body::encoding(step, label))?;
        let query = step.query.as_ref().filter(|query| !query.is_empty());
        let query = query.map(|query| body::read_form(scope, query, encoding)).transpose()?;
        let mut fetch = Fetch {
            place: scope.source.location(step),
            page,
            follow: step.follow.unwrap_or(true),
            follow_with_get: step.follow_with_get.unwrap_or(false),
            cookies: step.cookies.unwrap_or(true),
            encoding: encoding.map(str::to_owned),
            ..Fetch::new(name, &method, self.url(scope, url, query)?)
        };
        self.add_headers(
            scope,
            &mut fetch,
            &RawHeader::all(scope.source, step.headers.as_ref(), step.auth.as_ref())?,
        )?;
        self.add_body(scope, &mut fetch, step, encoding)?;
        fetch.headers.shrink_to_fit();
        if let Some(assets) = &step.assets {
            fetch.listed =
                Some(assets.iter().map(|assets| self.assets(scope, assets)).collect::<Result<_, _>>()?);
        }
        fetch.timeout = scope.optional_setting(&step.timeout, units::positive_duration)?;
        add_checks_and_extractions(scope, &mut fetch, step)?;
        if let Some(names) = &step.remember {
            fetch.remember = remembered(scope, names)?;
        }
        Ok(fetch)
    }

    /// Makes a step's URL absolute, and records its origin.
    fn url(&mut self, scope: &Scope, url: &Text, query: Option<Template>) -> Result<Template, Invalid> {
        scope.source.at(url, |text| {
            let mut template = scope.template(text.trim(), Escaping::Url)?;
            if let Some(query) = query {
                template.push_text(if text.contains('?') { "&" } else { "?" }, Escape::None);
                template.append(query);
            }
            self.origins.resolve_with_data(&mut template, &scope.symbols.tables).map(|()| template)
        })
    }

    fn add_headers(&mut self, scope: &Scope, fetch: &mut Fetch, own: &[RawHeader]) -> Result<(), Invalid> {
        self.headers.apply(scope, fetch, own)?;
        headers::add_default(fetch, "Accept-Encoding", ACCEPT_ENCODING);
        Ok(())
    }

    fn add_body(
        &self,
        scope: &Scope,
        fetch: &mut Fetch,
        step: &Step,
        encoding: Option<&str>,
    ) -> Result<(), Invalid> {
        let given =
            headers::find(fetch, "content-type").map(|kind| String::from_utf8_lossy(kind.beginning()));
        if let Some(body) = body::read(scope, step, given.as_deref(), encoding)? {
            fetch.body = Some(Arc::new(body.template));
            if let Some(implied) = body.content_type {
                self.headers.add_content_type(fetch, step, &implied);
            }
        }
        fetch
            .headers
            .retain(|(name, value)| !(name.eq_ignore_ascii_case("content-type") && value.parts().is_empty()));
        Ok(())
    }

    fn assets(&mut self, scope: &Scope, assets: &Assets) -> Result<AssetGroup, Invalid> {
        let mut blank = Fetch::new(String::new(), &Method::get(), Template::default());
        self.add_headers(scope, &mut blank, &RawHeader::all(scope.source, assets.headers.as_ref(), None)?)?;
        let urls = assets.urls.iter().map(|url| self.url(scope, url, None)).collect::<Result<_, _>>()?;
        Ok(AssetGroup { urls, headers: blank.headers })
    }
}

fn method(scope: &Scope, step: &Located<Step>, key: &str) -> Result<Method, Invalid> {
    match (&step.method, key, body::count(step)) {
        (.., 2..) => {
            let remedy = "keep one of form, json, multipart, body, file and base64";
            Err(scope.source.error(step, "the step has more than one body", remedy))
        }
        (Some(method), ..) => scope.source.at(method, |text| text.parse()),
        (None, "url" | "page", 0) => Ok(Method::get()),
        (None, "url" | "page", _) => Ok(Method::post()),
        (None, method, _) => method.parse(),
    }
}

/// They are read in the order in which they run, so that each can use only the variables that it will have.
fn add_checks_and_extractions(scope: &mut Scope, fetch: &mut Fetch, step: &Step) -> Result<(), Invalid> {
    fetch.extracts_first = step.expect.as_ref().is_some_and(|expect| expect.after_extract);
    if let Some(expect) = step.expect.as_ref().filter(|expect| !expect.after_extract) {
        checks::add(scope, fetch, expect)?;
    }
    for (name, extract) in step.extract.iter().flatten() {
        fetch.extractions.push(extract::read(scope, name, extract)?);
    }
    if let Some(expect) = step.expect.as_ref().filter(|expect| expect.after_extract) {
        checks::add(scope, fetch, expect)?;
    }
    Ok(())
}

/// The variables that `remember` names, in the order of their indices.
fn remembered(scope: &Scope, names: &Located<OneOrMany>) -> Result<Vec<usize>, Invalid> {
    let mut variables = scope.source.each(names, |name| match resolve(&scope.symbols, bare_name(name))? {
        Resolved::Runtime(Value::Variable(index)) => Ok(index),
        _ => Err(Invalid::new(
            format!("{name} is not a variable that a step sets or extracts"),
            "give its value a name in a `set` step, and remember that",
        )),
    })?;
    variables.sort_unstable();
    variables.dedup();
    if variables.is_empty() {
        return Err(scope.source.error(
            names,
            "this remembers nothing",
            "name the variables that identify the write",
        ));
    }
    Ok(variables)
}

/// The name of a step that was given none.
pub(super) fn default_name(verb: &str, url: &str) -> String {
    let name = format!("{verb} {}", secrets::mask_url(url));
    if name.chars().count() <= MAX_NAME_LENGTH {
        return name;
    }
    // An experiment has filled its values in, and a secret that is cut in half could not be masked later.
    let name = secrets::mask(&name);
    if name.chars().count() <= MAX_NAME_LENGTH {
        return name.into_owned();
    }
    // Steps with the same name are measured as one, so URLs with the same beginning must stay distinct.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&name) as u32;
    format!("{}…{hash:08x}", name.chars().take(MAX_NAME_LENGTH - 9).collect::<String>())
}

/// Recorders name a step by its URL, which may hold a secret.
fn masked_name(name: &str) -> String {
    let lower = name.to_ascii_lowercase();
    let has_url = ["://", "?", ";jsessionid="].iter().any(|sign| lower.contains(sign));
    if has_url && !name.contains('#') { secrets::mask_url(name) } else { name.to_owned() }
}
