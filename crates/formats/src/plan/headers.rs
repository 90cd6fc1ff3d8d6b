//! A step's headers: its own, those that it inherits, and those from the command line.

use plimsoll_model::Invalid;
use plimsoll_model::plan::Header;
use plimsoll_model::plan::script::Fetch;
use plimsoll_model::plan::template::Template;
use serde_saphyr::Spanned;

use super::Reader;
use super::file::{Auth, Step, Texts};
use super::template::PLAIN;

/// Those that can be decoded, should a step read the body.
pub(super) const CODINGS: &str = "gzip, deflate, br, zstd";

/// A header as it was written.
#[derive(Clone)]
pub(super) struct Written {
    name: String,
    value: String,
    /// The value is `user:password`, to be encoded.
    basic: bool,
    place: String,
}

/// One that the plan, a scenario or the command line gives to many steps.
pub(super) struct Inherited {
    header: Written,
    /// Why no step so far could have it, or `Ok` once one has.
    pub outcome: Option<Result<(), Invalid>>,
}

impl From<Written> for Inherited {
    fn from(header: Written) -> Self {
        Self { header, outcome: None }
    }
}

impl From<&Header> for Written {
    fn from(header: &Header) -> Self {
        Self {
            name: header.name().to_owned(),
            value: header.value().to_owned(),
            basic: false,
            place: "--header".to_owned(),
        }
    }
}

impl Reader<'_> {
    pub(super) fn written_headers(
        &self,
        headers: Option<&Texts>,
        auth: Option<&Spanned<Auth>>,
    ) -> Result<Vec<Written>, Invalid> {
        let plain = |(name, value): (&String, &Spanned<String>)| Written {
            name: name.clone(),
            value: value.value.clone(),
            basic: false,
            place: self.place(value),
        };
        let mut written: Vec<Written> = headers.into_iter().flatten().map(plain).collect();
        if let Some(auth) = auth {
            let (value, basic) = match &auth.value {
                Auth { bearer: Some(token), basic: None, user: None, password: None } => {
                    (format!("Bearer {token}"), false)
                }
                Auth { bearer: None, basic: Some(pair), user: None, password: None }
                    if pair.contains([':', '$']) =>
                {
                    (pair.clone(), true)
                }
                Auth { bearer: None, basic: None, user: Some(user), password } => {
                    (format!("{user}:{}", password.as_deref().unwrap_or_default()), true)
                }
                _ => {
                    let remedy = "write it like {bearer: TOKEN} or {user: NAME, password: WORD}";
                    return Err(
                        Invalid::new("this is not one way to authenticate", remedy).at(self.place(auth))
                    );
                }
            };
            written.push(Written { name: "Authorization".to_owned(), value, basic, place: self.place(auth) });
        }
        Ok(written)
    }

    /// Each of a step's `own` headers replaces an inherited one of its name, and the command line's replace both.
    pub(super) fn add_headers(&mut self, fetch: &mut Fetch, own: &[Written]) -> Result<(), Invalid> {
        for index in 0..self.inherited.len() {
            // One that needs a variable, such as a token, is left off the steps before that has a value.
            let outcome = self.set_header(fetch, &self.inherited[index].header);
            let known = &mut self.inherited[index].outcome;
            if !matches!(known, Some(Ok(()))) {
                *known = Some(outcome);
            }
        }
        own.iter().try_for_each(|header| self.set_header(fetch, header))?;
        let typed = &self.context.overrides.headers;
        fetch.headers.retain(|(name, _)| !typed.iter().any(|header| header.is(name)));
        for header in typed.iter().map(Written::from) {
            let value = self.value_of(&header)?;
            match fetch.headers.iter_mut().find(|(name, _)| is_cookie(name) && is_cookie(&header.name)) {
                Some((_, cookies)) => {
                    [Template::literal("; "), value].into_iter().for_each(|more| cookies.append(more))
                }
                None => fetch.headers.push((header.name, value)),
            }
        }
        Ok(())
    }

    /// `made` is the Content-Type that the step's body calls for. One that was given stays, unless the server could not
    /// read the body by it.
    pub(super) fn add_content_type(&self, fetch: &mut Fetch, step: &Step, made: &str) {
        const NAME: &str = "Content-Type";
        let given =
            header(fetch, NAME).and_then(Template::fixed).map(String::from_utf8_lossy).unwrap_or_default();
        let is_own = step.headers.iter().flatten().any(|(name, _)| name.eq_ignore_ascii_case(NAME))
            && !self.context.overrides.headers.iter().any(|header| header.is(NAME));
        let is_other_format = format_of(&given).is_some_and(|format| Some(format) != format_of(made));
        let value = match made.split_once("; ") {
            Some((_, boundary)) if format_of(&given) == Some("multipart/") => {
                format!("{}; {boundary}", without_boundary(&given))
            }
            Some(_) => made.to_owned(),
            // A file's type is only a guess from its name.
            None if is_other_format && !is_own && step.file.is_none() => made.to_owned(),
            None => return add_default(fetch, NAME, made),
        };
        fetch.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(NAME));
        add_default(fetch, NAME, &value);
    }

    fn set_header(&self, fetch: &mut Fetch, header: &Written) -> Result<(), Invalid> {
        let value = self.value_of(header)?;
        fetch.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(&header.name));
        if header.basic {
            fetch.basic = Some(value);
        } else {
            fetch.headers.push((header.name.clone(), value));
        }
        Ok(())
    }

    fn value_of(&self, Written { name, value, place, basic }: &Written) -> Result<Template, Invalid> {
        let read = || {
            if name.eq_ignore_ascii_case("content-length") {
                return Err(Invalid::new(format!("{name} is worked out for each request"), "leave it out"));
            }
            if name.eq_ignore_ascii_case("transfer-encoding") && !value.trim().eq_ignore_ascii_case("chunked")
            {
                return Err(Invalid::new(
                    format!("{name} can only be chunked"),
                    "write that, or leave it out",
                ));
            }
            let template = self.names.template(value, PLAIN)?;
            if !basic {
                Header::new(name, value)?;
                Header::new(name, &String::from_utf8_lossy(template.beginning()))?;
            }
            Ok(template)
        };
        read().map_err(|invalid| invalid.at(place))
    }
}

