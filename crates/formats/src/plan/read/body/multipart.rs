//! A multipart/form-data body.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use plimsoll_model::Invalid;
use plimsoll_model::plan::template::{Escape, Function, Part, Template};

use super::parts;
use crate::plan::read::scope::Scope;
use crate::plan::read::template::PLAIN;
use crate::plan::schema::{Fields, FormPart, OneOrMany, Value};
use crate::template::escape;

/// How browsers escape the quoted names in a part's header.
const NAME_ESCAPES: [(&str, &str); 3] = [("\"", "%22"), ("\r", "%0D"), ("\n", "%0A")];

pub(super) fn has_file(fields: &Fields) -> bool {
    fn is_file(field: &Value) -> bool {
        match field {
            Value::List(fields) => fields.iter().any(is_file),
            Value::Map(entries) => entries.iter().any(|(key, _)| key == "file"),
            _ => false,
        }
    }
    fields.values().map(|values| &**values).any(|OneOrMany(value)| is_file(value))
}

/// The body and its Content-Type.
pub(super) fn read(scope: &Scope, fields: &Fields) -> Result<(Template, String), Invalid> {
    let mut parts = Vec::new();
    for (name, values) in fields {
        for (value, text) in scope.source.items(values) {
            parts.push(scope.source.at(values, |_| part(scope, name, value, text))?);
        }
    }
    // The contents will not contain their own hash.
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
    Ok((body, format!("multipart/form-data; boundary={boundary}")))
}

fn part(scope: &Scope, name: &str, value: &Value, text: Option<&str>) -> Result<Template, Invalid> {
    let mut part = Template::literal("Content-Disposition: form-data; name=");
    part.append(quoted(scope, name)?);
    let FormPart { file, text, mut media_type, mut filename } = match value {
        Value::Map(entries) => {
            let mut fields = FormPart::from_entries(entries)?;
            if fields.text.is_some() {
                fields.media_type.get_or_insert("text/plain".to_owned());
            }
            fields
        }
        _ => FormPart { text: text.map(str::to_owned), ..FormPart::default() },
    };
    let path = file.map(|file| scope.constant(&file)).transpose()?;
    if let Some(path) = &path {
        filename.get_or_insert_with(|| escape(path.rsplit('/').next().unwrap_or_default()));
        media_type.get_or_insert_with(|| parts::media_type(path).to_owned());
    }
    if let Some(filename) = filename {
        part.push_text("; filename=", Escape::None);
        part.append(quoted(scope, &filename)?);
    }
    if let Some(media_type) = media_type {
        part.push_text(&format!("\r\nContent-Type: {}", escaped(&media_type)), Escape::None);
    }
    part.push_text("\r\n\r\n", Escape::None);
    part.append(match (text, path) {
        (Some(text), _) => scope.template(&text, PLAIN)?,
        (None, Some(path)) => parts::file(scope, &path)?,
        (None, None) => {
            let remedy = "write a file like {file: photo.jpg, type: image/jpeg, filename: a.jpg}";
            return Err(Invalid::new("this is neither text nor a file", remedy));
        }
    });
    Ok(part)
}

/// The name of a part or of its file, in quotes.
fn quoted(scope: &Scope, name: &str) -> Result<Template, Invalid> {
    let replace = |value, (from, to)| parts::call(Function::Replace, value, &[from, to]);
    let mut quoted = Template::literal("\"");
    quoted.append(parts::map(&scope.template(name, PLAIN)?, |part| match part {
        Part::Bytes(bytes) => Part::Bytes(escaped(&String::from_utf8_lossy(&bytes)).into_bytes()),
        Part::Slot(value, escape) => Part::Slot(NAME_ESCAPES.into_iter().fold(value, replace), escape),
    }));
    quoted.push_text("\"", Escape::None);
    Ok(quoted)
}

fn escaped(text: &str) -> String {
    NAME_ESCAPES.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}
