//! What a sampler's arguments and files become: a query, a form, or another body.

use percent_encoding::percent_decode_str;
use plimsoll_formats::Encoding;

use super::text::{Piece, Slot, Text};
use super::{Gap, Lowering};
use crate::draft::{self, Map, Request};
use crate::jmeter::syntax::{self, Written};
use crate::jmeter::tree::{Argument, Http, Upload};

/// A sampler's content encoding.
struct Charset {
    /// As JMeter puts it in a Content-Type.
    label: String,
    /// The plan's name for it, unless it is UTF-8.
    other: Option<&'static str>,
}

impl Charset {
    /// The encoding in which this text has other bytes than in UTF-8, or may have.
    fn changing(&self, text: &Text) -> Option<&'static str> {
        self.other.filter(|_| !text.known().is_some_and(|known| known.is_ascii()))
    }

    fn form_encoded(&self, text: Text) -> String {
        match self.changing(&text) {
            Some(name) => Text::call("url_encode", &[text, Text::plain(name)], false).raw(),
            None => text.map(draft::form_encoded).template(),
        }
    }
}

impl Lowering<'_> {
    fn charset(&mut self, written: &str) -> Result<Charset, Gap> {
        let written = self.constant(written)?.trim().to_owned();
        let encoding = if written.is_empty() { "utf-8" } else { &written }.parse::<Encoding>();
        let name = encoding.and_then(Encoding::name_for_writing);
        Ok(match name.map_err(|_| format!("the contentEncoding {written:?} is not supported"))? {
            "UTF-8" => Charset { label: "UTF-8".to_owned(), other: None },
            name if name.eq_ignore_ascii_case(&written) => {
                Charset { label: name.to_owned(), other: Some(name) }
            }
            name => Charset { label: written, other: Some(name) },
        })
    }

    pub(super) fn body(&mut self, request: &mut Request, http: &Http) -> Result<(), Gap> {
        let files: Vec<&Upload> = http.files.iter().filter(|file| !file.path.trim().is_empty()).collect();
        let is_raw = !http.arguments.is_empty()
            && (http.is_raw || http.arguments.iter().all(|argument| argument.name.trim().is_empty()));
        let named: Vec<&Argument> =
            http.arguments.iter().filter(|argument| !is_raw && !argument.name.trim().is_empty()).collect();
        let (charset, method) = (self.charset(&http.encoding)?, request.method.clone());
        if ["GET", "DELETE", "OPTIONS"].contains(&&method[..]) {
            if !http.keeps_whole_url {
                self.fields(request, "query", &named, &charset)?;
            } else if !named.is_empty() {
                self.warn("as in JMeter, parameters are not added to a path that is a whole URL");
            }
        }
        let file_as_body = if let [file] = files[..] {
            Some(file).filter(|file| file.field.trim().is_empty())
        } else {
            None
        };
        match (&method[..], file_as_body) {
            ("HEAD" | "TRACE" | "OPTIONS", _) => {}
            ("GET", file) if !is_raw && (file.is_none() || !named.is_empty()) => {}
            (_, Some(file)) if named.is_empty() => {
                request.default_header("Content-Type", &self.text(file.media_type.trim())?.template());
                request.rest.set("file", draft::literal(&self.file(&file.path)?.0));
            }
            (_, None) if !files.is_empty() || (http.is_multipart == Some(true) && !is_raw) => {
                self.multipart(request, &named, &files, &charset)?
            }
            _ if is_raw => self.raw_body(request, http, &charset)?,
            _ => {
                request
                    .default_header("Content-Type", &format!("{}; charset={}", draft::FORM, charset.label));
                self.fields(request, "form", &named, &charset)?;
            }
        }
        Ok(())
    }

    fn raw_body(&mut self, request: &mut Request, http: &Http, charset: &Charset) -> Result<(), Gap> {
        let written: String = http.arguments.iter().map(|argument| &argument.value[..]).collect();
        match &syntax::parse(written.trim(), false)[..] {
            [Written::Call("__FileToString", arguments)] => {
                request.rest.set("file", draft::literal(&self.file(arguments[0])?.0))
            }
            _ if written.is_empty() => {}
            _ => {
                let text = self.text(&written)?;
                let rest = std::mem::take(&mut request.rest).with("body", text.raw());
                request.rest = rest.with_any("encoding", charset.changing(&text));
            }
        }
        request.default_header("Content-Type", &format!("text/plain; charset={}", charset.label));
        Ok(())
    }

    /// What a field's name or value is, once any encoding that it was written with is undone.
    fn decoded(text: Text) -> Text {
        let undo = |piece| match piece {
            Piece::Slot(slot)
                if !slot.is_safe && slot.known.as_ref().is_none_or(|known| known.contains(['+', '%'])) =>
            {
                Piece::Slot(Slot {
                    words: format!("url_decode({})", slot.words),
                    known: None,
                    is_safe: false,
                })
            }
            Piece::Plain(text) => {
                Piece::Plain(percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned())
            }
            slot => slot,
        };
        Text(text.0.into_iter().map(undo).collect())
    }

    /// `key` is `query` or `form`. The fields become a map if that can say them, and else one line of text.
    fn fields(
        &mut self,
        request: &mut Request,
        key: &str,
        arguments: &[&Argument],
        charset: &Charset,
    ) -> Result<(), Gap> {
        let (mut map, mut line, mut fits_map) = (Map::default(), Vec::new(), true);
        for Argument { name, value, encode, has_equals, .. } in arguments {
            let (name, value) = (self.text(name.trim())?, self.text(value)?);
            let is_bare = key == "query" && !has_equals && value.is_empty();
            // What is not to be encoded goes into a query as it is, but a form decodes it and encodes it again.
            let has_escapes = |text: &Text| charset.other.is_some() && text.beginning().contains('%');
            let mut written = |text: Text| {
                if !encode && (key == "query" || has_escapes(&text)) {
                    fits_map &= text.is_safe();
                    return (text.template(), text.raw());
                }
                let text = if *encode { text } else { Self::decoded(text) };
                fits_map &= charset.changing(&text).is_none();
                (text.template(), charset.form_encoded(text))
            };
            let ((name, encoded_name), (value, encoded_value)) = (written(name), written(value));
            // A map can neither part two fields of one name nor leave out an equals sign.
            fits_map &= !is_bare
                && (map.get(&name).is_none() || map.entries.last().is_some_and(|(last, _)| *last == name));
            map.add(&name, value);
            line.push(if is_bare { encoded_name } else { format!("{encoded_name}={encoded_value}") });
        }
        match key {
            _ if fits_map => request.rest = std::mem::take(&mut request.rest).with_any(key, Some(map)),
            "query" => {
                request.path.extend([if request.path.contains('?') { "&" } else { "?" }, &line.join("&")])
            }
            _ => request.rest.set("body", line.join("&")),
        }
        Ok(())
    }

    fn multipart(
        &mut self,
        request: &mut Request,
        arguments: &[&Argument],
        files: &[&Upload],
        charset: &Charset,
    ) -> Result<(), Gap> {
        let mut parts = Map::default();
        for Argument { name, value, media_type, .. } in arguments {
            let (name, value) = (self.constant(name.trim())?, self.text(value)?);
            if let Some(encoding) = charset.changing(&value).filter(|_| files.is_empty()) {
                request.rest.set("encoding", encoding);
            } else if charset.changing(&value).is_some() {
                self.warn(format!("beside a file, text is sent in UTF-8, and not in {}", charset.label));
            }
            match self.constant(media_type.trim())? {
                kind if ["", "text/plain"].contains(&&kind[..]) => parts.add(&name, value.template()),
                kind => parts.add(&name, Map::default().with("text", value.template()).with("type", kind)),
            }
        }
        for Upload { path, field, media_type } in files {
            let media_type = Some(self.constant(media_type.trim())?).filter(|kind| !kind.is_empty());
            let file =
                Map::default().with("file", draft::literal(&self.file(path)?.0)).with_any("type", media_type);
            parts.add(&self.constant(field.trim())?, file);
        }
        // Any other would lack the boundary.
        request.headers.retain(|(name, _)| !name.eq_ignore_ascii_case("content-type"));
        request.rest.set("multipart", parts);
        Ok(())
    }
}
