//! A request's headers: its own, those that it inherits, and those from the command line.

use plimsoll_model::Invalid;
use plimsoll_model::plan::Header;
use plimsoll_model::plan::script::Fetch;
use plimsoll_model::plan::template::{Escape, Template};

use super::scope::Scope;
use super::template::PLAIN;
use crate::plan::schema::{Auth, Located, Settings, Step};
use crate::yaml::Source;

/// The codings that can be decoded, in case a step reads the body.
pub(super) const ACCEPT_ENCODING: &str = "gzip, deflate, br, zstd";
const CONTENT_TYPE: &str = "Content-Type";

/// A header as it was written.
pub(super) struct RawHeader {
    name: String,
    value: String,
    /// The value is `user:password`, to be encoded.
    is_basic_auth: bool,
    location: String,
}

impl RawHeader {
    /// Those of the `headers` and `auth` keys of a plan, a scenario or a step.
    pub fn all(
        source: Source,
        headers: Option<&Settings>,
        auth: Option<&Located<Auth>>,
    ) -> Result<Vec<Self>, Invalid> {
        let plain = headers.into_iter().flatten().map(|(name, value)| {
            Ok(Self {
                name: name.clone(),
                value: value.as_ref().to_owned(),
                is_basic_auth: false,
                location: source.location(value),
            })
        });
        plain.chain(auth.map(|auth| Self::of_auth(source, auth))).collect()
    }

    fn of_auth(source: Source, auth: &Located<Auth>) -> Result<Self, Invalid> {
        let (value, is_basic_auth) = match &**auth {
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
                return Err(source.error(auth, "`auth` must give exactly one way to authenticate", remedy));
            }
        };
        Ok(Self { name: "Authorization".to_owned(), value, is_basic_auth, location: source.location(auth) })
    }

    fn of_command_line(header: &Header) -> Self {
        let (name, value) = (header.name().to_owned(), header.value().to_owned());
        Self { name, value, is_basic_auth: false, location: "--header".to_owned() }
    }

    fn compile(&self, scope: &Scope) -> Result<Template, Invalid> {
        let Self { name, value, is_basic_auth, location } = self;
        let compile = || {
            if name.eq_ignore_ascii_case("content-length") {
                return Err(Invalid::new(format!("{name} is computed for each request"), "leave it out"));
            }
            if name.eq_ignore_ascii_case("transfer-encoding") && !value.trim().eq_ignore_ascii_case("chunked")
            {
                return Err(Invalid::new(
                    format!("{name} can only be chunked"),
                    "write that, or leave it out",
                ));
            }
            let template = scope.template(value, PLAIN)?;
            if !is_basic_auth {
                Header::new(name, value)?;
                Header::new(name, &String::from_utf8_lossy(template.beginning()))?;
            }
            Ok(template)
        };
        compile().map_err(|invalid| invalid.at(location))
    }

    /// Replaces any header of its name.
    fn set(&self, scope: &Scope, fetch: &mut Fetch) -> Result<(), Invalid> {
        let value = self.compile(scope)?;
        remove(fetch, &self.name);
        if self.is_basic_auth {
            fetch.basic = Some(value);
        } else {
            fetch.headers.push((self.name.clone(), value));
        }
        Ok(())
    }
}

struct Inherited {
    header: RawHeader,
    /// Why no step so far could have it, or `Ok` once one has.
    outcome: Option<Result<(), Invalid>>,
}

/// The headers that apply to the steps being read: the plan's, then the scenario's, and the command line's.
pub(super) struct HeaderStack<'a> {
    levels: Vec<Vec<Inherited>>,
    command_line: &'a [Header],
}

impl<'a> HeaderStack<'a> {
    pub fn new(command_line: &'a [Header]) -> Self {
        Self { levels: Vec::new(), command_line }
    }

    pub fn push(&mut self, headers: Vec<RawHeader>) {
        self.levels.push(headers.into_iter().map(|header| Inherited { header, outcome: None }).collect());
    }

    /// Removes the last level, and refuses any header in it that no step could have.
    pub fn pop(&mut self) -> Result<(), Invalid> {
        self.levels.pop().into_iter().flatten().filter_map(|header| header.outcome).collect()
    }

    /// Each of a step's `own` headers replaces an inherited one of its name, and the command line's replace both.
    pub fn apply(&mut self, scope: &Scope, fetch: &mut Fetch, own: &[RawHeader]) -> Result<(), Invalid> {
        for Inherited { header, outcome } in self.levels.iter_mut().flatten() {
            // One that needs a variable, such as a token, is not sent by the steps before that has a value.
            let result = header.set(scope, fetch);
            if !matches!(outcome, Some(Ok(()))) {
                *outcome = Some(result);
            }
        }
        own.iter().try_for_each(|header| header.set(scope, fetch))?;
        self.command_line.iter().for_each(|header| remove(fetch, header.name()));
        for header in self.command_line.iter().map(RawHeader::of_command_line) {
            let value = header.compile(scope)?;
            let is_cookie = |name: &str| name.eq_ignore_ascii_case("cookie");
            match fetch.headers.iter_mut().find(|(name, _)| is_cookie(name) && is_cookie(&header.name)) {
                Some((_, cookies)) => {
                    cookies.push_text("; ", Escape::None);
                    cookies.append(value);
                }
                None => fetch.headers.push((header.name, value)),
            }
        }
        Ok(())
    }

    /// `implied` is the Content-Type of the step's body. One that was given stays, unless the server could not parse
    /// the body by it.
    pub fn add_content_type(&self, fetch: &mut Fetch, step: &Step, implied: &str) {
        let given = find(fetch, CONTENT_TYPE)
            .and_then(Template::fixed)
            .map(String::from_utf8_lossy)
            .unwrap_or_default();
        let is_own = step.headers.iter().flatten().any(|(name, _)| name.eq_ignore_ascii_case(CONTENT_TYPE))
            && !self.command_line.iter().any(|header| header.is(CONTENT_TYPE));
        let is_other_format = format_of(&given).is_some_and(|format| Some(format) != format_of(implied));
        let value = match implied.split_once("; ") {
            Some((_, boundary)) if format_of(&given) == Some("multipart/") => {
                format!("{}; {boundary}", without_boundary(&given))
            }
            Some(_) => implied.to_owned(),
            // A file's type is only a guess from its name.
            None if is_other_format && !is_own && step.file.is_none() => implied.to_owned(),
            None => return add_default(fetch, CONTENT_TYPE, implied),
        };
        remove(fetch, CONTENT_TYPE);
        add_default(fetch, CONTENT_TYPE, &value);
    }
}

/// Which of the structured formats a Content-Type names.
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

pub(super) fn find<'a>(fetch: &'a Fetch, name: &str) -> Option<&'a Template> {
    fetch.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value)
}

fn remove(fetch: &mut Fetch, name: &str) {
    fetch.headers.retain(|(known, _)| !known.eq_ignore_ascii_case(name));
}

/// Adds the header unless the request has its own. An empty one of its own means that none is sent.
pub(super) fn add_default(fetch: &mut Fetch, name: &str, value: &str) {
    match find(fetch, name) {
        None => fetch.headers.push((name.to_owned(), Template::literal(value))),
        Some(own) if own.parts().is_empty() => remove(fetch, name),
        Some(_) => {}
    }
}
