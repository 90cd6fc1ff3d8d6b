//! Pieces that several kinds of body are made of.

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Function, Part, Template, Value};

use crate::plan::context::MAX_BODY_BYTES;
use crate::plan::read::scope::Scope;
use crate::plan::read::template::of_part;

pub(super) fn file(scope: &Scope, path: &str) -> Result<Template, Invalid> {
    Ok(of_part(Part::Bytes((scope.files)(path, MAX_BODY_BYTES)?), ""))
}

pub(super) fn media_type(path: &str) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream")
}

/// The template with each of its parts changed. It is still shown as it was written.
pub(super) fn map(template: &Template, change: impl Fn(Part) -> Part) -> Template {
    let mut changed = of_part(Part::Bytes(Vec::new()), &template.to_string());
    template.parts().iter().for_each(|part| changed.push(change(part.clone()), ""));
    changed
}

/// A call of `function` with `value` and then the `texts` as its arguments.
pub(super) fn call(function: Function, value: Value, texts: &[&str]) -> Value {
    let texts = texts.iter().map(|text| Value::Text((*text).to_owned()));
    Value::Call(function, [value].into_iter().chain(texts).collect())
}
