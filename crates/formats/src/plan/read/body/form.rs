//! A URL-encoded form, as a body or as a query.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Escape, Function, Part, Template};

use super::parts;
use crate::encoding::Encoding;
use crate::plan::read::scope::Scope;
use crate::plan::read::template::{Escaping, PLAIN, raw_argument};
use crate::plan::schema::Fields;
use crate::template::placeholders;

pub(super) const CONTENT_TYPE: &str = "application/x-www-form-urlencoded";

pub(in crate::plan::read) fn read(
    scope: &Scope,
    fields: &Fields,
    encoding: Option<&str>,
) -> Result<Template, Invalid> {
    let mut form = Template::default();
    for (name, values) in fields {
        scope.source.each(values, |value| {
            form.push_text(if form.parts().is_empty() { "" } else { "&" }, Escape::None);
            form.append(component(scope, name, encoding)?);
            form.push_text("=", Escape::None);
            form.append(component(scope, value, encoding)?);
            Ok(())
        })?;
    }
    Ok(form)
}

/// A field's name or value.
fn component(scope: &Scope, text: &str, encoding: Option<&str>) -> Result<Template, Invalid> {
    let Some(charset) = encoding.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes())) else {
        return scope.template(text, Escaping::Whole(Escape::Percent));
    };
    if placeholders(text).any(|expression| raw_argument(expression).is_some()) {
        return Err(Invalid::new("a field with an `encoding` is always escaped", "write the form as `body`"));
    }
    let escaped = parts::map(&scope.template(text, PLAIN)?, |part| match part {
        Part::Bytes(bytes) => {
            Part::Bytes(Escape::percent_encoded(&charset.encode(&String::from_utf8_lossy(&bytes)).0).into())
        }
        Part::Slot(value, _) => Part::Slot(value, Escape::Percent),
    });
    Ok(with_values_in(encoding, escaped))
}

/// Makes the percent-encoded values stand for bytes of this encoding.
pub(super) fn with_values_in(encoding: Option<&str>, template: Template) -> Template {
    let Some(encoding) = encoding else { return template };
    parts::map(&template, |part| match part {
        Part::Slot(value, Escape::Percent) => {
            Part::Slot(parts::call(Function::UrlEncode, value, &[encoding]), Escape::None)
        }
        other => other,
    })
}

/// The encoding that a server will read a form in, if its Content-Type names one other than UTF-8.
pub(super) fn charset(content_type: &str) -> Option<&'static str> {
    let content_type = content_type.to_ascii_lowercase();
    let (_, label) = content_type.split_once("x-www-form-urlencoded")?.1.split_once("charset=")?;
    let encoding: Encoding = label.split(';').next()?.trim_matches([' ', '"']).parse().ok()?;
    encoding.name_for_writing().ok().filter(|name| *name != "UTF-8")
}
