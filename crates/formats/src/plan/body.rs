//! A step's body, in each of the ways that it can be written.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use base64::prelude::{BASE64_STANDARD, Engine as _};
use indexmap::IndexMap;
use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Escape, Function, Part, Template, Value};
use serde_saphyr::Spanned;

use super::Reader;
use super::file::Step;
use super::template::{Landing, PLAIN, is_one_slot};
use super::value::{Json, Scalars};

pub const LARGEST_BODY: u64 = 1_000_000_000;

/// A body, and the Content-Type that goes with it unless another is given.
pub(super) type Body = (Template, Option<String>);

/// How values are escaped in a body that is written as text.
pub(super) fn landing_of(text: &str, content_type: Option<&str>) -> Landing {
    let start = text.trim_start();
    match content_type.map(str::to_ascii_lowercase) {
        Some(kind) if kind.contains("json") => Landing::Json,
        Some(kind) if kind.contains("x-www-form-urlencoded") => Landing::Written(Escape::Percent),
        Some(kind) if kind.contains("xml") || kind.contains("html") => Landing::Written(Escape::Xml),
        None if start.starts_with(['{', '[']) => Landing::Json,
        None if start.starts_with('<') => Landing::Written(Escape::Xml),
        None if start.contains('=') && !text.contains(char::is_whitespace) => {
            Landing::Written(Escape::Percent)
        }
        _ => PLAIN,
    }
}

/// The encoding that a server will read a form in, if its Content-Type names one other than UTF-8.
fn charset_of_form(content_type: &str) -> Option<&'static str> {
    let content_type = content_type.to_ascii_lowercase();
    let (_, label) = content_type.split_once("x-www-form-urlencoded")?.1.split_once("charset=")?;
    let encoding: crate::Encoding = label.split(';').next()?.trim_matches([' ', '"']).parse().ok()?;
    encoding.name_for_writing().ok().filter(|name| *name != "UTF-8")
}

fn of_base64(text: &str) -> Result<Template, Invalid> {
    let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>());
    let bytes =
        bytes.map_err(|_| Invalid::new("this is not base64", "encode the body again, or use `file`"))?;
    let mut template = Template::default();
    template.push(Part::Bytes(bytes), "");
    Ok(template)
}

fn type_of_file(path: &str) -> &'static str {
    mime_guess::from_path(path).first_raw().unwrap_or("application/octet-stream")
}

/// What browsers write in the quoted names of a multipart body.
const IN_QUOTES: [(&str, &str); 3] = [("\"", "%22"), ("\r", "%0D"), ("\n", "%0A")];

