//! A sampler's arguments and files, as a query, a form or another body.

use percent_encoding::percent_decode_str;
use plimsoll_formats::Encoding;
use plimsoll_formats::plan::schema::{Fields, FormPart};
use plimsoll_formats::template::escape;

use crate::builder::{self, Request};
use crate::jmeter::eval::{Evaluator, Text};
use crate::jmeter::log::Reason;
use crate::jmeter::syntax::{self, Token};
use crate::jmeter::tree::{Argument, Http, Upload};

/// A sampler's content encoding.
struct Charset {
    /// As JMeter writes it in a Content-Type.
    label: String,
    /// The plan's name for it, unless it is UTF-8.
    legacy: Option<&'static str>,
}

impl Charset {
    fn new(label: &str) -> Result<Self, Reason> {
        let encoding = if label.is_empty() { "utf-8" } else { label }.parse::<Encoding>();
        let name = (encoding.and_then(Encoding::name_for_writing))
            .map_err(|_| format!("the contentEncoding {label:?} is not supported"))?;
        let label = if name == "UTF-8" || name.eq_ignore_ascii_case(label) { name } else { label };
        Ok(Self { label: label.to_owned(), legacy: Some(name).filter(|name| *name != "UTF-8") })
    }

    /// The encoding, if `text` may have other bytes in it than in UTF-8.
    fn needed_for(&self, text: &Text) -> Option<&'static str> {
        self.legacy.filter(|_| !text.known().is_some_and(|known| known.is_ascii()))
    }

    fn form_encode(&self, text: Text) -> String {
        match self.needed_for(&text) {
            Some(name) => Text::call("url_encode", &[text, Text::literal(name)], false).raw_template(),
            None => text.map_literals(|text| builder::form_encoded(text)).template(),
        }
    }
}

pub(super) fn add_body(eval: &mut Evaluator, request: &mut Request, http: &Http) -> Result<(), Reason> {
    let files: Vec<&Upload> = http.files.iter().filter(|file| !file.path.trim().is_empty()).collect();
    let has_name = |argument: &Argument| !argument.name.trim().is_empty();
    let is_raw = !http.arguments.is_empty() && (http.is_raw || !http.arguments.iter().any(has_name));
    let named: Vec<&Argument> =
        http.arguments.iter().filter(|argument| !is_raw && has_name(argument)).collect();
    let (charset, method) = (Charset::new(eval.constant(&http.encoding)?.trim())?, request.method.clone());
    if ["GET", "DELETE", "OPTIONS"].contains(&&method[..]) && !named.is_empty() {
        if http.keeps_absolute_url {
            eval.log.warn("as in JMeter, parameters are not added to a path that is a whole URL");
        } else {
            match parameters(eval, &named, &charset, true)? {
                Parameters::Map(fields) => request.keys.query = Some(fields),
                Parameters::Encoded(query) => {
                    request.path.extend([if request.path.contains('?') { "&" } else { "?" }, &query]);
                }
            }
        }
    }
    let file_as_body =
        if let [file] = files[..] { Some(file).filter(|it| it.field.trim().is_empty()) } else { None };
    match (&method[..], file_as_body) {
        ("HEAD" | "TRACE" | "OPTIONS", _) => {}
        ("GET", file) if !is_raw && (file.is_none() || !named.is_empty()) => {}
        (_, Some(file)) if named.is_empty() => {
            request.default_header("Content-Type", &eval.text(file.media_type.trim())?.template());
            request.keys.file = Some(path(eval, &file.path)?.into());
        }
        (_, None) if !files.is_empty() || (http.is_multipart == Some(true) && !is_raw) => {
            multipart(eval, request, &named, &files, &charset)?;
        }
        _ if is_raw => raw_body(eval, request, http, &charset)?,
        _ => {
            request.default_header("Content-Type", &format!("{}; charset={}", builder::FORM, charset.label));
            match parameters(eval, &named, &charset, false)? {
                Parameters::Map(fields) => request.keys.form = Some(fields).filter(|it| !it.is_empty()),
                Parameters::Encoded(form) => request.keys.body = Some(form.into()),
            }
        }
    }
    Ok(())
}

fn path(eval: &mut Evaluator, source: &str) -> Result<String, Reason> {
    Ok(escape(&eval.file(source)?.0))
}

