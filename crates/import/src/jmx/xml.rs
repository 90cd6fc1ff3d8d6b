//! The XML of a .jmx.

use plimsoll_model::Invalid;
use roxmltree::{Document, ParsingOptions};

const DEEPEST: usize = 200;
const MOST_NODES: u32 = 10_000_000;
/// JMeter writes references to control characters, which XML forbids. They pass as characters of private use.
pub(super) const CONTROLS: u32 = 0xf_ff00;

/// The text as an XML parser will take it, on the same lines.
pub(crate) fn prepared(name: &str, text: &str) -> Result<String, Invalid> {
    let mut depth = 0_usize;
    for tag in text.split('<').skip(1).map(|rest| rest.split('>').next().unwrap_or_default()) {
        depth = if tag.starts_with('/') {
            depth.saturating_sub(1)
        } else {
            depth + usize::from(!tag.ends_with('/') && !tag.starts_with(['!', '?']))
        };
        if depth > DEEPEST {
            return Err(Invalid::new(
                "its elements are nested too deeply",
                format!("the limit is {DEEPEST} levels"),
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
    let options = ParsingOptions { allow_dtd: false, nodes_limit: MOST_NODES, ..ParsingOptions::default() };
    Document::parse_with_options(text, options).map_err(|error| match error {
        roxmltree::Error::DtdDetected => Invalid::new(
            "it has a DOCTYPE, whose entities are neither fetched nor expanded",
            "take the DOCTYPE out",
        )
        .at(name),
        roxmltree::Error::NodesLimitReached => {
            Invalid::new("it has too many elements", "the limit is ten million").at(name)
        }
        error => {
            let words = error.to_string();
            let cause = format!("this is not whole XML ({})", words.split(" at ").next().unwrap_or_default());
            Invalid::new(cause, "save it again from JMeter").at(format_args!("{name}:{}", error.pos()))
        }
    })
}