fn quoted(text: &str) -> String {
    IN_QUOTES.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// The template with each of its parts changed. It is still shown as it was written.
fn with_parts(template: &Template, change: impl Fn(Part) -> Part) -> Template {
    let mut changed = Template::default();
    template.parts().iter().for_each(|part| changed.push(change(part.clone()), ""));
    changed.push(Part::Bytes(Vec::new()), &template.to_string());
    changed
}

fn call(function: Function, value: Value, texts: &[&str]) -> Value {
    let texts = texts.iter().map(|text| Value::Text((*text).to_owned()));
    Value::Call(function, [value].into_iter().chain(texts).collect())
}

/// Makes the values that are percent-encoded stand for bytes of this encoding.
fn slots_in(encoding: Option<&str>, template: Template) -> Template {
    let Some(encoding) = encoding else { return template };
    with_parts(&template, |part| match part {
        Part::Slot(value, Escape::Percent) => {
            Part::Slot(call(Function::UrlEncode, value, &[encoding]), Escape::None)
        }
        other => other,
    })
}

/// Whether all that the step sends is text that may be in any encoding.
pub(super) fn has_only_text(step: &Step) -> bool {
    fn is_file(field: &Json) -> bool {
        match field {
            Json::List(fields) => fields.iter().any(is_file),
            Json::Map(entries) => entries.iter().any(|(key, _)| key == "file"),
            _ => false,
        }
    }
    let mut fields = step.multipart.iter().flat_map(IndexMap::values);
    step.json.is_none()
        && step.file.is_none()
        && step.base64.is_none()
        && !fields.any(|field| is_file(&field.value))
}

impl Reader<'_> {
    pub(super) fn body(
        &self,
        step: &Step,
        content_type: Option<&str>,
        encoding: Option<&str>,
    ) -> Result<Option<Body>, Invalid> {
        let typed = |template, kind: &str| Some((template, Some(kind.to_owned())));
        Ok(if let Some(fields) = &step.form {
            typed(
                self.form(fields, encoding.or(content_type.and_then(charset_of_form)))?,
                "application/x-www-form-urlencoded",
            )
        } else if let Some(json) = &step.json {
            typed(self.at(json, |json| self.json(json))?, "application/json")
        } else if let Some(fields) = &step.multipart {
            Some(self.multipart(fields)?)
        } else if let Some(text) = &step.body {
            let body = self.at(text, |text| self.names.template(text, landing_of(text, content_type)))?;
            Some((slots_in(encoding, body), None))
        } else if let Some(path) = &step.file {
            typed(
                self.at(path, |path| self.file(path))?,
                type_of_file(&self.at(path, |path| self.constant(path))?),
            )
        } else if let Some(text) = &step.base64 {
            Some((self.at(text, |text| of_base64(text))?, None))
        } else {
            None
        })
    }

    fn file(&self, path: &str) -> Result<Template, Invalid> {
        let mut template = Template::default();
        template.push(Part::Bytes((self.context.files)(&self.constant(path)?, LARGEST_BODY)?), "");
        Ok(template)
    }

    pub(super) fn form(
        &self,
        fields: &IndexMap<String, Spanned<Scalars>>,
        encoding: Option<&str>,
    ) -> Result<Template, Invalid> {
        let mut form = Template::default();
        for (name, values) in fields {
            for value in self.texts(values)? {
                form.push_text(if form.parts().is_empty() { "" } else { "&" }, Escape::None);
                self.at(values, |_| {
                    form.append(self.field(name, encoding)?);
                    form.push_text("=", Escape::None);
                    form.append(self.field(&value, encoding)?);
                    Ok(())
                })?;
            }
        }
        Ok(form)
    }

    /// A name or a value in a form.
    fn field(&self, text: &str, encoding: Option<&str>) -> Result<Template, Invalid> {
        let Some(charset) = encoding.and_then(|name| encoding_rs::Encoding::for_label(name.as_bytes()))
        else {
            return self.names.template(text, Landing::Value(Escape::Percent));
        };
        if text.contains("${raw(") {
            return Err(Invalid::new(
                "a field with an `encoding` is always escaped",
                "write the form as `body`",
            ));
        }
        let escaped = with_parts(&self.names.template(text, PLAIN)?, |part| match part {
            Part::Bytes(bytes) => Part::Bytes(
                Escape::percent_encoded(&charset.encode(&String::from_utf8_lossy(&bytes)).0).into(),
            ),
            Part::Slot(value, _) => Part::Slot(value, Escape::Percent),
        });
        Ok(slots_in(encoding, escaped))
    }

    fn json(&self, json: &Json) -> Result<Template, Invalid> {
        let mut template = Template::default();
        match json {
            Json::Text(text) if text.trim_start().starts_with(['{', '[']) => {
                return self.names.template(text, Landing::Json);
            }
            _ => self.write_json(json, &mut template)?,
        }
        Ok(template)
    }

    fn write_json(&self, json: &Json, out: &mut Template) -> Result<(), Invalid> {
        let put = |out: &mut Template, text: &str| out.push_text(text, Escape::None);
        match json {
            Json::Null => put(out, "null"),
            Json::Bare(text) => put(out, text),
            Json::Inexact(value, _) => match json.as_written(self.source).unwrap_or(value) {
                number if number.parse::<serde_json::Number>().is_ok() => put(out, number),
                // JSON has no number with a leading zero, and a postcode is none.
                digits if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                    put(out, &format!("\"{digits}\""))
                }
                _ => put(out, value),
            },
            Json::Text(text) if text.starts_with("${raw(") && is_one_slot(text) => {
                out.append(self.names.template(text, PLAIN)?);
            }
            Json::Text(text) => {
                put(out, "\"");
                out.append(self.names.template(text, Landing::Value(Escape::Json))?);
                put(out, "\"");
            }
            Json::List(items) => {
                put(out, "[");
                for (index, item) in items.iter().enumerate() {
                    put(out, if index == 0 { "" } else { "," });
                    self.write_json(item, out)?;
                }
                put(out, "]");
            }
            Json::Map(entries) => {
                put(out, "{");
                for (index, (key, value)) in entries.iter().enumerate() {
                    put(out, if index == 0 { "\"" } else { ",\"" });
                    out.append(self.names.template(key, Landing::Value(Escape::Json))?);
                    put(out, "\":");
                    self.write_json(value, out)?;
                }
                put(out, "}");
            }
        }
        Ok(())
    }

    fn multipart(&self, fields: &IndexMap<String, Spanned<Json>>) -> Result<Body, Invalid> {
        let mut parts = Vec::new();
        for (name, field) in fields {
            let (values, spelt) = match &field.value {
                Json::List(values) => (&values[..], None),
                one => (std::slice::from_ref(one), self.spelling(one, field)),
            };
            for value in values {
                let text = spelt.as_deref().or(value.as_written(self.source));
                parts.push(self.at(field, |_| self.part(name, value, text))?);
            }
        }
        // A hash of the contents is not among them.
        let contents: Vec<&[u8]> = parts.iter().map(Template::beginning).collect();
        let boundary =
            format!("plimsoll-{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(contents));
        let mut body = Template::default();
        for part in parts {
            body.push_text(&format!("--{boundary}\r\n"), Escape::None);
            body.append(part);
            body.push_text("\r\n", Escape::None);
        }
        body.push_text(&format!("--{boundary}--\r\n"), Escape::None);
        Ok((body, Some(format!("multipart/form-data; boundary={boundary}"))))
    }

    /// The name of a part or of its file.
    fn name_in_quotes(&self, name: &str) -> Result<Template, Invalid> {
        let replace = |value, (from, to)| call(Function::Replace, value, &[from, to]);
        Ok(with_parts(&self.names.template(name, PLAIN)?, |part| match part {
            Part::Bytes(bytes) => Part::Bytes(quoted(&String::from_utf8_lossy(&bytes)).into_bytes()),
            Part::Slot(value, escape) => Part::Slot(IN_QUOTES.into_iter().fold(value, replace), escape),
        }))
    }

    fn part(&self, name: &str, json: &Json, text: Option<&str>) -> Result<Template, Invalid> {
        let mut part = Template::literal("Content-Disposition: form-data; name=\"");
        part.append(self.name_in_quotes(name)?);
        part.push_text("\"", Escape::None);
        let unreadable = || {
            Invalid::new(
                "this is neither text nor a file",
                "write a file like {file: photo.jpg, type: image/jpeg, filename: a.jpg}",
            )
        };
        let Json::Map(entries) = json else {
            part.push_text("\r\n\r\n", Escape::None);
            part.append(self.names.template(text.ok_or_else(unreadable)?, PLAIN)?);
            return Ok(part);
        };
        let is_text = entries.iter().any(|(key, _)| key == "text");
        let keys = &[if is_text { "text" } else { "file" }, "type", "filename"];
        if let Some((key, _)) = entries.iter().find(|(key, _)| !keys.contains(&&key[..])) {
            let remedy = crate::nearest(key, keys);
            return Err(Invalid::new(format!("{key:?} is not a key that belongs here"), remedy));
        }
        let get = |wanted: &str| {
            entries.iter().find(|(key, _)| key == wanted).and_then(|(_, value)| value.as_text())
        };
        if let Some(text) = get("text") {
            if let Some(filename) = get("filename") {
                part.push_text("; filename=\"", Escape::None);
                part.append(self.name_in_quotes(filename)?);
                part.push_text("\"", Escape::None);
            }
            let kind = quoted(get("type").unwrap_or("text/plain"));
            part.push_text(&format!("\r\nContent-Type: {kind}\r\n\r\n"), Escape::None);
            part.append(self.names.template(text, PLAIN)?);
            return Ok(part);
        }
        let path = get("file").ok_or_else(unreadable)?;
        let found = self.constant(path)?;
        let own_name = found.rsplit('/').next().unwrap_or_default().replace("${", "$${");
        part.push_text("; filename=\"", Escape::None);
        part.append(self.name_in_quotes(get("filename").unwrap_or(&own_name))?);
        let kind = quoted(get("type").unwrap_or(type_of_file(&found)));
        part.push_text(&format!("\"\r\nContent-Type: {kind}\r\n\r\n"), Escape::None);
        part.append(self.file(path)?);
        Ok(part)
    }
}
