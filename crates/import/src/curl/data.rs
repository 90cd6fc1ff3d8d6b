//! What `-d` and its relatives make: a body, or with `-G` a query.

use plimsoll_model::Invalid;

use super::context::Context;
use super::options::Options;
use crate::builder::{Request, lacks_a_file};
use crate::word;

const OPTIONS: [&str; 6] = ["data", "data-ascii", "data-binary", "data-raw", "data-urlencode", "json"];

pub(super) enum Data {
    /// One whose bytes are sent as they are, so that the plan need only name it.
    File(String),
    Word(String),
}

pub(super) fn read(options: &Options, context: &mut Context) -> Result<Option<Data>, Invalid> {
    let given: Vec<(&str, &str)> = options.iter().filter(|(name, _)| OPTIONS.contains(name)).collect();
    if let [(name, value)] = given[..]
        && !options.has("get")
        && !["data-raw", "data-urlencode"].contains(&name)
        && let Some(path) = value.strip_prefix('@').map(|path| context.path(path)).transpose()?.flatten()
        && context
            .file(&path)
            .is_none_or(|bytes| keeps_line_ends(name) || !bytes.iter().any(|byte| b"\r\n\0".contains(byte)))
    {
        return Ok(Some(Data::File(path)));
    }
    let mut all = None::<String>;
    for (name, value) in given {
        let piece = match (name, value.strip_prefix('@')) {
            ("data-urlencode", _) => encoded(value, context)?,
            ("data-raw", _) | (_, None) => value.to_owned(),
            (_, Some(path)) if keeps_line_ends(name) => context.contents(path)?,
            (_, Some(path)) => context.contents(path)?.replace(['\r', '\n'], ""),
        };
        let separator = if all.is_none() || name == "json" { "" } else { "&" };
        all.get_or_insert_default().extend([separator, &piece]);
    }
    Ok(all.map(Data::Word))
}

fn keeps_line_ends(option: &str) -> bool {
    ["data-binary", "json"].contains(&option)
}

/// `name=text`, `name@file`, either without its name, or only `text`. The name is not encoded.
pub(super) fn encoded(written: &str, context: &mut Context) -> Result<String, Invalid> {
    let (name, text) = match (written.split_once('='), written.split_once('@')) {
        (Some((name, text)), _) => (name, text.to_owned()),
        (None, Some((name, path))) => (name, context.contents(path)?),
        (None, None) => ("", written.to_owned()),
    };
    Ok(format!("{name}{}{}", if name.is_empty() { "" } else { "=" }, word::form_encoded(&text)))
}

impl Data {
    pub fn set_as_body(&self, request: &mut Request, context: &mut Context) -> Result<(), Invalid> {
        let mut body = match self {
            Self::File(path) => {
                request.keys.file = Some(word::template(path).into());
                return Ok(());
            }
            Self::Word(word) => word.clone(),
        };
        let is_multipart = request.header("content-type").is_some_and(|kind| kind.starts_with("multipart/"));
        if is_multipart && context.command.is_for_cmd && body.contains('\n') && !body.contains('\r') {
            context.warn("the multipart body's lines end in CRLF, as the browser sent them; cmd.exe would drop each CR");
            body = body.replace('\n', "\r\n");
        }
        if is_multipart && lacks_a_file(&body) {
            context.warn(
                "a file in the multipart body is empty, since browsers copy none; send it with -F NAME=@FILE",
            );
        }
        if word::is_text(&body) {
            request.keys.body = Some(word::unescaped_template(&body, context.sources).into());
        } else if word::has_variables(&body) {
            return Err(Invalid::new(
                "the body has both variables and bytes that are not text",
                "put it all in a file",
            ));
        } else {
            context.warn("the body is not UTF-8, and is sent byte for byte as curl sends it");
            request.set_bytes(&word::to_bytes(&body));
        }
        Ok(())
    }
}