fn raw_body(
    eval: &mut Evaluator,
    request: &mut Request,
    http: &Http,
    charset: &Charset,
) -> Result<(), Reason> {
    let source: String = http.arguments.iter().map(|argument| &argument.value[..]).collect();
    match &syntax::parse(source.trim(), false)[..] {
        [Token::Call("__FileToString", arguments)] => {
            request.keys.file = Some(path(eval, arguments[0])?.into())
        }
        _ if source.is_empty() => {}
        _ => {
            let text = eval.text(&source)?;
            request.keys.body = Some(text.raw_template().into());
            request.keys.encoding = charset.needed_for(&text).map(Into::into);
        }
    }
    request.default_header("Content-Type", &format!("text/plain; charset={}", charset.label));
    Ok(())
}

/// A query or a form: a map if that can express it, and otherwise its encoded text.
enum Parameters {
    Map(Fields),
    Encoded(String),
}

fn parameters(
    eval: &mut Evaluator,
    arguments: &[&Argument],
    charset: &Charset,
    is_query: bool,
) -> Result<Parameters, Reason> {
    let (mut map, mut pairs, mut fits_map) = (Fields::new(), Vec::new(), true);
    for Argument { name, value, encode, has_equals, .. } in arguments {
        let (name, value) = (eval.text(name.trim())?, eval.text(value)?);
        let is_bare = is_query && !has_equals && value.is_empty();
        // Text that is already encoded goes into a query as it is, but a form decodes it and encodes it again.
        let has_escapes = |text: &Text| charset.legacy.is_some() && text.known_prefix().contains('%');
        let mut plain_and_encoded = |text: Text| {
            if !encode && (is_query || has_escapes(&text)) {
                fits_map &= text.is_safe();
                return (text.template(), text.raw_template());
            }
            let text = if *encode { text } else { form_decode(text) };
            fits_map &= charset.needed_for(&text).is_none();
            (text.template(), charset.form_encode(text))
        };
        let ((name, encoded_name), (value, encoded_value)) =
            (plain_and_encoded(name), plain_and_encoded(value));
        // A map can neither put other fields between two of one name, nor leave out an equals sign.
        fits_map &= !is_bare && map.get_index_of(&name).is_none_or(|index| index + 1 == map.len());
        map.entry(name).or_default().push(value);
        pairs.push(if is_bare { encoded_name } else { format!("{encoded_name}={encoded_value}") });
    }
    Ok(if fits_map { Parameters::Map(map) } else { Parameters::Encoded(pairs.join("&")) })
}

fn form_decode(text: Text) -> Text {
    text.map_literals(|text| percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned())
        .wrap_expressions("url_decode", |expression| {
            !expression.is_safe && expression.known.as_ref().is_none_or(|known| known.contains(['+', '%']))
        })
}

fn multipart(
    eval: &mut Evaluator,
    request: &mut Request,
    arguments: &[&Argument],
    files: &[&Upload],
    charset: &Charset,
) -> Result<(), Reason> {
    let mut parts = Fields::new();
    for Argument { name, value, media_type, .. } in arguments {
        let (name, value) = (eval.constant(name.trim())?, eval.text(value)?);
        match charset.needed_for(&value) {
            Some(encoding) if files.is_empty() => request.keys.encoding = Some(encoding.into()),
            Some(_) => {
                eval.log.warn(format!("beside a file, text is sent in UTF-8, and not in {}", charset.label))
            }
            None => {}
        }
        let (text, media_type) = (value.template(), eval.constant(media_type.trim())?);
        let field = parts.entry(name).or_default();
        match &media_type[..] {
            "" | "text/plain" => field.push(text),
            _ => {
                field.push(FormPart { text: Some(text), media_type: Some(media_type), ..FormPart::default() })
            }
        }
    }
    for upload in files {
        let media_type = Some(eval.constant(upload.media_type.trim())?).filter(|it| !it.is_empty());
        let part = FormPart { file: Some(path(eval, &upload.path)?), media_type, ..FormPart::default() };
        parts.entry(eval.constant(upload.field.trim())?).or_default().push(part);
    }
    // A Content-Type from a Header Manager would lack the boundary.
    request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
    request.keys.multipart = Some(parts);
    Ok(())
}
