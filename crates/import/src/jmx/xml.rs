//! The XML of a .jmx.

use plimsoll_model::Invalid;
use roxmltree::{Document, ParsingOptions};

const MAX_DEPTH: usize = 200;
const MAX_NODES: u32 = 10_000_000;
/// JMeter writes references to control characters, which XML forbids. They are mapped to this private-use range.
pub(super) const CONTROLS: u32 = 0xf_ff00;

/// Rewrites the text so that a strict XML parser accepts it, keeping its line numbers.
pub(crate) fn prepared(name: &str, text: &str) -> Result<String, Invalid> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or_default()) {
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!tag.ends_with('/') && !tag.starts_with(['!', '?']))
        };
        if depth > MAX_DEPTH {
            return Err(Invalid::new(
                "its elements are nested too deeply",
                format!("the limit is {MAX_DEPTH} levels"),
            )
            .at(name));
        }
    }
    let mut pieces = text.split("&#x");
    let start = pieces.next().unwrap_or_default().to_owned();
    let mut text = pieces.fold(start, |text, piece| {
        match piece.split_once(';').map(|(digits, rest)| (u32::from_str_radix(digits, 16), rest)) {
            Some((Ok(code @ ..0x20), rest)) => text + &format!("&#x{:x};{rest}", CONTROLS + code),
            _ => text + "&#x" + piece,
        }
    });
    // Nothing may come before the declaration, not even the blank lines that an editor has left.
    if let Some((start, length)) = text
        .find("<?xml")
        .and_then(|start| Some((start, text[start..].find("?>")? + 2)))
        .filter(|(start, _)| text[..*start].trim().is_empty())
    {
        text.replace_range(start..start + length, "");
    }
    Ok(text)
}

pub(crate) fn parse<'t>(name: &str, text: &'t str) -> Result<Document<'t>, Invalid> {
    let options = ParsingOptions { allow_dtd: false, nodes_limit: MAX_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::DtdDetected => Invalid::new(
            "it has a DOCTYPE, whose entities are neither fetched nor expanded",
            "remove the DOCTYPE",
        )
        .at(name),
        roxmltree::Error::NodesLimitReached => {
            Invalid::new("it has too many elements", "the limit is ten million").at(name)
        }
        error => {
            let message = error.to_string();
            let cause =
                format!("this is not well-formed XML ({})", message.split(" at ").next().unwrap_or_default());
            Invalid::new(cause, "save it again from JMeter").at(format_args!("{name}:{}", error.pos()))
        }
    })
}
