//! The multipart body of `-F` and `--form-string`.

use plimsoll_formats::plan::schema::{Fields, FormPart, Value};
use plimsoll_model::Invalid;

use super::context::Context;
use super::options::Options;
use crate::word;

/// All the types that curl infers from a file's name.
const TYPES: [(&str, &str); 10] = [
    (".gif", "image/gif"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".png", "image/png"),
    (".svg", "image/svg+xml"),
    (".txt", "text/plain"),
    (".htm", "text/html"),
    (".html", "text/html"),
    (".pdf", "application/pdf"),
    (".xml", "application/xml"),
];

/// What follows a field's `=`, and any `@` or `<`.
#[derive(Default)]
struct Field {
    content: String,
    media_type: Option<String>,
    filename: Option<String>,
}

pub(super) fn read(options: &Options, context: &mut Context) -> Result<Option<Fields>, Invalid> {
    let mut parts = Fields::new();
    for (option, written) in options.iter().filter(|(name, _)| name.starts_with("form")) {
        let (name, value) = written
            .split_once('=')
            .ok_or_else(|| Invalid::new("a form's field has no =", "write it like name=value"))?;
        let name = word::resolved(name, context.sources);
        if parts.contains_key(&name) && parts.last().is_some_and(|(last, _)| *last != name) {
            context.warn(format!(
                "the form's fields named {name} are sent one after another, at the position of the first"
            ));
        }
        parts.entry(name).or_default().push(if option == "form" {
            part(value, context)?
        } else {
            text(value)?.into()
        });
    }
    Ok(Some(parts).filter(|parts| !parts.is_empty()))
}

fn text(word: &str) -> Result<String, Invalid> {
    let not_text =
        || Invalid::new("a form's field contains bytes that are not text", "send it as a file, with @");
    word::is_text(word).then(|| word::template(word)).ok_or_else(not_text)
}

fn part(written: &str, context: &mut Context) -> Result<Value, Invalid> {
    if written.starts_with('(') {
        return Err(Invalid::new(
            "a form's parts cannot be nested",
            "for text that begins with (, use --form-string",
        ));
    }
    let (is_file, is_from_file) = (written.starts_with('@'), written.starts_with('<'));
    let mut field = Field::parse(&written[usize::from(is_file || is_from_file)..], is_file, context)?;
    let mut part = FormPart::default();
    if is_file {
        let path = context.path(&field.content)?;
        let path =
            path.ok_or_else(|| Invalid::new("a form's file cannot be a here-document", "name a file"))?;
        context.file(&path);
        part.file = Some(word::template(&path));
        let resolved = word::resolved(&path, context.sources);
        let guessed = field.filename.as_deref().and_then(type_of).or(type_of(&resolved));
        field.media_type.get_or_insert(guessed.unwrap_or("application/octet-stream").to_owned());
        if word::has_variables(&path) {
            field.filename.get_or_insert(resolved.rsplit('/').next().unwrap_or_default().to_owned());
        }
    } else {
        if is_from_file {
            (field.content, field.filename) = (context.contents(&field.content)?, None);
        }
        if field.media_type.is_none() && field.filename.is_none() {
            return Ok(text(&field.content)?.into());
        }
        part.text = Some(text(&field.content)?);
        field.media_type =
            field.media_type.or(field.filename.as_deref().and_then(type_of).map(str::to_owned));
    }
    let media_type = field.media_type.map(|kind| word::resolved(&kind, context.sources));
    Ok(FormPart { media_type, filename: field.filename.as_deref().map(word::template), ..part }.into())
}

fn type_of(name: &str) -> Option<&'static str> {
    TYPES.iter().find(|(extension, _)| name.to_ascii_lowercase().ends_with(extension)).map(|(_, kind)| *kind)
}

impl Field {
    fn parse(written: &str, is_file: bool, context: &mut Context) -> Result<Self, Invalid> {
        let (content, mut rest) = value(written);
        if is_file && content.contains(',') && !written.starts_with('"') {
            return Err(Invalid::new("a form's field has several files", "give each with its own -F"));
        }
        let (mut field, mut is_in_type) = (Self { content, ..Self::default() }, false);
        while let Some(after) = rest.strip_prefix(';') {
            let (key, start) = after.trim_start().split_once('=').unwrap_or_default();
            (_, rest) = value(after);
            match &key.to_ascii_lowercase()[..] {
                "type" if !is_in_type => (field.media_type, is_in_type) = (Some(value(start).0), true),
                "filename" => {
                    let filename;
                    (filename, rest) = value(start);
                    (field.filename, is_in_type) = (Some(filename), false);
                }
                key @ ("headers" | "encoder") => {
                    return Err(Invalid::new(format!("a form's field cannot have ;{key}="), "take it out"));
                }
                _ if is_in_type => field.media_type.get_or_insert_default().extend([";", &after[..after.len() - rest.len()]]),
                _ => context.warn("as in curl, a form's field ends at its first semicolon; to send all of it, use --form-string"),
            }
        }
        Ok(field)
    }
}

/// Text in double quotes, or else up to a semicolon; and what follows, from that semicolon.
fn value(written: &str) -> (String, &str) {
    let written = written.trim_start();
    let from_semicolon = |at: usize| written[at..].find(';').map_or(written.len(), |end| at + end);
    if written.starts_with('"') {
        let (mut inside, mut chars) = (String::new(), written.char_indices().skip(1).peekable());
        while let Some((at, c)) = chars.next() {
            match c {
                '"' => return (inside, &written[from_semicolon(at)..]),
                '\\' => {
                    inside.push(chars.next_if(|(_, next)| "\\\"".contains(*next)).map_or(c, |(_, next)| next))
                }
                c => inside.push(c),
            }
        }
    }
    let (text, rest) = written.split_at(from_semicolon(0));
    (text.trim_end().to_owned(), rest)
}
