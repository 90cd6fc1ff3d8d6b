//! A step's body, in each of the ways that it can be written.

mod form;
mod json;
mod multipart;
mod parts;

use base64::prelude::{BASE64_STANDARD, Engine as _};
pub(super) use form::read as read_form;
use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Escape, Part, Template};

use super::scope::Scope;
use super::template::{Escaping, PLAIN, of_part};
use crate::encoding::Encoding;
use crate::plan::schema::Step;

pub(super) struct Body {
    pub template: Template,
    /// The Content-Type that goes with it, unless the step gives another.
    pub content_type: Option<String>,
}

/// How many of the step's keys give a body.
pub(super) fn count(step: &Step) -> usize {
    let given = [
        step.form.is_some(),
        step.json.is_some(),
        step.multipart.is_some(),
        step.body.is_some(),
        step.file.is_some(),
        step.base64.is_some(),
    ];
    given.into_iter().filter(|given| *given).count()
}

/// The step's `encoding`, which only a body of text can have.
pub(super) fn encoding(step: &Step, label: &str) -> Result<&'static str, Invalid> {
    if step.json.is_some()
        || step.file.is_some()
        || step.base64.is_some()
        || step.multipart.as_ref().is_some_and(multipart::has_file)
    {
        let remedy = "use it with `form`, `query`, `body`, or `multipart` that has no file";
        return Err(Invalid::new("JSON is always UTF-8, and a file is sent as it is", remedy));
    }
    label.parse::<Encoding>()?.name_for_writing()
}

pub(super) fn read(
    scope: &Scope,
    step: &Step,
    content_type: Option<&str>,
    encoding: Option<&str>,
) -> Result<Option<Body>, Invalid> {
    let source = scope.source;
    let (template, content_type) = if let Some(fields) = &step.form {
        let encoding = encoding.or(content_type.and_then(form::charset));
        (form::read(scope, fields, encoding)?, Some(form::CONTENT_TYPE.to_owned()))
    } else if let Some(value) = &step.json {
        (source.at(value, |value| json::read(scope, value))?, Some("application/json".to_owned()))
    } else if let Some(fields) = &step.multipart {
        multipart::read(scope, fields).map(|(template, content_type)| (template, Some(content_type)))?
    } else if let Some(text) = &step.body {
        let template = source.at(text, |text| scope.template(text, escaping_of(text, content_type)))?;
        (form::with_values_in(encoding, template), None)
    } else if let Some(path) = &step.file {
        scope
            .setting(path, |path| Ok((parts::file(scope, path)?, Some(parts::media_type(path).to_owned()))))?
    } else if let Some(text) = &step.base64 {
        (source.at(text, |text| base64(text))?, None)
    } else {
        return Ok(None);
    };
    Ok(Some(Body { template, content_type }))
}

/// How values are escaped in a body that is written as text.
pub(super) fn escaping_of(text: &str, content_type: Option<&str>) -> Escaping {
    let start = text.trim_start();
    match content_type.map(str::to_ascii_lowercase) {
        Some(kind) if kind.contains("json") => Escaping::Json,
        Some(kind) if kind.contains("x-www-form-urlencoded") => Escaping::Placeholders(Escape::Percent),
        Some(kind) if kind.contains("xml") || kind.contains("html") => Escaping::Placeholders(Escape::Xml),
        None if start.starts_with(['{', '[']) => Escaping::Json,
        None if start.starts_with('<') => Escaping::Placeholders(Escape::Xml),
        None if start.contains('=') && !text.contains(char::is_whitespace) => {
            Escaping::Placeholders(Escape::Percent)
        }
        _ => PLAIN,
    }
}

fn base64(text: &str) -> Result<Template, Invalid> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
    let bytes =
        bytes.map_err(|_| Invalid::new("this is not base64", "encode the body again, or use `file`"))?;
    Ok(of_part(Part::Bytes(bytes), ""))
}