/// Which of the formats of structured bodies a Content-Type names.
fn format_of(content_type: &str) -> Option<&'static str> {
    let essence = content_type.split(';').next()?.to_ascii_lowercase();
    ["multipart/", "x-www-form-urlencoded", "json", "xml", "html"]
        .into_iter()
        .find(|format| essence.contains(format))
}

fn without_boundary(content_type: &str) -> String {
    let mut is_quoted = false;
    let parts = content_type.split(|c| {
        is_quoted ^= c == '"';
        c == ';' && !is_quoted
    });
    let stays = |part: &&str| !part.is_empty() && !part.to_ascii_lowercase().starts_with("boundary");
    parts.map(str::trim).filter(stays).collect::<Vec<_>>().join("; ")
}

fn is_cookie(name: &str) -> bool {
    name.eq_ignore_ascii_case("cookie")
}

pub(super) fn header<'a>(fetch: &'a Fetch, wanted: &str) -> Option<&'a Template> {
    fetch.headers.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
}

/// Gives the step this header unless it has its own. An empty one of its own only takes this away.
pub(super) fn add_default(fetch: &mut Fetch, name: &str, value: &str) {
    match header(fetch, name) {
        None => fetch.headers.push((name.to_owned(), Template::literal(value))),
        Some(own) if own.parts().is_empty() => {
            fetch.headers.retain(|(own, _)| !own.eq_ignore_ascii_case(name))
        }
        Some(_) => {}
    }
}
